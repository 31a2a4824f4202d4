"""Runs the asynchronous client for the synchronous one, on a thread that all of them share.

So a Box works from any thread and inside a running event loop, as in a notebook, and what it
forwards or exposes is served while its caller does something else.
"""

import asyncio
import os
import threading
from collections.abc import Callable, Coroutine
from typing import Any, Generic, TypeVar

T = TypeVar("T")

CLEANUP_TIMEOUT_S = 30

_starting = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None


def _running_loop() -> asyncio.AbstractEventLoop:
    global _loop
    with _starting:
        if _loop is None:
            loop = asyncio.new_event_loop()
            threading.Thread(target=loop.run_forever, name="deskbox", daemon=True).start()
            _loop = loop
        return _loop


def _forget_loop() -> None:
    global _loop, _starting
    _loop, _starting = None, threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_loop)


class _Job(Generic[T]):
    def __init__(self, coroutine: Coroutine[Any, Any, T]) -> None:
        self._coroutine = coroutine
        self.task: asyncio.Task[T] | None = None
        self.done = threading.Event()

    def start(self) -> None:
        self.task = asyncio.create_task(self._coroutine)
        self.task.add_done_callback(lambda _: self.done.set())

    async def abandon(self, undo: Callable[[T], Coroutine[Any, Any, None]] | None) -> None:
        if self.task is None:
            self._coroutine.close()
            return
        self.task.cancel()
        await asyncio.wait([self.task])
        if not self.task.cancelled() and not self.task.exception() and undo:
            await undo(self.task.result())


def run(
    coroutine: Coroutine[Any, Any, T],
    undo: Callable[[T], Coroutine[Any, Any, None]] | None = None,
) -> T:
    """Ctrl-C cancels the coroutine and lets it clean up. If it had finished, `undo` does that."""
    loop, job = _running_loop(), _Job(coroutine)
    try:
        loop.call_soon_threadsafe(job.start)
        job.done.wait()
    except BaseException:
        cleanup = _Job(job.abandon(undo))
        loop.call_soon_threadsafe(cleanup.start)
        cleanup.done.wait(CLEANUP_TIMEOUT_S)
        raise
    assert job.task
    return job.task.result()


async def relay(coroutine: Coroutine[Any, Any, T]) -> T:
    """As `run`, but awaited from another loop, which goes on meanwhile."""
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(coroutine, _running_loop()))
