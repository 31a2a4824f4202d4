"""A person taking over, and the agent asking for one."""

import signal
import socket
from urllib.parse import urlsplit

import pytest

from harness.browsing import await_value, value_of
from harness.client import TIMEOUT_S, RpcError
from harness.manager import Manager
from harness.waiting import eventually
from harness.web import request_text

# What these families have besides input. A method that is added to one counts as input.
FAMILIES = ("mouse.", "keyboard.", "clipboard.", "window.", "browser.", "screen.")
LOOKING = {
    *("mouse.position", "clipboard.get", "window.list", "screen.shot", "screen.wait"),
    *("browser.tabs", "browser.read", "browser.find", "browser.text", "browser.shot"),
    *("browser.pdf", "browser.console", "browser.network", "browser.downloads"),
}
FREE = {"held": False, "yours": False, "may_take": True, "request": None}
PAGE = """data:text/html,<textarea id=t autofocus></textarea><script>
held = new Set(); onkeydown = e => held.add(e.code); onkeyup = e => held.delete(e.code)</script>"""


@pytest.fixture(scope="module")
def shared(manager):
    with manager.create(kind="headless", width=640, height=480) as session:
        yield session


@pytest.fixture
def box(shared):
    shared.client.notifications.clear()
    yield shared
    shared.call("control.release")


def connect(box, role):
    return box.manager.connect(token=box.ticket(role))


@pytest.fixture
def person(box):
    with connect(box, "control") as client:
        yield client


@pytest.fixture
def agent(box):
    with connect(box, "agent") as client:
        yield client


@pytest.fixture
def viewer(box):
    with connect(box, "view") as client:
        client.call("events.subscribe")
        yield client


def told(client, state):
    return client.notification("event", type="control", state=state)


def action(method, **params):
    return {"method": method, "params": params}


def example(schema):
    """The least that a schema takes."""
    if schema.get("type") == "array":
        return [example(schema["items"])] * schema.get("minItems", 0)
    return {"integer": schema.get("minimum", 1), "boolean": True}.get(str(schema.get("type")), "a")


def test_every_method_that_gives_input_is_refused_alone_and_in_a_step(box, person, agent):
    methods = box.call("rpc.discover")["methods"]
    stopped = [method for method in methods if method["x-input"]]
    names = {method["name"] for method in methods if method["name"].startswith(FAMILIES)}
    assert {method["name"] for method in stopped} == names - LOOKING

    person.call("control.take")
    for method in stopped:
        name = method["name"]
        params = {p["name"]: example(p["schema"]) for p in method["params"] if p["required"]}
        params |= {"url": "about:blank"} if name == "browser.navigate" else {}
        for client in agent, box.client:
            with pytest.raises(RpcError, match="^human_in_control"):
                client.call(name, **params)
        if name != "screen.resize":
            with pytest.raises(RpcError, match="^human_in_control"):
                agent.call("step", actions=[action(name, **params)])


def test_the_agent_can_still_look_and_run_commands(person, agent):
    person.call("control.take")
    for name in LOOKING - {"browser.find", "browser.pdf"}:
        agent.call(name)
    looked = agent.call("step", actions=[action("wait", ms=1), action("mouse.position")])
    assert len(looked["results"]) == 2 and looked["data"]
    assert agent.call("exec.run", command="echo yes")["stdout"] == "yes\n"


def test_control_has_one_holder(box, person, agent, viewer):
    assert person.call("control.get") == person.call("control.release") == FREE
    assert viewer.call("control.get") == agent.call("control.get") == FREE | {"may_take": False}
    for _ in range(2):
        assert person.call("control.take") == FREE | {"held": True, "yours": True}

    with connect(box, "control") as other:
        assert other.call("control.get") == FREE | {"held": True, "may_take": False}
        for client in other, box.client:
            with pytest.raises(RpcError, match="^human_in_control"):
                client.call("control.take")
        with pytest.raises(RpcError, match="^human_in_control"):
            other.call("mouse.move", x=1, y=1)
        with pytest.raises(RpcError, match="^forbidden"):
            other.call("control.release")

    assert box.call("control.release") == FREE
    events = [viewer.notification("event") for _ in range(2)]
    assert [(e["state"], e.get("reason")) for e in events] == [
        ("taken", None),
        ("released", "released"),
    ]
    assert agent.call("mouse.move", x=2, y=3) == {"x": 2, "y": 3}


