"""Writes recordings by the description in docs/recording.md, with none of deskbox's code."""

import io
import json
import struct

from PIL import Image

START = 1767225600


def patch(at_ms, screen, box, colour):
    """One record of `frames`. box is x, y, width and height."""
    png = io.BytesIO()
    Image.new("RGB", box[2:], colour).save(png, "PNG")
    rest = struct.pack(">QHHHH", START * 1000 + at_ms, *screen, *box[:2]) + png.getvalue()
    return struct.pack(">I", len(rest)) + rest


def event(at_ms, event_type, **fields):
    """One line of `events`."""
    return json.dumps({"time": START + at_ms / 1000, "type": event_type, **fields}).encode() + b"\n"


def write(data_dir, digits, events=(), patches=(), **meta):
    """Returns the directory of a recording whose id starts with those hex digits."""
    directory = data_dir / "recordings" / f"local-{digits:0<32}"
    directory.mkdir(parents=True, exist_ok=True)
    usual = {"version": 1, "session": directory.name, "kind": "desktop", "labels": {}}
    (directory / "meta.json").write_text(json.dumps({**usual, "started_at": START, **meta}))
    (directory / "events").write_bytes(b"".join(events))
    if patches:
        (directory / "frames").write_bytes(b"".join(patches))
    return directory
