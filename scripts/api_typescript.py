"""Turns the OpenRPC document on standard input into clients/typescript/src/api.ts."""

import json
import re
import sys
import textwrap
from collections.abc import Iterator
from itertools import groupby
from typing import Any

Schema = dict[str, Any]

WIDTH = 100
TUPLE_MAX = 4
SCALARS = {"integer": "number", "any": "unknown"}
ACTION_FAMILIES = ("mouse", "keyboard", "clipboard", "window", "browser")

# Box and Deskbox have these in a form of their own.
HANDWRITTEN = ("session.create", "session.destroy", "events.subscribe")

PREFACE = """\
// `make docs` writes this file from the manager's method table.

/** The result of a method that has nothing to say. */
export type Empty = Record<string, never>;

export interface CallOptions {
  /** Ends the waiting. A call that has been sent is still carried out. */
  signal?: AbortSignal | undefined;
}

export type Method = keyof Methods;
export type ParamsOf<M> = M extends Method ? Methods[M]["params"] : object;
export type ResultOf<M> = M extends Method ? Methods[M]["result"] : Record<string, unknown>;

type ActionOf<M> = M extends Method
  ? Empty extends ParamsOf<M>
    ? { method: M; params?: ParamsOf<M> }
    : { method: M; params: ParamsOf<M> }
  : never;

/** One action of a `step`. */
export type Action =
  | ActionOf<Extract<Method, `${ActionFamily}.${string}`>>
  | { method: "wait"; params: { ms: number } };

abstract class Caller {
  abstract call<M extends Method>(
    method: M,
    params?: ParamsOf<M>,
    options?: CallOptions,
  ): Promise<ResultOf<M>>;
}"""


def indent(text: str) -> str:
    return textwrap.indent(text, "  ")


def comment(text: str) -> str:
    """Links lead into docs/, which the package does not have, so only their words stay."""
    text = re.sub(r"\[([^\]]+)\]\([\w.#-]+\)", r"\1", text).replace("*/", "*\\/")
    lines = textwrap.wrap(text, WIDTH - 14, break_on_hyphens=False)
    if len(lines) == 1:
        return f"/** {lines[0]} */"
    return "\n".join(["/**", *(f" * {line}" for line in lines), " */"])


def array_type(schema: Schema, is_input: bool) -> str:
    item = type_of(schema["items"], is_input)
    size = schema.get("maxItems", 0)
    if 0 < size <= TUPLE_MAX and schema["minItems"] == size:
        return "readonly " * is_input + f"[{', '.join([item] * size)}]"
    if not item.isidentifier():
        return f"{'Readonly' * is_input}Array<{item}>"
    return "readonly " * is_input + f"{item}[]"


def object_type(schema: Schema, is_input: bool) -> str:
    if "properties" not in schema:
        return f"Record<string, {type_of(schema.get('additionalProperties', {}), is_input)}>"
    members = []
    for name, member in schema["properties"].items():
        default = f" Default: `{json.dumps(member['default'])}`." if "default" in member else ""
        kind = type_of(member, is_input)
        key = name if name.isidentifier() else json.dumps(name)
        if name not in schema["required"]:
            key, kind = f"{key}?", kind + " | undefined" * (is_input and kind != "unknown")
        members += [comment(member["description"] + default), f"{key}: {kind};"]
    return "{\n" + indent("\n".join(members)) + "\n}"


def type_of(schema: Schema, is_input: bool) -> str:
    kind = schema.get("type", "any")
    if "x-named" in schema:
        return str(schema["x-named"])
    if "enum" in schema:
        return " | ".join(map(json.dumps, schema["enum"]))
    if "contentEncoding" in schema:
        return "Uint8Array | string" if is_input else "Uint8Array"
    if isinstance(kind, list):
        return " | ".join(type_of({**schema, "type": one}, is_input) for one in kind)
    if kind == "array":
        return array_type(schema, is_input)
    return object_type(schema, is_input) if kind == "object" else str(SCALARS.get(kind, kind))


