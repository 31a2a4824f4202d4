"""The mouse and the keyboard, as a page in Chromium sees them."""

import json
import time

import pytest

from harness.client import RpcError
from harness.load import busy_cpus
from harness.pixels import find_colour

# F9 reports the field's text and the events since the last report, and clears both.
PAGE = """<!doctype html>
<body style="margin: 0">
<textarea id="field" autofocus spellcheck="false" style="position: fixed; inset: 0; border: 0;
  outline: 0; resize: none; width: 100%; height: 100%"></textarea>
<div style="position: fixed; left: 600px; top: 400px; padding: 5px; background: #ffe0c0"></div>
<script>
let events = [], released = [];
const held = e => ["ctrl", "alt", "shift"].filter(name => e[name + "Key"]);
onkeydown = e => {
  if (e.key == "Tab") {
    e.preventDefault();
    field.setRangeText("\\t", field.selectionStart, field.selectionEnd, "end");
  }
  if (e.key != "F9") {
    if (!e.repeat) events.push([...held(e), e.key].join("+"));
    return;
  }
  const body = JSON.stringify({ text: field.value, events, released, held: held(e) });
  fetch("/report", { method: "POST", body });
  field.value = "";
  events = [], released = [];
};
onkeyup = e => { if (e.key != "F9") released.push(e.key); };
onmousedown = e => events.push([e.clientX, e.clientY, e.button, e.detail, ...held(e)]);
onmouseup = oncontextmenu = onauxclick = e => e.preventDefault();
</script>
"""

ASCII = "".join(map(chr, range(0x20, 0x7F)))
CJK = "".join(map(chr, range(0x4E00, 0x4E00 + 300)))


@pytest.fixture(scope="module")
def desktop(manager, sites):
    with manager.create(url=sites[0].add("/input", PAGE), allow=["site.test"]) as session:
        yield session


@pytest.fixture(scope="module")
def at(desktop):
    """Turns a point of the page into the parameters x and y."""
    left, top, _, _ = find_colour(desktop.shot(), (0xFF, 0xE0, 0xC0))
    return lambda x, y: {"x": left - 600 + x, "y": top - 400 + y}


@pytest.fixture
def report(desktop, site):
    def ask():
        desktop.call("keyboard.press", keys="F9")
        seen = json.loads(site.next_post().body)
        assert seen["held"] == []
        return seen

    return ask


@pytest.mark.parametrize(
    "text",
    [
        ASCII,
        "--help",
        "测试中文",
        "Привет😀",
        "ÉéßŒ€ e\u0301 👩\u200d🔬 مرحبا",
        "a\tb\n\nc",
        CJK,
        "",
    ],
    ids=["ascii", "option", "chinese", "cyrillic", "marks", "whitespace", "many", "empty"],
)
def test_typing_is_exact(desktop, report, text):
    desktop.call("keyboard.type", text=text)
    assert report()["text"] == text


def test_typing_is_exact_with_the_cpus_busy(desktop, report):
    text = "测试中文Привет😀" + CJK[::-1]
    with busy_cpus():
        desktop.call("keyboard.type", text=text)
    assert report()["text"] == text


def test_typing_makes_real_key_events(desktop, report):
    desktop.call("keyboard.type", text=f"a<{CJK[:40]}\r\n")
    assert report()["events"] == ["a", "shift+Shift", "shift+<", *CJK[:40], "Enter"]


def test_typing_keeps_its_case_under_caps_lock(desktop, report):
    desktop.call("keyboard.press", keys="CapsLock")
    desktop.call("keyboard.type", text="aBé")
    desktop.call("keyboard.press", keys="c CapsLock d")
    assert report()["text"] == "aBéCd"


def test_typing_with_a_delay(desktop, report):
    started = time.monotonic()
    desktop.call("keyboard.type", text="ab中d", delay_ms=100)
    assert time.monotonic() - started >= 0.29
    assert report()["text"] == "ab中d"


@pytest.mark.parametrize(
    ("keys", "events"),
    [
        ("Return Enter ENTER", ["Enter"] * 3),
        ("Escape esc", ["Escape"] * 2),
        ("PAGEDOWN Page_Up arrowleft Numpad7 F13", ["PageDown", "PageUp", "ArrowLeft", "7", "F13"]),
        ("CTRL+A", ["ctrl+Control", "ctrl+a"]),
        ("shift+a", ["shift+Shift", "shift+A"]),
    ],
)
def test_key_names(desktop, report, keys, events):
    desktop.call("keyboard.press", keys=keys)
    assert report()["events"] == events


def test_repeat_covers_the_whole_sequence(desktop, report):
    desktop.call("keyboard.press", keys="a b", repeat=100)
    assert report()["text"] == "ab" * 100


def test_input_does_not_hold_up_a_shot(manager, desktop, report):
    with manager.connect(f"/v1/sessions/{desktop.id}/rpc") as agent:
        held = agent.send("keyboard.press", keys="shift", hold_ms=300_000)
        agent.call("screen.shot")
        desktop.call("control.take")
        desktop.call("control.release")
        with pytest.raises(RpcError, match="human_in_control: .*part way through"):
            agent.wait(held)
    assert report()["text"] == ""


