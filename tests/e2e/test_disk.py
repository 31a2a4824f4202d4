"""A disk that is larger than the memory."""

import contextlib
import os
import signal
from pathlib import Path

import pytest

from harness.client import RpcError
from harness.hogs import create_limited, limit_event
from harness.host import in_mount_namespace, session_processes
from harness.manager import Manager
from harness.pool import fill
from harness.user import IS_ROOT, ordinary_user
from harness.waiting import eventually

LARGE = {"kind": "shell", "memory_mb": 64, "disk_mb": 256}

needs_loop = pytest.mark.skipif(
    not IS_ROOT or not os.path.exists("/dev/loop-control"), reason="needs root and loop devices"
)


def backing_file(session):
    """What the kernel says is behind the session's loop device, now and later."""
    number = session.output("mountpoint -d /tmp").strip()
    path = Path(f"/sys/dev/block/{number}/loop/backing_file")

    def read():
        try:
            return path.read_text()
        except OSError:
            return None

    return read


@needs_loop
def test_a_large_write_fills_the_disk_and_not_the_memory(manager):
    """I11: a disk beyond memory."""
    with create_limited(manager, **LARGE) as box:
        assert box.output("stat -fc %T /tmp /dev/shm") == "ext2/ext3\ntmpfs\n"
        box.output("head -c 100M /dev/zero >file && head -c 50M /dev/zero >/tmp/file")
        assert 150 <= box.call("session.get")["usage"]["disk_mb"] <= 153

        result = box.run("dd if=/dev/zero of=flood bs=4M count=100")
        assert "No space left" in result["stderr"] and not result["out_of_memory"]
        assert limit_event(box, "disk_mb")["value"] == 256
        assert 240 <= box.call("session.get")["usage"]["disk_mb"] <= 256

        box.output("rm flood && echo again >other && cmp -n 100M file /dev/zero")
        result = box.run("head -c 100M /dev/zero >/dev/shm/flood")
        assert "No space left" in result["stderr"] and not result["out_of_memory"]
        assert box.output("stat -c %s /dev/shm/flood") == f"{32 << 20}\n"


@needs_loop
@pytest.mark.parametrize("ending", ["destroy", "kill"])
def test_the_disk_leaves_nothing(manager, ending):
    """I10: a disk beyond memory."""
    with manager.create(**LARGE) as box:
        read = backing_file(box)
        ours = read()
        assert ours.startswith(str(manager.state_dir)) and ours.endswith("(deleted)\n")
        box.output("head -c 8M /dev/zero >file")
        if ending == "kill":
            keeper = session_processes(manager.process.pid, box.id)["deskbox-keeper"]
            os.kill(keeper, signal.SIGKILL)
            eventually(lambda: read() != ours)
    eventually(lambda: read() != ours)
    assert "loop" not in Path(f"/proc/{manager.process.pid}/mounts").read_text()


@needs_loop
def test_a_pool_serves_only_its_own_kind_of_disk(manager):
    def is_warm(**params):
        with manager.create(**params) as box:
            return box.info["warm"]

    fill(manager, 1, kind="shell")
    assert not is_warm(**LARGE)
    manager.call("pool.set", size=0, like={"kind": "shell"})

    fill(manager, 1, **LARGE)
    assert not is_warm(kind="shell", disk_mb=256)
    assert not is_warm(**LARGE | {"disk_mb": 300})
    with manager.create(**LARGE | {"memory_mb": 128}) as box:
        assert box.info["warm"] and box.info["limits"]["disk_mb"] == 256
        assert box.output("df -m --output=size /dev/shm").split()[1] == "64"
    assert manager.call("pool.set", size=0, like=LARGE) == {"pools": []}


@needs_loop
def test_more_than_the_host_has_is_refused(manager):
    host = os.statvfs(manager.state_dir)
    disk_mb = (host.f_blocks * host.f_frsize >> 20) + 4096
    if disk_mb > 4194304:
        pytest.skip("the host's disk holds the largest that can be asked for")
    with pytest.raises(RpcError, match=f"has room for .* not {disk_mb}") as refusal:
        manager.create(kind="shell", disk_mb=disk_mb)
    assert refusal.value.kind == "capacity"


@needs_loop
def test_the_file_is_never_in_memory(tmp_path):
    prefix = in_mount_namespace(f"mount -t tmpfs none {tmp_path}")
    with (
        Manager("--data-dir", tmp_path / "data", prefix=prefix) as manager,
        manager.create(**LARGE) as box,
    ):
        assert backing_file(box)().startswith(str(manager.state_dir))

    env = {"DESKBOX_TOKEN": "t" * 32}
    with (
        Manager(state_dir=tmp_path / "state", prefix=prefix, env=env) as manager,
        pytest.raises(RpcError, match="--data-dir on a local disk"),
    ):
        manager.create(**LARGE)


def test_an_ordinary_user_is_refused_a_disk_that_could_fill_the_memory():
    with (
        ordinary_user() if IS_ROOT else contextlib.nullcontext({}) as user,
        Manager(**user) as manager,
    ):
        with pytest.raises(RpcError, match='"memory_mb" of 134 or more, or .* as root'):
            manager.create(kind="shell", memory_mb=132, disk_mb=89)
        with manager.create(kind="shell", disk_mb=2730) as box:
            assert box.output("stat -fc %T /tmp") == "tmpfs\n"
