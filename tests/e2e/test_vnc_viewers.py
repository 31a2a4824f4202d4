"""What viewers see of the pointer and of a resize, and `deskbox vnc` with native viewers."""

import os
import random
import socket
import stat
import struct
import subprocess
from contextlib import ExitStack, contextmanager

import pytest
from PIL import ImageChops, ImageGrab

from harness.client import TIMEOUT_S
from harness.manager import DESKBOX, assert_no_sanitizer_report, clean_environment
from harness.pixels import find_colour
from harness.tight import TightViewer
from harness.waiting import eventually

SIZE = 803, 601
RED, GREEN = (255, 0, 0), (0, 255, 0)
TRIES_MAX = 5

# The right half has a pointer of its own. A click turns the page's box green or red.
PAGE = """<!doctype html>
<body style="margin: 0; height: 100vh; background: linear-gradient(30deg, #c84, #48c)">
<div id="box" style="width: 90px; height: 40px; background: red">Some text</div>
<div style="position: fixed; inset: 0 0 0 50%; cursor: crosshair"></div>
<script>
onclick = () => box.style.background = box.style.background == "red" ? "lime" : "red";
</script>
"""


@pytest.fixture(scope="module")
def desktop(manager, sites):
    url = sites[0].add("/viewers", PAGE)
    with manager.create(url=url, allow=["site.test"], width=SIZE[0], height=SIZE[1]) as session:
        eventually(lambda: find_colour(session.shot(), RED))
        yield session


@pytest.fixture
def watch(desktop):
    ticket = desktop.ticket("view")
    with ExitStack() as viewers:
        yield lambda: viewers.enter_context(TightViewer(f"{desktop.url}/vnc", ticket))


def catch_up(viewer, desktop):
    """Asks only for changes, so that one that is never sent fails the test."""
    desktop.call("screen.wait")
    while viewer.image != desktop.shot(cursor=True):
        viewer.update(incremental=True)


def pointer_seen(viewer, desktop):
    catch_up(viewer, desktop)
    return ImageChops.difference(viewer.image, desktop.shot()).getbbox()


def test_a_viewer_sees_where_the_agent_points_and_a_screenshot_does_not(desktop, watch):
    viewer = watch()
    shapes = []
    for x, y in (200, 400), (300, 450), (600, 400):
        desktop.call("mouse.move", x=x, y=y)
        left, top, right, bottom = pointer_seen(viewer, desktop)
        assert x - 32 < left <= x < right < x + 32 and y - 32 < top <= y < bottom < y + 32
        shapes.append((left - x, top - y, right - x, bottom - y))
    assert shapes[0] == shapes[1] != shapes[2]

    for x, y in (0, 0), (SIZE[0] - 1, SIZE[1] - 1):
        desktop.call("mouse.move", x=x, y=y)
        assert pointer_seen(viewer, desktop)


def test_a_viewer_sees_a_program_move_the_pointer(desktop, watch):
    viewer = watch()
    desktop.call("mouse.move", x=100, y=300)
    catch_up(viewer, desktop)
    desktop.python("""from ctypes import *
x = CDLL("libX11.so.6")
x.XOpenDisplay.restype = c_void_p
display = c_void_p(x.XOpenDisplay(None))
x.XWarpPointer(display, c_ulong(0), c_ulong(0), 0, 0, 0, 0, 150, 0)
x.XSync(display, 0)""")
    assert pointer_seen(viewer, desktop)[0] > 200


def test_viewers_at_different_paces_share_encodings_and_see_exact_pixels(desktop, watch):
    rng = random.Random(1)
    viewers = [watch() for _ in range(3)]
    for turn in range(4):
        desktop.call("mouse.click", x=rng.randrange(SIZE[0]), y=rng.randrange(300, 500))
        for viewer in viewers[: turn + 1]:
            for side in 1, 2, 70:
                viewer.update(area=(rng.randrange(SIZE[0]), rng.randrange(SIZE[1]), side, side))
            catch_up(viewer, desktop)


