"""A long-running process, whose output is followed across lost connections."""

import contextlib
from codecs import getincrementaldecoder
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from deskbox import errors
from deskbox._dialer import Dialer
from deskbox._feed import Feed, within
from deskbox._link import Json

LINE_MAX = 1 << 20  # Characters. A longer line comes in parts.


@dataclass(frozen=True)
class Output:
    stream: Literal["stdout", "stderr"]
    data: bytes = field(repr=False)
    text: str
    """The same as UTF-8. A character that was divided comes whole, with its last byte."""


class AsyncProcess(Feed):
    """An iterator of Output. While that is not read, the process soon blocks in a write."""

    id: int
    """Its number in the session, for `attach`. It is not a pid."""

    def __init__(self, dialer: Dialer, route: str, call: Callable[..., Awaitable[Json]]) -> None:
        super().__init__(dialer, route)
        self.exit_code: int | None = None
        """None until all output has been read. 128+N for signal N."""
        self.timed_out = False
        self.dropped = 0
        """Bytes of output that were too old to be had, after attaching or reconnecting."""
        self._call = call
        self._owned = False
        self._taken = 0  # Bytes from the start of both streams, those dropped included.
        self._replayed = 0  # Bytes that are still to come for the second time.
        self._lines: deque[str] = deque()
        self._partial: dict[str, str] = {}
        decoder = getincrementaldecoder("utf-8")
        self._decoders = {stream: decoder("replace") for stream in ("stdout", "stderr")}

    async def _start(self, params: dict[str, Any]) -> None:
        self.id = (await self._ask("exec.start", **params))["process"]
        self._owned = True

    async def _attach(self, process: int) -> None:
        self.id = process
        await self._resume()

    async def _resume(self) -> None:
        start = (await self._ask("exec.attach", process=self.id))["dropped"]
        self.dropped += max(0, start - self._taken)
        self._taken = max(self._taken, start)
        self._replayed = self._taken - start

    def _on_output(self, fields: Json) -> Output | None:
        whole, stream = fields.get("data", b""), fields["stream"]
        data = whole[self._replayed :]
        self._replayed -= len(whole) - len(data)
        self._taken += len(data)
        return Output(stream, data, self._decoders[stream].decode(data)) if data else None

    def _on_exit(self, fields: Json) -> None:
        self.exit_code, self.timed_out = fields["exit_code"], fields["timed_out"]
        self._end()
        if error := fields.get("error"):
            raise errors.of_kind(error["kind"], error["message"])

    def __aiter__(self) -> "AsyncProcess":
        return self

    async def __anext__(self) -> Output:
        while taken := await self._take():
            method, fields = taken
            if method == "exec.exit":
                self._on_exit(fields)
            elif method == "exec.output" and (output := self._on_output(fields)):
                return output
        raise StopAsyncIteration

    async def lines(self) -> AsyncIterator[str]:
        """The lines of both streams, without their ends. Each call goes on where the last left."""
        while self._lines or await self._read_lines():
            yield self._lines.popleft()

    async def _read_lines(self) -> bool:
        async for output in self:
            *whole, rest = (self._partial.pop(output.stream, "") + output.text).split("\n")
            self._lines.extend(line.removesuffix("\r") for line in whole)
            if len(rest) > LINE_MAX:
                self._lines.append(rest)
            elif rest:
                self._partial[output.stream] = rest
            if self._lines:
                return True
        self._lines.extend(self._partial.values())
        self._partial.clear()
        return bool(self._lines)

    async def wait(self, timeout_s: float | None = None) -> int:
        """Discards the output that has not been read, and returns the exit code."""
        await within(timeout_s, f"process {self.id} to end", self._drain())
        if self.exit_code is None:
            raise errors.InvalidParams(f"This was closed; attach to process {self.id} again.")
        return self.exit_code

    async def _drain(self) -> None:
        async for _ in self:
            pass

    async def write(self, data: bytes | str = b"", *, eof: bool = False) -> None:
        """Writes to its standard input, and with `eof` then closes that."""
        await self._call("exec.write", process=self.id, data=data, eof=eof)

    async def end(self) -> None:
        """Closes its standard input."""
        await self.write(eof=True)

    async def signal(self, signal: str | int = "TERM") -> None:
        """Signals its process group. `KILL` ends all that it started."""
        await self._call("exec.signal", process=self.id, signal=signal)

    async def resize(self, cols: int, rows: int) -> None:
        """Changes the size of its terminal."""
        await self._call("exec.resize", process=self.id, cols=cols, rows=rows)

    async def __aexit__(self, *exception: object) -> None:
        try:
            if self._owned and not self._is_closed:
                with contextlib.suppress(errors.SessionEnded, errors.NotFound):
                    await self.signal("KILL")
                    await self._drain()
        finally:
            await self.close()
