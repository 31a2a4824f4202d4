"""Watching a desktop over VNC."""

import json
import struct
from contextlib import ExitStack

import pytest
import websocket

from harness.pixels import centre_of, find_colour
from harness.vnc import Viewer
from harness.waiting import eventually

VIEWERS_MAX = 32
BLUE = (0x20, 0x40, 0xC0)

# A click reports the events since the last one, and gives the square a new colour.
PAGE = """<!doctype html>
<body style="margin: 0; height: 100vh; background: linear-gradient(30deg, #c84, #4c8)">
<div style="width: 200px; height: 60px; background: #2040c0"></div>
<div id="square" style="width: 50px; height: 50px"></div>
<script>
let events = [], clicks = 0;
onkeydown = oncontextmenu = e => events.push(e.type);
onclick = () => {
  square.style.background = `rgb(255, 0, ${++clicks})`;
  fetch("/report", { method: "POST", body: JSON.stringify({ events, clicks }) });
  events = [];
};
</script>
"""


@pytest.fixture(scope="module")
def desktop(manager, sites):
    url = sites[0].add("/vnc", PAGE)
    with manager.create(url=url, allow=["site.test"], width=1001, height=700) as session:
        yield session


@pytest.fixture
def watch(desktop):
    ticket = desktop.ticket("view")
    with ExitStack() as viewers:
        yield lambda: viewers.enter_context(Viewer(f"{desktop.url}/vnc", ticket))


@pytest.fixture
def click(desktop, site):
    """Clicks the page, and returns its report."""

    def do():
        desktop.call("mouse.click", **centre_of(desktop.shot(), BLUE))
        return json.loads(site.next_post().body)

    return do


def follow_until(viewer, clicks):
    while not find_colour(viewer.update(incremental=True), (255, 0, clicks)):
        pass


def test_a_viewer_sees_the_pixels_of_a_screenshot(desktop, watch):
    viewer = watch()
    desktop.call("mouse.move", x=500, y=400)

    # More than one try only if the browser drew something between the two.
    eventually(lambda: viewer.update() == desktop.shot(cursor=True))
    assert find_colour(viewer.image, BLUE)


def test_changes_reach_every_viewer(desktop, watch, click):
    viewers = [watch() for _ in range(3)]
    for viewer in viewers:
        viewer.update()

    clicks = click()["clicks"]
    for viewer in viewers:
        follow_until(viewer, clicks)


def test_a_viewers_input_does_nothing(desktop, watch, click):
    clicks = click()["clicks"]
    viewer = watch()
    viewer.send(struct.pack(">BBxxI", 4, 1, ord("a")) + struct.pack(">BBxxI", 4, 0, ord("a")))
    for buttons in (1, 0, 4):
        viewer.send(struct.pack(">BBHH", 5, buttons, 500, 400))
    viewer.send(struct.pack(">B3xI", 6, 100_000) + b"x" * 100_000)
    viewer.send(struct.pack(">BxHHBxIHHHHI", 251, 640, 480, 1, 0, 0, 0, 640, 480, 0))
    viewer.update()  # By now the server has read all of that.

    assert click() == {"events": [], "clicks": clicks + 1}
    assert desktop.shot().size == (1001, 700)


def test_a_viewer_that_stalls_or_sends_garbage_disturbs_no_other(watch, click):
    stalled, halting, garbled, healthy = (watch() for _ in range(4))
    for _ in range(8):
        stalled.send(struct.pack(">BBHHHH", 3, 0, 0, 0, 1001, 700))
        healthy.update()
    halting.send(b"\x03\x00\x00")

    garbled.send(b"\x63 is no message")
    with pytest.raises((EOFError, websocket.WebSocketConnectionClosedException, ConnectionError)):
        garbled.read(1)

    follow_until(healthy, click()["clicks"])


def test_viewers_are_limited_and_a_place_that_is_left_is_free(watch):
    def try_to_watch():
        try:
            return watch()
        except (EOFError, websocket.WebSocketException, ConnectionError):
            return None

    viewers = [eventually(try_to_watch) for _ in range(VIEWERS_MAX)]
    assert not try_to_watch()

    viewers[0].socket.shutdown()
    assert find_colour(eventually(try_to_watch).update(), BLUE)
