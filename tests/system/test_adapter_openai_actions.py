"""Each action of OpenAI's computer tool, in Python and in TypeScript."""

import time

import pytest

from deskbox import Deskbox
from harness.client import Client
from harness.manager import Manager
from harness.node import Node
from harness.openai_calls import CLICK, Python, TypeScript, call, keypress, note_of, picture_of, run
from harness.site import Site
from harness.witness import Witness

# What the page sees for each name in OpenAI's guide and sample.
KEYS = {
    "Enter": "ENTER RETURN",
    "Escape": "ESC ESCAPE",
    "Tab": "TAB",
    " ": "SPACE",
    "Backspace": "BACKSPACE",
    "Delete": "DELETE DEL",
    "Insert": "INSERT",
    "Home": "HOME",
    "End": "END",
    "PageUp": "PAGEUP",
    "PageDown": "PAGEDOWN",
    "ArrowUp": "UP ARROWUP",
    "ArrowDown": "DOWN ARROWDOWN",
    "ArrowLeft": "LEFT ARROWLEFT",
    "ArrowRight": "RIGHT ARROWRIGHT",
    "ctrl+Control": "CTRL CONTROL",
    "shift+Shift": "SHIFT",
    "alt+Alt": "ALT OPTION",
    "Meta": "META CMD COMMAND WIN SUPER",
    "CapsLock": "CAPSLOCK capslock",
    "F2": "F2",
    "/": "/",
    "\\": "\\",
    "a": "A a",
}


@pytest.fixture(scope="module")
def site():
    with Site("site.test") as started:
        yield started


@pytest.fixture(scope="module")
def manager(site):
    with Manager(*site.flags) as started:
        yield started


@pytest.fixture(scope="module")
def desktop(manager):
    with manager.create(width=1920, height=1080, allow=["site.test"]) as session:
        yield session


@pytest.fixture
def page(desktop, site):
    return Witness(desktop, site)


@pytest.fixture(scope="module", params=["python", "typescript"])
def language(request, manager):
    if request.param == "python":
        with Deskbox(manager.url, manager.token) as client:
            yield Python(client)
    else:
        with Node() as node:
            yield TypeScript(node)


@pytest.fixture(scope="module")
def adapter(language, desktop):
    """Two of its pixels are three of the screen's."""
    return language.adapter(desktop, fit=[1280, 720], wait_ms=300)


def test_clicks(adapter, page):
    buttons = ["left", "wheel", "right", "back", "forward"]
    run(
        adapter,
        *(CLICK | {"button": button, "keys": None} for button in buttons),
        {"type": "double_click", "x": 100, "y": 400},
        CLICK | {"keys": ["CTRL", "SHIFT"]},
    )
    page.sees(
        "events.filter(e => e[0] == 'down')",
        [
            *(["down", button, 1, 960, 540] for button in range(5)),
            ["down", 0, 1, 150, 600],
            ["down", 0, 2, 150, 600],
            ["down", 0, 1, 960, 540, "ctrl", "shift"],
        ],
    )


def test_moving_with_a_key_held(adapter, page):
    run(adapter, {"type": "move", "x": 200, "y": 500, "keys": ["SHIFT"]}, keypress("B"))
    page.sees("[moved, events]", [[300, 750, "shift"], ["shift+Shift", "b"]])


def test_dragging_through_points_and_pairs(adapter, page):
    path = [{"x": 600, "y": 600}, [400, 500], {"x": 200, "y": 400}]
    run(adapter, {"type": "drag", "path": path, "keys": ["SHIFT"]})
    page.sees(
        "events", ["shift+Shift", ["down", 0, 1, 900, 900, "shift"], ["up", 0, 300, 600, "shift"]]
    )


def test_scrolling_is_in_the_pictures_pixels(adapter, page):
    scroll = {"type": "scroll", "x": 640, "y": 400, "scroll_x": 0, "scroll_y": 0}
    run(adapter, scroll, scroll | {"scroll_y": 400})
    page.sees_scroll(0, 600)
    page.sees("wheel", [960, 600])
    run(adapter, scroll | {"scroll_x": -5})
    page.sees_scroll(-120, 600)
    run(adapter, scroll | {"scroll_y": 80, "keys": ["SHIFT"]})
    page.sees("wheel", [960, 600, "shift"])


def test_every_key_name(adapter, page):
    pairs = [([name], seen) for seen, names in KEYS.items() for name in names.split()]
    pairs += [([" "], " "), (["Page Down"], "PageDown")]
    page.eval("mute = true")
    run(adapter, *(keypress(*keys) for keys, _ in pairs), keypress("CTRL", "B"))
    page.sees("events", [*(seen for _, seen in pairs), "ctrl+Control", "ctrl+b"])


def test_waiting(adapter):
    started = time.monotonic()
    run(adapter, {"type": "wait"})
    assert time.monotonic() - started >= 0.3


def test_a_blocked_host_is_named(adapter, page):
    page.eval("onkeydown = () => { location = 'http://other.test/'; }; 0")
    items = adapter.handle([call(keypress("A"), {"type": "wait"})])
    assert note_of(items) == "call_1: The network policy blocked: other.test."


def test_a_person_takes_control_in_the_middle_of_a_batch(language, desktop, page, site):
    adapter = language.adapter(desktop, wait_ms=20_000)
    with Client(f"{desktop.url}/rpc", desktop.ticket("control")) as person:

        def take(handler):
            person.call("control.take")
            handler.respond("")

        site.add("/take", take)
        page.eval("void addEventListener('keyup', () => fetch('/take'), { once: true })")
        try:
            first = adapter.handle([call(keypress("A"), {"type": "wait"}, keypress("B"))])
            second = adapter.handle([call(keypress("C"))])
        finally:
            desktop.call("control.release")
    assert "] failed, and any after it did not run. A person" in note_of(first)
    assert note_of(second).startswith("call_1: None of the call's actions ran. A person")
    assert picture_of(second[0]).size == (1600, 900)
    page.sees("events", ["a"])


def test_a_headless_session_that_is_resized_and_ends(language, manager):
    with manager.create(kind="headless", width=640, height=480) as session:
        adapter = language.adapter(session, tool="computer_use_preview")
        assert language.tools(adapter)[0]["environment"] == "browser"
        session.call("screen.resize", width=2000, height=400)
        assert run(adapter, {"type": "move", "x": 800, "y": 160}).size == (1600, 320)
        assert session.call("mouse.position") == {"x": 1000, "y": 200}
        assert language.tools(adapter)[0]["display_width"] == 1600
    with pytest.raises(language.ended, match="ended"):
        adapter.handle([call(CLICK)])
