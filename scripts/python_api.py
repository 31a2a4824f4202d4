"""Writes the Python client's types and methods from the OpenRPC document on standard input.

The one argument is the package's directory.
"""

import json
import keyword
import re
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

Schema = dict[str, Any]

SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}

# Optional parameters that may go by position, as required ones may, while they lead the list.
POSITIONAL = {"x", "y", "command", "url", "actions", "path", "data", "signal"}

# These need a connection of their own, or more than one call. The client has them by hand.
BY_HAND = {"events.subscribe", "session.destroy"}

ACTION_GROUPS = ["mouse", "keyboard", "clipboard", "window", "browser"]

# Better names than those that follow from where a type first appears.
NAMES = {
    "BrowserNavigateResultDialog": "Dialog",
    "BrowserShotResult": "PageShot",
    "BrowserTabsResultTab": "Tab",
    "ControlTakeResult": "ControlState",
    "EgressGetResult": "Policy",
    "FileListResultEntry": "FileEntry",
    "PoolSetLike": "SessionOptions",
    "PoolSetResult": "Pools",
    "ScreenShotResult": "Screenshot",
    "SessionCreateResult": "SessionInfo",
    "SessionCreateSecret": "Secret",
    "StepAction": "Action",
    "StepShot": "ShotOptions",
}

HEAD = '''"""{}"""

# `make docs` writes this file from the manager's method table.
# ruff: noqa: E501, I001
# fmt: off

from __future__ import annotations

'''

TYPES_HEAD = """from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from deskbox._result import Contents, Picture, Result
"""

METHODS_HEAD = """from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from deskbox import types
from deskbox._result import {0}Group

if TYPE_CHECKING:
{1}
"""

SYNC_IMPORTS = "    from deskbox._sync import Box, Process"
ASYNC_IMPORTS = """    from deskbox._async import AsyncBox
    from deskbox._opening import Opening
    from deskbox._process import AsyncProcess"""

ACTIONS_HEAD = '''from collections.abc import Sequence
from typing import Any, Literal

from deskbox import types


def _action(method: str, /, **params: Any) -> types.Action:
    return {"method": method, "params": {k: v for k, v in params.items() if v is not None}}


def wait(ms: int) -> types.Action:
    """Do nothing for that long."""
    return _action("wait", ms=ms)
'''


class Opener(NamedTuple):
    """A function with a method's parameters that returns an object of the client's."""

    name: str
    returns: str
    summary: str


OPENERS = {
    "session.create": Opener("create", "Box", "Leaving `with` destroys it."),
    "exec.start": Opener("spawn", "Process", "Leaving `with` kills it."),
}


def camel(name: str) -> str:
    return "".join(word.title() for word in re.split("[._]", name))


def singular(name: str) -> str:
    return re.sub(r"(?:(?<=ss)|(?<=ch))es$|s$", "", re.sub("ies$", "y", name))


