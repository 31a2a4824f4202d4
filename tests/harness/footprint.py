"""What a manager holds on the host, and the cycle of work that must not add to it."""

import contextlib
import os
import re
from pathlib import Path

from harness import host
from harness.manager import Session
from harness.waiting import eventually

DAEMONS = 3  # The manager, the launcher and its standby.


def descriptors(pid):
    targets = []
    for path in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            targets.append(os.readlink(path))
    return targets


def anonymous_kib(pid):
    return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def cgroups_of(session_ids):
    names = {f"deskbox-{session_id}" for session_id in session_ids}
    return [path for path in host.cgroups_named("deskbox-") if os.path.basename(path) in names]


def cycle(manager):
    """Creates, uses and destroys a shell session, and returns its id."""
    with Session(manager, manager.call("session.create", kind="shell")) as box:
        box.call("events.subscribe")
        box.call("file.write", path="/home/agent/note", data=box.id.encode())
        with manager.connect(token=box.ticket("agent")) as agent:
            assert agent.call("exec.run", command="cat note")["stdout"] == box.id
        box.call("egress.set", allow=["example.com"])
        box.call("exec.start", command="sleep 600")
    return box.id


def measure(manager, session_ids):
    """Of a manager that has no session left, and whose only client is its own."""
    pid = manager.process.pid
    eventually(lambda: len(host.descendants(pid)) == DAEMONS - 1)
    daemons = {pid} | host.descendants(pid)

    # By its answer, the manager has seen the connections close that were closed before.
    manager.call("session.list")
    return {
        "memory_kib": sum(map(anonymous_kib, daemons)),
        "descriptors": sum(len(descriptors(daemon)) for daemon in daemons),
        "mounts": len(host.mounts_of(pid).splitlines()),
        "cgroups": len(cgroups_of(session_ids)),
        "directories": len(list((manager.state_dir / "sessions").iterdir())),
    }