def test_a_control_ticket_gives_input_only_while_it_holds_and_raises_no_event(box, person, viewer):
    box.call("browser.navigate", url=PAGE)
    for name, params in ("keyboard.type", {"text": "no"}), ("clipboard.get", {}), ("step", {}):
        with pytest.raises(RpcError, match="^forbidden.*control.take"):
            person.call(name, **params)

    person.call("control.take")
    with pytest.raises(RpcError, match="^forbidden.*browser.eval"):
        person.call("step", actions=[action("browser.eval", expression="1")])
    person.call("step", actions=[action("keyboard.type", text="pä")], shot=False)
    person.send("keyboard.type", text="ss", delay_ms=50)
    person.send("keyboard.type", text="語")
    person.call("control.release")

    await_value(box, "t.value", "päss語")
    events = [viewer.notification("event") for _ in range(4)]
    assert [event.get("method") or event["state"] for event in events] == [
        *("browser.navigate", "taken", "released", "browser.eval")
    ]


@pytest.mark.parametrize("method", ["control.release", "browser.eval"])
def test_nothing_overtakes_a_handover(box, person, method):
    box.call("browser.navigate", url=PAGE)
    person.call("control.take")
    person.send("keyboard.type", text="123", delay_ms=300)
    person.call("control.get")

    with box.manager.connect() as other:
        other.send("control.release", session=box.id)
        if method == "browser.eval":
            seen = other.call(method, session=box.id, expression="t.value")["value"]
        else:
            other.call(method, session=box.id)
            seen = other.call("browser.read", session=box.id)["text"]
    assert "12" in seen


def test_taking_over_stops_typing_and_what_waits_behind_it(box, person, agent):
    box.call("browser.navigate", url=PAGE)
    typing = agent.send("keyboard.type", text="x" * 1000, delay_ms=100)
    waiting = agent.send("browser.navigate", url="about:blank")
    looking = agent.send("mouse.position")
    eventually(lambda: "xx" in agent.call("browser.read")["text"])

    person.call("control.take")
    person.call("control.release")
    for request in typing, waiting:
        with pytest.raises(RpcError, match="^human_in_control"):
            agent.wait(request)
    agent.wait(looking)
    assert 2 <= value_of(box, "t.value.length") < 1000


def test_a_step_does_not_go_on_after_a_person_has_been_there(box, person, agent, viewer):
    actions = [action("mouse.move", x=5, y=5), action("wait", ms=60000), action("mouse.click")]
    step = agent.send("step", actions=actions)
    viewer.notification("event", method="mouse.move")
    person.call("control.take")
    person.call("control.release")

    result = agent.wait(step)
    assert (result["failed"]["index"], result["failed"]["kind"]) == (1, "human_in_control")
    assert result["data"]


def test_the_person_does_not_wait_for_a_call_of_the_agents(box, person):
    with connect(box, "agent") as agent:
        agent.send("step", actions=[action("wait", ms=60000)])
        agent.call("control.get")
        person.call("control.take")
        assert person.call("mouse.move", x=7, y=8) == {"x": 7, "y": 8}


def test_no_key_stays_held_across_a_handover(box, person):
    box.call("browser.navigate", url=PAGE)
    box.call("keyboard.down", key="ctrl")
    await_value(box, "held.size", 1)
    person.call("control.take")
    person.call("keyboard.type", text="a")
    person.call("keyboard.down", key="shift")
    person.call("control.release")
    box.call("keyboard.type", text="b")
    await_value(box, "[t.value, held.size]", ["ab", 0])


def test_control_lasts_while_pings_are_answered_and_then_goes_back(box, person, agent, viewer):
    person.call("control.take", absence_s=2)
    asked = agent.send("control.request", message="Sign in.")
    for _ in range(7):  # They come four times in each absence_s.
        assert person.socket.recv_data(control_frame=True)[0] == 0x9
    assert viewer.call("control.get")["held"]

    assert told(viewer, "released")["reason"] == "absent"
    assert agent.wait(asked) == {"reason": "absent"}
    assert person.call("control.get") == FREE


