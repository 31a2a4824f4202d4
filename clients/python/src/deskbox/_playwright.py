"""What both kinds of box need for Playwright, which is imported only when it is asked for."""

import asyncio
import importlib.util
import time
from collections.abc import Sequence
from typing import Any, Protocol, TypeVar

from deskbox import errors
from deskbox._link import Json
from deskbox._once import Caller

DOWNLOAD_LAG_MAX_S = 10
DOWNLOAD_POLL_S = 0.01


class HasUrl(Protocol):
    @property
    def url(self) -> str: ...


P = TypeVar("P", bound=HasUrl)


def require() -> None:
    if not importlib.util.find_spec("playwright"):
        raise ImportError(
            "This needs Playwright: run `pip install playwright`. It needs no browser of its own."
        )


def page_in_front(pages: Sequence[P], tabs: list[dict[str, Any]]) -> P:
    """Playwright does not know which that is. Pages with one address are told apart by age."""
    active = next((tab for tab in tabs if tab["active"]), None)
    if active:
        twins = [tab for tab in tabs if tab["url"] == active["url"]]
        alike = [page for page in pages if page.url == active["url"]]
        if alike:
            return alike[min(twins.index(active), len(alike) - 1)]
    return pages[-1]


async def find_download(box: Caller, guid: str) -> Json | None:
    after = 0
    while True:
        part = await box.call("browser.downloads", after=after)
        if found := [entry for entry in part["entries"] if entry["guid"] == guid]:
            return dict(found[0])
        if not part["truncated"] or not part["entries"] or part["entries"][-1]["seq"] <= after:
            return None
        after = part["entries"][-1]["seq"]


async def finished_download(box: Caller, guid: str) -> str:
    """The path in the session of a download that Playwright has seen end."""
    deadline = time.monotonic() + DOWNLOAD_LAG_MAX_S
    while entry := await find_download(box, guid):
        if entry["state"] == "completed":
            return str(entry["path"])
        if entry["state"] == "failed" or time.monotonic() > deadline:
            raise errors.LoadFailed(f"The download failed: {entry.get('error', 'it has no end')}")
        await asyncio.sleep(DOWNLOAD_POLL_S)
    raise errors.NotFound("This session has no such download; use the box that gave the page.")
