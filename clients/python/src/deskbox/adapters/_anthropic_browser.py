"""Anthropic's browser toolset, on a headless session."""

import inspect
import re
from collections.abc import Awaitable, Callable, Mapping
from typing import TypedDict

from deskbox._once import Caller
from deskbox.adapters._anthropic_blocks import Block, text
from deskbox.adapters._anthropic_page import Page
from deskbox.adapters._anthropic_state import Json, State, line
from deskbox.adapters._calls import Arguments, Mistake, explain, quote
from deskbox.adapters._screen import Screen
from deskbox.errors import DeskboxError

_TAB_MEMBERS = ("new_tab", "list_tabs", "switch_tab", "close_tab")
_CONFIRMED = ("file_upload", "javascript_exec")
_LOGS = ("read_console", "read_network")
_OFF_BY_DEFAULT = (*_CONFIRMED, *_LOGS)
_OBSERVING = ("screenshot", "zoom", "read_page", "find", "get_page_text", *_LOGS)

# The manager's errors advise its own methods, which the model does not have.
_ADVICE = {
    "; answer that with browser.dialog": "",
    'browser.navigate with "stop"': "navigate",
    "browser.navigate": "navigate",
    "browser.tabs": "list_tabs",
    "browser.close": "close_tab",
    "browser.read": "read_page",
    "browser.find": "find",
    "browser.click": "left_click",
    "browser.fill": "form_input",
    "browser.upload": "file_upload",
    "keyboard.type": "type",
}
_ADVISED = re.compile("|".join(map(re.escape, _ADVICE)))


class BrowserCheck(TypedDict):
    """What `confirm` is asked: the member, its `text` or `paths`, and the page's address."""

    name: str
    input: Json
    url: str


Confirm = Callable[[BrowserCheck], bool | Awaitable[bool]]


class Browser:
    """`members` turns members on or off by name."""

    def __init__(
        self,
        caller: Caller,
        screen: Screen,
        members: Mapping[str, bool],
        confirm: Confirm | None,
        always_screenshot: bool,
    ) -> None:
        if caller.info["kind"] != "headless":
            raise ValueError(
                "The browser toolset needs a screen that is exactly the page: "
                'create the session with kind="headless".'
            )
        self._caller = caller
        self._confirm = confirm
        self._always_screenshot = always_screenshot
        self._state = State(caller)
        self._page = Page(caller, screen, self._state, self._approve)
        self._enabled = {n: n not in _OFF_BY_DEFAULT for n in (*self._page.members, *_TAB_MEMBERS)}

        self.declaration: Json = {"type": "browser_toolset_20260801"}
        for name, enabled in members.items():
            if name not in self._enabled:
                raise ValueError(f"The browser toolset has no member {quote(name)}.")
            if not isinstance(enabled, bool):
                raise ValueError(f"The member {name} takes a boolean, not {quote(enabled)}.")
            if enabled and name in _CONFIRMED and not confirm:
                raise ValueError(f"The member {name} needs a confirm callback.")
            self._enabled[name] = enabled
            self.declaration.setdefault("configs", {})[name] = {"enabled": enabled}

    async def run(self, name: object, values: object) -> list[Block]:
        """The content of a member's result. Raises Mistake with that of an error result."""
        if not isinstance(name, str) or name not in self._enabled:
            offered = ", ".join(sorted(each for each, on in self._enabled.items() if on))
            raise Mistake(f"The browser has no action {quote(name)}. It has {offered}.")
        if not self._enabled[name]:
            raise Mistake(f"The action {name} is turned off, and cannot be used here.")
        args = Arguments(values)
        try:
            await self._state.begin()
            if name in _TAB_MEMBERS:
                return [await self._manage_tabs(name, args)]
            return await self._use_page(name, args)
        except (Mistake, DeskboxError) as error:
            message = _ADVISED.sub(lambda found: _ADVICE[found[0]], explain(error))
        self._state.take_opened()
        raise Mistake("\n".join([message, *self._state.take_notes()]))

    async def _approve(self, name: str, values: Json) -> None:
        check = BrowserCheck(name=name, input=values, url=line(self._state.url))
        answer = self._confirm and self._confirm(check)
        if (await answer if inspect.isawaitable(answer) else answer) is not True:
            raise Mistake(f"The user did not allow this {name}. Do not try it again.")

    async def _manage_tabs(self, name: str, args: Arguments) -> Json:
        """These may answer with the block alone, so notes wait for the next result."""
        state = self._state
        if name == "new_tab":
            tab = (await self._caller.call("browser.open"))["tab"]
            await state.look()
            await state.switch(tab)
            return await state.block_for_new(tab)
        if name == "switch_tab":
            await state.switch(args.text("tab_id"))
        elif name == "close_tab":
            await state.close(args.text("tab_id"))
        return await state.block(state.take_opened())

    async def _use_page(self, name: str, args: Arguments) -> list[Block]:
        state = self._state
        await state.visit(args.text("tab_id", "") or state.active)
        await state.close_alerts()
        try:
            answer = await self._page.run(name, args)
        except (Mistake, DeskboxError) as error:
            explain(error)  # Raises what has ended the session.
            await self._look_again()
            raise

        content = text(answer.rstrip() or "(empty)") if isinstance(answer, str) else answer
        try:
            await self._look_again()
            if self._always_screenshot and name not in _OBSERVING:
                content += await self._page.picture()
            blocks = [await state.block(state.take_opened())]
        except DeskboxError as error:
            # The action has run, and an error result would have the model repeat it.
            state.note(f"What came of it is not known: {explain(error)}")
            blocks = []
        return [*content, *text(*state.take_notes()), *blocks]

    async def _look_again(self) -> None:
        await self._state.look()
        await self._state.close_alerts()
