"""A session's events, with none missed and none repeated across lost connections."""

from typing import Any

from deskbox._feed import Feed, within
from deskbox._result import Result
from deskbox.errors import SessionEnded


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

    async def _start(self, after: int | None) -> None:
        result = await self._ask("events.subscribe", after=after)
        self.seq = result["seq"] if after is None else after

    async def _resume(self) -> None:
        await self._start(self.seq)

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
