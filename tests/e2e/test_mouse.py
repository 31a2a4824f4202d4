"""Clicks, drags and the wheel, as a page in Chromium sees them."""

import json
import time

import pytest

from harness.client import RpcError
from harness.load import busy_cpus
from harness.pixels import find_colour
from harness.waiting import eventually

# F9 reports what has happened since the last report.
PAGE = """<!doctype html>
<style>body > * { position: absolute; margin: 0; width: 100px; height: 100px }</style>
<body style="margin: 0">
<div id="target" style="left: 0; top: 0; background: #ffe0c0"></div>
<div id="card" draggable="true" style="left: 400px; top: 300px; background: #08f"></div>
<input id="slider" type="range" value="0" style="left: 200px; top: 0; width: 400px; height: 20px">
<p style="left: 200px; top: 100px; width: 400px; font: 20px/20px monospace">alpha beta gamma</p>
<div id="pane" style="left: 700px; top: 0; width: 400px; height: 400px; overflow: scroll">
<div style="width: 9000px; height: 9000px"></div></div>
<script>
let presses = [], drops = [], moves = [], wheels = [], buttons = 0, ended = false, released = 0;
card.ondragend = () => { ended = true; };
card.ondragstart = e => e.dataTransfer.setData("text/plain", "card");
target.ondragover = e => e.preventDefault();
target.ondrop = e => {
  e.preventDefault();
  drops.push([e.dataTransfer.getData("text/plain"), e.clientX, e.clientY]);
};
onmousedown = e => { presses.push(e.detail); buttons = e.buttons; };
onmouseup = e => { buttons = e.buttons; released = e.timeStamp; };
onmousemove = e => { if (e.buttons) moves.push([e.clientX, e.clientY, e.buttons, e.shiftKey]); };
onwheel = e => wheels.push(e.altKey);
oncontextmenu = e => e.preventDefault();
onkeydown = e => {
  if (e.key != "F9") return;
  const body = JSON.stringify({
    presses, drops, moves, wheels, buttons, slider: +slider.value, selection: `${getSelection()}`,
    scroll: [pane.scrollLeft, pane.scrollTop], since_release_ms: e.timeStamp - released,
  });
  fetch("/report", { method: "POST", body });
  presses = [], drops = [], moves = [], wheels = [], ended = false;
};
</script>
"""

NOTCH = 120


@pytest.fixture(scope="module")
def desktop(manager, sites):
    with manager.create(url=sites[0].add("/mouse", PAGE), allow=["site.test"]) as session:
        yield session


@pytest.fixture(scope="module")
def point(desktop):
    """Turns a point of the page into one of the screen."""
    left, top, _, _ = eventually(lambda: find_colour(desktop.shot(), (0xFF, 0xE0, 0xC0)))
    return lambda x, y: [left + x, top + y]


@pytest.fixture
def at(point):
    return lambda x, y: dict(zip("xy", point(x, y), strict=True))


@pytest.fixture
def report(desktop, site):
    def ask():
        desktop.call("keyboard.press", keys="F9")
        return json.loads(site.next_post().body)

    ask()
    return ask


@pytest.fixture
def drops(desktop, report):
    """What was dropped. Chromium discards keys, the report's too, until the drag has ended."""

    def ask():
        eventually(lambda: desktop.call("browser.eval", expression="ended")["value"])
        return report()["drops"]

    return ask


def test_position_follows_the_pointer(desktop):
    desktop.call("mouse.move", x=123, y=456)
    assert desktop.call("mouse.position") == {"x": 123, "y": 456}


def test_single_clicks_stay_single_without_waiting(desktop, report, at):
    counts = [1, 1, 1, 2, 1, 3, 2, 1, 1, 1]
    started = time.monotonic()
    for request in [desktop.client.send("mouse.click", count=n, **at(50, 500)) for n in counts]:
        desktop.client.wait(request)
    assert time.monotonic() - started < 2
    assert report()["presses"] == [press for n in counts for press in range(1, n + 1)]


def test_clicks_in_quick_succession_are_counted_exactly(desktop, report, at):
    """Among so many, some would fall in one millisecond."""
    counts = [1, 1, 1, 1, 1, 1, 1, 1, 1, 2] * 20
    for request in [desktop.client.send("mouse.click", count=n, **at(50, 500)) for n in counts]:
        desktop.client.wait(request)
    assert report()["presses"] == [press for n in counts for press in range(1, n + 1)]


def test_a_double_click_right_after_a_click_elsewhere(desktop, report, at):
    clicks = [
        {"method": "mouse.click", "params": at(x, 500) | {"count": count}}
        for x, count in [(50, 1), (70, 1), (90, 1), (110, 1), (130, 2)]
    ]
    desktop.call("step", actions=clicks * 20, shot=False, timeout_ms=0)
    assert report()["presses"] == [1, 1, 1, 1, 1, 2] * 20


def test_html5_drag_up_and_to_the_left(desktop, drops, point):
    desktop.call("mouse.drag", path=[point(450, 350), point(50, 60)])
    assert drops() == [["card", 50, 60]]


