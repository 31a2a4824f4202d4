"""Anthropic's browser toolset in either language, with the API's rules checked on each result."""

import base64
import contextlib
import functools
import io
import re

from PIL import Image

from harness import claude

LANGUAGES = claude.LANGUAGES
TAB_MEMBERS = ["new_tab", "list_tabs", "switch_tab", "close_tab"]
OPTIONAL = ["file_upload", "javascript_exec", "read_console", "read_network"]
BROWSER_ONLY = {"computer": None, "bash": None, "editor": None}


def at(x, y):
    return {"type": "coordinate", "x": x, "y": y}


def use(name, /, **values):
    call = {"type": "tool_use", "id": f"toolu_{name}", "toolset_name": "browser"}
    return call | {"name": name, "input": values}


def check_state(block):
    """The SDK's types, and the rules that their descriptions and Anthropic's manual add."""
    from anthropic.types import BrowserStateBlockParam, BrowserStateChangeParam

    tabs, changes = block["tabs"], block.get("state_changes", [])
    assert block.keys() <= BrowserStateBlockParam.__annotations__.keys()
    assert list(validator(BrowserStateBlockParam).validate_python(block)["tabs"]) == tabs
    assert [validator(BrowserStateChangeParam).validate_python(c) for c in changes] == changes
    assert changes or "state_changes" not in block
    assert len(tabs) <= 100 and len(changes) <= 200
    assert [tab["active"] for tab in tabs if "active" in tab] == [True]
    assert {c["tab_id"] for c in changes if "tab_id" in c} <= {tab["tab_id"] for tab in tabs}
    assert len({c.get("tab_id") or c["download_id"] for c in changes}) == len(changes)
    for value in (str(value) for entry in tabs + changes for value in entry.values()):
        assert len(value) <= 4096 and not re.search("[\x00-\x1f\x7f-\x9f\u2028\u2029]", value)


@functools.cache
def validator(kind):
    from pydantic import TypeAdapter

    return TypeAdapter(kind)


class Result:
    def __init__(self, call, result):
        assert (result["tool_use_id"], result["toolset_name"]) == (call["id"], "browser")
        blocks = result["content"]
        kinds = [block["type"] for block in blocks]
        texts = [block["text"] for block in blocks if block["type"] == "text"]
        assert all(map(str.strip, texts))
        self.text = "\n".join(texts)
        self.is_error = result.get("is_error", False)
        if self.is_error:
            assert set(kinds) == {"text"}
            return

        assert kinds.index("browser_state") == len(kinds) - 1
        assert (len(kinds) == 1) == (call["name"] in TAB_MEMBERS)
        check_state(blocks[-1])
        self.tabs = {tab["tab_id"]: tab for tab in blocks[-1]["tabs"]}
        self.active = next(tab for tab in self.tabs if self.tabs[tab].get("active"))
        self.changes = blocks[-1].get("state_changes", [])
        self.image = None
        if "image" in kinds:
            data = base64.b64decode(blocks[kinds.index("image")]["source"]["data"])
            self.image = Image.open(io.BytesIO(data)).convert("RGB")


class Claude:
    """Calls members as the model would."""

    def __init__(self, adapter, tools):
        self.adapter, self.tools = adapter, tools

    def turn(self, *calls):
        results = self.adapter.handle(list(calls))
        return [Result(*pair) for pair in zip(calls, results, strict=True)]

    def __call__(self, name, /, **values):
        (result,) = self.turn(use(name, **values))
        assert not result.is_error, result.text
        return result

    def error(self, name, /, **values):
        (result,) = self.turn(use(name, **values))
        assert result.is_error, result.text
        return result.text

    def ref(self, query, **values):
        found = re.search(r"\[(ref_\d+)]", self("find", query=query, **values).text)
        return {"type": "ref", "ref": found[1]}


@contextlib.contextmanager
def adapters(language):
    """Gives a function from one of the harness's sessions, and Python's options, to a Claude."""
    with claude.adapters(language) as make:

        def with_browser_only(session, **options):
            adapter = make(session, **BROWSER_ONLY, **options)
            return Claude(adapter, adapter.tools())

        yield with_browser_only
