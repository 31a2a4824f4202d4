"""What both kinds of box need for Playwright, which is imported only when it is asked for."""

import asyncio
import importlib.util
import time
import uuid
from collections.abc import Sequence
from typing import Protocol, TypeVar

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


async def candidates(box: Caller, pages: Sequence[P], tabs: list[Json]) -> tuple[list[P], str]:
    """The pages that may be in front, and a script that is true in the one that is.

    Under Playwright every page claims to be in front, and they come in no order. So if several
    have the address of the active tab, the session marks that one.
    """
    urls = [tab["url"] for tab in tabs if tab["active"]]
    alike = [page for page in pages if page.url in urls] or list(pages)
    if not alike:
        raise errors.NotFound("The browser has no tab; open one with browser.open.")
    if len(alike) == 1:
        return alike, ""
    mark = f'globalThis[Symbol.for("{uuid.uuid4()}")]'
    await box.call("browser.eval", expression=f"{mark} = true")
    return alike, f"{mark} && delete {mark}"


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
