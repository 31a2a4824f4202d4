"""Gemini's two action sets on a real desktop. tests/system has them with the real SDK."""

import asyncio
import base64
import json
import time

import pytest

from deskbox import AsyncDeskbox, Deskbox
from deskbox.adapters.gemini import AsyncGeminiAdapter, GeminiAdapter, NotConfirmed
from harness.gemini_calls import FIELD, POINT, part, responses
from harness.witness import Witness, decoded

CLICKED = [["down", 0, 1, 960, 540], ["up", 0, 960, 540]]
DECISION = {"decision": "require_confirmation", "explanation": "This buys something."}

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


def test_the_reply_for_generate_content(box, page):
    adapter = GeminiAdapter(box)
    assert adapter.tools == [{"computer_use": {"environment": "ENVIRONMENT_BROWSER"}}]
    parts = [{"text": "Looking."}, {"functionCall": {"name": "take_screenshot", "id": "c1"}}]
    (reply,) = adapter.handle({"candidates": [{"content": {"parts": parts}}]})
    (picture,) = reply["function_response"].pop("parts")
    assert reply == {
        "function_response": {"id": "c1", "name": "take_screenshot", "response": {"url": page.url}}
    }
    assert picture["inline_data"]["mime_type"] == "image/png"
    assert decoded(picture["inline_data"]["data"]).size == (1440, 810)


def test_the_reply_for_interactions(box, page):
    adapter = GeminiAdapter(box, api="interactions", environment="desktop", confirm=lambda _: True)
    assert adapter.tools == [{"type": "computer_use", "environment": "desktop"}]
    click = {"type": "function_call", "id": "c1", "name": "click"}
    steps = [
        {"type": "thought"},
        click | {"arguments": POINT | {"safety_decision": DECISION}},
        click,
    ]
    good, bad = adapter.handle({"steps": steps})
    text, image = good.pop("result")
    assert good == {"type": "function_result", "name": "click", "call_id": "c1"}
    assert json.loads(text["text"]) == {"url": page.url, "safety_acknowledgement": True}
    assert decoded(base64.b64decode(image["data"])).size == (1440, 810)
    assert bad["is_error"]
    assert json.loads(bad["result"][0]["text"])["error"].startswith('"x" is required')
    page.sees("events", CLICKED)


def test_a_turn_without_calls_has_no_reply(box):
    for output in None, [], {"parts": [{"text": "Done."}]}, {"candidates": [{}]}, {"steps": []}:
        assert GeminiAdapter(box).handle(output) == []


@pytest.mark.parametrize(
    ("name", "button", "count"),
    [
        ("click", 0, 1),
        ("click_at", 0, 1),
        ("double_click", 0, 2),
        ("triple_click", 0, 3),
        ("middle_click", 1, 1),
        ("right_click", 2, 1),
    ],
)
def test_clicks(run, page, name, button, count):
    run(name, x=250.0, y=701, intent="Press it.")
    presses = [["down", button, number + 1, 480, 757] for number in range(count)]
    page.sees("events.filter(e => e[0] == 'down')", presses)


def test_a_blocked_host_is_named(box):
    parts = GeminiAdapter(box).handle([part("navigate", url="http://other.test/")])
    assert responses(parts) == [
        {
            "url": "http://other.test/",
            "http_status": 403,
            "blocked_by_network_policy": ["other.test"],
        }
    ]


def test_an_error_page_has_its_status_and_the_turn_goes_on(box, site):
    url = site.add("/broken", lambda web: web.respond("<h1>Unreachable", status=502))
    parts = GeminiAdapter(box).handle([part("navigate", url=url), part("take_screenshot")])
    assert responses(parts) == [{"url": url, "http_status": 502}, {"url": url}]


def test_a_mistake_is_explained_and_the_rest_of_the_turn_does_not_run(box, page):
    for wrong, reason in [
        (part("fly"), 'There is no action "fly"; use one of drag_and_drop, navigate,'),
        ({"function_call": {}}, "There is no action null"),
        ({"name": "click", "args": [1, 2]}, "The arguments must be an object, not [1,2]."),
        (part("click", x=1001, y=5), '"x" must be a number from 0 to 1000, not 1001.'),
        (part("type_text_at", **FIELD), '"text" is required'),
        (part("type_text_at", **FIELD, text="a", press_enter="no"), "must be true or false"),
        (part("drag_and_drop", start_x=1, start_y=1), '"end_x" is required'),
        (part("scroll", **POINT, direction="in"), "must be one of up, down, left, right"),
        (part("hotkey", keys=["control", "nosuchkey"]), 'There is no key "nosuchkey"'),
        (part("wait", seconds=301), "from 0 to 300"),
        (part("go_forward"), "forward"),
    ]:
        parts = GeminiAdapter(box).handle([wrong, part("click", **POINT)])
        failed, skipped = responses(parts)
        assert reason in failed["error"]
        assert failed["url"] == skipped["url"] == page.url
        assert skipped["error"] == "It did not run, because an earlier call failed."
        assert all(item["function_response"]["parts"] for item in parts)
    page.sees_nothing()