def test_html5_drag_with_the_cpus_busy(desktop, drops, point):
    with busy_cpus():
        desktop.call("mouse.drag", path=[point(450, 350), point(95, 95)])
    assert drops() == [["card", 95, 95]]


def test_html5_drag_in_three_calls(desktop, drops, at):
    desktop.call("mouse.down", **at(450, 350))
    desktop.call("mouse.move", **at(40, 40))
    desktop.call("mouse.up")
    assert drops() == [["card", 40, 40]]


@pytest.mark.parametrize("is_one_call", [True, False])
def test_a_program_gets_time_for_a_drop_before_the_next_key(
    desktop, report, at, point, is_one_call
):
    if is_one_call:
        calls = [("mouse.drag", {"path": [point(50, 450), point(150, 450)]})]
    else:
        calls = [("mouse.down", at(50, 450)), ("mouse.up", at(150, 450))]
    for method, params in calls:
        desktop.call(method, **params)
    assert report()["since_release_ms"] >= 95


def test_dragging_a_slider(desktop, report, point):
    desktop.call("mouse.drag", path=[point(208, 10), point(400, 10)])
    assert report()["slider"] == 50


def test_a_drag_after_a_click_selects_letters_and_not_words(desktop, report, at, point):
    desktop.call("mouse.click", **at(224, 110))
    desktop.call("mouse.drag", path=[point(224, 110), point(296, 110)])
    assert report()["selection"] == "pha be"


def test_a_drag_keeps_to_its_path_with_its_button_and_modifiers(desktop, report, point):
    corners = [(50, 450), (150, 450), (150, 550), (60, 560)]
    path = [point(*corner) for corner in corners]
    desktop.call("mouse.drag", path=path, button="right", modifiers="shift")
    seen = report()
    assert seen["moves"][-1] == [60, 560, 2, True]
    assert max(x for x, *_ in seen["moves"]) == 150
    assert seen["buttons"] == 0


def test_a_button_stays_down_until_a_call_fails(desktop, report, at):
    desktop.call("mouse.down", **at(200, 500))
    desktop.call("mouse.click", button="right")
    assert report()["buttons"] == 1

    with pytest.raises(RpcError, match="off the screen"):
        desktop.call("mouse.move", x=5000, y=0)
    assert report()["buttons"] == 0


def test_scrolling(desktop, report, at):
    def lands_at(left, top):
        eventually(lambda: report()["scroll"] == [left, top])

    desktop.call("mouse.scroll", dy=400, unit="pixel", **at(900, 200))
    lands_at(0, 3 * NOTCH)
    desktop.call("mouse.scroll", dx=10, unit="pixel")
    lands_at(NOTCH, 3 * NOTCH)
    desktop.call("mouse.scroll", dx=-1, dy=32)
    lands_at(0, 35 * NOTCH)

    started = time.monotonic()
    desktop.call("mouse.scroll", dy=-30)
    assert time.monotonic() - started < 1
    lands_at(0, 5 * NOTCH)


def test_scrolling_with_a_modifier(desktop, report, at):
    desktop.call("mouse.scroll", dy=1, modifiers="alt", **at(50, 500))
    assert eventually(lambda: report()["wheels"]) == [True]


@pytest.mark.parametrize(
    ("method", "params", "message"),
    [
        ("mouse.drag", {"path": [[5, 500]]}, "needs 2 entries"),
        ("mouse.drag", {"path": [[5, 500], [5]]}, r"path\[1\]"),
        ("mouse.drag", {"path": [[5, 500], [5, 900]]}, r"\(5, 900\).* 0 to 799"),
        ("mouse.down", {"y": 500}, "both"),
        ("mouse.scroll", {"dy": -1001}, "from -1000 to 1000 notches"),
        ("mouse.scroll", {"dx": 1 << 40, "unit": "pixel"}, '"dx" .* 120000 pixels'),
    ],
)
def test_bad_input_is_named_and_presses_nothing(desktop, report, method, params, message):
    with pytest.raises(RpcError, match=f"invalid_params: .*{message}"):
        desktop.call(method, **params)
    assert report()["presses"] == []


def test_the_command_line(manager, desktop, report, point):
    def deskbox(command, *words):
        done = manager.cli(command, desktop.id, *map(str, words))
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    def pair(x, y):
        return ",".join(map(str, point(x, y)))

    deskbox("move", 12, 345)
    assert deskbox("pointer") == "12 345\n"

    deskbox("mousedown", "--at", pair(300, 500), "--button", "right")
    assert report()["buttons"] == 2
    deskbox("move", *point(310, 510), "--modifiers", "shift")
    assert report()["moves"][-1] == [310, 510, 2, True]
    deskbox("mouseup", "--button", "right")
    assert report()["buttons"] == 0

    deskbox("drag", pair(400, 10), pair(620, 10))
    assert report()["slider"] == 100

    left, top = report()["scroll"]
    deskbox("scroll", "right", 240, "--pixels", "--at", pair(900, 200))
    eventually(lambda: report()["scroll"] == [left + 240, top])

    for words in (["drag", "1,2", "3"], ["scroll", "sideways", "1"], ["mouseup", "--at", "1,x"]):
        assert manager.cli(*words).returncode == 2
