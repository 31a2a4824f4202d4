"""screen.resize, and screenshots held against a plain capture while the size changes."""

import json
import random
import signal
from pathlib import Path

import pytest
from PIL import Image

import harness
from harness import libpng
from harness.client import RpcError
from harness.manager import Manager
from harness.pixels import find_colour
from harness.vnc import Viewer
from harness.waiting import eventually

PAGE_COLOUR, CORNER_COLOUR = (250, 240, 200), (0, 0, 255)
TASKBAR_COLOUR, TASKBAR_HEIGHT = (0x24, 0x29, 0x33), 28

PAGE = """<!doctype html>
<body style="background: rgb(250, 240, 200)">
<div style="position: fixed; right: 0; bottom: 0; width: 20px; height: 20px; background: #00f">
</div><script>
const report = what => fetch("/report", { method: "POST", body: JSON.stringify(what) });
onclick = e => report([e.screenX, e.screenY]);
onkeydown = e => report([screen.width, screen.height, devicePixelRatio]);
</script>
"""

PAINTER = (Path(harness.__file__).parent / "painter.py").read_text()


@pytest.fixture(scope="module")
def desktop(manager, sites):
    url = sites[0].add("/resize", PAGE)
    with manager.create(url=url, allow=["site.test"], width=800, height=600) as session:
        yield session


def size_of(description):
    return description["width"], description["height"]


def test_a_small_screen_does_not_pay_for_the_largest(desktop):
    """That would be 32 MiB of pixels alone."""
    status = desktop.output("grep RssAnon /proc/$(pgrep -x Xvfb)/status")
    assert int(status.split()[1]) < 20 * 1024


@pytest.mark.parametrize("size", [(1283, 803), (3840, 2160), (640, 480), (640, 480)])
def test_the_desktop_has_followed_when_the_call_answers(desktop, site, size):
    width, height = size
    assert desktop.call("screen.resize", width=width, height=height) == {}

    image = desktop.shot()
    bottom = height - TASKBAR_HEIGHT
    assert image.size == size == size_of(desktop.call("session.get"))
    assert find_colour(image, CORNER_COLOUR) == (width - 20, bottom - 20, width, bottom)
    assert image.getpixel((0, bottom - 1)) == PAGE_COLOUR
    assert image.getpixel((width - 3, height - 3)) == TASKBAR_COLOUR

    desktop.call("keyboard.press", keys="a")
    assert json.loads(site.next_post().body) == [width, height, 1]


def test_the_smallest_size_can_be_left_again(desktop):
    desktop.call("screen.resize", width=320, height=240)
    assert desktop.shot().getpixel((3, 237)) == TASKBAR_COLOUR
    with pytest.raises(RpcError, match="invalid_params.*319"):
        desktop.call("mouse.move", x=320, y=0)

    desktop.call("screen.resize", width=800, height=600)
    assert find_colour(desktop.shot(), CORNER_COLOUR) == (780, 552, 800, 572)


def test_a_point_in_a_fitted_shot_scales_to_the_screen(desktop, site):
    """The click is sent at once, and has to wait for the resize to be on the screen at all."""
    resized = desktop.client.send("screen.resize", width=1920, height=1080)
    desktop.call("mouse.click", x=1900, y=900)
    desktop.client.wait(resized)
    assert json.loads(site.next_post().body) == [1900, 900]

    shown = desktop.call("screen.shot", fit=[1280, 720])
    assert size_of(shown) == (1280, 720)
    assert find_colour(libpng.decode(shown["data"]), CORNER_COLOUR) == (1267, 688, 1280, 701)

    scale = desktop.call("session.get")["width"] / shown["width"]
    desktop.call("mouse.click", x=640 * scale, y=360 * scale)
    assert json.loads(site.next_post().body) == [960, 540]


def test_a_viewer_follows(manager, desktop):
    with Viewer(f"{desktop.url}/vnc", manager.token) as viewer:
        viewer.update()
        for width, height in (701, 501), (900, 700):
            desktop.call("screen.resize", width=width, height=height)
            assert viewer.update(incremental=True).size == (width, height)
            eventually(lambda: viewer.update() == desktop.shot(cursor=True))


