"""Extending, idleness, pausing and `deskbox top`. tests/system has the cases that take long."""

import json
import os
import signal
import time

import pytest
from websocket import WebSocketBadStatusException

from harness import host
from harness.client import RpcError, open_websocket
from harness.lifetime import cpu_time_ns, end_of, pause, refusal
from harness.manager import Manager
from harness.waiting import eventually
from harness.web import fetch

SPIN = "setsid sh -c 'while [ ! -e /tmp/stop ]; do :; done' >/dev/null 2>&1 &"


def test_extending_moves_the_end_both_ways(manager):
    with manager.create(kind="shell", ttl_s=100) as box:
        before = time.time()
        end = box.call("session.extend", ttl_s=5000)["expires_at"]
        assert before + 4999 <= end <= time.time() + 5001
        assert box.call("session.get")["expires_at"] == end
        assert refusal(box.client, "session.extend", ttl_s=0).kind == "invalid_params"
        with manager.connect(token=box.ticket("agent")) as agent:
            assert refusal(agent, "session.extend", ttl_s=9000).kind == "forbidden"
            assert refusal(agent, "session.pause").kind == "forbidden"

        running = box.client.send("exec.run", command="sleep 600")
        assert manager.cli("extend", box.id, "1").returncode == 0
        with pytest.raises(RpcError) as error:
            box.client.wait(running)
        assert error.value.data == {"kind": "session_ended", "reason": "expired"}


def test_a_running_call_is_use_and_watching_is_not(manager):
    with manager.create(kind="shell", idle_s=2.5) as box:
        assert box.info["idle_s"] == 2.5
        assert box.output("sleep 3; echo alive") == "alive\n"

        def watch():
            manager.call("session.list")
            for method in "session.get", "control.get", "egress.get", "events.subscribe":
                box.call(method)

        assert end_of(watch) == "idle"


def test_a_paused_session_uses_no_cpu_and_goes_on_where_it_stopped(manager):
    with manager.create(kind="shell", cpus=0.2 if os.geteuid() == 0 else None) as box:
        box.output(SPIN)
        guest = host.session_processes(manager.process.pid, box.id)["deskbox-guest"]
        pause(box)
        assert manager.cli("pause", box.id).returncode == 0
        used = cpu_time_ns(guest)

        assert box.call("session.get")["state"] == "paused"
        assert refusal(box.client, "exec.run", command="true").kind == "paused"
        response = fetch(f"{box.url}/files?path=/etc/hosts", token=manager.token)
        assert (response.status, b'"paused"' in response.content) == (409, True)
        with pytest.raises(WebSocketBadStatusException, match="409"):
            open_websocket(f"{box.url}/ports/80", manager.token)
        assert box.call("egress.set", allow=["example.com"])["allow"] == ["example.com"]
        row = manager.cli("top").stdout.decode().splitlines()[1].split()
        assert row[:2] == [box.id, "paused"]
        assert cpu_time_ns(guest) == used

        assert manager.cli("resume", box.id).returncode == 0
        box.call("session.resume")
        eventually(lambda: cpu_time_ns(guest) > used)
        box.output("touch /tmp/stop")
        assert [event["type"] for event in box.client.logged_events()] == ["paused", "resumed"]


@pytest.mark.parametrize("reason", ["destroyed", "crashed"])
def test_a_paused_session_ends_and_leaves_nothing(manager, reason):
    own = host.daemons_of(manager.process.pid)
    with manager.create(kind="shell") as box:
        running = box.client.send("exec.run", command="sleep 600")
        pause(box)
        if reason == "crashed":
            keeper = host.session_processes(manager.process.pid, box.id)["deskbox-keeper"]
            os.kill(keeper, signal.SIGKILL)
        else:
            manager.call("session.destroy", session=box.id)

        with pytest.raises(RpcError) as error:
            box.client.wait(running)
        assert error.value.data == {"kind": "session_ended", "reason": reason}
        eventually(lambda: not (manager.state_dir / "sessions" / box.id).exists())
        assert host.cgroups_named(box.id) == []
        eventually(lambda: host.descendants(manager.process.pid) <= own)


def test_a_new_manager_finds_a_session_paused():
    with Manager() as first:
        box = first.create(kind="shell")
        pause(box)
        box.client.close()
        first.stop(signal.SIGKILL)
        with Manager(state_dir=first.state_dir) as second:
            assert [info["state"] for info in second.call("session.list")["sessions"]] == ["paused"]
            assert refusal(second.client, "exec.list", session=box.id).kind == "paused"
            second.call("session.resume", session=box.id)
            assert second.call("exec.run", session=box.id, command="echo on")["stdout"] == "on\n"


def test_top_shows_use_against_limits(manager):
    with (
        manager.create(kind="shell", disk_mb=64, labels={"job": "\033[2J"}) as small,
        manager.create(kind="shell", disk_mb=128) as large,
    ):
        large.output("head -c 20M /dev/zero >/tmp/file")
        table = manager.cli("top", "--sort", "disk").stdout.decode()
        heading, *rows = (line.split() for line in table.splitlines())
        disk = heading.index("DISK(MiB)")
        assert [row[0] for row in rows] == [large.id, small.id]
        assert rows[0][disk] in ("20/128", "21/128") and rows[1][disk] in ("0/64", "1/64")
        assert "\033" not in table

        listed = json.loads(manager.cli("top", "--sort", "disk", "--json").stdout)["sessions"]
        assert [info["limits"]["disk_mb"] for info in listed] == [128, 64]
        assert manager.cli("top", "--sort", "colour").returncode == 2


def test_a_pause_does_not_count_for_a_commands_timeout(manager):
    with manager.create(kind="shell") as box:
        began = time.monotonic()
        running = box.client.send("exec.run", command="sleep 600", timeout_s=1)
        box.call("exec.list")
        pause(box)
        time.sleep(1)
        box.call("session.resume")
        assert box.client.wait(running)["timed_out"]
        assert time.monotonic() - began > 1.9
