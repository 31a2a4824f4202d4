"""Anthropic's text editor. It edits bytes, so what an edit does not touch stays as it was."""

import posixpath
from typing import Any, NamedTuple

from deskbox._once import Caller
from deskbox.adapters._anthropic_blocks import Block, text
from deskbox.adapters._calls import Arguments, Mistake, quote
from deskbox.errors import FileNotFound, IsDirectory

FILE_MAX = 16 << 20
ENTRIES_MAX = 1000
UNDO_EDITS_MAX = 100
UNDO_BYTES_MAX = 64 << 20

# The lines that are shown on each side of an edit.
CONTEXT = 4

WITH_UNDO = ("text_editor_20241022", "text_editor_20250124")
COMMANDS = ("view", "create", "str_replace", "insert")


class _Edit(NamedTuple):
    path: str
    before: bytes | None
    after: bytes


def _lines(data: bytes) -> list[bytes]:
    return data.removesuffix(b"\n").split(b"\n") if data else []


def _line_at(data: bytes, offset: int) -> int:
    return data.count(b"\n", 0, offset) + 1


def _ended_like(data: bytes, addition: bytes) -> bytes:
    """`addition` with CRLF line ends, if those are the only kind in `data`."""
    if b"\r\n" in data and data.count(b"\r\n") == data.count(b"\n"):
        return addition.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
    return addition


