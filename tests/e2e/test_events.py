"""The event log and its subscribers. test_desktop.py has the events of a desktop's programs."""

import json
import os
import signal
import socket
import struct
import subprocess
import time

import pytest

from harness import host
from harness.client import TIMEOUT_S, RpcError, pack_frame
from harness.manager import DESKBOX, Manager, clean_environment
from harness.waiting import eventually
from harness.web import fetch, request_text

LOG_MAX = 1024


def kill(box, name):
    os.kill(host.session_processes(box.manager.process.pid, box.id)[name], signal.SIGKILL)


def restart_proxy(box):
    """Logs two events, and returns them."""
    with box.manager.connect() as client:
        client.call("events.subscribe", session=box.id)
        kill(box, "deskbox-proxy")
        return [client.notification("event") for _ in range(2)]


def fill_log(box, count, **fields):
    """Logs events as a manager does, since no process can crash this fast."""
    with socket.socket(socket.AF_UNIX) as keeper:
        keeper.settimeout(TIMEOUT_S)
        keeper.connect(str(box.manager.state_dir / "sessions" / box.id / "keeper"))
        message = {"method": "keeper.raise", "params": {"type": "filler", **fields}}
        for frame in [pack_frame(message)] * (count - 1) + [pack_frame({"id": 1, **message})]:
            keeper.sendall(struct.pack(">I", len(frame)) + frame)
        answers = keeper.makefile("rb")
        while b'"result"' not in answers.read(struct.unpack(">I", answers.read(4))[0]):
            pass


@pytest.fixture
def box(manager):
    with manager.create(kind="shell") as session:
        yield session


def test_a_viewer_is_told_of_a_crash_and_of_the_end(manager, box):
    with manager.connect(token=box.ticket("view")) as viewer:
        assert viewer.call("events.subscribe") == {"seq": 0, "dropped": 0}
        start = time.time()
        restart_proxy(box)
        box.call("session.destroy")
        events = [viewer.notification("event") for _ in range(3)]

    assert all(start - 0.01 <= event.pop("time") <= time.time() for event in events)
    assert all(event.pop("session") == box.id for event in events)
    assert events == [
        {"seq": 1, "type": "crashed", "process": "proxy", "exit_code": 137},
        {"seq": 2, "type": "restarted", "process": "proxy"},
        {"seq": 3, "type": "ended", "reason": "destroyed"},
    ]
    with pytest.raises(RpcError, match="session_ended"):
        box.call("events.subscribe")


def test_one_connection_follows_several_sessions_to_their_ends(manager, box):
    with manager.connect() as client, manager.create(kind="shell") as brief:
        for session in brief, box:
            client.call("events.subscribe", session=session.id)
        brief.call("session.extend", ttl_s=1)
        kill(box, "deskbox-keeper")
        assert client.notification("event", session=box.id)["reason"] == "crashed"
        assert client.notification("event", session=brief.id)["reason"] == "expired"


def test_after_chooses_where_to_start_and_nothing_comes_twice(box):
    first = restart_proxy(box)
    assert box.call("events.subscribe") == {"seq": 2, "dropped": 0}
    box.call("events.subscribe", after=1)
    expected = first[1:] + restart_proxy(box)
    assert [box.client.notification("event") for _ in expected] == expected
    box.call("session.get")
    assert not box.client.notifications


def test_a_text_frame_gets_its_events_as_text(box):
    expected = restart_proxy(box)[1]
    box.client.socket.send(request_text("events.subscribe", after=1))
    answer, event = (json.loads(box.client.socket.recv()) for _ in range(2))
    assert answer["result"]["seq"] == 2
    assert event == {"jsonrpc": "2.0", "method": "event", "params": expected}


def test_bad_subscriptions(manager, box):
    with pytest.raises(RpcError, match='invalid_params: "after" must be from 0 to 0'):
        box.call("events.subscribe", after=5)
    with pytest.raises(RpcError, match="invalid_params.*after"):
        box.call("events.subscribe", after=-1)
    response = fetch(f"{box.url}/rpc", request_text("events.subscribe"), manager.token)
    error = json.loads(response.content)["error"]
    assert error["data"]["kind"] == "unsupported" and "WebSocket" in error["message"]


