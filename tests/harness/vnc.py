"""The least RFB 3.8 client that can fetch the screen over a WebSocket."""

import struct

from PIL import Image

from harness.client import open_websocket

RAW, NEW_SIZE = 0, -223


class Viewer:
    def __init__(self, url, token, **options):
        self.socket = open_websocket(url, token, **options)
        self.unread = bytearray()

        assert self.read(12) == b"RFB 003.008\n"
        self.send(b"RFB 003.008\n")
        assert 1 in self.read(self.read(1)[0]), "security type None is not offered"
        self.send(b"\x01")
        assert self.unpack(">I") == (0,)
        self.send(b"\x01")
        width, height, name_size = self.unpack(">HH16xI")
        self.read(name_size)
        self.image = Image.new("RGB", (width, height))

        self.send(struct.pack(">B3xBBBBHHHBBB3x", 0, 32, 24, 0, 1, 255, 255, 255, 16, 8, 0))
        self.send(struct.pack(">BxHii", 2, 2, RAW, NEW_SIZE))

    def send(self, data):
        self.socket.send_binary(data)

    def read(self, size):
        while len(self.unread) < size:
            data = self.socket.recv()
            if not data:
                raise EOFError("the server closed the connection")
            self.unread += data
        data = bytes(self.unread[:size])
        del self.unread[:size]
        return data

    def unpack(self, layout):
        return struct.unpack(layout, self.read(struct.calcsize(layout)))

    def read_rectangle(self, size, encoding):
        assert encoding == RAW
        return Image.frombytes("RGB", size, self.read(size[0] * size[1] * 4), "raw", "BGRX")

    def update(self, incremental=False, area=None):
        """Asks for the screen and returns it. An incremental request waits for a change."""
        self.send(struct.pack(">BBHHHH", 3, incremental, *(area or (0, 0, *self.image.size))))
        kind, count = self.unpack(">BxH")
        assert kind == 0
        for _ in range(count):
            x, y, width, height, encoding = self.unpack(">HHHHi")
            if encoding == NEW_SIZE:
                self.image = Image.new("RGB", (width, height))
                return self.update()
            self.image.paste(self.read_rectangle((width, height), encoding), (x, y))
        return self.image.copy()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.socket.shutdown()
