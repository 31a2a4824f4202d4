"""Each action of both of Gemini's sets."""

import time

import pytest

from deskbox import Deskbox
from deskbox.adapters.gemini import GeminiAdapter
from harness.gemini_calls import FIELD, POINT, part, responses
from harness.manager import Manager
from harness.site import Site
from harness.witness import Witness

# What the page sees for each name in Gemini's sample.
KEYS = {
    "backspace": "Backspace",
    "tab": "Tab",
    "return": "Enter",
    "enter": "Enter",
    "shift": "shift+Shift",
    "control": "ctrl+Control",
    "alt": "alt+Alt",
    "command": "Meta",
    "escape": "Escape",
    "space": " ",
    "pageup": "PageUp",
    "pagedown": "PageDown",
    "home": "Home",
    "end": "End",
    "insert": "Insert",
    "delete": "Delete",
    "semicolon": ";",
    "equals": "=",
    "multiply": "*",
    "add": "+",
    "separator": ",",
    "subtract": "-",
    "decimal": ".",
    "divide": "/",
    **{name: f"Arrow{name.title()}" for name in ("left", "up", "right", "down")},
    **{f"f{number}": f"F{number}" for number in range(1, 13)},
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


@pytest.fixture(scope="module")
def box(manager, desktop):
    with Deskbox(manager.url, manager.token) as client:
        yield client.session(desktop.id)


@pytest.fixture
def run(box):
    """Runs a call with which nothing is wrong, and gives the URL of its answer."""
    adapter = GeminiAdapter(box, search_url="http://site.test/search")

    def run(name, **args):
        (response,) = responses(adapter.handle([part(name, **args)]))
        assert list(response) == ["url"], response
        return response["url"]

    return run


def test_moving_to_the_edges(run, desktop):
    for name, grid, x, y in (
        ("move", 0, 0, 0),
        ("hover_at", 999, 1918, 1078),
        ("move", 1000, 1919, 1079),
    ):
        run(name, x=grid, y=grid)
        assert desktop.call("mouse.position") == {"x": x, "y": y}


def test_each_way_to_drag(run, page):
    run("drag_and_drop", start_x=500, start_y=800, end_x=250, end_y=500)
    run("drag_and_drop", x=500, y=800, destination_x=250, destination_y=500)
    run("mouse_down", x=500, y=800)
    run("mouse_up", x=250, y=500)
    page.sees("events", [["down", 0, 1, 960, 864], ["up", 0, 480, 540]] * 3)


def test_typing(run, page):
    for name, args, text in [
        ("type", FIELD | {"text": "中文"}, "中文"),
        ("type", {"text": "😀", "press_enter": True}, "中文😀\n"),
        ("type_text_at", FIELD | {"text": "new"}, "new\n"),
        ("type_text_at", FIELD | {"text": "er", "clear_before_typing": False}, "new\ner\n"),
        ("type_text_at", FIELD | {"text": "", "press_enter": False}, ""),
    ]:
        run(name, **args)
        page.sees("field.value", text)


@pytest.mark.parametrize(
    ("name", "args", "dx", "dy"),
    [
        ("scroll", {"direction": "down"}, 0, 360),
        ("scroll", {"direction": "left", "magnitude_in_pixels": 540}, -720, 0),
        ("scroll", {"direction": "up", "magnitude": 445}, 0, -480),
        ("scroll_at", {"direction": "down"}, 0, 840),
        ("scroll_at", {"direction": "right", "magnitude": 500}, 960, 0),
    ],
)
def test_scrolling(run, page, name, args, dx, dy):
    run(name, **POINT, **args)
    page.sees_scroll(dx, dy)
    page.sees("wheel", [960, 540])


def test_scrolling_the_document(run, page):
    run("scroll_document", direction="down")
    page.sees("scrollY - 3000 > innerHeight / 2", True)
    run("scroll_document", direction="up")
    run("scroll_document", direction="left")
    page.sees_scroll(-960, 0)


def test_every_key_name(run, page):
    page.eval("mute = true")
    modifiers = ["shift", "control", "alt", "command"]
    others = [name for name in KEYS if name not in modifiers]
    for name in modifiers:
        run("press_key", key=name)
    for start in range(0, len(others), 3):
        run("hotkey", keys=others[start : start + 3])
    page.sees("events", [KEYS[name] for name in modifiers + others])


def test_chords_and_held_keys(run, page):
    page.eval("mute = true")
    run("hotkey", keys=["Control", "B"])
    run("key_combination", keys="Control + B")
    run("key_down", key="Shift")
    run("press_key", key="c")
    run("key_up", key="Shift")
    run("press_key", key="c")
    page.sees("events", [*["ctrl+Control", "ctrl+b"] * 2, "shift+Shift", "shift+C", "c"])


def test_waiting(run):
    started = time.monotonic()
    run("wait", seconds=0.4)
    assert time.monotonic() - started >= 0.4


def test_navigating(run, page, site):
    first, search = site.add("/first", "<h1>First"), site.add("/search", "<h1>Search")
    assert run("open_web_browser") == page.url
    assert run("navigate", url=first) == first
    assert run("search") == search
    assert run("go_back") == first
    assert run("go_forward") == search
    assert len(run("navigate", url=f"{first}#{'a' * 5000}")) == 2048
