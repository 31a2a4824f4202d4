"""The client. The synchronous one only passes its calls on to this."""

from __future__ import annotations

import asyncio
import base64
import contextlib
import os
import weakref
from collections.abc import AsyncIterator, Awaitable
from functools import partial
from pathlib import Path
from ssl import SSLContext
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from deskbox import _playwright, errors
from deskbox._async_methods import AsyncBoxMethods, AsyncDeskboxMethods
from deskbox._channel import Channel
from deskbox._copy import DOWNLOAD_BYTES_MAX, ENTRIES_MAX, Copied, Download, Upload
from deskbox._dialer import MANAGER_ROUTE, Dialer
from deskbox._endpoint import Finder
from deskbox._events import AsyncEvents, resubscribe
from deskbox._link import Link
from deskbox._opening import AsyncResource, Opening, R
from deskbox._ports import AsyncExposure, AsyncForward
from deskbox._process import AsyncProcess

if TYPE_CHECKING:
    from playwright import async_api

LocalPath = str | os.PathLike[str]

RECONNECT_S = 15.0

# In all they outlast the time that a load balancer takes to see that a node is not ready.
ELSEWHERE_PAUSES_S = (0, 0, 0.05, 0.1, 0.2, 0.4, 0.8, 0.8)


def check_port(port: int, lowest: int = 1) -> None:
    if not isinstance(port, int) or not lowest <= port <= 65535:
        raise errors.InvalidParams(f"A port is a number from {lowest} to 65535, not {port!r}.")


class AsyncBox(AsyncBoxMethods, AsyncResource):
    """A session. Leaving `async with` destroys it, unless it was only joined."""

    def __init__(self, dialer: Dialer, info: dict[str, Any], *, owned: bool) -> None:
        super().__init__(self.call)
        self.id: str = info["id"]
        self.info = info
        """The fields of `session.get`, as of the creation or the last `get()`."""
        self._opened: weakref.WeakSet[AsyncResource] = weakref.WeakSet()
        self._events_dialer = dialer
        self._dialer = dialer.branch(on_connect=partial(resubscribe, self._opened))
        self._owned = owned
        self._route = f"/v1/sessions/{quote(self.id, safe='')}"
        self._channel = Channel(self._dialer, f"{self._route}/rpc")

    def __repr__(self) -> str:
        return f"<AsyncBox {self.id}>"

    @property
    def watch_url(self) -> str:
        """Where a person can watch."""
        if "watch_url" not in self.info:
            raise errors.Forbidden("Only the manager's token is shown the watch URL, not a ticket.")
        return str(self.info["watch_url"])

    async def call(self, method: str, /, **params: Any) -> dict[str, Any]:
        """Calls any method of the API. `data` is bytes, both ways."""
        result = await self._channel.call(method, params)
        if method == "file.read":
            result.setdefault("data", b"")
        elif method == "step":
            for entry in result["results"]:
                if "data" in entry:  # A frame has one tail, so these come in base64.
                    entry["data"] = base64.b64decode(entry["data"])
        elif method in ("session.get", "session.extend"):
            self.info.update(result)
        elif method == "screen.resize":
            self.info.update(width=params["width"], height=params["height"])
        return result

    def _open(self, resource: R, start: Awaitable[None]) -> Opening[R]:
        async def opening() -> R:
            await start
            self._opened.add(resource)
            return resource

        return Opening(opening())

    def events(self, after: int | None = None) -> Opening[AsyncEvents]:
        """The events from now on, or those past the `seq` in `after`. 0 gives the whole log."""
        events = AsyncEvents(self._events_dialer, self._route)
        return self._open(events, events._start(after))

    def _spawn(self, **params: Any) -> Opening[AsyncProcess]:
        process = AsyncProcess(self._dialer, self._route, self.call)
        return self._open(process, process._start(params))

    def attach(self, process: int) -> Opening[AsyncProcess]:
        """Follows a process from its recent output on. Leaving `with` lets it run."""
        attached = AsyncProcess(self._dialer, self._route, self.call)
        return self._open(attached, attached._attach(process))

    def forward(self, port: int, *, local_port: int = 0) -> Opening[AsyncForward]:
        """Makes a port of the session reachable here, at `local_port` or any free one."""
        check_port(port)
        check_port(local_port, lowest=0)
        forward = AsyncForward(self._dialer, self._route, port)
        return self._open(forward, forward._start(local_port))

    def expose(
        self, port: int, *, local_port: int | None = None, host: str = "localhost"
    ) -> Opening[AsyncExposure]:
        """Leads the session's `localhost:port` to `local_port` of `host`, by default the same."""
        target = host, port if local_port is None else local_port
        check_port(target[1])
        exposure = AsyncExposure(self._dialer, self._route, port, target)
        return self._open(exposure, exposure._start())

    async def upload(self, local: LocalPath, remote: str | None = None) -> Copied:
        """Copies a file or a directory to `remote`, or under its own name to /home/agent."""
        return await Upload(self, self._dialer, self._route).run(Path(local), remote)

    async def download(
        self,
        remote: str,
        local: LocalPath | None = None,
        *,
        max_bytes: int = DOWNLOAD_BYTES_MAX,
        max_entries: int = ENTRIES_MAX,
    ) -> Copied:
        """Copies a file or a directory to `local`, or under its own name to this directory."""
        place = None if local is None else os.fspath(local)
        copy = Download(self, self._dialer, self._route, max_bytes, max_entries)
        return await copy.run(remote, place)

    async def _prepare_page(self) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        """The arguments of Playwright's connect_over_cdp, and the tabs."""
        _playwright.require()
        tabs = (await self.call("browser.tabs"))["tabs"]
        endpoint = self._dialer.find()
        url = f"{endpoint.url.format('ws')}{self._route}/cdp"
        return {"endpoint_url": url, "headers": endpoint.headers}, tabs

    @contextlib.asynccontextmanager
    async def page(
        self, playwright: async_api.Playwright | None = None
    ) -> AsyncIterator[async_api.Page]:
        """The tab in front as a Playwright page. Pass `playwright` if one is running already."""
        arguments, tabs = await self._prepare_page()
        from playwright.async_api import Error, async_playwright

        async with contextlib.AsyncExitStack() as stack:
            playwright = playwright or await stack.enter_async_context(async_playwright())
            browser = await playwright.chromium.connect_over_cdp(**arguments)
            stack.push_async_callback(browser.close)
            pages, is_marked = await _playwright.candidates(self, browser.contexts[0].pages, tabs)
            for page in pages:
                with contextlib.suppress(Error):  # It has crashed, or is navigating.
                    if not is_marked or await page.evaluate(is_marked):
                        break
            yield page

    async def save_download(self, download: async_api.Download, local: LocalPath) -> Path:
        """Does what Playwright's `save_as` would, if the browser were on this machine."""
        return await self._save_download((await download.path()).name, local)

    async def _save_download(self, guid: str, local: LocalPath) -> Path:
        remote = await _playwright.finished_download(self, guid)
        copy = Download(self, self._dialer, self._route, DOWNLOAD_BYTES_MAX)
        return Path((await copy.run(remote, os.fspath(local), only_file=True)).path)

    async def destroy(self) -> None:
        """Ends the session. It is no error if it has ended already."""
        try:
            with contextlib.suppress(errors.SessionEnded, errors.NotFound):
                await self.call("session.destroy")
        finally:
            # Events are left to be read to their end.
            self._opened -= {one for one in self._opened if isinstance(one, AsyncEvents)}
            await self.close()

    async def close(self) -> None:
        """Hangs up, with all that was opened through this, and leaves the session running."""
        await asyncio.gather(*(resource.close() for resource in self._opened))
        await self._channel.close()

    async def __aexit__(self, *exception: object) -> None:
        await (self.destroy() if self._owned else self.close())


