"""Something that is being opened, for either `await` or `async with`."""

from collections.abc import Coroutine, Generator
from typing import Any, TypeVar


class AsyncResource:
    async def close(self) -> None:
        raise NotImplementedError

    async def __aenter__(self: "R") -> "R":
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()


R = TypeVar("R", bound=AsyncResource)


class Opening(Coroutine[Any, Any, R]):
    """A coroutine, so asyncio.gather and create_task take it too."""

    def __init__(self, coroutine: Coroutine[Any, Any, R]) -> None:
        self._coroutine = coroutine

    def send(self, value: Any, /) -> Any:
        return self._coroutine.send(value)

    def throw(self, *exception: Any) -> Any:
        return self._coroutine.throw(*exception)

    def close(self) -> None:
        self._coroutine.close()

    def __await__(self) -> Generator[Any, None, R]:
        return self._coroutine.__await__()

    async def __aenter__(self) -> R:
        self._opened = await self._coroutine
        return self._opened

    async def __aexit__(self, *exception: object) -> None:
        await self._opened.__aexit__(*exception)
