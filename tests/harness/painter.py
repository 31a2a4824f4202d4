"""Runs inside a session: draws on the X server, and captures it, with nothing but Xlib.

Its argument is a JSON list of [x, y, width, height, colour]. It fills those rectangles, over any
windows, and then writes the screen's pixels to /tmp/plain as blue, green, red and a spare byte.
"""

import json
import sys
from ctypes import CDLL, POINTER, Structure, c_int, c_ulong, c_void_p, string_at
from pathlib import Path

INCLUDE_INFERIORS = 1
Z_PIXMAP = 2
ALL_PLANES = c_ulong(0xFFFFFFFF)


class XImage(Structure):
    _fields_ = [("width", c_int), ("height", c_int), ("unused", c_int * 2), ("data", c_void_p)]


x = CDLL("libX11.so.6")
x.XOpenDisplay.restype = x.XDefaultGC.restype = c_void_p
x.XGetImage.restype = POINTER(XImage)

display = c_void_p(x.XOpenDisplay(None))
root = c_ulong(x.XDefaultRootWindow(display))
pen = c_void_p(x.XDefaultGC(display, 0))

x.XSetSubwindowMode(display, pen, INCLUDE_INFERIORS)
for *rectangle, colour in json.loads(sys.argv[1]):
    x.XSetForeground(display, pen, c_ulong(colour))
    x.XFillRectangle(display, root, pen, *rectangle)

size = x.XDisplayWidth(display, 0), x.XDisplayHeight(display, 0)
image = x.XGetImage(display, root, 0, 0, *size, ALL_PLANES, Z_PIXMAP).contents
Path("/tmp/plain").write_bytes(string_at(image.data, image.width * image.height * 4))
