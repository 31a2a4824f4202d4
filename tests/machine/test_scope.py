"""When `serve` runs itself again under systemd-run, for which a script stands in."""

import contextlib
import os
import subprocess
import tempfile
from pathlib import Path

import pytest
from conftest import USER, delegated, manager_in

from harness.manager import BUILD

STAND_IN = """#!/bin/sh
echo "$*" >>{calls}
while [ "$1" != -- ]; do shift; done
shift
{action}
exec "$@"
"""


@contextlib.contextmanager
def systemd_run(action):
    """Gives the variables that lead to the stand-in, and a function that lists its calls."""
    with tempfile.TemporaryDirectory() as name:
        calls, script = Path(name, "calls"), Path(name, "systemd-run")
        calls.touch()
        script.write_text(STAND_IN.format(calls=calls, action=action))
        for path in name, calls, script:
            os.chmod(path, 0o777)
        yield {"PATH": f"{name}:/usr/bin"}, lambda: calls.read_text().splitlines()


@contextlib.contextmanager
def shared(uid, suffix=".scope"):
    """A cgroup that holds another process, as a terminal's does."""
    with delegated(uid, suffix) as cgroup, subprocess.Popen("cat", stdin=subprocess.PIPE) as other:
        (cgroup / "cgroup.procs").write_text(str(other.pid))
        yield cgroup


@pytest.mark.parametrize(("uid", "instance"), [(0, "--system"), (USER, "--user")])
def test_a_shared_cgroup_is_left_for_a_scope(uid, instance):
    # A move needs this right on the common ancestor, which a user's systemd has.
    os.chown("/sys/fs/cgroup/cgroup.procs", uid, uid)
    with (
        shared(uid) as terminal,
        delegated(uid) as scope,
        systemd_run(f"echo 0 >{scope}/cgroup.procs") as (env, calls),
        manager_in(terminal, uid, env=env) as manager,
    ):
        head = f"{instance} --scope --quiet --description=deskbox -p Delegate=yes --"
        flags = " ".join(map(str, manager.process.args[manager.process.args.index("serve") + 1 :]))
        assert calls() == [f"{head} true", f"{head} {BUILD}/libexec/deskbox-manager {flags}"]
        with manager.create(kind="shell", memory_mb=64) as session:
            assert (scope / f"deskbox-{session.id}/memory.max").read_text() == f"{64 << 20}\n"


@pytest.mark.parametrize(
    ("action", "suffix", "count"),
    [("exit 1", ".scope", 1), (":", ".scope", 2), (":", ".service", 0)],
    ids=["refused", "still-shared", "in-a-service"],
)
def test_without_a_scope_it_warns_and_serves(action, suffix, count):
    with (
        shared(0, suffix) as terminal,
        systemd_run(action) as (env, calls),
        manager_in(terminal, 0, env=env) as manager,
    ):
        assert len(calls()) == count
        assert "not enforced: memory_mb cpus pids" in manager.log()


@pytest.mark.parametrize("named", [False, True])
def test_a_cgroup_of_its_own_needs_no_scope(named):
    with (
        shared(0) as terminal,
        delegated(0) as own,
        systemd_run(":") as (env, calls),
    ):
        place, flags = (terminal, ["--cgroup", own]) if named else (own, [])
        with manager_in(place, 0, *flags, env=env) as manager:
            assert calls() == [] and "not enforced" not in manager.log()
        if named:
            assert not list(own.glob("deskbox-*"))
