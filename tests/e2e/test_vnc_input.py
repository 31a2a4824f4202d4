"""Input and the clipboard by VNC, and who may have them, as a page in Chromium sees it."""

import json
import struct
from contextlib import ExitStack

import pytest

from harness.client import RpcError, open_websocket
from harness.pixels import find_colour
from harness.vnc_input import (
    CAPS_LOCK,
    CONTROL,
    F9,
    NOTIFY,
    REQUEST,
    SHIFT,
    TEXT,
    Driver,
    chord,
    extended,
    key,
    latin1,
    pointer,
    provide,
    typing,
)
from harness.waiting import eventually

# F9 reports the field's text and the events since the last report, and clears both.
PAGE = """<!doctype html>
<body style="margin: 0">
<textarea id="field" autofocus spellcheck="false" style="position: fixed; inset: 0; border: 0;
  outline: 0; resize: none; width: 100%; height: 100%"></textarea>
<div style="position: fixed; left: 600px; top: 400px; padding: 5px; background: #ffe0c0"></div>
<script>
let events = [];
const post = value => fetch("/report", { method: "POST", body: JSON.stringify(value) });
onkeydown = e => {
  if (e.key != "F9") return;
  post({ text: field.value, events, held: ["ctrl", "shift"].filter(name => e[name + "Key"]) });
  field.value = "";
  events = [];
};
onmousedown = onmouseup = e => events.push([e.type, e.clientX, e.clientY, e.button]);
onwheel = e => events.push(["wheel", Math.sign(e.deltaY)]);
oncontextmenu = e => e.preventDefault();
</script>
"""

NOTHING = {"text": "", "events": [], "held": []}
ASCII = "".join(map(chr, range(0x20, 0x7F)))
CJK = "".join(map(chr, range(0x4E00, 0x4E00 + 100)))
MIXED = "é\tПривет 😀\n中文"


@pytest.fixture(scope="module")
def desktop(manager, sites):
    with manager.create(url=sites[0].add("/vnc-input", PAGE), allow=["site.test"]) as session:
        yield session


@pytest.fixture(scope="module")
def at(desktop):
    """The message that puts the pointer at a point of the page."""
    left, top, _, _ = find_colour(desktop.shot(), (0xFF, 0xE0, 0xC0))
    return lambda x, y, buttons=0: pointer(left - 600 + x, top - 400 + y, buttons)


@pytest.fixture
def join(desktop):
    with ExitStack() as viewers:

        def do(role="agent", ticket=None, **options):
            url = f"{desktop.url}/vnc"
            return viewers.enter_context(Driver(url, ticket or desktop.ticket(role), **options))

        yield do


@pytest.fixture
def report(desktop, site):
    """Has that viewer, or else the agent, press F9."""

    def ask(viewer=None):
        if viewer:
            viewer.send(chord(F9))
        else:
            desktop.call("keyboard.press", keys="F9")
        return json.loads(site.next_post().body)

    return ask


@pytest.fixture
def person(desktop, manager):
    """A control ticket, and a function that calls with it."""
    ticket = desktop.ticket("control")
    with manager.connect(token=ticket) as rpc:
        yield ticket, lambda method: rpc.call(method, session=desktop.id)
    if desktop.call("control.get")["held"]:
        desktop.call("control.release")


@pytest.mark.parametrize(
    ("keys", "text"),
    [
        (ASCII * 3, ASCII * 3),
        ("ÉéßŒ€ Привет😀 مرحبا" + CJK, "ÉéßŒ€ Привет😀 مرحبا" + CJK),
        ([0x6F0, 0x6D2, 0x7E1, 0x1B3, 0x20AC, 0xCE0, 0x1000041], "Прαł€אA"),
        ([0xFFB1, 0xFFAE, 0xFFB5, 0xFFAB, 0xFF0D, "x", "y", 0xFF08], "1.5+\nx"),
        ([0, 0xFFFFFF, 0xFFFFFFFF, 0x1000000, 0x100D800, 0x1FFFFFF, "k"], "k"),
    ],
    ids=["ascii", "unicode", "legacy", "keypad", "nonsense"],
)
def test_a_burst_of_typing_is_exact(join, report, keys, text):
    viewer = join()
    viewer.send(typing(keys))
    assert report(viewer) == NOTHING | {"text": text}