class Command:
    """`deskbox vnc`, once it has said where it listens."""

    def __init__(self, desktop, *words, token=None):
        manager = desktop.manager
        self.process = subprocess.Popen(
            [DESKBOX, "vnc", desktop.id, *words],
            env=clean_environment(DESKBOX_URL=manager.url, DESKBOX_TOKEN=token or manager.token),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.address = self.last_word()

    def last_word(self):
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        return line.split()[-1]

    def connect(self):
        port = int(self.address.rpartition(":")[2])
        return socket.create_connection(("127.0.0.1", port), TIMEOUT_S).makefile("rwb", 0)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.terminate()
        self.errors = self.process.communicate(timeout=TIMEOUT_S)[1]
        assert_no_sanitizer_report(self.errors)


def read(stream, size):
    data = b""
    while len(data) < size and (more := stream.read(size - len(data))):
        data += more
    return data


def mirrored(password):
    return bytes(int(f"{byte:08b}"[::-1], 2) for byte in password.encode())


def des(key, data):
    command = ["openssl", "enc", "-des-ede3", "-nopad", "-K", key.hex() * 3]
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout


def ask_for_challenge(stream, minor=8):
    assert read(stream, 12) == b"RFB 003.008\n"
    stream.write(b"RFB 003.%03d\n" % minor)
    if minor == 3:
        assert read(stream, 4) == b"\0\0\0\2"
    else:
        assert read(stream, 2) == b"\1\2"
        stream.write(b"\2")
    return read(stream, 16)


def answer(stream, challenge, password):
    """The size of the screen, or None if the password is refused."""
    stream.write(des(mirrored(password), challenge))
    if read(stream, 4) != b"\0\0\0\0":
        return None
    stream.write(b"\1")
    return struct.unpack(">HH", read(stream, 4))


def test_a_password_works_once_in_each_version_of_rfb(desktop):
    challenges = set()
    with Command(desktop, token=desktop.ticket("view")) as command:
        for minor in 3, 7, 8:
            password = command.last_word()
            with command.connect() as first, command.connect() as second:
                early = ask_for_challenge(second, minor)
                challenge = ask_for_challenge(first, minor)
                assert answer(first, challenge, password) == SIZE
                assert answer(second, early, password) is None
                challenges |= {early, challenge}
    assert len(challenges) == 6


def test_tries_are_limited_and_the_password_cannot_be_skipped(desktop):
    with Command(desktop) as command:
        with command.connect() as stream:
            stream.write(b"RFB 003.008\n\1")
            assert read(stream, 100) == b"RFB 003.008\n\1\2"
        for _ in range(TRIES_MAX):
            with command.connect() as stream:
                assert answer(stream, ask_for_challenge(stream), "00000000") is None
        assert command.process.wait(TIMEOUT_S) == 1
    assert "The password was wrong 5 times" in command.errors


def test_callers_that_never_log_in_keep_nobody_out(desktop):
    with Command(desktop) as command, ExitStack() as stack:
        for _ in range(40):
            assert read(stack.enter_context(command.connect()), 12)
        stream = stack.enter_context(command.connect())
        assert answer(stream, ask_for_challenge(stream), command.last_word()) == SIZE


def test_bad_requests_are_refused(desktop, manager, shell, tmp_path):
    def refusal(*words, role=None):
        env = {"DESKBOX_TOKEN": desktop.ticket(role)} if role else {}
        done = manager.cli("vnc", *words, env=env)
        assert done.returncode != 0 and not done.stdout
        return done.stderr.decode()

    taken = tmp_path / "taken"
    taken.write_text("kept")
    assert "exists already" in refusal(desktop.id, "--socket", taken)
    assert taken.read_text() == "kept"
    assert "1 to 107 bytes" in refusal(desktop.id, "--socket", "")
    assert "not both" in refusal(desktop.id, "--socket", taken, "--port", "1")
    assert "from 0 to 65535" in refusal(desktop.id, "--port", "65536")
    assert "no screen" in refusal(shell.id)
    assert "not for watching" in refusal(role="agent")
    assert "not for taking control" in refusal("--control", role="view")


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def x_display():
    """The X server of the person who watches. Its socket is in our network namespace only."""
    command = "Xvfb -displayfd 1 -screen 0 1000x800x24 -nolisten tcp -nolisten unix -noreset"
    with running(*command.split(), stdout=subprocess.PIPE, text=True) as server:
        yield f":{int(server.stdout.readline())}"


@pytest.fixture
def tigervnc(x_display, tmp_path):
    def start(address, *options, password=""):
        env = {"PATH": os.environ["PATH"], "HOME": tmp_path, "DISPLAY": x_display}
        options = "-geometry", "+0+0", "-AutoSelect=0", "-RemoteResize=0", *options
        return running("xtigervncviewer", *options, address, env=env | {"VNC_PASSWORD": password})

    return start


def shows_the_session(x_display, desktop):
    """Around the viewer's window all is black."""
    screen, shot = ImageGrab.grab(xdisplay=x_display), desktop.shot(cursor=True)
    return screen.crop(screen.getbbox()).tobytes() == shot.tobytes()


def click_in_viewer(x_display):
    command = ["xdotool", "mousemove", "200", "400", "click", "1"]
    subprocess.run(command, env=os.environ | {"DISPLAY": x_display}, check=True)


def test_tigervnc_shows_the_screen_the_pointer_and_a_resize(desktop, tigervnc, x_display):
    desktop.call("mouse.move", x=200, y=300)
    with Command(desktop) as command, tigervnc(command.address, password=command.last_word()):
        eventually(lambda: shows_the_session(x_display, desktop), TIMEOUT_S)
        for size in (900, 700), SIZE:
            desktop.call("screen.resize", width=size[0], height=size[1])
            desktop.call("mouse.click", x=600, y=300)
            eventually(lambda: shows_the_session(x_display, desktop))


def test_tigervnc_takes_control_through_a_private_socket(desktop, tigervnc, x_display, tmp_path):
    path = tmp_path / "vnc"
    colour, next_colour = (RED, GREEN) if find_colour(desktop.shot(), RED) else (GREEN, RED)
    with Command(desktop, "--control", "--socket", path) as command:
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        assert not desktop.call("control.get")["held"]

        with tigervnc(command.address):
            eventually(lambda: find_colour(ImageGrab.grab(xdisplay=x_display), colour))
            assert desktop.call("control.get")["held"]
            click_in_viewer(x_display)
            eventually(lambda: find_colour(desktop.shot(), next_colour))
        eventually(lambda: not desktop.call("control.get")["held"])

        with tigervnc(command.address):
            eventually(lambda: desktop.call("control.get")["held"])
            command.process.terminate()
            assert command.process.wait(TIMEOUT_S) == 0
            assert not desktop.call("control.get")["held"]
    assert not path.exists()
