"""Puts what a session sends into a local directory, and nowhere else.

Every name is opened part by part from the directory's descriptor, following no link.
"""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from deskbox.errors import InvalidPath


def leads_inside(name: str, target: str) -> bool:
    """A `..` after a name may follow a link, so only leading ones can be judged."""
    parts = [part for part in target.split("/") if part not in ("", ".")]
    ups = parts.count("..")
    is_relative = bool(target) and not target.startswith("/") and "\0" not in target
    return is_relative and ups <= name.count("/") and ".." not in parts[ups:]


class Landing:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._flags = os.O_RDONLY | os.O_DIRECTORY
        self._root_fd = os.open(root, self._flags)

    def close(self) -> None:
        os.close(self._root_fd)

    @contextlib.contextmanager
    def _parent(self, name: str) -> Iterator[tuple[int, str]]:
        *directories, last = parts = name.split("/")
        if "\0" in name or {"", ".", ".."}.intersection(parts):
            raise InvalidPath(f"The name {name!r} leads out of {self._root}, and is refused.")
        fd = os.dup(self._root_fd)
        try:
            for directory in directories:
                fd, outer = self._enter(fd, directory), fd
                os.close(outer)
            yield fd, last
        finally:
            os.close(fd)

    def _enter(self, fd: int, directory: str) -> int:
        try:
            return os.open(directory, self._flags | os.O_NOFOLLOW, dir_fd=fd)
        except OSError as error:
            raise InvalidPath(
                f"Cannot copy into {directory!r} below {self._root} ({error.strerror}); no link "
                "is followed there, so remove what is in the way."
            ) from None

    @contextlib.contextmanager
    def _staged(self, name: str) -> Iterator[tuple[int, str]]:
        """A temporary name beside that one, which replaces it unless the block fails."""
        with self._parent(name) as (fd, last):
            temporary = f".deskbox-{secrets.token_hex(8)}"
            try:
                yield fd, temporary
                os.replace(temporary, last, src_dir_fd=fd, dst_dir_fd=fd)
            except BaseException:
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(temporary, dir_fd=fd)
                raise

    def make_directory(self, name: str, mode: int) -> None:
        """Its owner can always fill and remove it."""
        with self._parent(name) as (fd, last):
            try:
                os.mkdir(last, mode & 0o777 | 0o700, dir_fd=fd)
            except FileExistsError:
                os.close(self._enter(fd, last))

    def make_link(self, name: str, target: str) -> None:
        with self._staged(name) as (fd, temporary):
            os.symlink(target, temporary, dir_fd=fd)

    @contextlib.contextmanager
    def file(self, name: str, mode: int) -> Iterator[BinaryIO]:
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        with (
            self._staged(name) as (fd, temporary),
            open(os.open(temporary, flags, mode & 0o777, dir_fd=fd), "wb") as file,
        ):
            yield file