def paint_and_capture(desktop, size, rectangles):
    result = desktop.call("exec.run", argv=["python3", "-Ic", PAINTER, json.dumps(rectangles)])
    assert result["exit_code"] == 0, result
    pixels = desktop.call("file.read", path="/tmp/plain")["data"]
    return Image.frombytes("RGB", size, pixels, "raw", "BGRX")


def random_rectangle(rng, width, height):
    x, y = rng.randrange(width), rng.randrange(height)
    longest = rng.choice([2, 40, width])
    return [x, y, *(rng.randint(1, min(longest, room)) for room in (width - x, height - y))]


def test_strips_equal_a_plain_capture_through_drawing_resizing_and_cropping(desktop):
    rng = random.Random(1)
    for _ in range(4):
        size = rng.randint(320, 900), rng.randint(240, 700)
        desktop.call("screen.resize", width=size[0], height=size[1])
        regions = [[0, 0, *size], random_rectangle(rng, *size), [7, 33, size[0] - 9, 200]]

        for _ in range(8):
            count = rng.choice([1, 3, 200])
            fills = [[*random_rectangle(rng, *size), rng.getrandbits(24)] for _ in range(count)]
            plain = paint_and_capture(desktop, size, fills)

            # Each region misses some rounds, and so has to catch up on several at once.
            for x, y, width, height in rng.sample(regions, 2):
                png = desktop.call("screen.shot", region=[x, y, width, height])["data"]
                if libpng.decode(png) != plain.crop((x, y, x + width, y + height)):
                    # Only a program that drew meanwhile is an excuse.
                    assert paint_and_capture(desktop, size, []) != plain


@pytest.mark.parametrize(
    ("size", "message"),
    [((319, 600), '"width" must be from 320 to 3840'), ((800, 2161), "from 240 to 2160, not 2161")],
)
def test_a_size_past_the_limit_is_named(desktop, size, message):
    with pytest.raises(RpcError, match=f"invalid_params: .*{message}"):
        desktop.call("screen.resize", width=size[0], height=size[1])


def test_a_shell_session_cannot_be_resized(shell):
    with pytest.raises(RpcError, match="unsupported"):
        shell.call("screen.resize", width=800, height=600)


def test_the_command_line_resizes(manager, desktop):
    assert manager.cli("resize", desktop.id, "1000x610").returncode == 0
    assert desktop.shot().size == (1000, 610)
    assert manager.cli("resize", desktop.id, "1000").returncode == 2


def test_the_keyboard_stays_with_its_window(desktop):
    def focused():
        return [w for w in desktop.call("window.list")["windows"] if w["focused"]]

    desktop.output("setsid xterm -T small -geometry 20x5+10+10 >/dev/null 2>&1 &")
    (terminal,) = eventually(lambda: [w for w in focused() if w["title"] == "small"])
    desktop.call("mouse.move", x=310, y=200)
    desktop.call("screen.resize", width=820, height=620)
    assert focused() == [terminal]
    desktop.call("window.close", id=terminal["id"])


def test_a_program_that_hangs_only_delays_the_answer(desktop):
    stopped = "$(pgrep -x jwm)"
    desktop.output(f"kill -STOP {stopped}")
    try:
        desktop.call("screen.resize", width=900, height=640)
        assert desktop.shot().size == (900, 640)
    finally:
        desktop.output(f"kill -CONT {stopped}")
    eventually(lambda: find_colour(desktop.shot(), CORNER_COLOUR) == (880, 592, 900, 612))


def test_the_size_outlives_the_manager():
    with Manager() as first:
        session = first.create(width=640, height=480)
        session.call("screen.resize", width=700, height=500)
        session.client.close()
        first.stop(signal.SIGKILL)
        with Manager(state_dir=first.state_dir) as second:
            assert size_of(second.call("session.get", session=session.id)) == (700, 500)


def test_the_size_outlives_the_x_server(desktop):
    desktop.call("screen.resize", width=1010, height=620)
    desktop.output("pid=$(pgrep -x Xvfb); kill -KILL $pid; tail -s 0.02 --pid=$pid -f /dev/null")
    assert desktop.shot().size == (1010, 620)
    eventually(lambda: desktop.shot().getpixel((1007, 617)) == TASKBAR_COLOUR)