def test_a_subscriber_learns_how_many_have_left_the_log(box):
    fill_log(box, LOG_MAX + 30)
    assert box.call("events.subscribe", after=10) == {"seq": LOG_MAX + 30, "dropped": 20}
    events = [box.client.notification("event") for _ in range(LOG_MAX)]
    assert [event["seq"] for event in events] == list(range(31, LOG_MAX + 31))
    assert [event.get("dropped") for event in events[:2]] == [20, None]


def test_nothing_piles_up_for_a_subscriber_that_does_not_read(box):
    """It is sent what the sockets hold, and later the end of the log, also past the session's."""
    count = 2500
    box.call("events.subscribe")
    fill_log(box, count, text="x" * 8000)
    # The keeper answers this after its events. At its end it would wait only 5 s for the manager.
    box.manager.call("session.get", session=box.id)
    box.manager.call("session.destroy", session=box.id)

    events = [box.client.notification("event")]
    while events[-1]["type"] != "ended":
        events.append(box.client.notification("event"))
    assert len(events) < count / 2
    assert len(events) + sum(event.get("dropped", 0) for event in events) == count + 1


def test_a_manager_that_is_behind_at_the_end_misses_no_event(manager, box):
    count = 1000
    box.call("events.subscribe")
    keeper = host.session_processes(manager.process.pid, box.id)["deskbox-keeper"]
    manager.process.send_signal(signal.SIGSTOP)
    try:
        fill_log(box, count, text="x" * 8000)
        os.kill(keeper, signal.SIGTERM)
        eventually(lambda: not (manager.state_dir / "sessions" / box.id).exists())
    finally:
        manager.process.send_signal(signal.SIGCONT)

    while (event := box.client.notification("event"))["type"] != "ended":
        pass
    assert (event["seq"], event["reason"]) == (count + 1, "terminated")


def test_no_event_is_lost_between_managers(tmp_path):
    with Manager("--keep-sessions", state_dir=tmp_path) as first:
        box = first.create(width=320, height=240)
        seen = restart_proxy(box)[-1]["seq"]
        guest = host.session_processes(first.process.pid, box.id)["deskbox-guest"]

        def window_managers():
            return {pid for pid in host.descendants(guest) if host.name_of(pid) == "jwm"}

        (jwm,) = window_managers()
        first.stop()
        os.kill(jwm, signal.SIGKILL)
        # The guest notes the crash before it starts the next one.
        eventually(lambda: window_managers() - {jwm})
        back_at = time.time()

        with Manager(state_dir=tmp_path) as second, second.connect() as client:
            client.call("events.subscribe", session=box.id, after=seen)
            crashed, restarted = (client.notification("event") for _ in range(2))
            second.stop()
            ended = client.notification("event")

    assert [event["seq"] - seen for event in (crashed, restarted, ended)] == [1, 2, 3]
    assert crashed["process"] == restarted["process"] == "window_manager"
    assert crashed["time"] < back_at + 0.01 and ended["reason"] == "shutdown"


@pytest.mark.parametrize("reason", ["destroyed", "crashed"])
def test_a_session_that_ended_during_a_reconnect_leaves_no_gap(manager, box, reason):
    ticket = box.ticket("view")
    with manager.connect(token=ticket) as viewer:
        seen = viewer.call("events.subscribe")["seq"]
    missed = restart_proxy(box)
    if reason == "crashed":
        kill(box, "deskbox-keeper")
        eventually(lambda: not (manager.state_dir / "sessions" / box.id).exists())
    box.call("session.destroy")

    with manager.connect(token=ticket) as viewer:
        assert viewer.call("events.subscribe", after=seen) == {"seq": 3, "dropped": 0}
        assert [viewer.notification("event") for _ in missed] == missed
        assert viewer.notification("event", seq=3, type="ended")["reason"] == reason
        with pytest.raises(RpcError, match=f"session_ended.*{reason}"):
            viewer.call("events.subscribe")


def test_the_command_prints_the_log_and_follows_it(manager, box):
    assert manager.cli("events", box.id).stdout == b""
    events = restart_proxy(box)
    assert list(map(json.loads, manager.cli("events", box.id).stdout.splitlines())) == events

    env = clean_environment(DESKBOX_URL=manager.url, DESKBOX_TOKEN=manager.token)
    command = [DESKBOX, "events", box.id, "--after", "1", "--follow"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as follower:
        assert json.loads(follower.stdout.readline()) == events[1]
        box.call("session.destroy")
        assert json.loads(follower.communicate(timeout=TIMEOUT_S)[0])["type"] == "ended"
    assert follower.returncode == 0