def test_a_decision_that_is_not_confirmed_stops_the_whole_turn(box, page):
    for confirm, decision in [
        (None, DECISION),
        (lambda _: False, DECISION),
        (lambda _: "no", DECISION),
        (lambda _: True, DECISION | {"decision": "blocked"}),
    ]:
        turn = [part("click", **POINT), part("click", **POINT, safety_decision=decision)]
        with pytest.raises(NotConfirmed, match="This buys something.") as raised:
            GeminiAdapter(box, confirm=confirm).handle(turn)
        assert raised.value.check.call is turn[1]["function_call"]
    page.sees_nothing()


def test_only_a_confirmed_decision_is_acknowledged(manager, desktop, page):
    async def confirm(check):
        await asyncio.sleep(0)
        return check.message == DECISION["explanation"]

    async def main():
        async with AsyncDeskbox(manager.url, manager.token) as client:
            adapter = AsyncGeminiAdapter(await client.session(desktop.id), confirm=confirm)
            regular = part("move", **POINT, safety_decision={"decision": "regular"})
            return await adapter.handle([regular, part("click", **POINT, safety_decision=DECISION)])

    url = {"url": page.url}
    assert responses(asyncio.run(main())) == [url, url | {"safety_acknowledgement": "true"}]
    page.sees("events", CLICKED)


def test_bad_options(box):
    for options in {"api": "live"}, {"environment": "mobile"}, {"fit": (0, 900)}:
        with pytest.raises(ValueError, match=f"^{next(iter(options))} must be"):
            GeminiAdapter(box, **options)


@pytest.mark.slow
def test_moving_to_the_edges(run, desktop):
    for name, grid, x, y in (
        ("move", 0, 0, 0),
        ("hover_at", 999, 1918, 1078),
        ("move", 1000, 1919, 1079),
    ):
        run(name, x=grid, y=grid)
        assert desktop.call("mouse.position") == {"x": x, "y": y}


@pytest.mark.slow
def test_each_way_to_drag(run, page):
    run("drag_and_drop", start_x=500, start_y=800, end_x=250, end_y=500)
    run("drag_and_drop", x=500, y=800, destination_x=250, destination_y=500)
    run("mouse_down", x=500, y=800)
    run("mouse_up", x=250, y=500)
    page.sees("events", [["down", 0, 1, 960, 864], ["up", 0, 480, 540]] * 3)


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
def test_scrolling_the_document(run, page):
    run("scroll_document", direction="down")
    page.sees("scrollY - 3000 > innerHeight / 2", True)
    run("scroll_document", direction="up")
    run("scroll_document", direction="left")
    page.sees_scroll(-960, 0)


@pytest.mark.slow
def test_every_key_name(run, page):
    page.eval("mute = true")
    modifiers = ["shift", "control", "alt", "command"]
    others = [name for name in KEYS if name not in modifiers]
    for name in modifiers:
        run("press_key", key=name)
    for start in range(0, len(others), 3):
        run("hotkey", keys=others[start : start + 3])
    page.sees("events", [KEYS[name] for name in modifiers + others])


@pytest.mark.slow
def test_chords_and_held_keys(run, page):
    page.eval("mute = true")
    run("hotkey", keys=["Control", "B"])
    run("key_combination", keys="Control + B")
    run("key_down", key="Shift")
    run("press_key", key="c")
    run("key_up", key="Shift")
    run("press_key", key="c")
    page.sees("events", [*["ctrl+Control", "ctrl+b"] * 2, "shift+Shift", "shift+C", "c"])


@pytest.mark.slow
def test_waiting(run):
    started = time.monotonic()
    run("wait", seconds=0.4)
    assert time.monotonic() - started >= 0.4


@pytest.mark.slow
def test_navigating(run, page, site):
    first, search = site.add("/first", "<h1>First"), site.add("/search", "<h1>Search")
    assert run("open_web_browser") == page.url
    assert run("navigate", url=first) == first
    assert run("search") == search
    assert run("go_back") == first
    assert run("go_forward") == search
    assert len(run("navigate", url=f"{first}#{'a' * 5000}")) == 2048
