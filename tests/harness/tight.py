"""A viewer that asks for the Tight encoding, as noVNC and TigerVNC do."""

import struct
import zlib

from PIL import Image

from harness.vnc import NEW_SIZE, Viewer

TIGHT = 7
FILL, FRESH_STREAM_3 = 0x80, 0x38


class TightViewer(Viewer):
    def __init__(self, url, token, **options):
        super().__init__(url, token, **options)
        self.send(struct.pack(">BxHii", 2, 2, TIGHT, NEW_SIZE))

    def read_length(self):
        length = 0
        for shift in 0, 7:
            (byte,) = self.read(1)
            length |= (byte & 0x7F) << shift
            if byte < 0x80:
                return length
        return length | self.read(1)[0] << 14

    def read_pixels(self, count):
        (control,) = self.read(1)
        if control == FILL:
            return self.read(3) * count
        assert control == FRESH_STREAM_3
        if count < 4:
            return self.read(3 * count)
        stream = zlib.decompressobj()
        pixels = stream.decompress(self.read(self.read_length()))
        assert len(pixels) == 3 * count and not stream.eof
        return pixels

    def update(self, incremental=False, area=None):
        self.send(struct.pack(">BBHHHH", 3, incremental, *(area or (0, 0, *self.image.size))))
        kind, count = self.unpack(">BxH")
        assert kind == 0
        for _ in range(count):
            x, y, width, height, encoding = self.unpack(">HHHHi")
            if encoding == NEW_SIZE:
                self.image = Image.new("RGB", (width, height))
                return self.update()
            assert encoding == TIGHT
            pixels = self.read_pixels(width * height)
            self.image.paste(Image.frombytes("RGB", (width, height), pixels), (x, y))
        return self.image.copy()
