"""Calls of OpenAI's computer tool, and the adapter of either language."""

import base64

from deskbox.adapters.openai import NotConfirmed, OpenAIAdapter
from deskbox.errors import SessionEnded
from harness.node import NodeError
from harness.witness import decoded

HEADING = "Automatic report from the computer tool, not from the user:\n"
CLICK = {"type": "click", "button": "left", "x": 640, "y": 360}


class Python:
    ended, not_confirmed, bad_option = SessionEnded, NotConfirmed, ValueError

    def __init__(self, client):
        self.client = client

    def adapter(self, session, **options):
        return OpenAIAdapter(self.client.session(session.id), **options)

    def tools(self, adapter):
        return adapter.tools

    def fields(self, check):
        return vars(check)


class TypeScript:
    ended = not_confirmed = bad_option = NodeError

    def __init__(self, node):
        self.node = node

    def adapter(self, session, **options):
        if "wait_ms" in options:
            options["waitMs"] = options.pop("wait_ms")
        return self.node.new("deskbox/openai", "OpenAIAdapter", self.node.join(session), options)

    def tools(self, adapter):
        return adapter.tools.value()

    def fields(self, check):
        return check


def call(*actions, **fields):
    item = {"type": "computer_call", "id": "cu_1", "call_id": "call_1", "status": "completed"}
    return item | {"actions": list(actions)} | fields


def keypress(*keys):
    return {"type": "keypress", "keys": list(keys)}


def picture_of(item):
    header, _, data = item["output"]["image_url"].partition(",")
    picture = decoded(base64.b64decode(data))
    assert header == f"data:{picture.get_format_mimetype()};base64"
    return picture


def run(adapter, *actions):
    """The picture that answers a batch with which nothing is wrong."""
    (item,) = adapter.handle([call(*actions)])
    return picture_of(item)


def note_of(items):
    *_, note = items
    assert (note["type"], note["role"]) == ("message", "user")
    assert note["content"].startswith(HEADING)
    return note["content"].removeprefix(HEADING)
