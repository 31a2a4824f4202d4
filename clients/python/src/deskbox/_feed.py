"""Notifications that one call asks for, on a connection of their own.

So a reader that falls behind holds up the sender and none of the session's other calls.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable
from typing import Any, TypeVar

from deskbox._dialer import Dialer
from deskbox._link import Json, Link
from deskbox._opening import AsyncResource
from deskbox.errors import ConnectionLost, Timeout

T = TypeVar("T")

RESUME_ATTEMPTS_MAX = 3


async def within(timeout_s: float | None, what: str, waiting: Awaitable[T]) -> T:
    try:
        return await asyncio.wait_for(waiting, timeout_s)
    except asyncio.TimeoutError:
        raise Timeout(f"Waited {timeout_s} s for {what}; wait again if you like.") from None


class Feed(AsyncResource):
    _QUEUED_MAX = 16

    def __init__(self, dialer: Dialer, route: str) -> None:
        self._dialer = dialer
        self._route = route
        self._link: Link | None = None
        self._left_over: deque[Json] = deque()  # From earlier links, and so taken first.
        self._is_closed = False

    async def close(self) -> None:
        """Stops following."""
        self._is_closed = True
        if self._link:
            await self._link.close()

    def _end(self) -> None:
        """Closes without waiting, so that no cancellation can lose the last notification."""
        self._is_closed = True
        if self._link:
            self._link.abandon()

    async def _resume(self) -> None:
        """Calls `_ask` for all that follows the last notification taken or left over."""
        raise NotImplementedError

    async def _ask(self, method: str, **params: Any) -> Json:
        link = Link(await self._dialer.dial(f"{self._route}/rpc", may_stall=True), self)
        link.listen(self._QUEUED_MAX)
        try:
            result = await link.call(method, params)
        except BaseException:
            link.abandon()
            raise
        self._link = link
        if self._is_closed:
            link.abandon()
        return result

    async def _take(self) -> tuple[str, Json] | None:
        """The next notification's method and fields, or None once this is closed."""
        attempts = 0
        while self._link and not self._is_closed:
            message = (
                self._left_over.popleft() if self._left_over else await self._link.notification()
            )
            if message:
                return message["method"], message["params"]
            try:
                if not self._is_closed:
                    await self._resume()
            except ConnectionLost:
                if (attempts := attempts + 1) == RESUME_ATTEMPTS_MAX:
                    raise
        return None
