"""Runs in a session. Takes the X server's socket, and passes on what the server says, with a lie.

The argument names the lie, or is a number that seeds random ones. It prints its pid once it
listens.
"""

import contextlib
import os
import random
import socket
import struct
import sys
import threading

PATH, REAL_PATH = "/tmp/.X11-unix/X0", "/tmp/.X11-unix/real"
REPLY, CONFIGURE_NOTIFY, GENERIC_EVENT, DEPTH = 1, 22, 35, 24
REFUSAL = b"\x1b[2J\nforged by X\n".ljust(32)


def put(data, offset, layout, *values):
    struct.pack_into("<" + layout, data, offset, *values)


def screen_offset(setup):
    (vendor_size,) = struct.unpack_from("<H", setup, 24)
    return 40 + (vendor_size + 3) // 4 * 4 + 8 * setup[29]


def alter_setup(lie, setup):
    """Returns what to send, and whether to hang up afterwards."""
    if lie == "refusal":
        return struct.pack("<BBHHH", 0, len(REFUSAL), 11, 0, len(REFUSAL) // 4) + REFUSAL, True
    if lie == "cut_setup":
        return setup[:60], True
    if lie == "long_vendor":
        put(setup, 24, "H", 0xFFFF)
    if lie == "huge_screen":
        put(setup, screen_offset(setup) + 20, "HH", 0xFFFF, 0xFFFF)
    if lie == "empty_screen":
        put(setup, screen_offset(setup) + 20, "HH", 0, 0)
    return setup, False


def alter_reply(lie, reply, root, chance):
    """Likewise. Only the answer to ShmGetImage has the screen's depth and no more bytes."""
    is_image = reply[1] == DEPTH and len(reply) == 32
    if lie == "cut_image" and is_image:
        put(reply, 4, "I", 1000)
        return reply, True
    if lie == "huge_image" and is_image:
        put(reply, 12, "I", 0xFFFFFFFF)
    if lie == "shallow_image" and is_image:
        reply[1] = 8
    if lie == "huge_resize" and is_image:
        fields = CONFIGURE_NOTIFY, reply[2:4], root, root, 0xFFFF, 0xFFFF
        return struct.pack("<Bx2sII8xHH8x", *fields) + reply, False
    if lie.isdigit() and chance.random() < 0.2:
        damage(reply, chance)
    return reply, False


def damage(reply, chance):
    """Keeps the framing, so that libxcb hands the reply on."""
    if len(reply) > 32 and chance.random() < 0.5:
        words = chance.randrange((len(reply) - 32) // 4)
        del reply[32 + 4 * words :]
        put(reply, 4, "I", words)
    else:
        reply[chance.choice([1, *range(8, min(len(reply), 48))])] = chance.choice([0, 127, 255])


def pass_requests(client, server):
    with contextlib.suppress(OSError):
        while (message := socket.recv_fds(client, 65536, 4))[0]:
            socket.send_fds(server, [message[0]], message[1])
    server.shutdown(socket.SHUT_RDWR)


def pass_answers(lie, client, server, chance):
    stream = server.makefile("rb")
    setup = bytearray(stream.read(8))
    setup += stream.read(4 * struct.unpack_from("<H", setup, 6)[0])
    (root,) = struct.unpack_from("<I", setup, screen_offset(setup))
    data, is_last = alter_setup(lie, setup)
    with contextlib.suppress(OSError):
        client.sendall(data)
        while not is_last and len(data := bytearray(stream.read(32))) == 32:
            if data[0] in (REPLY, GENERIC_EVENT):
                data += stream.read(4 * struct.unpack_from("<I", data, 4)[0])
            if data[0] == REPLY:
                data, is_last = alter_reply(lie, data, root, chance)
            client.sendall(data)
        client.shutdown(socket.SHUT_RDWR)


def main(lie):
    os.rename(PATH, PATH + ".old" if os.path.exists(REAL_PATH) else REAL_PATH)
    listener = socket.create_server(PATH, family=socket.AF_UNIX)
    if pid := os.fork():
        print(pid)
        return
    chance = random.Random(lie)
    while True:
        client, server = listener.accept()[0], socket.socket(socket.AF_UNIX)
        server.connect(REAL_PATH)
        threading.Thread(target=pass_requests, args=(client, server)).start()
        threading.Thread(target=pass_answers, args=(lie, client, server, chance)).start()


if __name__ == "__main__":
    main(sys.argv[1])
