"""Lets code that only makes calls be written once, as `async def`, for both kinds of box."""

from collections.abc import Coroutine
from typing import Any, Protocol, TypeVar, cast

T = TypeVar("T")


class _Described(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def info(self) -> dict[str, Any]: ...


class Caller(_Described, Protocol):
    """An AsyncBox, or what `blocking` makes of a Box."""

    async def call(self, method: str, /, **params: Any) -> dict[str, Any]: ...


class BlockingCaller(_Described, Protocol):
    def call(self, method: str, /, **params: Any) -> dict[str, Any]: ...


class _Blocking:
    def __init__(self, box: BlockingCaller) -> None:
        self._box = box

    @property
    def id(self) -> str:
        return self._box.id

    @property
    def info(self) -> dict[str, Any]:
        return self._box.info

    async def call(self, method: str, /, **params: Any) -> dict[str, Any]:
        return self._box.call(method, **params)


def blocking(box: BlockingCaller) -> Caller:
    """A Caller that never suspends."""
    return _Blocking(box)


def finish(coroutine: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine that never suspends, with no event loop."""
    try:
        coroutine.send(None)
    except StopIteration as done:
        return cast(T, done.value)
    coroutine.close()
    raise RuntimeError("Something asynchronous was awaited here; use the Async class for it.")
