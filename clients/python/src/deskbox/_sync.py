"""The synchronous client: the asynchronous one, run through the portal."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from ssl import SSLContext
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from deskbox import _playwright
from deskbox._async import RECONNECT_S, AsyncBox, AsyncDeskbox, LocalPath
from deskbox._copy import DOWNLOAD_BYTES_MAX, ENTRIES_MAX, Copied
from deskbox._events import AsyncEvents, Event
from deskbox._opening import AsyncResource, Opening, R
from deskbox._portal import run
from deskbox._ports import AsyncExposure, AsyncForward
from deskbox._process import AsyncProcess, Output
from deskbox._sync_methods import BoxMethods, DeskboxMethods

if TYPE_CHECKING:
    from playwright import sync_api

T = TypeVar("T")
S = TypeVar("S")


async def _leave(resource: AsyncResource) -> None:
    await resource.__aexit__(None, None, None)


def _open(opening: Opening[R]) -> R:
    return run(opening, undo=_leave)


def _next(iterator: AsyncIterator[T]) -> T:
    async def take() -> T:
        return await anext(iterator)

    try:
        return run(take())
    except StopAsyncIteration:
        raise StopIteration from None


class Resource(Generic[R]):
    def __init__(self, inner: R) -> None:
        self._inner = inner

    def close(self) -> None:
        """Lets go of it. A session or a process runs on."""
        run(self._inner.close())

    def __enter__(self: S) -> S:
        return self

    def __exit__(self, *exception: object) -> None:
        run(_leave(self._inner))


class Events(Resource[AsyncEvents]):
    """An iterator, which stops after the event `ended`."""

    @property
    def seq(self) -> int:
        """Of the last event taken. As `after`, it lets another process go on from here."""
        return self._inner.seq

    def next(self, *types: str, timeout_s: float | None = None) -> Event:
        """Takes events until one is of these types, or of any if none is given."""
        return run(self._inner.next(*types, timeout_s=timeout_s))

    def __iter__(self) -> Events:
        return self

    def __next__(self) -> Event:
        return _next(self._inner)


class Process(Resource[AsyncProcess]):
    """An iterator of Output. While that is not read, the process soon blocks in a write."""

    @property
    def id(self) -> int:
        """Its number in the session, for `attach`. It is not a pid."""
        return self._inner.id

    @property
    def exit_code(self) -> int | None:
        """None until all output has been read. 128+N for signal N."""
        return self._inner.exit_code

    @property
    def timed_out(self) -> bool:
        return self._inner.timed_out

    @property
    def dropped(self) -> int:
        """Bytes of output that were too old to be had, after attaching or reconnecting."""
        return self._inner.dropped

    def __iter__(self) -> Process:
        return self

    def __next__(self) -> Output:
        return _next(self._inner)

    def lines(self) -> Iterator[str]:
        """The lines of both streams, without their ends. Each call goes on where the last left."""
        lines = self._inner._lines
        while len(lines) > 0 or run(self._inner._read_lines()):
            yield lines.popleft()

    def wait(self, timeout_s: float | None = None) -> int:
        """Discards the output that has not been read, and returns the exit code."""
        return run(self._inner.wait(timeout_s))

    def write(self, data: bytes | str = b"", *, eof: bool = False) -> None:
        """Writes to its standard input, and with `eof` then closes that."""
        run(self._inner.write(data, eof=eof))

    def end(self) -> None:
        """Closes its standard input."""
        run(self._inner.end())

    def signal(self, signal: str | int = "TERM") -> None:
        """Signals its process group. `KILL` ends all that it started."""
        run(self._inner.signal(signal))

    def resize(self, cols: int, rows: int) -> None:
        """Changes the size of its terminal."""
        run(self._inner.resize(cols, rows))


class Tunnel(Resource[AsyncForward | AsyncExposure]):
    """A forwarded or exposed port. `port` and `url` are those of the end that listens."""

    def __init__(self, inner: AsyncForward | AsyncExposure) -> None:
        super().__init__(inner)
        self.port = inner.port
        self.url = inner.url


class Box(BoxMethods, Resource[AsyncBox]):
    """A session, for any number of threads. Leaving `with` destroys it, unless it was joined."""

    def __init__(self, inner: AsyncBox) -> None:
        super().__init__(self.call)
        self._inner = inner
        self.id = inner.id
        self.info = inner.info
        """The fields of `session.get`, as of the creation or the last `get()`."""

    def __repr__(self) -> str:
        return f"<Box {self.id}>"

    @property
    def watch_url(self) -> str:
        """Where a person can watch."""
        return self._inner.watch_url

    def call(self, method: str, /, **params: Any) -> dict[str, Any]:
        """Calls any method of the API. `data` is bytes, both ways."""
        return run(self._inner.call(method, **params))

    def events(self, after: int | None = None) -> Events:
        """The events from now on, or those past the `seq` in `after`. 0 gives the whole log."""
        return Events(_open(self._inner.events(after)))

    def _spawn(self, **params: Any) -> Process:
        return Process(_open(self._inner._spawn(**params)))

    def attach(self, process: int) -> Process:
        """Follows a process from its recent output on. Leaving `with` lets it run."""
        return Process(_open(self._inner.attach(process)))

    def forward(self, port: int, *, local_port: int = 0) -> Tunnel:
        """Makes a port of the session reachable here, at `local_port` or any free one."""
        return Tunnel(_open(self._inner.forward(port, local_port=local_port)))

    def expose(
        self, port: int, *, local_port: int | None = None, host: str = "localhost"
    ) -> Tunnel:
        """Leads the session's `localhost:port` to `local_port` of `host`, by default the same."""
        return Tunnel(_open(self._inner.expose(port, local_port=local_port, host=host)))

    def upload(self, local: LocalPath, remote: str | None = None) -> Copied:
        """Copies a file or a directory to `remote`, or under its own name to /home/agent."""
        return run(self._inner.upload(local, remote))

    def download(
        self,
        remote: str,
        local: LocalPath | None = None,
        *,
        max_bytes: int = DOWNLOAD_BYTES_MAX,
        max_entries: int = ENTRIES_MAX,
    ) -> Copied:
        """Copies a file or a directory to `local`, or under its own name to this directory."""
        return run(
            self._inner.download(remote, local, max_bytes=max_bytes, max_entries=max_entries)
        )

    @contextlib.contextmanager
    def page(self, playwright: sync_api.Playwright | None = None) -> Iterator[sync_api.Page]:
        """The tab in front as a Playwright page. Pass `playwright` if one is running already."""
        arguments, tabs = run(self._inner._prepare_page())
        from playwright.sync_api import Error, sync_playwright

        with contextlib.ExitStack() as stack:
            playwright = playwright or stack.enter_context(sync_playwright())
            browser = playwright.chromium.connect_over_cdp(**arguments)
            stack.callback(browser.close)
            pages = browser.contexts[0].pages
            pages, is_marked = run(_playwright.candidates(self._inner, pages, tabs))
            for page in pages:
                with contextlib.suppress(Error):  # It has crashed, or is navigating.
                    if not is_marked or page.evaluate(is_marked):
                        break
            yield page

    def save_download(self, download: sync_api.Download, local: LocalPath) -> Path:
        """Does what Playwright's `save_as` would, if the browser were on this machine."""
        return run(self._inner._save_download(download.path().name, local))

    def destroy(self) -> None:
        """Ends the session. It is no error if it has ended already."""
        run(self._inner.destroy())


class Deskbox(DeskboxMethods, Resource[AsyncDeskbox]):
    """A manager: by default that of DESKBOX_URL and DESKBOX_TOKEN, or else the local one.

    AsyncDeskbox describes the arguments. It holds no connection, so it need not be closed.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        state_dir: LocalPath | None = None,
        ssl: SSLContext | None = None,
        reconnect_s: float = RECONNECT_S,
    ) -> None:
        super().__init__(self.call)
        self._inner = AsyncDeskbox(
            url, token, state_dir=state_dir, ssl=ssl, reconnect_s=reconnect_s
        )

    def call(self, method: str, /, **params: Any) -> dict[str, Any]:
        """Calls any method of the API, on a connection of its own."""
        return run(self._inner.call(method, **params))

    def _create(self, **params: Any) -> Box:
        return Box(_open(self._inner._create(**params)))

    def session(self, id: str | None = None) -> Box:
        """Joins a session that exists. Leaving `with` lets it run. A ticket implies the id."""
        return Box(_open(self._inner.session(id)))