def test_shift_and_caps_lock_do_not_change_a_character(desktop, join, report):
    viewer = join()
    viewer.send(key(SHIFT, 1) + typing("a1/A!é ") + key(SHIFT, 0) + typing([CAPS_LOCK, "b", "B"]))
    assert report(viewer) == NOTHING | {"text": "a1/A!é bB"}

    desktop.call("keyboard.press", keys="CapsLock")
    viewer.send(typing("cCéÉ"))
    seen = report(viewer)
    desktop.call("keyboard.press", keys="CapsLock")
    assert seen["text"] == "cCéÉ"

    # With the viewer's Caps Lock on, this is ctrl+a. With Shift, the arrow selects.
    viewer.send(typing("old") + chord(CONTROL, "A") + typing("ne?") + chord(SHIFT, 0xFF51))
    viewer.send(typing("w"))
    assert report(viewer)["text"] == "new"


def test_buttons_and_the_wheel(join, report, at):
    viewer = join()
    viewer.send(at(10, 20, 1) + at(30, 40, 1) + at(30, 40) + at(50, 60, 4) + at(50, 60))
    assert report(viewer)["events"] == [
        ["mousedown", 10, 20, 0],
        ["mouseup", 30, 40, 0],
        ["mousedown", 50, 60, 2],
        ["mouseup", 50, 60, 2],
    ]
    viewer.send(at(50, 60, 16) + at(50, 60))
    assert eventually(lambda: report(viewer)["events"]) == [["wheel", 1]]


def test_more_than_the_queues_hold_arrives_in_order(join, report):
    viewer = join()
    moves = b"".join(pointer(300 + n % 2, 300) for n in range(2000))
    viewer.send(b"".join(moves + chord(digit) for digit in "0123456789"))
    assert report(viewer)["text"] == "0123456789"


@pytest.mark.parametrize(
    ("role", "may"), [("view", False), ("control", False), ("agent", True), ("holder", True)]
)
def test_only_those_who_may_give_input(desktop, join, report, at, person, role, may):
    """A4."""
    ticket, call = person
    size = desktop.shot().size
    desktop.call("clipboard.set", text="before")
    desktop.call("mouse.move", x=200, y=300)
    if role == "holder":
        call("control.take")

    viewer = join(ticket=ticket) if role == "holder" else join(role)
    viewer.send(latin1("old") + provide("new") + chord("a") + at(70, 80, 1) + at(70, 80))
    viewer.send(struct.pack(">BxHHBxIHHHHI", 251, 640, 480, 1, 0, 0, 0, 640, 480, 0))
    viewer.sync()
    seen = report(viewer if may else join())
    if role == "holder":
        call("control.release")

    clicks = [["mousedown", 70, 80, 0], ["mouseup", 70, 80, 0]]
    assert seen == (NOTHING | {"text": "a", "events": clicks} if may else NOTHING)
    assert desktop.call("clipboard.get")["text"] == ("new" if may else "before")
    assert (desktop.call("mouse.position")["x"] != 200) == may
    assert desktop.shot().size == size


def test_a_watchers_button_locks_nobody_out(join, report, at):
    watcher, viewer = join("view"), join()
    watcher.send(at(5, 5, 1))
    watcher.sync()
    viewer.send(at(90, 20, 1) + at(90, 20))
    assert report(viewer)["events"] == [["mousedown", 90, 20, 0], ["mouseup", 90, 20, 0]]


def test_a_viewer_that_leaves_holds_nothing(join, report, at):
    viewer = join()
    viewer.send(at(110, 20, 1) + key(SHIFT, 1))
    assert report(viewer)["held"] == ["shift"]

    viewer.socket.shutdown()
    assert eventually(lambda: report()["events"]) == [["mouseup", 110, 20, 0]]
    assert report() == NOTHING


