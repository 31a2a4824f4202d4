"""screen.shot on a changing page, with 20 VNC viewers and with none."""

import io
import multiprocessing
import statistics
import struct
import threading
import time
from contextlib import contextmanager

from bench_shots import FULL_CHANGE, time_shots
from harness.tight import FILL, TightViewer
from light import LightClient
from measure import spread, time_call

VIEWERS = 20
TURNS = 2
ROUNDS = 25
GAP_S = 0.05
CONTROL_FRAME = 0x08

# For the viewers to use up their burst, and for the stalled one's queues to fill.
CALM_S = 3

START_SCROLLING = "timer = setInterval(() => scrollTo(0, (scrollY + 3) % 900), 16)"


class Payloads(io.RawIOBase):
    """The contents of a WebSocket's frames, at less cost than the library's."""

    def __init__(self, connection):
        connection.settimeout(None)
        self.frames = connection.makefile("rb", buffering=1 << 18)
        self.left = 0

    def readable(self):
        return True

    def readinto(self, room):
        while self.left == 0:
            flags, self.left = self.frames.read(2)
            if self.left >= 126:
                self.left = int.from_bytes(self.frames.read(2 if self.left == 126 else 8), "big")
            if flags & CONTROL_FRAME:
                self.left -= len(self.frames.read(self.left))
        size = self.frames.readinto(room[: self.left])
        self.left -= size
        return size


def follow(viewer, updates):
    """Reads updates without inflating them, since real viewers do that on other machines."""
    viewer.read = io.BufferedReader(Payloads(viewer.socket.sock), 1 << 18).read
    while True:
        viewer.send(struct.pack(">BBHHHH", 3, 1, 0, 0, *viewer.image.size))
        for _ in range(viewer.unpack(">2xH")[0]):
            viewer.read(3 if viewer.read(13)[12] == FILL else viewer.read_length())
        updates.value += 1


def be_crowd(url, ticket, updates, ready):
    stalled, *viewers = (TightViewer(url, ticket) for _ in range(VIEWERS))
    for viewer in viewers:
        threading.Thread(target=follow, args=(viewer, updates)).start()
    ready.set()
    while True:
        stalled.send(struct.pack(">BBHHHH", 3, 0, 0, 0, *stalled.image.size))
        time.sleep(GAP_S)


@contextmanager
def crowd(box, rates):
    """Appends to rates the updates that each viewer got in a second."""
    updates, ready = multiprocessing.RawValue("q"), multiprocessing.Event()
    arguments = f"{box.url}/vnc", box.ticket("view"), updates, ready
    process = multiprocessing.Process(target=be_crowd, args=arguments)
    process.start()
    try:
        assert ready.wait(30)
        time.sleep(CALM_S)
        first, start = updates.value, time.monotonic()
        yield
        rates.append((updates.value - first) / (time.monotonic() - start) / (VIEWERS - 1))
    finally:
        process.kill()
        process.join()


def after_keys(client):
    return time_shots(client, FULL_CHANGE, ROUNDS)[0]


def while_scrolling(client):
    times = []
    for _ in range(ROUNDS):
        time.sleep(GAP_S)
        times.append(time_call(lambda: client.call("screen.shot"))[0])
    return times


def compare(box, work, measure):
    client, alone, watched, rates = LightClient(box), [], [], []
    for _ in range(TURNS):
        alone += measure(client)
        with crowd(box, rates):
            watched += measure(client)
    ratio = statistics.median(watched) / statistics.median(alone)
    rate = statistics.mean(rates)
    print(f"| {work} | {spread(alone)} | {spread(watched)} | {ratio:.2f} | {rate:.1f} |")


def run(manager, site, urls):
    print(f"\n## screen.shot with {VIEWERS} viewers, one of them stalled\n")
    print("| Page | No viewer, ms: median / p99 | With them, ms | Ratio | Updates a second, each |")
    print("|---|---|---|---|---|")
    for name in "text", "photo":
        with manager.create(url=urls[name], allow=[site.name]) as box:
            compare(box, f"{name}, after a full change", after_keys)
            box.call("browser.eval", expression=START_SCROLLING)
            compare(box, f"{name}, scrolling without pause", while_scrolling)
