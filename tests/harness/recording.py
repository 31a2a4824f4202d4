"""Reads a recording as docs/recording.md describes it, with none of deskbox's own code."""

import fcntl
import io
import json
import struct
from pathlib import Path
from typing import NamedTuple

from PIL import Image

HEAD = struct.Struct(">IQHHHH")


class Patch(NamedTuple):
    time_ms: int
    screen: tuple
    corner: tuple
    png: bytes

    def image(self):
        return Image.open(io.BytesIO(self.png))

    def is_key(self):
        return self.image().size == self.screen


class Recording:
    def __init__(self, session):
        data_dir = (session.manager.state_dir / "data-dir").read_text().rstrip("\n")
        self.path = Path(data_dir) / "recordings" / session.id

    def size(self):
        return sum((self.path / name).stat().st_size for name in ("events", "frames"))

    def is_live(self):
        with (self.path / "events").open() as events:
            try:
                fcntl.flock(events, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def events(self):
        return [json.loads(line) for line in (self.path / "events").read_bytes().split(b"\n")[:-1]]

    def patches(self):
        data, start, found = (self.path / "frames").read_bytes(), 0, []
        while start + HEAD.size <= len(data):
            length, time_ms, *numbers = HEAD.unpack_from(data, start)
            end = start + 4 + length
            if end > len(data):
                break
            png = data[start + HEAD.size : end]
            found.append(Patch(time_ms, tuple(numbers[:2]), tuple(numbers[2:]), png))
            start = end
        return found

    def last_frame(self):
        """None if there is none yet."""
        frame = None
        for patch in self.patches():
            if patch.is_key():
                frame = patch.image().convert("RGB")
            else:
                assert frame and frame.size == patch.screen, "a key frame is missing"
                frame.paste(patch.image(), patch.corner)
        return frame
