"""Draining, and what /readyz says."""

import json
import select
import signal
import subprocess

import pytest

from harness.client import TIMEOUT_S, RpcError
from harness.manager import DESKBOX, Manager, clean_environment
from harness.waiting import eventually
from harness.web import fetch, request_text


def readiness(manager):
    response = fetch(f"{manager.url}/readyz")
    return response.status, response.content


def start_drain(manager, *flags):
    env = clean_environment(DESKBOX_URL=manager.url, DESKBOX_TOKEN=manager.token)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([DESKBOX, "drain", *flags], env=env, text=True, **pipes)


def warm_count(manager):
    return manager.call("pool.list")["pools"][0]["ready"]


def test_a_drain_serves_its_sessions_to_their_end():
    with Manager() as manager:
        first = manager.create(kind="shell")
        creating = manager.client.send("session.create", kind="shell", setup="sleep 0.2")
        assert manager.call("node.drain")["sessions"] == 2
        second = manager.client.wait(creating)

        with start_drain(manager) as drain:
            assert drain.stdout.readline() == "Draining: 2 sessions left.\n"
            assert readiness(manager) == (503, b"draining\n")
            assert fetch(f"{manager.url}/healthz").status == 200
            refused = fetch(f"{manager.url}/v1/rpc", request_text("session.create"), manager.token)
            assert refused.status == 503
            assert json.loads(refused.content)["error"]["data"]["kind"] == "capacity"

            manager.call("session.destroy", session=second["id"])
            assert drain.stdout.readline() == "Draining: 1 session left.\n"

            # More than the sockets hold, and read only after the last session has gone.
            first.output("head -c 16000000 /dev/zero > /tmp/large")
            reading = first.client.send("file.read", path="/tmp/large")
            assert select.select([first.client.socket.sock], [], [], TIMEOUT_S)[0]
            manager.call("session.destroy", session=first.id)
            assert drain.stdout.readline() == "Drained: the manager stops.\n"
            with first.client:
                assert len(first.client.wait(reading)["data"]) == 16000000
            assert drain.communicate(timeout=TIMEOUT_S) == ("", "")
        assert (drain.returncode, manager.process.wait(TIMEOUT_S)) == (0, 0)


def test_a_drain_can_be_called_off_and_a_full_manager_is_not_ready():
    with Manager("--max-sessions", "2") as manager, manager.create(kind="shell"):
        manager.call("pool.set", size=1, like={"kind": "shell"})
        eventually(lambda: warm_count(manager) == 1)
        assert readiness(manager) == (200, b"ok\n")

        with start_drain(manager, "--timeout", "600") as drain:
            assert drain.stdout.readline() == "Draining: 1 session left.\n"
            assert warm_count(manager) == 0
            assert manager.cli("drain", "--cancel").stdout == b"Serving, with 1 session.\n"
            assert "called off" in drain.communicate(timeout=TIMEOUT_S)[1]
        assert drain.returncode == 1

        eventually(lambda: warm_count(manager) == 1)
        with manager.create(kind="shell") as last:
            assert last.info["warm"]
            assert readiness(manager) == (503, b"full\n")
            expected = {"state": "serving", "ready": False, "sessions": 2, "deadline": None}
            assert manager.call("node.get") == expected
        assert readiness(manager) == (200, b"ok\n")


def test_sigusr1_drains_until_the_deadline():
    with Manager("--drain-timeout", "1") as manager:
        box = manager.create(kind="shell")
        running = box.client.send("exec.run", command="sleep infinity")
        manager.process.send_signal(signal.SIGUSR1)
        with box.client, pytest.raises(RpcError, match="session_ended.*shutdown"):
            box.client.wait(running)
        assert manager.process.wait(TIMEOUT_S) == 0
