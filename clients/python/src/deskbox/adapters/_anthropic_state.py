"""What Anthropic's browser toolset says after each call: the tabs, dialogs and downloads."""

import contextlib
import json
import re
from typing import Any

from deskbox._once import Caller
from deskbox.adapters._calls import Mistake, quote
from deskbox.errors import NotFound

Json = dict[str, Any]

# Anthropic refuses a request whose browser_state passes one of these.
TABS_MAX = 100
CHANGES_MAX = 200
FIELD_MAX = 4096

ALERTS_MAX = 5
NOTES_MAX = 20

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]+")


def cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def line(text: str) -> str:
    """A page's text with nothing that breaks or reorders a line, and short enough for a field."""
    return cut(_UNPRINTABLE.sub(" ", text), FIELD_MAX)


def literal(text: str) -> str:
    """A page's text in quotes, where it cannot pass for our words or for a ref."""
    return json.dumps(line(text), ensure_ascii=False).replace("ref_", "ref\\_")


def _describe_download(entry: Json) -> tuple[Json, str]:
    """A state change, and a note, since Anthropic does not show the model those changes."""
    change = {"download_id": entry["guid"], "url": line(entry["url"])}
    name = literal(entry["name"])
    if entry["state"] == "completed":
        path, size = entry["path"], entry["size"]
        change |= {"type": "download_completed", "size_bytes": size}
        if line(path) == path:
            change["path"] = path
        return change, f"Downloaded {json.dumps(path, ensure_ascii=False)} ({size} bytes)."
    if entry["state"] == "failed":
        error = line(entry["error"])
        change |= {"type": "download_failed", "error": error}
        return change, f"The download of {name} failed: {error}"
    return change | {"type": "download_started"}, f"The download of {name} has started."


class State:
    """The browser as of the last `look`, and what the model has not been told yet.

    Input and pictures need their tab in front. One that is there only because a call named it
    does not become the model's active tab.
    """

    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._tabs: dict[str, Json] = {}
        self._known_tabs: set[str] = set()
        self._downloads: dict[str, str] | None = None
        self._visited = ""
        self._notes: list[str] = []
        self._told: Json | None = None
        self.front = ""
        self.active = ""

    @property
    def url(self) -> str:
        return str(self._tabs[self.front]["url"])

    @property
    def dialog(self) -> Json | None:
        return self._tabs.get(self.front, {}).get("dialog")

    @property
    def is_dialog_news(self) -> bool:
        return self.dialog != self._told

    async def begin(self) -> None:
        """Call before each action. What was there before the first is no news."""
        await self.look()
        if self._downloads is None:
            self._known_tabs = set(self._tabs)
            self._downloads = {each["guid"]: each["state"] for each in await self._list_downloads()}

    async def look(self) -> None:
        tabs = (await self._caller.call("browser.tabs"))["tabs"]
        self._tabs = {tab["tab"]: tab for tab in tabs}
        self.front = next((tab["tab"] for tab in tabs if tab["active"]), next(iter(self._tabs), ""))
        if self.front != self._visited or self.active not in self._tabs:
            self.active, self._visited = self.front, ""

    def _check(self, tab: str) -> None:
        if tab not in self._tabs:
            raise Mistake(f"There is no tab {quote(tab)}: list_tabs shows the open ones.")

    async def visit(self, tab: str) -> None:
        """Brings a tab to the front, and leaves the active one as it is."""
        self._check(tab)
        if tab != self.front:
            await self._caller.call("browser.switch", tab=tab)
            self._visited = tab
            await self.look()

    async def switch(self, tab: str) -> None:
        await self.visit(tab)
        self.active = tab

    async def close(self, tab: str) -> None:
        self._check(tab)
        active = self.active
        await self._caller.call("browser.close", tab=tab)
        await self.look()
        if active in self._tabs:
            await self.switch(active)

    async def close_alerts(self) -> None:
        """An alert asks nothing, so the model is spared a turn. Other dialogs are its to answer."""
        for _ in range(ALERTS_MAX):
            if not self.dialog or self.dialog["type"] != "alert":
                return
            self.note(f"The page's alert {literal(self.dialog['message'])} was closed.")
            with contextlib.suppress(NotFound):  # A person may be faster.
                await self._caller.call("browser.dialog", tab=self.front, accept=True)
            await self._caller.call("step", shot=False)
            await self.look()

    def note(self, text: str) -> None:
        if text:
            self._notes.append(text)

    def take_notes(self) -> list[str]:
        notes, self._notes = self._notes, []
        if len(notes) > NOTES_MAX:
            notes[NOTES_MAX:] = [f"{len(notes) - NOTES_MAX} more notes are left out."]
        self._told = self.dialog
        if self.dialog:
            kind, message = self.dialog["type"], literal(self.dialog["message"])
            typing = ", or type the answer" if kind == "prompt" else ""
            notes.append(
                f"The page is stopped by its {kind} dialog {message}. "
                f"Press the key Return to accept or Escape to cancel{typing}."
            )
        return notes

    def take_opened(self) -> list[str]:
        opened = [tab for tab in self._tabs if tab not in self._known_tabs]
        self._known_tabs = set(self._tabs)
        return opened

    async def block(self, opened: list[str]) -> Json:
        """The browser_state block. Of too many tabs it has the active one and the newest."""
        others = [tab for tab in self._tabs if tab != self.active]
        listed = {self.active, *others[1 - TABS_MAX :]}
        tabs = [self._describe_tab(tab) for tab in self._tabs if tab in listed]
        changes = [{"type": "tab_opened", "tab_id": tab} for tab in opened if tab in listed]
        changes += await self._take_downloads(CHANGES_MAX - len(changes))
        block = {"type": "browser_state", "tabs": tabs}
        return block | {"state_changes": changes} if changes else block

    async def block_for_new(self, tab: str) -> Json:
        """That of new_tab may report no other as opened, so a pop-up waits for the next."""
        self._known_tabs.add(tab)
        return await self.block([tab])

    def _describe_tab(self, tab: str) -> Json:
        known = self._tabs[tab]
        entry: Json = {"tab_id": tab, "title": line(known["title"]), "url": line(known["url"])}
        return entry | {"active": True} if tab == self.active else entry

    async def _list_downloads(self) -> list[Json]:
        """All of them, each once. No cursor is kept, since the list can start anew."""
        entries: dict[str, Json] = {}
        after = 0
        while True:
            page = await self._caller.call("browser.downloads", after=after)
            entries |= {entry["guid"]: entry for entry in page["entries"]}
            if not page["truncated"] or not page["entries"]:
                return list(entries.values())
            after = page["entries"][-1]["seq"]

    async def _take_downloads(self, limit: int) -> list[Json]:
        told = self._downloads = self._downloads or {}
        news = [e for e in await self._list_downloads() if told.get(e["guid"]) != e["state"]]
        changes = []
        for entry in news[:limit]:
            told[entry["guid"]] = entry["state"]
            change, note = _describe_download(entry)
            changes.append(change)
            self.note(note)
        return changes
