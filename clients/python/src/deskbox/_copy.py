"""Copies files and directories into a session and out of it."""

import asyncio
import contextlib
import os
import posixpath
import re
import stat
import threading
from collections.abc import AsyncIterator, Coroutine, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from deskbox import errors
from deskbox._dialer import Dialer
from deskbox._landing import Landing, leads_inside
from deskbox._link import Json
from deskbox._once import Caller
from deskbox._transfer import Transfer

HOME = "/home/agent"
SMALL_MAX = 1 << 20  # Up to this a file travels in a call.
SMALL_AT_ONCE = 16
ENTRIES_MAX = 1_000_000
DOWNLOAD_BYTES_MAX = 64 << 30
ESCAPE_BASE = 0x10FE00  # The API's character for a name's byte that is not UTF-8, less that byte.


def to_api(name: str) -> str:
    def escape(match: re.Match[str]) -> str:
        return "".join(chr(ESCAPE_BASE + b) for b in match[0].encode(errors="surrogateescape"))

    return re.sub("[\udc80-\udcff\U0010fe80-\U0010feff]", escape, name)


def to_bytes(name: str) -> bytes:
    raw = re.sub("[\U0010fe80-\U0010feff]", lambda m: chr(ord(m[0]) - ESCAPE_BASE + 0xDC00), name)
    return raw.encode(errors="surrogateescape")


def to_local(name: str) -> str:
    return os.fsdecode(to_bytes(name))


@dataclass
class Copied:
    path: str
    """Where the copy is."""
    files: int = 0
    size: int = 0
    """Of all files, in bytes."""
    skipped: list[str] = field(default_factory=list)
    """FIFOs, sockets and devices, and in a download the links that lead out of the copy."""


