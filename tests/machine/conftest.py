"""For the tests inside the machine of tests/system/test_cgroup_v2.py, where they are root."""

import contextlib
import os
import socket
import tempfile
from pathlib import Path

import pytest

from harness.manager import Manager

USER = 1234


def pytest_sessionstart():
    if socket.gethostname() != "deskbox-machine":
        pytest.exit("These tests change the machine: tests/system runs them under qemu.", 2)


@contextlib.contextmanager
def delegated(uid, suffix=".scope"):
    """A cgroup as systemd delegates it. Whoever uses it has to leave it empty."""
    path = Path(tempfile.mkdtemp(suffix, dir="/sys/fs/cgroup"))
    path.chmod(0o755)
    for name in ".", "cgroup.procs", "cgroup.subtree_control", "cgroup.threads":
        os.chown(path / name, uid, uid)
    yield path
    path.rmdir()


@contextlib.contextmanager
def manager_in(cgroup, uid, *flags, env=None):
    """Root's is shielded from the OOM killer, which its sessions must not inherit."""
    score = 0 if uid else -1000
    enter = f'echo 0 >{cgroup}/cgroup.procs; echo {score} >/proc/self/oom_score_adj; exec "$@"'
    prefix = ["sh", "-ec", enter, "sh"]
    prefix += ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]
    with tempfile.TemporaryDirectory() as state_dir:
        os.chown(state_dir, uid, uid)
        with Manager(*flags, prefix=prefix, state_dir=state_dir, env=env) as started:
            yield started


@pytest.fixture(scope="session", params=[0, USER], ids=["root", "user"])
def manager(request):
    with delegated(request.param) as cgroup, manager_in(cgroup, request.param) as started:
        assert "not enforced" not in started.log()
        yield started


@pytest.fixture(scope="session")
def shell(manager):
    with manager.create(kind="shell") as session:
        yield session