class Method:
    def __init__(self, method: Schema):
        own = [param for param in method["params"] if param["name"] != "session"]
        self.name: str = method["name"]
        self.summary: str = method["summary"]
        self.takes_session = len(own) < len(method["params"])
        self.result: Schema = method["result"]["schema"]
        self.params: Schema = {
            "properties": {param["name"]: param["schema"] for param in own},
            "required": [param["name"] for param in own if param["required"]],
        }
        stem = re.sub(r"[._]", "", self.name.title())
        self.params_type = f"{stem}Params" if own else "Empty"
        self.result_type = f"{stem}Result" if self.result["properties"] else "Empty"
        # A box is a session, so those methods need no family.
        self.family, _, self.member = self.name.removeprefix("session.").rpartition(".")

    def function(self) -> str:
        optional = "" if self.params["required"] else "?"
        signature = f"(params{optional}: {self.params_type}, options?: CallOptions)"
        call = f'this.call("{self.name}", params, options)'
        return f"{signature}: Promise<{self.result_type}> =>\n  {call}"


def name_shared_types(methods: dict[str, Method]) -> None:
    methods["session.create"].result_type = "SessionInfo"
    methods["session.list"].result["properties"]["sessions"]["items"]["x-named"] = "SessionInfo"
    methods["step"].params["properties"]["actions"]["items"]["x-named"] = "Action"


def interfaces(methods: list[Method]) -> Iterator[str]:
    """One that an earlier method has too is another name for that."""
    seen: dict[str, str] = {}
    for method in methods:
        sides = (
            (method.params_type, method.params, True),
            (method.result_type, method.result, False),
        )
        for name, schema, is_input in sides:
            if name != "Empty":
                body = object_type(schema, is_input)
                first = seen.setdefault(body, name)
                own = f"export interface {name} {body}"
                yield own if first == name else f"export type {name} = {first};"


def method_table(methods: list[Method]) -> str:
    rows = (f'"{m.name}": {{ params: {m.params_type}; result: {m.result_type} }};' for m in methods)
    return "export interface Methods {\n" + indent("\n".join(rows)) + "\n}"


def members(methods: list[Method]) -> Iterator[str]:
    wanted = sorted((m for m in methods if m.name not in HANDWRITTEN), key=lambda m: m.family)
    for family, group in groupby(wanted, lambda m: m.family):
        if family:
            rows = (f"{comment(m.summary)}\n{m.member}: {m.function()}," for m in group)
            yield f"readonly {family} = {{\n" + indent("\n".join(rows)) + "\n};"
        else:
            yield from (
                f"{comment(m.summary)}\nreadonly {m.member} = {m.function()};" for m in group
            )


def base_class(name: str, methods: list[Method]) -> str:
    body = indent("\n\n".join(members(methods)))
    return f"export abstract class {name} extends Caller {{\n{body}\n}}"


def module(api: Schema) -> Iterator[str]:
    by_name = {method["name"]: Method(method) for method in api["methods"]}
    name_shared_types(by_name)
    methods = list(by_name.values())
    with_data = "\n".join(f'"{m.name}",' for m in methods if "data" in m.result["required"])

    yield PREFACE
    yield f"type ActionFamily = {' | '.join(map(json.dumps, ACTION_FAMILIES))};"
    yield (
        "/** For these, an empty tail is an empty `data`. @internal */\n"
        f"export const ALWAYS_HAS_DATA = new Set([\n{indent(with_data)}\n]);"
    )
    yield method_table(methods)
    yield base_class("ManagerMethods", [m for m in methods if not m.takes_session])
    yield base_class("BoxMethods", [m for m in methods if m.takes_session])
    yield from interfaces(methods)


if __name__ == "__main__":
    print("\n\n".join(module(json.load(sys.stdin))))
