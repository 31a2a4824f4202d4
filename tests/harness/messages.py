"""Answers of Anthropic's Messages API, for LangChain's agents to get from harness.vendor."""

import uuid


def message(block, stop_reason):
    return {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": [block],
        "stop_reason": stop_reason,
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }


def use(name, /, **arguments):
    call = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name}
    return message(call | {"input": arguments}, "tool_use")


def say(text):
    return message({"type": "text", "text": text}, "end_turn")


def result_in(body):
    """The text of the tool result that a request ends with."""
    (result,) = (each for each in body["messages"][-1]["content"] if each["type"] == "tool_result")
    content = result["content"]
    return content if isinstance(content, str) else "".join(block["text"] for block in content)
