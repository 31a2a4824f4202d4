"""Filling pools, and finding their sessions, which the API does not name."""

import contextlib
from pathlib import Path

from harness import host
from harness.client import TIMEOUT_S
from harness.waiting import eventually


def pools(manager):
    return manager.call("pool.list")["pools"]


def unlisted(manager):
    """The ids of the sessions that exist and that no client can see."""
    listed = {session["id"] for session in manager.call("session.list")["sessions"]}
    return {path.name for path in (manager.state_dir / "sessions").iterdir()} - listed


def hurry(session_id):
    """Gives it the usual CPU weight. On a busy machine a browser could wait minutes without."""
    for group in host.cgroups_named(session_id):
        for name, usual in (("cpu.shares", "1024"), ("cpu.weight", "100")):
            with contextlib.suppress(OSError):
                Path(group, name).write_text(usual)


def await_full(manager):
    """Returns the ids of the warm sessions, once every pool is full."""
    hurried = set()

    def full():
        now, ids = pools(manager), unlisted(manager)
        for session_id in ids - hurried:
            if (manager.state_dir / "sessions" / session_id / "page").exists():
                hurry(session_id)
                hurried.add(session_id)
        is_full = all(pool["ready"] == pool["size"] for pool in now)
        return is_full and len(ids) == sum(pool["size"] for pool in now) and [ids]

    return eventually(full, TIMEOUT_S)[0]


def fill(manager, size, **like):
    manager.call("pool.set", size=size, like=like)
    return await_full(manager)


def drain(manager):
    for pool in pools(manager):
        manager.call("pool.set", size=0, like=pool["like"])
    await_full(manager)
