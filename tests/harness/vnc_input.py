"""A VNC viewer that also gives input, and speaks the clipboard's messages."""

import struct
import zlib

from harness.vnc import NEW_SIZE, RAW, Viewer

EXTENDED_CLIPBOARD = -1063131698
TEXT, CAPS, REQUEST, NOTIFY, PROVIDE = 1, 1 << 24, 1 << 25, 1 << 27, 1 << 28
SHIFT, CONTROL, CAPS_LOCK, F9 = 0xFFE1, 0xFFE3, 0xFFE5, 0xFFC6


def key(keysym, down):
    return struct.pack(">BBxxI", 4, down, keysym)


def chord(*keys):
    """Each is a keysym or a character."""
    keysyms = [k if isinstance(k, int) else ord(k) + (k > "\xff") * 0x1000000 for k in keys]
    return b"".join([key(k, 1) for k in keysyms] + [key(k, 0) for k in reversed(keysyms)])


def typing(keys):
    return b"".join(map(chord, keys))


def pointer(x, y, buttons=0):
    return struct.pack(">BBHH", 5, buttons, x, y)


def latin1(text):
    return struct.pack(">B3xI", 6, len(text)) + text.encode("latin-1")


def extended(flags, payload=b""):
    return struct.pack(">B3xiI", 6, -4 - len(payload), flags) + payload


def provide(text):
    data = text.replace("\n", "\r\n").encode() + b"\0"
    stream = zlib.compressobj()
    packed = stream.compress(struct.pack(">I", len(data)) + data) + stream.flush(zlib.Z_FULL_FLUSH)
    return extended(PROVIDE | TEXT, packed)


class Driver(Viewer):
    def __init__(self, url, token, is_extended=True):
        super().__init__(url, token)
        if is_extended:
            self.send(struct.pack(">BxHiii", 2, 3, RAW, NEW_SIZE, EXTENDED_CLIPBOARD))
            self.expect(CAPS | REQUEST | NOTIFY | PROVIDE)

    def expect(self, action):
        """Reads an extended message, and returns what follows its flags."""
        kind, length, flags = self.unpack(">B3xiI")
        assert (kind, flags) == (3, action | TEXT)
        return self.read(-length - 4)

    def fetch_text(self):
        self.expect(NOTIFY)
        self.send(extended(REQUEST | TEXT))
        data = zlib.decompressobj().decompress(self.expect(PROVIDE))
        assert struct.unpack_from(">I", data) == (len(data) - 4,) and data.endswith(b"\0")
        return data[4:-1].decode()

    def read_latin1(self):
        kind, length = self.unpack(">B3xI")
        assert kind == 3
        return self.read(length).decode("latin-1")

    def sync(self):
        """Returns once the server has read all that was sent. Fails if it sent a clipboard."""
        self.send(struct.pack(">BBHHHH", 3, 0, 0, 0, 1, 1))
        assert self.unpack(">BxH") == (0, 1)
        assert self.unpack(">HHHHi4x") == (0, 0, 1, 1, RAW)