def test_what_a_viewer_sent_before_it_left_arrives(desktop, join, report, at):
    viewer = join()
    whole_screen = struct.pack(">BBHHHH", 3, 0, 0, 0, *desktop.shot().size)
    viewer.send(whole_screen)
    viewer.read(4)  # The rest of the update is more than the buffers on its way hold.
    viewer.send(typing("bye") + at(123, 45))
    viewer.socket.send_close()
    eventually(lambda: pointer(**desktop.call("mouse.position")) == at(123, 45))
    assert report()["text"] == "bye"


def test_taking_over_and_handing_back(desktop, join, report, at, person):
    ticket, call = person
    agent, viewer = join(), join(ticket=ticket)
    agent.send(key(SHIFT, 1))
    assert report(agent)["held"] == ["shift"]

    call("control.take")
    agent.send(typing("agent"))
    agent.sync()
    assert report(viewer) == NOTHING

    viewer.send(typing(CJK + ASCII) + at(900, 300, 1) + key(CONTROL, 1))
    call("control.release")
    viewer.send(typing("late"))
    viewer.sync()
    clicks = [["mousedown", 900, 300, 0], ["mouseup", 900, 300, 0]]
    assert report(agent) == NOTHING | {"text": CJK + ASCII, "events": clicks}


def test_taking_over_ends_the_agents_calls(desktop, manager, report, person):
    _, call = person
    with manager.connect() as agent:
        calls = [
            agent.send("keyboard.press", session=desktop.id, keys="shift", hold_ms=20_000),
            agent.send("keyboard.type", session=desktop.id, text="queued"),
        ]
        agent.call("screen.shot", session=desktop.id)  # The display has had those by now.
        call("control.take")
        for sent, words in zip(calls, ["part way through", "A person"], strict=True):
            with pytest.raises(RpcError, match=f"human_in_control: .*{words}"):
                agent.wait(sent)
    call("control.release")
    assert report() == NOTHING


def test_a_paste_waits_for_the_text_that_was_announced(join, report):
    viewer = join()
    viewer.send(extended(NOTIFY | TEXT) + chord(CONTROL, "v"))
    viewer.expect(REQUEST)
    viewer.send(provide(MIXED))
    assert report(viewer)["text"] == MIXED
    viewer.sync()  # Its own text does not come back.


def test_an_older_viewer_pastes_latin_1(join, report):
    viewer = join(is_extended=False)
    viewer.send(latin1("déjà\nvu") + chord(CONTROL, "v"))
    assert report(viewer)["text"] == "déjà\nvu"


def test_a_copy_reaches_only_those_who_may_give_input(desktop, join, report, person):
    viewer, older = join(), join(is_extended=False)
    others = [join("view"), join("view", is_extended=False), join(ticket=person[0])]

    viewer.send(typing(["é", "中", 0xFF0D, "x"]) + chord(CONTROL, "a") + chord(CONTROL, "c"))
    assert viewer.fetch_text() == "é中\r\nx"
    assert older.read_latin1() == "é?\nx"
    report(viewer)

    largest = "中文 on\n" * 50_000
    desktop.call("clipboard.set", text=largest)
    assert viewer.fetch_text() == largest.replace("\n", "\r\n")
    assert older.read_latin1() == "?? on\n" * 50_000

    for other in others:
        other.send(extended(REQUEST | TEXT))
        other.sync()
        other.sync()

    person[1]("control.take")
    others[2].send(chord("p") + chord(CONTROL, "a") + chord(CONTROL, "x"))
    assert others[2].fetch_text() == "p"
    viewer.send(extended(REQUEST | TEXT))
    for former in (viewer, viewer, older):
        former.sync()


def test_a_copy_does_not_break_into_a_handshake(desktop, join):
    late = open_websocket(f"{desktop.url}/vnc", desktop.ticket("agent"))
    assert late.recv() == b"RFB 003.008\n"

    viewer = join(is_extended=False)
    desktop.call("clipboard.set", text="early")
    assert viewer.read_latin1() == "early"

    late.send_binary(b"RFB 003.008\n")
    assert late.recv() == b"\x01\x01"
    late.shutdown()
