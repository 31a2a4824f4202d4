"""The display believes no X server, and the keeper no path to one."""

import os
import socket

import pytest

from harness import host
from harness.client import RpcError
from harness.impostors import lying_x_server, restart_display
from harness.waiting import eventually

SIZE = 640, 480
LIES = [
    *("refusal", "cut_setup", "long_vendor", "huge_screen", "empty_screen"),
    *("cut_image", "huge_image", "shallow_image", "huge_resize"),
]


@pytest.fixture(scope="module")
def box(manager):
    with manager.create(kind="headless", width=SIZE[0], height=SIZE[1]) as session:
        yield session


@pytest.fixture(scope="module")
def display(box):
    """The pid of a display that has lost its X server, and so will connect to the next."""
    with lying_x_server(box, "none"):
        pid = restart_display(box)
        box.shot()
    return pid


@pytest.mark.parametrize("lie", LIES)
def test_a_lie_fails_the_call_and_nothing_else(box, display, shell, lie):
    """I8: the same display then works through the same relay, once that tells the truth."""
    with lying_x_server(box, lie), pytest.raises(RpcError, match="internal: .*X server"):
        box.shot()
    with lying_x_server(box, "none"):
        assert box.shot().size == SIZE
    assert display in host.processes()
    assert shell.output("echo alive") == "alive\n"
    assert "forged" not in box.manager.log()


def test_a_link_in_place_of_the_x_socket_is_not_followed(box, display, tmp_path):
    """I1: the keeper, which may be root, connects to a path that the session controls."""
    path = str(tmp_path / "socket")
    with socket.create_server(path, family=socket.AF_UNIX) as canary:
        os.chmod(path, 0o777)
        canary.setblocking(False)
        for target in path, "../" * 20 + path:
            box.output(f"ln -sfn {target} /tmp/.X11-unix/X0")
            with pytest.raises(RpcError, match="X server is not running"):
                box.shot()
        with pytest.raises(BlockingIOError):
            canary.accept()
    with lying_x_server(box, "none"):
        assert box.shot().size == SIZE


def test_what_a_session_writes_is_one_inert_line_of_the_log(box):
    """I5: the guest quotes what it takes for the log of a page worker that has died."""
    hostile = r"begin\033[2J\ndeskbox: forged\302\233\177end"
    box.output(
        f"printf '{hostile}' >/tmp/.deskbox/deskbox-page.log; kill -KILL $(pgrep -xo deskbox-page)"
    )
    eventually(lambda: "begin" in box.manager.log())
    (line,) = (line for line in box.manager.log().split("\n") if "forged" in line)
    assert line.startswith(f"deskbox: {box.id}: guest: ")
    assert "begin" in line and line.isprintable()
