"""OpenAI's computer tool on a real desktop: the same cases in Python and in TypeScript."""

import asyncio
import time

import pytest

from deskbox import AsyncDeskbox, Deskbox
from deskbox.adapters.openai import AsyncOpenAIAdapter, NotConfirmed
from harness.client import Client
from harness.lifetime import paused
from harness.node import Node
from harness.openai_calls import CLICK, Python, TypeScript, call, keypress, note_of, picture_of, run
from harness.witness import Witness, mark_in

CHECK = {"id": "sc_1", "code": "malicious_instructions", "message": "The page gives orders."}
CLICKED = [["down", 0, 1, 960, 540], ["up", 0, 960, 540]]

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


def test_a_screenshot_is_fitted_and_what_it_shows_can_be_clicked(language, desktop, page):
    adapter = language.adapter(desktop)
    assert language.tools(adapter) == [{"type": "computer"}]
    (item,) = adapter.handle({"output": [{"type": "reasoning"}, call({"type": "screenshot"})]})
    output = {"type": "computer_screenshot", "image_url": item["output"]["image_url"]}
    assert item == {
        "type": "computer_call_output",
        "call_id": "call_1",
        "output": output | {"detail": "original"},
    }
    assert picture_of(item).size == (1600, 900)

    x, y = mark_in(picture_of(item))
    run(adapter, {"type": "click", "button": "left", "x": x, "y": y})
    page.sees("events.length", 2)
    assert page.eval("events[0].slice(3)") == pytest.approx(mark_in(desktop.shot()), abs=2)


def test_the_preview_declares_its_size_and_takes_one_action(language, desktop, page):
    options = {"fit": [1280, 1280], "shot": {"format": "jpeg"}}
    adapter = language.adapter(desktop, tool="computer_use_preview", **options)
    size = {"display_width": 1280, "display_height": 720}
    assert language.tools(adapter) == [
        {"type": "computer_use_preview", "environment": "linux", **size}
    ]
    (item,) = adapter.handle(call(actions=None, action=CLICK, pending_safety_checks=[]))
    assert "detail" not in item["output"]
    assert (picture_of(item).format, picture_of(item).size) == ("JPEG", (1280, 720))
    page.sees("events", CLICKED)


def test_a_turn_without_computer_calls_has_no_reply(adapter):
    assert adapter.handle([{"type": "message"}, {"type": "function_call", "name": "mine"}]) == []


def test_a_batch_fills_a_field(adapter, page):
    run(
        adapter,
        {"type": "click", "button": "left", "x": 100, "y": 150},
        {"type": "type", "text": "old"},
        keypress("CTRL", "A"),
        {"type": "screenshot"},
        {"type": "type", "text": "Привет <中文>😀"},
        keypress("ENTER"),
        keypress("SHIFT", "A"),
    )
    page.sees("field.value", "Привет <中文>😀\nA")


WRONG_ACTIONS = [
    ({"type": "fly"}, '"type" must be one of click, double_click, drag, keypress, move,'),
    ("click", 'The arguments must be an object, not "click".'),
    ({"type": "click", "x": 5}, '"y" is required: a number'),
    (CLICK | {"x": "5"}, '"x" must be a number from -100000 to 100000, not "5".'),
    (CLICK | {"x": 1280}, "The point [1280,360] is outside the 1280x720 screen."),
    (CLICK | {"button": "top"}, '"button" must be one of left, right, wheel,'),
    (CLICK | {"keys": [1]}, '"keys" must be the names of one or more keys, not [1].'),
    ({"type": "drag", "path": [[1, 1]]}, '"path" must be two or more points, not [[1,1]].'),
    ({"type": "drag", "path": [[1, 1], [2]]}, "must be an object, not [2]."),
    ({"type": "type", "text": "\ud83d"}, '"text" must be valid Unicode'),
    ({"type": "type", "text": "a\0"}, '"text"'),
    (keypress(), '"keys" must be the names of one or more keys, not [].'),
    (keypress("\ud83d"), '"keys" must be the names of one or more keys'),
    (keypress("CTRL", "NOSUCHKEY"), 'There is no key "NOSUCHKEY"'),
]
WRONG_CALLS = [
    (call(actions=None), 'either "actions", a list, or one "action"'),
    (call(CLICK, action=CLICK), 'either "actions", a list, or one "action"'),
    (call(CLICK, status="incomplete"), "cut off"),
    (call(*[CLICK] * 101), "100"),
]


def test_a_mistake_is_explained_and_nothing_runs(adapter, page):
    cases = [(call(CLICK, action), ["actions[1]", reason]) for action, reason in WRONG_ACTIONS]
    for wrong, reasons in cases + [(wrong, [reason]) for wrong, reason in WRONG_CALLS]:
        item, _ = items = adapter.handle([wrong])
        assert picture_of(item).size == (1280, 720)
        assert note_of(items).startswith("call_1: None of the call's actions ran. ")
        assert all(reason in note_of(items) for reason in reasons), note_of(items)
    items = adapter.handle([call(CLICK, call_id=None)])
    assert (len(items), note_of(items)) == (1, 'A call without a "call_id" did not run.')
    page.sees_nothing()