def test_requests_are_shown_and_answered_together(box, person, agent, viewer):
    first = agent.send("control.request", message="\x01" * 1300)
    second = agent.send("control.request", message="<b>Sign in</b>")
    assert told(viewer, "requested")["message"] == "\x01" * 1300
    event = told(viewer, "requested")
    with connect(box, "view") as later:
        shown = later.call("control.get")["request"]
    assert shown == {"message": "<b>Sign in</b>", "expires_at": event["expires_at"]}

    person.call("control.release")
    assert person.call("control.take")["request"] == shown
    assert person.call("control.release") == FREE
    assert agent.wait(first) == agent.wait(second) == {"reason": "released"}


def test_a_request_that_times_out_leaves_the_other_one_shown(box, person, agent, viewer):
    agent.send("control.request", message="Stays.")
    with pytest.raises(RpcError, match="^timeout: Nobody took control within 0.05 s"):
        agent.call("control.request", message="Goes.", timeout_s=0.05)
    events = [viewer.notification("event") for _ in range(4)]
    assert [event.get("message", event["state"]) for event in events] == [
        *("Stays.", "Goes.", "withdrawn", "Stays.")
    ]

    person.call("control.take")
    with pytest.raises(RpcError, match="^timeout: A person still has control"):
        agent.call("control.request", message="Done?", timeout_s=0.05)


def test_requests_are_limited_and_go_with_their_caller(box, viewer):
    with connect(box, "agent") as agent:
        for _ in range(16):
            agent.send("control.request", message="Help.")
        with pytest.raises(RpcError, match="^capacity"):
            agent.call("control.request", message="Help.")
    for _ in range(16):
        told(viewer, "withdrawn")
    assert box.call("control.get") == FREE

    url = urlsplit(box.url)
    body = request_text("control.request", message="By POST.")
    with socket.create_connection((url.hostname, url.port), TIMEOUT_S) as post:
        post.sendall(
            f"POST {url.path}/rpc HTTP/1.1\r\nHost: {url.netloc}\r\n"
            f"Authorization: Bearer {box.manager.token}\r\n"
            f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        viewer.notification("event", message="By POST.")
    told(viewer, "withdrawn")


def test_the_command_line_asks_and_releases(box, person):
    late = box.manager.cli("ask", box.id, "Sign in.", "--timeout", "0.05")
    assert late.returncode == 124 and b"Nobody took control" in late.stderr
    assert f"`deskbox watch --control {box.id}`".encode() in late.stderr.splitlines()[0]

    person.call("control.take")
    assert b"A person has control" in box.manager.cli("click", box.id, "1", "1").stderr
    assert box.manager.cli("release", box.id).returncode == 0
    assert person.call("control.get") == FREE


def test_a_shell_session_has_nothing_to_take(shell):
    assert shell.call("control.get") == FREE | {"may_take": False}
    with pytest.raises(RpcError, match="^unsupported"):
        shell.call("control.request", message="Help.")


def test_the_holder_outlasts_a_manager_and_a_request_ends_with_its_session():
    with Manager() as first:
        box = first.create(kind="headless", width=320, height=240)
        ticket = box.ticket("control")
        with first.connect(token=ticket) as person:
            person.call("control.take", absence_s=600)
        box.client.send("control.request", message="Lost.")
        seq = box.call("events.subscribe")["seq"]
        first.stop(signal.SIGKILL)
        box.client.close()

        with Manager(state_dir=first.state_dir) as second, second.connect(token=ticket) as person:
            assert person.call("control.get") == FREE | {"held": True, "yours": True}
            person.call("events.subscribe", after=seq)
            told(person, "withdrawn")
            with pytest.raises(RpcError, match="^human_in_control"):
                second.call("mouse.click", session=box.id)

            asked = second.client.send("control.request", session=box.id, message="Help.")
            second.call("session.destroy", session=box.id)
            with pytest.raises(RpcError, match="^session_ended"):
                second.client.wait(asked)
