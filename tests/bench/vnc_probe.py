"""Draws numbered colours, or notes when they reach a viewer. It needs only Python, so that it also
runs inside a session: `draw COUNT`, or `watch COUNT PORT`. Both print times on the shared clock.
"""

import json
import random
import socket
import struct
import sys
import time
from ctypes import CDLL, c_ulong, c_void_p

BOX = 400, 400, 24, 24
FIRST_COLOUR = 0xC01000
INCLUDE_INFERIORS = 1

# Uneven, so that no server's own rhythm is favoured.
GAP_S = 0.03, 0.07


def draw(count):
    x = CDLL("libX11.so.6")
    x.XOpenDisplay.restype = x.XDefaultGC.restype = c_void_p
    display = c_void_p(x.XOpenDisplay(None))
    pen = c_void_p(x.XDefaultGC(display, 0))
    x.XSetSubwindowMode(display, pen, INCLUDE_INFERIORS)

    rng, times = random.Random(1), []
    for number in range(count):
        time.sleep(rng.uniform(*GAP_S))
        x.XSetForeground(display, pen, c_ulong(FIRST_COLOUR + number))
        x.XFillRectangle(display, c_ulong(x.XDefaultRootWindow(display)), pen, *BOX)
        times.append(time.monotonic())
        x.XFlush(display)
    x.XSync(display, 0)
    return times


def next_colour(send, read, size):
    """The box's colour in the next raw update, or None."""
    send(struct.pack(">BBHHHH", 3, 1, 0, 0, *size))
    colour = None
    for _ in range(struct.unpack(">2xH", read(4))[0]):
        x, y, width, height = struct.unpack(">HHHH4x", read(12))
        pixels = read(4 * width * height)
        if 0 <= BOX[0] - x < width and 0 <= BOX[1] - y < height:
            at = 4 * ((BOX[1] - y) * width + BOX[0] - x)
            colour = int.from_bytes(pixels[at : at + 3], "little")
    return colour


def watch(send, read, size, count):
    """When each colour, or a later one, had arrived. The first frame has been read."""
    times = []
    while len(times) < count:
        number = (next_colour(send, read, size) or 0) - FIRST_COLOUR
        if number < count and (times or number < count - 1):
            times += [time.monotonic()] * (number + 1 - len(times))
    return times


def watch_port(count, port):
    connection = socket.create_connection(("127.0.0.1", port))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    send, read = connection.sendall, connection.makefile("rb").read

    send(read(12))
    read(read(1)[0])
    send(b"\1")
    read(4)
    send(b"\1")
    *size, name_size = struct.unpack(">HH16xI", read(24))
    read(name_size)
    send(struct.pack(">B3xBBBBHHHBBB3x", 0, 32, 24, 0, 1, 255, 255, 255, 16, 8, 0))
    send(struct.pack(">BxHi", 2, 1, 0))
    next_colour(send, read, size)
    return watch(send, read, size, count)


if __name__ == "__main__":
    action = {"draw": draw, "watch": watch_port}[sys.argv[1]]
    print(json.dumps(action(*map(int, sys.argv[2:]))))
