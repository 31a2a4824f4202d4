"""The events `action` and `exec`, and what they keep from viewers."""

import contextlib
import time

import pytest

from harness.client import RpcError

PAGE = "data:text/html,<input aria-label=Password><button>Go</button>"
CLICK = {"button": "left", "count": 1}
ROUNDING_S = 0.005


@pytest.fixture(scope="module")
def box(manager):
    with manager.create(kind="headless", width=640, height=480) as session:
        yield session


@pytest.fixture
def viewer(box):
    with box.manager.connect(token=box.ticket("view")) as client:
        client.call("events.subscribe")
        yield client


def take(viewer, kind):
    """The next event of that type, with its own fields only."""
    event = viewer.notification("event", type=kind)
    return {name: event[name] for name in event.keys() - {"session", "seq", "time", "type"}}


@pytest.mark.parametrize(
    ("method", "params", "fields"),
    [
        ("mouse.move", {"x": 3, "y": 4}, {"point": [3, 4]}),
        ("mouse.click", {"x": 5, "y": 6}, {"point": [5, 6], **CLICK}),
        (
            "mouse.click",
            {"x": 640, "y": 6},
            {"point": [640, 6], "error": "invalid_params", **CLICK},
        ),
        (
            "mouse.drag",
            {"path": [[1, 2], [9, 9], [30, 40]]},
            {"from": [1, 2], "point": [30, 40], "button": "left"},
        ),
        ("keyboard.type", {"text": "pä語🙂"}, {"length": 4}),
        ("keyboard.press", {"keys": "ctrl+a"}, {"keys": "ctrl+a"}),
        ("keyboard.press", {"keys": "Left " * 26}, {"keys": "Left " * 25 + "Lef", "cut": True}),
        ("keyboard.up", {"key": "shift"}, {"keys": "shift"}),
        ("clipboard.set", {"text": "a\0b"}, {"length": 3}),
        ("browser.eval", {"expression": "'secret'"}, {}),
        ("browser.navigate", {"url": "reload"}, {"reload": True}),
        (
            "browser.navigate",
            {"url": "data:," + "語" * 999},
            {"url": "data:," + "語" * 339, "cut": True},
        ),
    ],
)
def test_an_action_tells_just_this(box, viewer, method, params, fields):
    with pytest.raises(RpcError) if "error" in fields else contextlib.nullcontext():
        box.call(method, **params)
    assert take(viewer, "action") == {"method": method, **fields}


@pytest.mark.parametrize("scheme", ["http://", ""])
def test_an_address_is_told_without_its_password(box, viewer, scheme):
    with contextlib.suppress(RpcError):
        box.call("browser.navigate", url=f"{scheme}me:p@ss@site.test/a@b")
    assert take(viewer, "action")["url"] == f"{scheme}site.test/a@b"


def test_a_step_tells_each_input_and_nothing_that_only_looks(box, viewer):
    actions = [
        {"method": "mouse.move", "params": {"x": 20, "y": 30}},
        {"method": "wait", "params": {"ms": 1}},
        {"method": "mouse.position"},
        {"method": "browser.tabs"},
        {"method": "mouse.click"},
    ]
    assert box.call("step", actions=actions, timeout_ms=0)["results"][-1] == {}
    box.call("mouse.scroll", dy=2)
    assert [take(viewer, "action") for _ in range(3)] == [
        {"method": "mouse.move", "point": [20, 30]},
        {"method": "mouse.click", "point": [20, 30], **CLICK},
        {"method": "mouse.scroll", "point": [20, 30], "dx": 0, "dy": 2, "unit": "notch"},
    ]


def test_an_action_on_an_element_has_its_ref_and_point(box, viewer):
    box.call("browser.navigate", url=PAGE)
    ref = box.call("browser.find", query="password")["matches"][0]["ref"]
    box.call("browser.fill", ref=ref, value="hunter2")
    point = box.call("browser.click", ref=ref)["point"]
    assert [take(viewer, "action") for _ in range(3)] == [
        {"method": "browser.navigate", "url": PAGE},
        {"method": "browser.fill", "ref": ref, "length": 7},
        {"method": "browser.click", "ref": ref, "point": point, **CLICK},
    ]


@pytest.mark.parametrize("method", ["exec.run", "exec.start"])
def test_a_command_is_told_while_it_runs_and_when_it_ends(box, viewer, method):
    command = "cat; echo $KEY; mkfifo gate; cat gate; rm gate; exit 3"
    request = box.client.send(method, command=command, env={"KEY": "secret"}, stdin="secret")
    started = viewer.notification("event", type="exec", state="started", command=command)
    opened_at = time.time()
    box.run("until [ -p gate ]; do sleep 0.01; done; echo >gate")
    ended = viewer.notification("event", type="exec", state="ended", run=started["run"])

    assert (ended["command"], ended["exit_code"], ended["timed_out"]) == (command, 3, False)
    ended_at = started["time"] + ended["duration_ms"] / 1000
    assert opened_at - ROUNDING_S <= ended_at <= ended["time"] + ROUNDING_S
    assert ended.get("process") == box.client.wait(request).get("process")
    assert "secret" not in str([started, ended])


def test_commands_that_go_wrong_or_are_long(box, viewer):
    box.call("exec.run", argv=["sh", "-c", "sleep 60", ""], timeout_s=0.01)
    with pytest.raises(RpcError) as refusal:
        box.run("true", cwd="/nowhere")
    box.run("#" + "\x01" * 100_000)

    slow, failed, long = (viewer.notification("event", state="ended") for _ in range(3))
    assert (slow["command"], slow["timed_out"]) == ("sh -c 'sleep 60' ''", True)
    assert failed["error"] == refusal.value.kind and "exit_code" not in failed
    assert (long["command"], long["cut"]) == ("#" + "\x01" * 1023, True)
    assert len({slow["run"], failed["run"], long["run"]}) == 3


def test_the_last_command_is_told_before_the_end(manager):
    with manager.create(kind="shell") as box:
        box.call("events.subscribe")
        box.run("true")
        box.call("session.destroy")
        last = box.client.notification("event", state="ended")
        assert box.client.notification("event", type="ended")["seq"] == last["seq"] + 1
