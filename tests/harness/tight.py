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

    def read_rectangle(self, size, encoding):
        assert encoding == TIGHT
        return Image.frombytes("RGB", size, self.read_pixels(size[0] * size[1]))