def test_calls_after_a_failure_are_answered_but_not_run(adapter, page):
    batches = [CLICK], [{"type": "fly"}], [CLICK]
    items = adapter.handle([call(*batch, call_id=f"c{i}") for i, batch in enumerate(batches)])
    assert [item["call_id"] for item in items[:-1]] == ["c0", "c1", "c2"]
    failed, skipped = note_of(items).splitlines()
    assert failed.startswith("c1: None of")
    assert skipped == "c2: It did not run, because an earlier call failed."
    page.sees("events", CLICKED)


def test_a_paused_session_still_gets_a_valid_reply(adapter, desktop):
    with paused(desktop):
        item, _ = items = adapter.handle([call(CLICK)])
    assert picture_of(item).convert("L").tobytes() == b"\x80"
    assert "paused" in note_of(items)
    assert note_of(items).endswith("No screenshot could be taken.")


def test_a_check_that_is_not_confirmed_stops_the_whole_turn(language, desktop, page):
    turn = [call(CLICK), call(CLICK, pending_safety_checks=[CHECK, {"id": "sc_2"}])]
    answers = iter([True, False])
    for confirm in None, lambda _: False, lambda _: "no", lambda _: next(answers):
        adapter = language.adapter(desktop, confirm=confirm)
        with pytest.raises(language.not_confirmed, match="Nothing was run, since `confirm`"):
            adapter.handle(turn)
    page.sees_nothing()


def test_a_confirmed_check_is_acknowledged(language, desktop, page):
    asked = []
    adapter = language.adapter(
        desktop, fit=[1280, 720], confirm=lambda check: asked.append(check) or True
    )
    checked = call(CLICK, pending_safety_checks=[CHECK, {"id": "sc_2", "code": None}])
    (item,) = adapter.handle([checked])
    assert item["acknowledged_safety_checks"] == [CHECK, {"id": "sc_2"}]
    assert list(map(language.fields, asked)) == [
        {"code": CHECK["code"], "message": CHECK["message"], "call": checked},
        {"code": "", "message": "", "call": checked},
    ]
    page.sees("events", CLICKED)


def test_bad_options(language, desktop, shell):
    with pytest.raises(language.bad_option, match="tool must be one of computer, computer_use"):
        language.adapter(desktop, tool="computer_use")
    with pytest.raises(language.bad_option, match="fit must be a positive"):
        language.adapter(desktop, fit=[0, 900])
    with pytest.raises(language.bad_option, match="has no screen"):
        language.adapter(shell)


def test_the_async_class_awaits_its_confirmation(manager, desktop, page):
    async def confirm(check):
        await asyncio.sleep(0)
        return check.code == CHECK["code"]

    async def main():
        async with AsyncDeskbox(manager.url, manager.token) as client:
            box = await client.session(desktop.id)
            adapter = AsyncOpenAIAdapter(box, fit=(1280, 720), confirm=confirm)
            with pytest.raises(NotConfirmed):
                await adapter.handle([call(CLICK, pending_safety_checks=[{"id": "sc_2"}])])
            return await adapter.handle([call(CLICK, pending_safety_checks=[CHECK])])

    assert asyncio.run(main())[0]["acknowledged_safety_checks"] == [CHECK]
    page.sees("events", CLICKED)


@pytest.mark.slow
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


@pytest.mark.slow
def test_moving_with_a_key_held(adapter, page):
    run(adapter, {"type": "move", "x": 200, "y": 500, "keys": ["SHIFT"]}, keypress("B"))
    page.sees("[moved, events]", [[300, 750, "shift"], ["shift+Shift", "b"]])


@pytest.mark.slow
def test_dragging_through_points_and_pairs(adapter, page):
    path = [{"x": 600, "y": 600}, [400, 500], {"x": 200, "y": 400}]
    run(adapter, {"type": "drag", "path": path, "keys": ["SHIFT"]})
    page.sees(
        "events", ["shift+Shift", ["down", 0, 1, 900, 900, "shift"], ["up", 0, 300, 600, "shift"]]
    )


@pytest.mark.slow
def test_scrolling_is_in_the_pictures_pixels(adapter, page):
    scroll = {"type": "scroll", "x": 640, "y": 400, "scroll_x": 0, "scroll_y": 0}
    run(adapter, scroll, scroll | {"scroll_y": 400})
    page.sees_scroll(0, 600)
    page.sees("wheel", [960, 600])
    run(adapter, scroll | {"scroll_x": -5})
    page.sees_scroll(-120, 600)
    run(adapter, scroll | {"scroll_y": 80, "keys": ["SHIFT"]})
    page.sees("wheel", [960, 600, "shift"])


@pytest.mark.slow
def test_every_key_name(adapter, page):
    pairs = [([name], seen) for seen, names in KEYS.items() for name in names.split()]
    pairs += [([" "], " "), (["Page Down"], "PageDown")]
    page.eval("mute = true")
    run(adapter, *(keypress(*keys) for keys, _ in pairs), keypress("CTRL", "B"))
    page.sees("events", [*(seen for _, seen in pairs), "ctrl+Control", "ctrl+b"])


@pytest.mark.slow
def test_waiting(adapter):
    started = time.monotonic()
    run(adapter, {"type": "wait"})
    assert time.monotonic() - started >= 0.3


@pytest.mark.slow
def test_a_blocked_host_is_named(adapter, page):
    page.eval("onkeydown = () => { location = 'http://other.test/'; }; 0")
    items = adapter.handle([call(keypress("A"), {"type": "wait"})])
    assert note_of(items) == "call_1: The network policy blocked: other.test."


@pytest.mark.slow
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


@pytest.mark.slow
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
