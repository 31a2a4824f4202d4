"""What outlasts the manager and the launcher. tests/system/test_chaos.py kills at random."""

import os
import signal

import pytest
from websocket import WebSocketBadStatusException

from harness import host
from harness.client import TIMEOUT_S, RpcError
from harness.manager import Manager
from harness.waiting import eventually


def child_named(parent, name):
    def find():
        children = [pid for pid, its in host.processes().items() if its == parent]
        return next((pid for pid in children if host.name_of(pid) == name[:15]), None)

    return eventually(find)


def test_after_kill_9_a_new_manager_finds_all_of_every_session(tmp_path, site):
    fetch = "curl -so /dev/null -w '%{http_code}' http://site.test/page"
    site.add("/page", "hello")
    with Manager(*site.flags, state_dir=tmp_path) as first:
        boxes = [first.create(kind="shell", ttl_s=300) for _ in range(4)]
        box = boxes[0]
        viewer_ticket, agent_ticket = box.ticket("view"), box.ticket("agent")
        box.call("egress.set", allow=[site.name], deny=["other.test"])
        policy = box.call("egress.get")
        box.call("events.subscribe")
        job = box.call("exec.start", command="read line; echo got $line")["process"]
        seen = box.client.notification("event", type="exec")
        first.stop(signal.SIGKILL)

        with Manager(state_dir=tmp_path) as second, second.connect(token=agent_ticket) as agent:
            found = second.call("session.list")["sessions"]
            for field in "id", "expires_at", "limits":
                assert [one[field] for one in found] == [one.info[field] for one in boxes]
            assert agent.call("egress.get") == policy
            assert agent.call("exec.run", command=fetch)["stdout"] == "200"

            agent.call("exec.attach", process=job)
            agent.call("exec.write", process=job, data=b"this\n")
            assert agent.notification("exec.output")["data"] == b"got this\n"

            with second.connect(token=viewer_ticket) as viewer:
                viewer.call("events.subscribe", after=seen["seq"] - 1)
                assert viewer.notification("event") == seen
                assert viewer.notification("event")["seq"] == seen["seq"] + 1
                with pytest.raises(RpcError, match="forbidden"):
                    viewer.call("exec.run", command="true")


def test_a_new_manager_says_why_sessions_ended_before_it_started(tmp_path):
    with Manager(state_dir=tmp_path) as first:
        reasons = "destroyed", "crashed", "terminated", "expired"
        boxes = {reason: first.create(kind="shell") for reason in reasons}
        keepers = {
            reason: host.session_processes(first.process.pid, box.id)["deskbox-keeper"]
            for reason, box in boxes.items()
        }
        ticket = boxes["expired"].ticket("agent")
        first.call("session.destroy", session=boxes["destroyed"].id)
        boxes["expired"].call("session.extend", ttl_s=1)
        first.stop(signal.SIGKILL)
        os.kill(keepers["crashed"], signal.SIGKILL)
        os.kill(keepers["terminated"], signal.SIGTERM)
        eventually(lambda: not host.processes().keys() & keepers.values())

        with Manager(state_dir=tmp_path) as second:
            for reason, box in boxes.items():
                with pytest.raises(RpcError) as error:
                    second.call("exec.run", session=box.id, command="true")
                assert error.value.data == {"kind": "session_ended", "reason": reason}
                second.call("session.destroy", session=box.id)
            with second.connect() as client, pytest.raises(RpcError, match="expired"):
                client.call("events.subscribe", session=boxes["expired"].id)
            with pytest.raises(WebSocketBadStatusException, match="401"):
                second.connect(token=ticket)
            for unknown in "local-0", "../token":
                with pytest.raises(RpcError, match="not_found"):
                    second.call("session.get", session=unknown)


def test_only_the_latest_ends_are_kept(tmp_path):
    (tmp_path / "endings").mkdir()
    for age in range(1100):
        (tmp_path / f"endings/local-{age}").write_text("idle")
        os.utime(tmp_path / f"endings/local-{age}", (0, 5000 - age))
    with Manager(state_dir=tmp_path):
        assert set(os.listdir(tmp_path / "endings")) == {f"local-{age}" for age in range(1024)}


def test_the_standby_takes_over_from_a_dead_launcher_again_and_again():
    with Manager() as manager:
        old = manager.create(kind="shell")
        launcher = child_named(manager.process.pid, "deskbox-launcher")
        for number in signal.SIGKILL, signal.SIGTERM:
            lost = child_named(launcher, "deskbox-standby")
            os.kill(lost, number)
            eventually(lambda gone=lost: host.name_of(gone) is None)

        for _ in range(3):
            standby = child_named(launcher, "deskbox-standby")
            os.kill(launcher, signal.SIGKILL)
            eventually(lambda gone=launcher: gone not in host.processes())
            launcher = standby
            assert manager.create(kind="shell").output("echo new") == "new\n"
        assert old.output("echo old") == "old\n"

        last = {launcher, child_named(launcher, "deskbox-standby")}
        assert manager.stop() == 0
        assert not last & host.processes().keys()
        for folder in "sessions", "templates":
            assert not list((manager.state_dir / folder).iterdir())


def test_with_no_launcher_left_the_manager_exits_and_the_sessions_stay(tmp_path):
    with Manager(state_dir=tmp_path) as first:
        box = first.create(kind="shell")
        launcher = child_named(first.process.pid, "deskbox-launcher")
        standby = child_named(launcher, "deskbox-standby")
        os.kill(launcher, signal.SIGSTOP)
        for pid in standby, launcher:
            os.kill(pid, signal.SIGKILL)
        assert first.process.wait(TIMEOUT_S) == 1
        assert "start deskbox serve again" in first.log()
    with Manager(state_dir=tmp_path) as second:
        assert second.call("exec.run", session=box.id, command="echo on")["stdout"] == "on\n"
