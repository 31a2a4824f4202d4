"""A session's port on this machine, and this machine's port in a session."""

import asyncio
import contextlib
import logging
from collections.abc import Coroutine
from typing import Any
from urllib.parse import quote

from websockets.asyncio.client import ClientConnection
from websockets.exceptions import ConnectionClosed

from deskbox._dialer import Dialer
from deskbox._feed import Feed
from deskbox._opening import AsyncResource
from deskbox.errors import DeskboxError

CONNECTIONS_MAX = 200  # Further callers wait.
CHUNK_SIZE = 256 << 10
CLOSED_FOR_ERROR = 1011

log = logging.getLogger("deskbox")


async def send_all(reader: asyncio.StreamReader, websocket: ClientConnection) -> None:
    """An empty message stands for the end of its direction."""
    try:
        while data := await reader.read(CHUNK_SIZE):
            await websocket.send(data)
        await websocket.send(b"")
    except ConnectionClosed:
        pass
    except OSError:
        await websocket.close()


async def relay(
    websocket: ClientConnection, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    sending = asyncio.create_task(send_all(reader, websocket))
    try:
        with contextlib.suppress(ConnectionClosed, OSError):
            while True:
                if data := await websocket.recv(decode=False):
                    writer.write(data)
                    await writer.drain()
                else:
                    writer.write_eof()
    finally:
        sending.cancel()
    if websocket.close_code == CLOSED_FOR_ERROR:
        log.warning("A connection through a port failed: %r", websocket.close_reason)


class Tasks:
    """Work in the background, whose failures are logged since nobody waits for it."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[None]] = set()

    def start(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._on_done)

    def _on_done(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.warning("Relaying a port failed: %s", error)

    async def cancel(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)


class AsyncForward(AsyncResource):
    port: int
    """On this machine's 127.0.0.1."""

    def __init__(self, dialer: Dialer, route: str, port: int) -> None:
        self._dialer = dialer
        self._route = f"{route}/ports/{port:d}?half_close=1"
        self._tasks = Tasks()
        self._slots = asyncio.Semaphore(CONNECTIONS_MAX)

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    async def _start(self, local_port: int) -> None:
        self._server = await asyncio.start_server(
            lambda *streams: self._tasks.start(self._serve(*streams)), "127.0.0.1", local_port
        )
        self.port = self._server.sockets[0].getsockname()[1]

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer):
            async with self._slots, await self._dialer.dial(self._route, may_stall=True) as remote:
                await relay(remote, reader, writer)

    async def close(self) -> None:
        """Stops listening, and ends the connections."""
        self._server.close()
        await self._tasks.cancel()


class AsyncExposure(Feed):
    def __init__(self, dialer: Dialer, route: str, port: int, target: tuple[str, int]) -> None:
        super().__init__(dialer, route)
        self.port = port
        """On the session's loopback."""
        self._target = target
        self._tasks = Tasks()
        self._slots = asyncio.Semaphore(CONNECTIONS_MAX)

    @property
    def url(self) -> str:
        """For the session's browser and commands."""
        return f"http://localhost:{self.port}"

    async def _start(self) -> None:
        await self._resume()
        self._tasks.start(self._accept())

    async def _resume(self) -> None:
        await self._ask("port.expose", port=self.port)

    async def _accept(self) -> None:
        while taken := await self._take():
            method, fields = taken
            if method == "port.closed":
                self._end()
            elif method == "port.connection":
                await self._slots.acquire()
                self._tasks.start(self._serve(quote(str(fields["id"]), safe="")))

    async def _serve(self, caller: str) -> None:
        route = f"{self._route}/ports/{self.port:d}?half_close=1&accept={caller}"
        try:
            async with await self._dialer.dial(route, may_stall=True) as remote:
                reader, writer = await asyncio.open_connection(*self._target)
                with contextlib.closing(writer):
                    await relay(remote, reader, writer)
        finally:
            self._slots.release()

    async def close(self) -> None:
        """Stops listening, and ends the connections."""
        await self._tasks.cancel()
        if self._link and not self._is_closed:
            # Hanging up closes the port too, but only a moment later.
            self._link.stop_listening()
            with contextlib.suppress(DeskboxError):
                await self._link.call("port.close", {"port": self.port})
        await super().close()
