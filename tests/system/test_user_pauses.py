"""Pausing under an ordinary user's manager, with and without a freezer that is delegated to it."""

import os
import signal
from pathlib import Path

import pytest

from harness import host
from harness.client import RpcError
from harness.lifetime import cpu_time_ns, refusal
from harness.manager import Manager
from harness.pool import fill
from harness.user import ORDINARY_UID, ordinary_user
from harness.waiting import eventually

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can delegate a cgroup")


@pytest.fixture(scope="module")
def freezer():
    """A freezer cgroup beneath our own, which belongs to the ordinary user."""
    lines = [line.split(":") for line in Path("/proc/self/cgroup").read_text().splitlines()]
    own = next((path for _, names, path in lines if names == "freezer"), None)
    if own is None:
        pytest.skip("needs a freezer cgroup of v1")
    group = Path(f"/sys/fs/cgroup/freezer{own}/pause-test-{os.getpid()}")
    group.mkdir()
    for path in group, *group.iterdir():
        os.chown(path, ORDINARY_UID, ORDINARY_UID)
    yield group
    eventually(lambda: not (group / "cgroup.procs").read_text())
    group.rmdir()


@pytest.fixture(scope="module")
def manager(freezer):
    enter = ["sh", "-c", f'echo $$ >{freezer}/cgroup.procs && exec "$@"', "sh"]
    with ordinary_user() as user, Manager(**user | {"prefix": enter + user["prefix"]}) as started:
        yield started


def test_without_a_freezer_the_session_runs_on():
    with ordinary_user() as user, Manager(**user) as manager, manager.create(kind="shell") as box:
        error = refusal(box.client, "session.pause")
        assert error.kind == "unsupported" and "cgroup" in error.message
        assert box.call("session.get")["state"] == "running"
        box.call("session.resume")
        assert box.output("echo on") == "on\n"


def test_a_browser_stops_and_goes_on(manager):
    with manager.create(kind="headless", width=640, height=480) as box:
        workers = host.session_processes(manager.process.pid, box.id)
        stopped = workers["deskbox-guest"], workers["deskbox-display"]
        running = box.client.send("exec.run", command="until [ -e /tmp/go ]; do :; done; echo done")
        box.call("exec.list")
        box.call("session.pause")
        used = [cpu_time_ns(pid) for pid in stopped]
        assert refusal(box.client, "screen.shot").kind == "paused"
        assert manager.cli("top").stdout.decode().splitlines()[1].split()[:2] == [box.id, "paused"]
        assert [cpu_time_ns(pid) for pid in stopped] == used

        box.call("session.resume")
        box.output("touch /tmp/go")
        assert box.client.wait(running)["stdout"] == "done\n"
        assert box.shot().size == (640, 480)


@pytest.mark.parametrize("reason", ["destroyed", "crashed", "expired", "idle"])
def test_a_claimed_session_ends_while_paused_and_leaves_nothing(manager, reason):
    own = host.descendants(manager.process.pid)
    fill(manager, 1, kind="shell")
    with manager.create(kind="shell", disk_mb=64, idle_s=4 if reason == "idle" else None) as box:
        running = box.client.send("exec.run", command="sleep 600")
        manager.call("pool.set", size=0, like={"kind": "shell"})
        assert box.info["warm"]
        box.call("session.pause")
        if reason == "crashed":
            keeper = host.session_processes(manager.process.pid, box.id)["deskbox-keeper"]
            os.kill(keeper, signal.SIGKILL)
        elif reason == "expired":
            box.call("session.extend", ttl_s=1)
        elif reason == "destroyed":
            manager.call("session.destroy", session=box.id)

        with pytest.raises(RpcError) as error:
            box.client.wait(running)
        assert error.value.data == {"kind": "session_ended", "reason": reason}
        eventually(lambda: not (manager.state_dir / "sessions" / box.id).exists())
        assert host.cgroups_named(box.id) == []
        eventually(lambda: host.descendants(manager.process.pid) <= own)
