"""JSON-RPC on one WebSocket, in binary frames."""

import asyncio
import contextlib
import itertools
import json
import os
import weakref
from collections.abc import Mapping
from typing import Any

from websockets.asyncio.client import ClientConnection
from websockets.exceptions import ConnectionClosed

from deskbox import errors

Json = dict[str, Any]

CALLS_IN_FLIGHT_MAX = 256  # The manager's limit. Further calls wait here.
CLOSED_FOR_TICKET = 1008


def to_plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays.
        return value.tolist()
    raise TypeError(f"a value of the type {type(value).__name__} is not JSON")


ENCODER = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=to_plain
)


def encode(number: int, method: str, params: Mapping[str, Any]) -> bytes:
    sent = {name: value for name, value in params.items() if value is not None}
    data = sent.pop("data", b"")
    try:
        request = {"jsonrpc": "2.0", "id": number, "method": method, "params": sent}
        head = ENCODER.encode(request).encode()
        tail = data.encode() if isinstance(data, str) else data
        return b"".join((len(head).to_bytes(4, "big"), head, tail))
    except (TypeError, ValueError) as error:
        raise errors.InvalidParams(f"The parameters of {method} cannot be sent: {error}.") from None


def decode(pieces: list[Any]) -> Json:
    """A message's fragments, all text or all bytes. A picture among them is copied only once."""
    first, *rest = pieces
    if isinstance(first, str):
        return dict(json.loads("".join(pieces)))
    if len(first) < 4 + int.from_bytes(first[:4], "big"):
        first, rest = b"".join(pieces), []
    end = 4 + int.from_bytes(first[:4], "big")
    message = dict(json.loads(first[4:end]))
    if data := b"".join([memoryview(first)[end:], *rest]):
        message.get("result", message.get("params", {}))["data"] = data
    return message


class Link:
    """Hangs up once its owner is garbage."""

    def __init__(self, websocket: ClientConnection, owner: object) -> None:
        self._websocket = websocket
        self._listens = False
        self._numbers = itertools.count(1)
        self._answers: dict[int, asyncio.Future[Json | None]] = {}
        self._slots = asyncio.Semaphore(CALLS_IN_FLIGHT_MAX)
        self._notifications: asyncio.Queue[Json | None] = asyncio.Queue()
        self._room = asyncio.Semaphore(0)
        self._is_garbled = False
        self._pid = os.getpid()
        self._reader = asyncio.create_task(self._read())
        self._finalizer = weakref.finalize(owner, self.abandon)
        self._finalizer.atexit = False
        self._reader.add_done_callback(self._on_reader_done)

    @property
    def is_open(self) -> bool:
        return not self._reader.done() and not self._websocket.transport.is_closing()

    async def call(self, method: str, params: Mapping[str, Any]) -> Json:
        number = next(self._numbers)
        frame = encode(number, method, params)
        async with self._slots:
            answer = self._answers[number] = asyncio.get_running_loop().create_future()
            try:
                await self._websocket.send(frame)
                message = await answer
            except ConnectionClosed:
                message = None
            finally:
                del self._answers[number]
        if message is None:
            raise self._loss(method)
        if "error" in message:
            raise errors.from_json(message["error"])
        result: Json = message["result"]
        return result

    def listen(self, queued_max: int) -> None:
        """Keeps notifications from now on, and stops reading while that many are not taken."""
        self._listens = True
        self._room = asyncio.Semaphore(queued_max)

    def stop_listening(self) -> None:
        self._listens = False
        self._room.release()

    async def notification(self) -> Json | None:
        """The next one, or None once the connection has closed."""
        message = await self._notifications.get()
        if message is None:
            self._notifications.put_nowait(None)
        self._room.release()
        return message

    def take_rest(self) -> list[Json]:
        """The notifications that have come and were not taken. No more will follow."""
        self.stop_listening()
        queued = [self._notifications.get_nowait() for _ in range(self._notifications.qsize())]
        self._notifications.put_nowait(None)
        return [message for message in queued if message]

    async def close(self) -> None:
        """Answers that are on their way still reach their callers."""
        self.stop_listening()
        await self._websocket.close()
        await asyncio.wait([self._reader])

    def abandon(self) -> None:
        """Hangs up, from any thread. A forked child leaves its parent's connection alone."""
        if os.getpid() != self._pid:
            return
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            self._reader.get_loop().call_soon_threadsafe(self._reader.cancel)

    def _loss(self, method: str) -> errors.DeskboxError:
        if self._is_garbled:
            return errors.Incompatible(
                f"The answer to {method} is not version 1 of the deskbox API; check the URL, and "
                "if the manager is newer than this package, install the package from its source."
            )
        if self._websocket.close_code == CLOSED_FOR_TICKET:
            return errors.Forbidden(
                f"The ticket expired or was revoked during {method}; get a new one."
            )
        return errors.ConnectionLost(
            f"The connection to the manager was lost during {method}, which may or may not have "
            "run; check before you repeat it. The next call reconnects."
        )

    async def _read(self) -> None:
        try:
            while True:
                await self._deliver(decode([p async for p in self._websocket.recv_streaming()]))
        except ConnectionClosed:
            pass
        except (ValueError, TypeError, LookupError):
            self._is_garbled = True

    def _on_reader_done(self, _: object) -> None:
        self._finalizer.detach()
        self._websocket.transport.abort()
        self._notifications.put_nowait(None)
        for answer in self._answers.values():
            if not answer.done():
                answer.set_result(None)

    async def _deliver(self, message: Json) -> None:
        if "method" in message:
            if self._listens:
                await self._room.acquire()
            if self._listens:  # It may have stopped meanwhile.
                self._notifications.put_nowait(message)
        elif "result" not in message and "error" not in message:
            raise ValueError("not an answer")
        elif (answer := self._answers.get(message["id"])) and not answer.done():
            answer.set_result(message)
