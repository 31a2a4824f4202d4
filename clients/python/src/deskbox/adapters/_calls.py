"""Reading a model's tool call, and telling the model what went wrong with it."""

import json
from collections.abc import Collection, Mapping
from typing import Any, TypeGuard

from deskbox.errors import (
    ConnectionLost,
    DeskboxError,
    Forbidden,
    Incompatible,
    NoManager,
    SessionEnded,
)

QUOTE_MAX = 80

_FATAL = (SessionEnded, Forbidden, ConnectionLost, NoManager, Incompatible)


class Mistake(Exception):
    """A call that was malformed or failed. Its text is for the model."""


def explain(error: Exception) -> str:
    """What to tell the model about `error`. Raises it again if no model can mend it."""
    if isinstance(error, Mistake):
        return str(error)
    if isinstance(error, DeskboxError) and not isinstance(error, _FATAL):
        return error.message
    raise error


def blocked_note(hosts: Collection[str]) -> str:
    """A sentence that names the hosts which the proxy denied, or nothing."""
    return f"The network policy blocked: {', '.join(hosts)}." if hosts else ""


def field(item: object, name: str) -> Any:
    """A field of an SDK's object or of a plain dict, or None."""
    return item.get(name) if isinstance(item, Mapping) else getattr(item, name, None)


def quote(value: object) -> str:
    """`value` as short JSON, for a message."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
    text = text.encode(errors="backslashreplace").decode()
    return text if len(text) <= QUOTE_MAX else text[:QUOTE_MAX] + "..."


def is_number(value: object) -> TypeGuard[float]:
    """Whether it is a number that JSON carries exactly, which NaN and booleans are not."""
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 2**53


class Arguments:
    """A model's arguments. Each reader returns a checked value or raises Mistake.

    A null counts as absent, and an argument with no `default` is required.
    """

    def __init__(self, values: object) -> None:
        if values is None or isinstance(values, str | bytes | int | float | list | tuple):
            raise Mistake(f"The arguments must be an object, not {quote(values)}.")
        self._values = values

    def has(self, name: str) -> bool:
        return self.get(name) is not None

    def get(self, name: str, default: object = None) -> Any:
        """The value, unchecked."""
        value = field(self._values, name)
        return default if value is None else value

    def wrong(self, name: str, wanted: str) -> Mistake:
        if not self.has(name):
            return Mistake(f'"{name}" is required: {wanted}.')
        return Mistake(f'"{name}" must be {wanted}, not {quote(self.get(name))}.')

    def text(self, name: str, default: str | None = None) -> str:
        value = self.get(name, default)
        if not isinstance(value, str):
            raise self.wrong(name, "a string")
        try:
            value.encode()
        except UnicodeEncodeError:
            raise self.wrong(name, "valid Unicode") from None
        return value

    def flag(self, name: str, default: bool | None = None) -> bool:
        value = self.get(name, default)
        if not isinstance(value, bool):
            raise self.wrong(name, "true or false")
        return value

    def choice(self, name: str, choices: Collection[str], default: str | None = None) -> str:
        value = self.get(name, default)
        if not isinstance(value, str) or value not in choices:
            raise self.wrong(name, f"one of {', '.join(choices)}")
        return value

    def number(self, name: str, low: int, high: int, default: float | None = None) -> float:
        value = self.get(name, default)
        if not is_number(value) or not low <= value <= high:
            raise self.wrong(name, f"a number from {low} to {high}")
        return value

    def integer(self, name: str, low: int, high: int, default: int | None = None) -> int:
        value = self.get(name, default)
        if not is_number(value) or value % 1 or not low <= value <= high:
            raise self.wrong(name, f"a whole number from {low} to {high}")
        return int(value)

    def numbers(self, name: str, *parts: str) -> list[float]:
        """A list with one number for each of `parts`, as in `numbers("coordinate", "x", "y")`."""
        value = self.get(name)
        is_list = isinstance(value, list | tuple) and len(value) == len(parts)
        if not is_list or not all(map(is_number, value)):
            raise self.wrong(name, f"{len(parts)} numbers, [{', '.join(parts)}]")
        return list(value)
