"""The content blocks that Anthropic's tools answer with."""

from collections.abc import Mapping
from typing import Any

from deskbox.adapters._screen import encoded

Block = dict[str, Any]

# 5 MB in base64, which is the most that Bedrock and Google Cloud take.
PICTURE_MAX = 3_750_000


def text(*lines: str) -> list[Block]:
    """A block of the lines that are not empty, or no block: the API refuses an empty one."""
    joined = "\n".join(filter(None, lines))
    return [{"type": "text", "text": joined}] if joined else []


def image(shot: Mapping[str, Any]) -> Block:
    source = {"type": "base64", "media_type": f"image/{shot['format']}", "data": encoded(shot)}
    return {"type": "image", "source": source}
