"""Decoding by libpng itself, which unlike Pillow checks every checksum."""

from ctypes import CDLL, Structure, byref, c_char, c_size_t, c_uint32, c_void_p

from PIL import Image

FORMAT_RGB = 2


class PngImage(Structure):
    _fields_ = [
        ("opaque", c_void_p),
        *((name, c_uint32) for name in ("version", "width", "height", "format", "flags")),
        *((name, c_uint32) for name in ("colormap_entries", "warning_or_error")),
        ("message", c_char * 64),
    ]


def decode(png):
    """Fails even on a warning."""
    library = CDLL("libpng16.so.16")
    image = PngImage(version=1)
    assert library.png_image_begin_read_from_memory(byref(image), png, c_size_t(len(png)))
    assert image.format == FORMAT_RGB

    pixels = (c_char * (image.width * image.height * 3))()
    library.png_image_finish_read(byref(image), None, pixels, 0, None)
    assert not image.warning_or_error, image.message
    return Image.frombytes("RGB", (image.width, image.height), bytes(pixels))