def identifier(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name.replace("-", "_")


def prose(text: str) -> str:
    return re.sub(r"\[([^][]+)\]\([^)]+\)", r"\1", text).replace("\\", "\\\\")


def described(schema: Schema) -> str:
    default = schema.get("default")
    shown = "" if default in (None, [], {}) else f" Default: `{default!r}`."
    return prose(schema["description"]) + shown


def indent(text: str) -> str:
    return textwrap.indent(text, "    ")


class Types:
    """Gives each schema's annotation, and collects the classes that those name."""

    def __init__(self) -> None:
        self.classes: dict[str, str] = {}
        self._names: dict[str, str] = {}

    def annotation(self, schema: Schema, name: str, is_result: bool, prefix: str = "") -> str:
        if "enum" in schema:
            return f"Literal[{', '.join(map(json.dumps, schema['enum']))}]"
        if "contentEncoding" in schema:
            return "bytes" if is_result else "bytes | str"
        if "type" not in schema:
            return "Any"
        kinds = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
        return " | ".join(
            SCALARS.get(kind) or self._container(schema, name, is_result, prefix) for kind in kinds
        )

    def _container(self, schema: Schema, name: str, is_result: bool, prefix: str) -> str:
        if "properties" in schema:
            return prefix + self.class_name(schema, name, is_result)
        member = schema.get("items") or schema.get("additionalProperties") or {}
        inner = self.annotation(member, singular(name), is_result, prefix)
        if "items" in schema:
            return f"list[{inner}]" if is_result else f"Sequence[{inner}]"
        return f"dict[str, {inner}]" if is_result else f"Mapping[str, {inner}]"

    def class_name(self, schema: Schema, name: str, is_result: bool) -> str:
        key = json.dumps([schema["properties"], schema["required"], is_result])
        if key not in self._names:
            name = self._names[key] = NAMES.get(name, name)
            source = self._result(schema, name) if is_result else self._options(schema, name)
            assert name not in self.classes, f"two types are named {name}"
            self.classes[name] = source
        return self._names[key]

    def _result(self, schema: Schema, name: str) -> str:
        fields, lines, nested = schema["properties"], [], []
        for field, member in fields.items():
            inner_name = name + camel(field)
            annotation = self.annotation(member, inner_name, True)
            if field not in schema["required"] and not annotation.endswith(("None", "Any")):
                annotation += " | None"
            lines += [f"{identifier(field)}: {annotation}", f'"""{described(member)}"""']
            if "properties" in (inner := member.get("items", member)):
                nested.append(f'"{field}": {self.class_name(inner, inner_name, True)}')
        if nested:
            lines += ["", f"_nested = {{{', '.join(nested)}}}"]
        base = "Result" if "data" not in fields else "Picture" if "format" in fields else "Contents"
        return f"class {name}({base}):\n" + indent("\n".join(lines))

    def _options(self, schema: Schema, name: str) -> str:
        """Before Python 3.11, only a base class can make some keys required."""
        required, optional = "", ""
        for field, member in schema["properties"].items():
            annotation = self.annotation(member, name + camel(field), False)
            lines = f'\n    {field}: {annotation}\n    """{described(member)}"""'
            if field in schema["required"]:
                required += lines
            else:
                optional += lines
        if not optional:
            return f"class {name}(TypedDict):{required}"
        if not required:
            return f"class {name}(TypedDict, total=False):{optional}"
        base = f"class _{name}(TypedDict):{required}"
        return f"{base}\n\n\nclass {name}(_{name}, total=False):{optional}"


class Method:
    def __init__(self, described: Schema, types: Types) -> None:
        self.name: str = described["name"]
        self.summary = prose(described["summary"])
        self.params = [param for param in described["params"] if param["name"] != "session"]
        self.of_session = len(self.params) < len(described["params"])
        group, _, verb = self.name.rpartition(".")
        self.group = "" if group == "session" else group
        self.verb = identifier(verb)
        self._declared = list(self._declare(types))
        result = described["result"]["schema"]
        self._result = "None"
        if result["properties"]:
            self._result = types.annotation(result, f"{camel(self.name)}Result", True, "types.")

    def _declare(self, types: Types) -> Iterator[str]:
        by_position = True
        for param in self.params:
            name = param["name"]
            if by_position and not param["required"] and name not in POSITIONAL:
                by_position = False
                yield "*"
            hint = camel(self.name) + camel(name)
            annotation = types.annotation(param["schema"], hint, False, "types.")
            default = "" if param["required"] else " | None = None"
            yield f"{identifier(name)}: {annotation}{default}"

    def _function(self, head: str, returns: str, body: str, summary: str = "") -> str:
        declared = ", ".join(["self", *self._declared])
        if len(head + declared + returns) > 88:
            declared = "".join(f"\n    {one}," for one in ["self", *self._declared]) + "\n"
        doc = summary or self.summary
        if self.params:
            lines = [f"    {p['name']}: {described(p['schema'])}\n" for p in self.params]
            doc += "\n\nArgs:\n" + "".join(lines)
        return f"{head}({declared}) -> {returns}:\n" + indent(f'"""{doc}"""\n{body}')

    def _arguments(self, *first: str) -> str:
        return ", ".join([*first, *(f"{p['name']}={identifier(p['name'])}" for p in self.params)])

    def as_call(self, flavor: str) -> str:
        call = f"{'await ' if flavor else ''}self._call({self._arguments(json.dumps(self.name))})"
        body = call if self._result == "None" else f"return {self._result}({call})"
        return self._function(f"{'async ' if flavor else ''}def {self.verb}", self._result, body)

    def as_action(self) -> str:
        body = f"return _action({self._arguments(json.dumps(self.name))})"
        return self._function(f"def {self.verb}", "types.Action", body)

    def as_opener(self, flavor: str) -> str:
        name, returns, note = OPENERS[self.name]
        returns = f"Opening[Async{returns}]" if flavor else returns
        summary = f"{self.summary.partition(' On a WebSocket')[0]} {note}"
        body = f"return self._{name}({self._arguments()})"
        hook = f"def _{name}(self, **params: Any) -> {returns}:\n    raise NotImplementedError"
        return f"{self._function(f'def {name}', returns, body, summary)}\n\n{hook}"


def class_of(head: str, members: list[str]) -> str:
    return f"class {head}:\n" + indent("\n\n".join(members))


def owner_classes(owner: str, methods: list[Method], flavor: str) -> Iterator[str]:
    """A class for each group, and then the base of Box or Deskbox, which has those."""
    members = [method.as_opener(flavor) for method in methods if method.name in OPENERS]
    methods = [m for m in methods if m.name not in BY_HAND and m.name != "session.create"]
    members += [method.as_call(flavor) for method in methods if not method.group]
    for group in dict.fromkeys(method.group for method in methods if method.group):
        # Both may have a group of one name, as with `snapshot`.
        name = f"{flavor}{'' if owner == 'Box' else owner}{camel(group)}Methods"
        calls = [method.as_call(flavor) for method in methods if method.group == group]
        yield class_of(f"{name}({flavor}Group)", calls)
        members.append(
            f"@cached_property\ndef {group}(self) -> {name}:\n    return {name}(self._call)"
        )
    yield class_of(f"{flavor}{owner}Methods({flavor}Group)", members)


def methods_module(methods: list[Method], flavor: str) -> list[str]:
    return [
        HEAD.format(f"Every method of the API, for {flavor}Box and {flavor}Deskbox.")
        + METHODS_HEAD.format(flavor, ASYNC_IMPORTS if flavor else SYNC_IMPORTS),
        *owner_classes("Box", [method for method in methods if method.of_session], flavor),
        *owner_classes("Deskbox", [method for method in methods if not method.of_session], flavor),
    ]


def actions_module(methods: list[Method]) -> Iterator[str]:
    yield HEAD.format("The actions of a step, such as `mouse.click(640, 400)`.") + ACTIONS_HEAD
    for group in ACTION_GROUPS:
        actions = [method.as_action() for method in methods if method.group == group]
        yield class_of(f"_{camel(group)}", actions)
    yield "\n".join(f"{group} = _{camel(group)}()" for group in ACTION_GROUPS)


def main(package: Path) -> None:
    types = Types()
    methods = [Method(described, types) for described in json.load(sys.stdin)["methods"]]
    types_head = HEAD.format("The results of methods, and their nested parameters.") + TYPES_HEAD
    modules = {
        "types.py": [types_head, *types.classes.values()],
        "actions.py": list(actions_module(methods)),
        "_sync_methods.py": methods_module(methods, ""),
        "_async_methods.py": methods_module(methods, "Async"),
    }
    for name, parts in modules.items():
        (package / name).write_text("\n\n\n".join(part.rstrip() for part in parts) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