def test_input_keeps_its_order(desktop, report):
    client = desktop.client
    held = client.send("keyboard.press", keys="shift", hold_ms=500)
    queued = [client.send("keyboard.type", text=text) for text in ("one ", "二 ", "three")]

    for request in [held, *queued]:
        client.wait(request)
    assert report()["text"] == "one 二 three"


@pytest.mark.parametrize(
    ("method", "params", "message"),
    [
        ("keyboard.press", {"keys": "a ctrl+nosuchkey"}, '"nosuchkey"'),
        ("keyboard.down", {"key": "nosuchkey"}, '"nosuchkey"'),
        ("keyboard.type", {"text": "abc\x1b"}, r"U\+001B"),
        ("mouse.move", {"x": 1280, "y": 5}, r"\(1280, 5\).* 0 to 1279.* 0 to 799"),
        ("mouse.click", {"x": 5, "y": 800, "modifiers": "shift"}, r"\(5, 800\)"),
        ("mouse.click", {"x": 500}, "both"),
        ("mouse.click", {"x": 500, "y": 500, "modifiers": "shift+nosuchkey"}, '"nosuchkey"'),
    ],
)
def test_bad_input_is_named_and_presses_nothing(desktop, report, method, params, message):
    with pytest.raises(RpcError, match=f"invalid_params: .*{message}"):
        desktop.call(method, **params)
    assert report()["events"] == []


def test_a_click_with_no_point_is_where_the_pointer_is(desktop, report, at):
    assert desktop.call("mouse.move", **at(30, 40)) == at(30, 40)
    desktop.call("mouse.click")
    assert report()["events"] == [[30, 40, 0, 1]]


def test_double_and_triple_clicks_register(desktop, report, at):
    desktop.call("mouse.click", count=2, **at(100, 100))
    desktop.call("mouse.click", count=3, **at(200, 100))
    assert [event[3] for event in report()["events"]] == [1, 2, 1, 2, 3]


def test_keys_never_overtake_a_click(desktop, report, at):
    for index in range(30):
        desktop.client.send("mouse.click", **at(20 + 15 * index, 150))
        desktop.client.send("keyboard.type", text="k")
    assert [event == "k" for event in report()["events"]] == [False, True] * 30


def test_buttons(desktop, report, at):
    for index, button in enumerate(["left", "middle", "right", "back", "forward"]):
        desktop.call("mouse.click", button=button, **at(300 + 20 * index, 200))
    assert [event[2] for event in report()["events"]] == [0, 1, 2, 3, 4]


def test_modifiers_are_held_for_the_click(desktop, report, at):
    desktop.call("mouse.click", modifiers="ctrl+shift", **at(50, 300))
    assert report()["events"][-1] == [50, 300, 0, 1, "ctrl", "shift"]


def test_a_program_that_hangs_gets_its_chord_later(desktop, report):
    browser = desktop.output("pgrep -o -x chromium").strip()
    desktop.output(f"kill -STOP {browser}")
    desktop.call("keyboard.press", keys="x")
    desktop.output(f"kill -CONT {browser}")
    assert report()["text"] == "x"


def test_a_key_stays_down_across_other_calls(desktop, report, at):
    desktop.call("keyboard.down", key="Shift")
    desktop.call("keyboard.type", text="A")
    desktop.call("keyboard.press", keys="shift+b")
    desktop.call("mouse.click", modifiers="shift", **at(400, 300))
    desktop.call("keyboard.press", keys="c")
    desktop.call("keyboard.up", key="SHIFT")
    desktop.call("keyboard.press", keys="d")
    click = [400, 300, 0, 1, "shift"]
    assert report()["events"] == ["shift+Shift", "shift+A", "shift+B", click, "shift+C", "d"]


def test_a_held_capital_keeps_shift_until_it_comes_up(desktop, report):
    desktop.call("keyboard.down", key="A")
    desktop.call("keyboard.press", keys="shift+b c")
    desktop.call("keyboard.up", key="a")
    desktop.call("keyboard.press", keys="d")
    assert report()["events"] == ["shift+Shift", "shift+A", "shift+B", "shift+C", "d"]


def test_a_held_key_keeps_its_borrowed_keycode(desktop, report):
    desktop.call("keyboard.down", key="ж")
    desktop.call("keyboard.type", text=CJK[:60])
    desktop.call("keyboard.up", key="ж")
    seen = report()
    assert seen["text"].startswith("ж")
    assert seen["text"].lstrip("ж") == CJK[:60]
    assert seen["released"] == [*CJK[:60], "ж"]


def test_a_call_that_fails_lets_go_of_every_key(desktop, report):
    desktop.call("keyboard.down", key="ctrl+shift")
    with pytest.raises(RpcError, match="nosuchkey"):
        desktop.call("keyboard.press", keys="nosuchkey")
    assert report()["released"] == ["Control", "Shift"]


def test_holding_a_key_from_the_command_line(manager, desktop, report):
    for command, key in [("keydown", "shift"), ("key", "a"), ("keyup", "shift"), ("key", "b")]:
        assert manager.cli(command, "-s", desktop.id, key).returncode == 0
    assert report()["text"] == "Ab"
