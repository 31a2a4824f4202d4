"""Turns the OpenRPC document on standard input into docs/api.md."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Schema = dict[str, Any]

BOUNDS = [
    ("minimum", "maximum", ""),
    ("minLength", "maxLength", " bytes"),
    ("minItems", "maxItems", " entries"),
    ("minProperties", "maxProperties", " entries"),
]


def type_name(schema: Schema) -> str:
    kind = schema.get("type", "any")
    if "enum" in schema:
        return ", ".join(f"`{choice}`" for choice in schema["enum"])
    if "contentEncoding" in schema:
        return "bytes"
    if isinstance(kind, list) and "null" not in kind and "items" in schema:
        return " or ".join(kind)
    if "items" in schema:
        return f"array of {type_name(schema['items'])}"
    if "additionalProperties" in schema:
        return f"map to {type_name(schema['additionalProperties'])}"
    return " or ".join(kind) if isinstance(kind, list) else str(kind)


def type_with_limits(schema: Schema) -> str:
    for low, high, unit in BOUNDS:
        if high in schema and schema[low] == schema[high]:
            return f"{type_name(schema)}, {schema[high]}{unit}"
        if high in schema:
            return f"{type_name(schema)}, {schema[low]:,} to {schema[high]:,}{unit}"
    return type_name(schema)


def members(schema: Schema, prefix: str = "") -> Iterator[tuple[str, Schema, bool]]:
    """Each member with whether it is required, and after it the members inside it."""
    for name, member in schema.get("properties", {}).items():
        yield prefix + name, member, name in schema["required"]
        yield from members(member, f"{prefix}{name}.")
        yield from members(member.get("items", {}), f"{prefix}{name}[].")


def parameter_table(params: list[Schema]) -> Iterator[str]:
    whole = {
        "properties": {p["name"]: p["schema"] for p in params if p["name"] != "session"},
        "required": [p["name"] for p in params if p["required"]],
    }
    if whole["properties"]:
        yield "\n| Parameter | Type | Default | Meaning |\n|---|---|---|---|"
    for name, schema, required in members(whole):
        default = f"`{json.dumps(schema['default'])}`" if "default" in schema else ""
        default = "required" if required else default
        yield f"| `{name}` | {type_with_limits(schema)} | {default} | {schema['description']} |"


def result_table(result: Schema, seen: dict[str, str], method: str) -> Iterator[str]:
    """A long result that an earlier method has too is named, not repeated."""
    rows = [
        f"| `{name}` | {type_name(schema)} | {schema['description']} |"
        for name, schema, _ in members(result)
    ]
    first = seen.setdefault(json.dumps(result), method)
    if len(rows) > 3 and first != method:
        yield f"\nThe result is that of `{first}`."
    elif rows:
        yield "\n| Result | Type | Meaning |\n|---|---|---|"
        yield from rows


def page(api: Schema) -> Iterator[str]:
    seen: dict[str, str] = {}
    yield Path(__file__).with_name("api_preface.md").read_text().rstrip()
    for method in api["methods"]:
        takes_session = any(param["name"] == "session" for param in method["params"])
        yield f"\n### {method['name']}\n\n{method['summary']}\n"
        roles = ", ".join(method["x-roles"])
        yield ("Takes `session`. " if takes_session else "") + f"Allowed for: {roles}."
        yield from parameter_table(method["params"])
        yield from result_table(method["result"]["schema"], seen, method["name"])


if __name__ == "__main__":
    print("\n".join(page(json.load(sys.stdin))))
