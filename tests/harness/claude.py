"""The Anthropic adapter of either language, called as Claude would call it."""

import base64
import contextlib
import io
import re

from PIL import Image

from harness.node import Node

LANGUAGES = ["python", "typescript"]


def tool_use(name, arguments, toolset=None, id="toolu_1"):
    block = {"type": "tool_use", "id": id, "name": name, "input": arguments}
    return block | ({"toolset_name": toolset} if toolset else {})


def words(result):
    return "\n".join(block["text"] for block in result["content"] if block["type"] == "text")


def picture(result):
    (source,) = [block["source"] for block in result["content"] if block["type"] == "image"]
    image = Image.open(io.BytesIO(base64.b64decode(source["data"])))
    assert (source["type"], source["media_type"]) == ("base64", image.get_format_mimetype())
    return image.convert("RGB")


class Adapter:
    def __init__(self, inner, read):
        self.handle = inner.handle
        self.tools = lambda: read(inner.tools)
        self.betas = lambda: read(inner.betas)

    def use(self, name, arguments, toolset=None):
        """The result of one call, which has to succeed."""
        (result,) = self.handle([tool_use(name, arguments, toolset)])
        assert "is_error" not in result, result
        return result

    def refusal(self, name, arguments, toolset=None):
        """The text of one call's error."""
        (result,) = self.handle([tool_use(name, arguments, toolset)])
        assert result.get("is_error") is True, result
        return words(result)


@contextlib.contextmanager
def adapters(language):
    """Gives a function from a session and Python's options to an Adapter."""
    with contextlib.ExitStack() as stack:
        node = stack.enter_context(Node()) if language == "typescript" else None

        def in_python(session, **options):
            from deskbox import Deskbox
            from deskbox.adapters.anthropic import AnthropicAdapter

            client = stack.enter_context(Deskbox(session.manager.url, session.manager.token))
            return Adapter(AnthropicAdapter(client.session(session.id), **options), list)

        def in_node(session, **options):
            options = {re.sub("_(.)", lambda m: m[1].upper(), k): v for k, v in options.items()}
            inner = node.new("deskbox/anthropic", "AnthropicAdapter", node.join(session), options)
            return Adapter(inner, lambda remote: remote.value())

        yield in_node if node else in_python
