"""The freezer of cgroup v2."""

import time

from harness import hogs
from harness.host import cgroups_named


def test_a_paused_session_uses_no_cpu_and_can_be_destroyed(manager):
    with manager.create(kind="shell") as session:
        (cgroup,) = cgroups_named(session.id)

        def uses_cpu():
            with open(f"{cgroup}/cpu.stat") as before, open(f"{cgroup}/cpu.stat") as after:
                usage = before.readline()
                time.sleep(1)
                return after.readline() != usage

        session.call("exec.start", command=hogs.BUSY_LOOP)
        session.call("session.pause")
        assert not uses_cpu()
        session.call("session.resume")
        assert uses_cpu()
        session.call("session.pause")
    assert cgroups_named(session.id) == []
