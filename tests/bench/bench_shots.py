"""screen.shot beside scrot, on the same screen."""

import time
import zlib

from light import LightClient
from measure import heading, row, time_call, time_commands

# We and the peer take turns, so that a machine that drifts slows both alike.
TURNS = 4
OUR_ROUNDS = 25
PEER_ROUNDS = 5

# For the browser to draw. Waiting for the change by a call would do part of the next shot's work.
DRAW_S = 0.06

# The keys that make the changes. pages.py has the other side.
SMALL_CHANGE, FULL_CHANGE = "s", "f"

SCROT = "scrot --overwrite /tmp/peer.png"


def time_shots(client, key, rounds, draw_s=DRAW_S, **options):
    """The times of shots that each follow a change, and the size of the last."""
    times = []
    last = zlib.crc32(client.call("screen.shot", **options)[1])
    while len(times) < rounds:
        client.call("keyboard.press", keys=key)
        time.sleep(draw_s)
        took, (_, image) = time_call(lambda: client.call("screen.shot", **options))
        # A shot that came before the drawing was too easy, and does not count.
        if zlib.crc32(image) != last:
            times.append(took)
        else:
            time.sleep(draw_s)
            image = client.call("screen.shot", **options)[1]
        last = zlib.crc32(image)
    return times, len(image)


def size_note(size, peer_size):
    return f"{size // 1000} kB, {size / peer_size:.2f} of the peer's"


def peer_file_size(box):
    return box.call("file.read", path="/tmp/peer.png", length=0)["size"]


def compare(box, name):
    client = LightClient(box)
    small, whole, peer = [], [], []
    for _ in range(TURNS):
        small += time_shots(client, SMALL_CHANGE, OUR_ROUNDS)[0]
        times, size = time_shots(client, FULL_CHANGE, OUR_ROUNDS)
        whole += times
        peer += time_commands(box, PEER_ROUNDS, SCROT)
    row(f"{name}, after a small change", small, "scrot", peer)
    row(f"{name}, after a full change", whole, "scrot", peer, size_note(size, peer_file_size(box)))


def run(manager, site, urls):
    heading("screen.shot, PNG, 1280x800")
    for name, url in urls.items():
        with manager.create(url=url, allow=[site.name]) as box:
            compare(box, name)
