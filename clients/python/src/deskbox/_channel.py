"""A session's calls, on a connection that is opened again whenever it has been lost."""

import asyncio
from collections.abc import Mapping
from typing import Any

from deskbox._dialer import Dialer
from deskbox._link import Json, Link
from deskbox.errors import ConnectionLost

# These change nothing, or nothing more the second time. No other call is ever sent twice.
REPEATABLE = frozenset(
    """
    browser.console browser.downloads browser.find browser.network browser.pdf browser.read
    browser.shot browser.tabs browser.text clipboard.get control.get egress.get egress.log
    exec.list exec.wait file.changes file.glob file.grep file.list file.read file.stat image.list
    mouse.position node.get pool.list port.list rpc.discover screen.shot session.destroy
    session.get session.list snapshot.list window.list
    """.split()  # noqa: SIM905
)
REPEATS_MAX = 2


class Channel:
    def __init__(self, dialer: Dialer, route: str) -> None:
        self._dialer = dialer
        self._route = route
        self._loop: asyncio.AbstractEventLoop | None = None
        self._dialing = asyncio.Lock()
        self._link: Link | None = None

    async def call(self, method: str, params: Mapping[str, Any]) -> Json:
        for _ in range(REPEATS_MAX if method in REPEATABLE else 0):
            try:
                return await (await self._open_link()).call(method, params)
            except ConnectionLost:
                continue
        return await (await self._open_link()).call(method, params)

    async def close(self) -> None:
        self._move_to_running_loop()
        link, self._link = self._link, None
        if link:
            await link.close()

    def _move_to_running_loop(self) -> None:
        """The loop is another after a second asyncio.run, and after a fork."""
        if self._loop is not (loop := asyncio.get_running_loop()):
            self._loop, self._dialing, self._link = loop, asyncio.Lock(), None

    async def _open_link(self) -> Link:
        self._move_to_running_loop()
        async with self._dialing:
            if not self._link or not self._link.is_open:
                self._link = Link(await self._dialer.dial(self._route), self)
            return self._link