class AsyncDeskbox(AsyncDeskboxMethods, AsyncResource):
    """A manager. It holds no connection of its own, so it need not be closed.

    Args:
        url: Without it DESKBOX_URL, and without that the local manager's.
        token: The manager's token, or a ticket. Without it DESKBOX_TOKEN, or the local manager's.
        state_dir: Where to look for the local manager, in place of DESKBOX_STATE_DIR.
        ssl: For an https URL, in place of the authorities in DESKBOX_CA or the system's.
        reconnect_s: How long a call waits for a manager that was there before.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        state_dir: LocalPath | None = None,
        ssl: SSLContext | None = None,
        reconnect_s: float = RECONNECT_S,
    ) -> None:
        super().__init__(self.call)
        self._dialer = Dialer(Finder(url, token, state_dir), ssl, reconnect_s)
        self._boxes: weakref.WeakSet[AsyncBox] = weakref.WeakSet()

    async def call(self, method: str, /, **params: Any) -> dict[str, Any]:
        """Calls any method of the API, on a connection of its own."""
        channel = Channel(self._dialer, MANAGER_ROUTE)
        try:
            return await channel.call(method, params)
        finally:
            await channel.close()

    def _box(self, info: dict[str, Any], *, owned: bool) -> AsyncBox:
        box = AsyncBox(self._dialer, info, owned=owned)
        self._boxes.add(box)
        return box

    def _create(self, **params: Any) -> Opening[AsyncBox]:
        return Opening(self._create_on_any_node(params))

    async def _create_on_any_node(self, params: dict[str, Any]) -> AsyncBox:
        """A load balancer gives each connection to a node, so another may have room."""
        for pause in ELSEWHERE_PAUSES_S:
            try:
                return await self._create_or_undo(params)
            except errors.Capacity as refusal:
                if "node" not in refusal.data or "/v1/nodes/" in self._dialer.find().url.format():
                    raise
            await asyncio.sleep(pause)
        return await self._create_or_undo(params)

    async def _create_or_undo(self, params: dict[str, Any]) -> AsyncBox:
        """Hanging up ends a session that is starting. One that was quicker is destroyed."""
        link = Link(await self._dialer.dial(MANAGER_ROUTE), self)
        creating = asyncio.create_task(link.call("session.create", params))
        try:
            return self._box(await asyncio.shield(creating), owned=True)
        except asyncio.CancelledError:
            await link.close()
            with contextlib.suppress(errors.DeskboxError):
                await self._box(await creating, owned=True).destroy()
            raise
        finally:
            link.abandon()

    def session(self, id: str | None = None) -> Opening[AsyncBox]:
        """Joins a session that exists. Leaving `with` lets it run. A ticket implies the id."""
        return Opening(self._join(id))

    async def _join(self, id: str | None) -> AsyncBox:
        if id is None:
            id = (await self.call("session.get"))["id"]
        box = self._box({"id": id}, owned=False)
        try:
            await box.call("session.get")
        except BaseException:
            await box.close()
            raise
        return box

    async def close(self) -> None:
        """Closes its boxes, and leaves their sessions running."""
        await asyncio.gather(*(box.close() for box in self._boxes))
