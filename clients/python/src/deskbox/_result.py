"""What the generated types and methods are built on."""

import inspect
import os
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar

from deskbox.errors import InvalidParams


def api_name(attribute: str) -> str:
    """For the fields that Python cannot spell: `pass_` is `pass`, and `x_routes` is `x-routes`."""
    return attribute.rstrip("_").replace("_", "-")


class Result:
    """A field that was left out is None. One that only a newer manager has is `result["name"]`."""

    _names: ClassVar[tuple[str, ...]] = ()
    _nested: ClassVar[Mapping[str, type["Result"]]] = {}

    def __init_subclass__(cls) -> None:
        cls._names = tuple(inspect.get_annotations(cls)) or cls._names

    def __init__(self, fields: dict[str, Any]) -> None:
        self._fields = fields
        for name in self._names:
            value = fields[name] if name in fields else fields.get(api_name(name))
            if value is not None and (nested := self._nested.get(name)):
                value = [*map(nested, value)] if isinstance(value, list) else nested(value)
            setattr(self, name, value)

    def __getitem__(self, name: str) -> Any:
        return self._fields[name]

    def __contains__(self, name: str) -> bool:
        return name in self._fields

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Result) and self._fields == other._fields

    def __repr__(self) -> str:
        shown = (
            f"{name}=<{len(value)} bytes>" if isinstance(value, bytes) else f"{name}={value!r}"
            for name, value in self._fields.items()
        )
        return f"{type(self).__name__}({', '.join(shown)})"

    def to_dict(self) -> dict[str, Any]:
        """The fields as the manager sent them."""
        return dict(self._fields)


class Contents(Result):
    def save(self, path: str | os.PathLike[str]) -> Path:
        """Writes `data` to a file on this machine."""
        if "data" not in self:
            raise InvalidParams("There is no picture to save, since `shot` was false.")
        Path(path).write_bytes(self["data"])
        return Path(path)


class Picture(Contents):
    """Shows itself in a notebook."""

    def _repr_png_(self) -> bytes | None:
        return self._fields.get("data") if self._fields.get("format") == "png" else None

    def _repr_jpeg_(self) -> bytes | None:
        return self._fields.get("data") if self._fields.get("format") == "jpeg" else None


class Group:
    def __init__(self, call: Callable[..., dict[str, Any]]) -> None:
        self._call = call


class AsyncGroup:
    def __init__(self, call: Callable[..., Awaitable[dict[str, Any]]]) -> None:
        self._call = call
