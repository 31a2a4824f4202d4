"""A session's events, with none missed and none repeated across lost connections."""

import asyncio
import contextlib
from collections.abc import Iterable
from typing import Any

from deskbox._dialer import Dialer
from deskbox._feed import Feed, within
from deskbox._result import Result
from deskbox.errors import DeskboxError, SessionEnded


class Event(Result):
    """The fields of its type are attributes too, such as `host` or `exit_code`."""

    session: str
    seq: int
    time: float
    type: str
    dropped: int | None
    """How many events before this one had left the log before they could be read."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self.__dict__["_fields"][name]
        except KeyError:
            raise AttributeError(f"This event has no field {name}.") from None


class AsyncEvents(Feed):
    """An iterator, which stops after the event `ended`."""

    seq = 0
    """Of the last event taken. As `after`, it lets another process go on from here."""

    # A link that has stopped reading does not see that it is lost.
    _QUEUED_MAX = 8192

    def __init__(self, dialer: Dialer, route: str) -> None:
        super().__init__(dialer, route)
        self._resuming = asyncio.Lock()

    async def _start(self, after: int | None) -> None:
        result = await self._ask("events.subscribe", after=after)
        self.seq = result["seq"] if after is None else after

    async def _resume(self) -> None:
        """Does nothing unless the link is lost, since both the reader and the box call this."""
        async with self._resuming:
            if self._is_closed or not self._link or self._link.is_open:
                return
            self._left_over.extend(m for m in self._link.take_rest() if m["method"] == "event")
            after = self._left_over[-1]["params"]["seq"] if self._left_over else self.seq
            await self._ask("events.subscribe", after=after)

    async def _next(self, *types: str) -> Event | None:
        while taken := await self._take():
            if taken[0] != "event":
                continue
            event = Event(taken[1])
            self.seq = event.seq
            if event.type == "ended":
                self._end()
            if not types or event.type in types:
                return event
        return None

    async def next(self, *types: str, timeout_s: float | None = None) -> Event:
        """Takes events until one is of these types, or of any if none is given."""
        if event := await within(timeout_s, "an event", self._next(*types)):
            return event
        raise SessionEnded("No event will come: the session has ended, or these were closed.")

    def __aiter__(self) -> "AsyncEvents":
        return self

    async def __anext__(self) -> Event:
        if event := await self._next():
            return event
        raise StopAsyncIteration


async def resubscribe(opened: Iterable[object]) -> None:
    """A new manager keeps the log of a session that ends only if that has had a subscriber."""
    for events in [one for one in opened if isinstance(one, AsyncEvents)]:
        with contextlib.suppress(DeskboxError):  # The reader tries again, and is told.
            await events._resume()
