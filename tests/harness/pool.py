"""Filling pools, and finding their sessions, which the API does not name."""

from harness.client import TIMEOUT_S
from harness.waiting import eventually


def pools(manager):
    return manager.call("pool.list")["pools"]


def unlisted(manager):
    """The ids of the sessions that exist and that no client can see."""
    listed = {session["id"] for session in manager.call("session.list")["sessions"]}
    return {path.name for path in (manager.state_dir / "sessions").iterdir()} - listed


def await_full(manager):
    """Returns the ids of the warm sessions, once every pool is full."""

    def full():
        now, ids = pools(manager), unlisted(manager)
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