class Editor:
    def __init__(self, caller: Caller, version: str, max_characters: int) -> None:
        self._caller = caller
        self._max_characters = max_characters
        self._can_undo = version in WITH_UNDO
        self._history: list[_Edit] = []

        name = "str_replace_editor" if self._can_undo else "str_replace_based_edit_tool"
        self.declaration: dict[str, Any] = {"type": version, "name": name}
        if version == "text_editor_20250728":
            self.declaration["max_characters"] = max_characters

    async def run(self, name: str, values: object) -> list[Block]:
        arguments = Arguments(values)
        commands = (*COMMANDS, "undo_edit") if self._can_undo else COMMANDS
        command, path = arguments.choice("command", commands), arguments.text("path")
        if not path.startswith("/"):
            raise arguments.wrong("path", "absolute, such as /home/agent/notes.txt")

        match command:
            case "view":
                return text(await self._view(path, arguments))
            case "create":
                return text(await self._create(path, arguments))
            case "str_replace":
                return text(await self._replace(path, arguments))
            case "insert":
                return text(await self._insert(path, arguments))
        return text(await self._undo(path))

    async def _read(self, path: str) -> bytes:
        data: bytes = (await self._caller.call("file.read", path=path, length=FILE_MAX + 1))["data"]
        if len(data) > FILE_MAX:
            raise Mistake(f"{path} is over {FILE_MAX >> 20} MiB. Use a shell command on it.")
        return data

    async def _write(self, edit: _Edit) -> None:
        await self._caller.call("file.write", path=edit.path, data=edit.after)
        if not self._can_undo:
            return
        history = self._history
        history.append(edit._replace(path=posixpath.normpath(edit.path)))
        del history[:-UNDO_EDITS_MAX]
        while sum(len(kept.before or b"") + len(kept.after) for kept in history) > UNDO_BYTES_MAX:
            del history[0]

    def _numbered(self, lines: list[bytes], first: int, last: int) -> str:
        """Those lines as `cat -n` prints them, as far as there is room."""
        shown, size = [], -1
        for number in range(max(first, 1), min(last, len(lines)) + 1):
            line = lines[number - 1].removesuffix(b"\r").decode(errors="replace")
            shown.append(f"{number:6}\t{line}")
            size += len(shown[-1]) + 1
            if size > self._max_characters:
                note = f"[Cut in line {number} of {len(lines)}. Use view_range to see more.]"
                return "\n".join(shown)[: self._max_characters] + f"\n{note}"
        return "\n".join(shown)

    async def _view(self, path: str, arguments: Arguments) -> str:
        try:
            data = await self._read(path)
        except IsDirectory:
            return await self._list(path)
        if b"\0" in data:
            raise Mistake(f"{path} is not a text file.")
        lines = _lines(data)
        if not lines:
            return f"{path} is empty."

        first, last = 1.0, -1.0
        if arguments.has("view_range"):
            first, last = arguments.numbers("view_range", "first", "last")
        if first % 1 or last % 1 or not 1 <= first <= len(lines) or -1 != last < first:
            wanted = f"two lines in order, from 1 to {len(lines)}, with -1 for the last"
            raise arguments.wrong("view_range", wanted)
        return self._numbered(lines, int(first), len(lines) if last == -1 else int(last))

    async def _list(self, path: str) -> str:
        found = await self._caller.call(
            "file.glob", path=path, pattern="{*,*/*}", exclude=".*", limit=ENTRIES_MAX
        )
        listing = "\n".join(found["matches"])
        is_cut = found["truncated"] or len(listing) > self._max_characters
        ending = "\n[There is more. View a directory further down.]" if is_cut else ""
        heading = f"Two levels of {path}, without what is hidden:"
        return f"{heading}\n{listing[: self._max_characters] or '(nothing)'}{ending}"

    async def _create(self, path: str, arguments: Arguments) -> str:
        data = arguments.text("file_text").encode()
        try:
            await self._caller.call("file.stat", path=path)
        except FileNotFound:
            await self._write(_Edit(path, None, data))
            return f"Created {path}."
        raise Mistake(f"{path} exists already. Edit it, or remove it first.")

    async def _splice(self, path: str, data: bytes, start: int, end: int, new: bytes) -> str:
        after = data[:start] + new + data[end:]
        await self._write(_Edit(path, data, after))
        first, last = _line_at(after, start), _line_at(after, start + len(new))
        around = self._numbered(_lines(after), first - CONTEXT, last + CONTEXT)
        return f"Edited {path}:\n{around or '(empty)'}"

    async def _replace(self, path: str, arguments: Arguments) -> str:
        wanted, replacement = arguments.text("old_str"), arguments.text("new_str", "")
        if not wanted:
            raise arguments.wrong("old_str", "some text of the file")
        data = await self._read(path)
        old, new = _ended_like(data, wanted.encode()), _ended_like(data, replacement.encode())

        start = data.find(old)
        if start < 0:
            raise Mistake(f"{quote(wanted)} is not in {path}. It must match exactly, spaces too.")
        if (second := data.find(old, start + 1)) >= 0:
            raise Mistake(
                f"{quote(wanted)} is in {path} more than once, as in lines {_line_at(data, start)} "
                f"and {_line_at(data, second)}. Include more of the text around it."
            )
        return await self._splice(path, data, start, start + len(old), new)

    async def _insert(self, path: str, arguments: Arguments) -> str:
        is_old_style = arguments.has("new_str") and not arguments.has("insert_text")
        new = arguments.text("new_str" if is_old_style else "insert_text").encode()
        data = await self._read(path)
        lines = _lines(data)
        count = arguments.integer("insert_line", 0, len(lines))

        start = sum(len(line) + 1 for line in lines[:count])
        if start > len(data):
            start, new = len(data), b"\n" + new
        elif not new.endswith(b"\n"):
            new += b"\n"
        return await self._splice(path, data, start, start, _ended_like(data, new))

    async def _undo(self, path: str) -> str:
        key = posixpath.normpath(path)
        places = [place for place, edit in enumerate(self._history) if edit.path == key]
        if not places:
            raise Mistake(f"There is no edit of {path} to undo.")
        edit = self._history[places[-1]]
        if await self._read(path) != edit.after:
            raise Mistake(f"{path} has changed since the last edit, and undoing would lose that.")

        if edit.before is None:
            await self._caller.call("file.remove", path=path)
        else:
            await self._caller.call("file.write", path=path, data=edit.before)
        del self._history[places[-1]]
        return f"Undid the last edit of {path}."
