"""Lets code that only makes calls be written once, as `async def`, for both kinds of box."""

import inspect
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
    if inspect.iscoroutinefunction(box.call):
        raise TypeError("This takes a Box; for an AsyncBox, use the class that begins with Async.")
    return _Blocking(box)


def awaitable(box: Caller) -> Caller:
    """Refuses a Box, which would carry out a call and only then fail to be awaited."""
    if not inspect.iscoroutinefunction(box.call):
        raise TypeError("This takes an AsyncBox; for a Box, use the class without Async.")
    return box


def finish(coroutine: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine that never suspends, with no event loop."""
    try:
        coroutine.send(None)
    except StopIteration as done:
        return cast(T, done.value)
    coroutine.close()
    raise RuntimeError("Something asynchronous was awaited here; use the Async class for it.")
