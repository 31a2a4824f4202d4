"""Each action of Claude's computer toolset, in Python and in TypeScript."""

import time

import pytest

from harness.claude import LANGUAGES, adapters, words
from harness.claude_page import PAGE, evaluate
from harness.manager import Manager
from harness.site import Site
from harness.waiting import eventually


@pytest.fixture(scope="module")
def site():
    with Site("site.test") as started:
        yield started


@pytest.fixture(scope="module")
def manager(site):
    with Manager(*site.flags) as started:
        yield started


@pytest.fixture(scope="module")
def desktop(manager, site):
    url = site.add("/claude", PAGE)
    with manager.create(url=url, allow=["site.test"], width=1920, height=1080) as session:
        session.call("step", actions=[{"method": "mouse.move", "params": {"x": 900, "y": 900}}])
        yield session


@pytest.fixture(scope="module", params=LANGUAGES)
def make(request):
    with adapters(request.param) as maker:
        yield maker


@pytest.fixture(scope="module")
def claude(make, desktop):
    return make(desktop, fit=(1280, 720))


@pytest.fixture
def act(claude):
    return lambda name, **arguments: claude.use(name, arguments, "computer")


@pytest.fixture
def seen(desktop):
    """The page's events since the last look, once there are at least `count`."""

    def take(count):
        eventually(lambda: evaluate(desktop, "seen.length") >= count)
        return evaluate(desktop, "seen.splice(0)")

    take(0)
    return take


@pytest.mark.parametrize(
    ("name", "arguments", "button", "count", "held"),
    [
        ("right_click", {}, 2, 1, ""),
        ("middle_click", {"key": "shift"}, 1, 1, "shift"),
        ("double_click", {"text": "ctrl+shift"}, 0, 2, "ctrl+shift"),
        ("triple_click", {"text": None}, 0, 3, ""),
    ],
)
def test_clicks(act, seen, name, arguments, button, count, held):
    act(name, coordinate=[400, 400], **arguments)
    presses = [["mousedown", 600, 600, button, n + 1, held] for n in range(count)]
    assert seen(2 * count)[::2] == presses


def test_the_pointer_and_its_button_last_between_calls(act, seen):
    act("mouse_move", coordinate=[500, 300])
    assert words(act("cursor_position")) == "X=500,Y=300"
    act("left_mouse_down")
    act("mouse_move", coordinate=[600, 400])
    act("left_mouse_up")
    act("left_click")
    places = [tuple(event[:3]) for event in seen(4)]
    assert places[:3] == [("mousedown", 750, 450), ("mouseup", 900, 600), ("mousedown", 900, 600)]


def test_drags(act, seen):
    act("left_click_drag", start_coordinate=[600, 500], coordinate=[400, 300], text="shift")
    act("left_click_drag", coordinate=[500, 400])
    assert [(*event[:3], event[5]) for event in seen(4)] == [
        ("mousedown", 900, 750, "shift"),
        ("mouseup", 600, 450, "shift"),
        ("mousedown", 600, 450, ""),
        ("mouseup", 750, 600, ""),
    ]


def test_scrolling(act, desktop, seen):
    def turned():
        return [sum(event[axis] for event in evaluate(desktop, "seen")) for axis in (3, 4)]

    for direction, amount, total in [
        ("down", 3, [0, -360]),
        ("right", 2, [-240, -360]),
        ("up", 1, [-240, -240]),
        ("left", 1, [-120, -240]),
    ]:
        turn = {"scroll_direction": direction, "scroll_amount": amount}
        act("scroll", coordinate=[600, 400], text="ctrl", **turn)
        eventually(lambda total=total: turned() == total)
    assert {(x, y, held) for _, x, y, _, _, held in seen(4)} == {(900, 600, "ctrl")}


def test_holding_and_waiting(act, desktop):
    evaluate(desktop, "keys = []")
    act("hold_key", text="shift", duration=0.25)
    down, up = eventually(lambda: evaluate(desktop, "keys.length == 2 && keys"))
    assert (down[:2], up[:2]) == (["keydown", "Shift"], ["keyup", "Shift"])
    assert up[2] - down[2] >= 240

    started = time.monotonic()
    act("wait", duration=0.3)
    assert time.monotonic() - started >= 0.3