class Crew:
    """Runs a few jobs at once. The first failure is raised, and ends the others."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[None]] = set()

    async def add(self, job: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(asyncio.create_task(job))
        await self._wait_until(SMALL_AT_ONCE - 1)

    async def _wait_until(self, count: int) -> None:
        while len(self._tasks) > count:
            done, _ = await asyncio.wait(self._tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()
            self._tasks -= done

    async def __aenter__(self) -> "Crew":
        return self

    async def __aexit__(self, failure: object, *_: object) -> None:
        try:
            if not failure:
                await self._wait_until(0)
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)


def walk(local: Path, remote: str) -> Iterator[tuple[Path, str, os.stat_result]]:
    """Each directory comes before what it holds. Only the first path is followed if a link."""
    pending = [(local, remote, local.stat())]
    while pending:
        yield (entry := pending.pop())
        path, name, status = entry
        if stat.S_ISDIR(status.st_mode):
            for child in path.iterdir():
                pending.append((child, posixpath.join(name, to_api(child.name)), child.lstat()))


def place_of(remote: str, local: str | None, is_tree: bool) -> Path:
    name = to_local(posixpath.basename(posixpath.normpath(remote)))
    if local is None:
        if not name or os.path.islink(name):
            raise errors.InvalidPath(f"Say where {remote!r} should go, in `local`.")
        return Path(name)
    goes_inside = not is_tree and (local.endswith("/") or Path(local).is_dir())
    return Path(local, name) if goes_inside else Path(local)


class Copy:
    def __init__(self, box: Caller, dialer: Dialer, route: str) -> None:
        self._box = box
        self._dialer = dialer
        self._route = route
        self._copied = Copied("")

    def _transfer(self, remote: str) -> Transfer:
        return Transfer(self._dialer, self._route, to_bytes(remote))


class Upload(Copy):
    async def run(self, local: Path, remote: str | None) -> Copied:
        name = to_api(os.path.basename(os.path.abspath(local)))
        remote = posixpath.join(HOME, name if remote is None else remote)
        if not stat.S_ISDIR(local.stat().st_mode) and await self._is_directory(remote):
            remote = posixpath.join(remote, name)
        self._copied.path = remote
        async with Crew() as crew:
            for path, name, status in walk(local, remote):
                await self._send(crew, path, name, status)
        return self._copied

    async def _is_directory(self, remote: str) -> bool:
        try:
            entry = await self._box.call("file.stat", path=remote, follow=True)
        except errors.FileNotFound:
            return remote.endswith("/")
        return bool(entry["type"] == "directory")

    async def _send(self, crew: Crew, local: Path, remote: str, status: os.stat_result) -> None:
        mode = status.st_mode & 0o777
        if stat.S_ISDIR(status.st_mode):
            if not await self._is_directory(remote.rstrip("/") or "/"):
                await self._box.call("file.mkdir", path=remote, mode=mode | 0o700)
        elif stat.S_ISLNK(status.st_mode):
            await self._box.call("file.symlink", path=remote, target=to_api(os.readlink(local)))
        elif not stat.S_ISREG(status.st_mode):
            self._copied.skipped.append(str(local))
        elif status.st_size <= SMALL_MAX:
            await crew.add(self._send_small(local, remote, mode))
        else:
            with local.open("rb") as file:
                await self._transfer(remote).put(file, status.st_size, mode)
            self._count(status.st_size)

    async def _send_small(self, local: Path, remote: str, mode: int) -> None:
        data = local.read_bytes()
        await self._box.call("file.write", path=remote, data=data, mode=mode)
        self._count(len(data))

    def _count(self, size: int) -> None:
        self._copied.files += 1
        self._copied.size += size


class Download(Copy):
    """Nothing that the session says is believed: only the caller's arguments choose the place."""

    def __init__(
        self,
        box: Caller,
        dialer: Dialer,
        route: str,
        max_bytes: int,
        max_entries: int = ENTRIES_MAX,
    ) -> None:
        super().__init__(box, dialer, route)
        self._max_bytes = max_bytes
        self._max_entries = max_entries
        self._counting = threading.Lock()  # A large file is written by a thread.

    async def run(self, remote: str, local: str | None, *, only_file: bool = False) -> Copied:
        remote = posixpath.join(HOME, remote)
        top = await self._box.call("file.stat", path=remote, follow=True)
        if only_file and top["type"] != "file":
            raise errors.InvalidPath(f"{remote!r} is no longer a file.")
        is_tree = top["type"] == "directory"
        path = place_of(remote, local, is_tree)
        self._copied.path = str(path)
        root = path if is_tree else path.parent
        root.mkdir(parents=True, exist_ok=True)
        with contextlib.closing(Landing(root)) as self._landing:
            async with Crew() as crew:
                if is_tree:
                    await self._fetch_tree(crew, remote)
                else:
                    await self._fetch(crew, top, remote, path.name)
        return self._copied

    async def _entries(self, remote: str) -> AsyncIterator[Json]:
        after, count = None, 0
        while True:
            part = await self._box.call("file.list", path=remote, recursive=True, after=after)
            if (count := count + len(part["entries"])) > self._max_entries:
                raise errors.TooLarge(
                    f"{remote!r} has over {self._max_entries:,} entries; raise `max_entries`."
                )
            for entry in part["entries"]:
                yield entry
            if not part["truncated"] or not part["entries"]:
                return
            after = part["entries"][-1]["name"]

    async def _fetch_tree(self, crew: Crew, remote: str) -> None:
        async for entry in self._entries(remote):
            below = f"{remote.rstrip('/')}/{entry['name']}"
            await self._fetch(crew, entry, below, to_local(entry["name"]))

    async def _fetch(self, crew: Crew, entry: Json, remote: str, name: str) -> None:
        kind, target = entry["type"], to_local(entry.get("target", ""))
        if entry.get("unreadable"):
            raise errors.PermissionDenied(f"The session's user cannot read {remote!r}.")
        if kind == "directory":
            self._landing.make_directory(name, entry["mode"])
        elif kind == "symlink" and leads_inside(name, target):
            self._landing.make_link(name, target)
        elif kind != "file":
            self._copied.skipped.append(remote)
        elif entry["size"] <= SMALL_MAX:
            await crew.add(self._fetch_file(remote, name, entry["mode"], is_small=True))
        else:
            await self._fetch_file(remote, name, entry["mode"], is_small=False)

    async def _fetch_file(self, remote: str, name: str, mode: int, *, is_small: bool) -> None:
        with self._landing.file(name, mode) as file:

            def write(data: bytes) -> None:
                self._count(len(data))
                file.write(data)

            if is_small:
                write((await self._box.call("file.read", path=remote))["data"])
            else:
                await self._transfer(remote).get(write)
        self._copied.files += 1

    def _count(self, size: int) -> None:
        with self._counting:
            self._copied.size += size
        if self._copied.size > self._max_bytes:
            raise errors.TooLarge(f"The copy is past {self._max_bytes:,} bytes; raise `max_bytes`.")
