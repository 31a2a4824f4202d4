"""For the tests of a session's lifetime."""

import contextlib
import os
from pathlib import Path

import pytest

from harness import host
from harness.client import RpcError
from harness.waiting import eventually


def refusal(client, method, /, **params):
    with pytest.raises(RpcError) as error:
        client.call(method, **params)
    return error.value


def pause(session, is_shared=False):
    """Skips the test for an ordinary user whose manager has no cgroup, and says so."""
    try:
        session.call("session.pause")
    except RpcError as error:
        if error.kind != "unsupported" or os.geteuid() == 0:
            raise
        assert "cgroup" in error.message
        assert session.output("echo on") == "on\n"
        if not is_shared:
            session.manager.call("session.destroy", session=session.id)
        pytest.skip("pausing needs a cgroup")


@contextlib.contextmanager
def paused(session):
    """For a session that other tests go on to use."""
    pause(session, is_shared=True)
    try:
        yield
    finally:
        session.call("session.resume")


def end_of(action):
    """Repeats action until its session has ended, and returns why."""

    def attempt():
        try:
            action()
        except RpcError as error:
            assert error.kind == "session_ended", error
            return error.data["reason"]

    return eventually(attempt)


def cpu_time_ns(pid):
    """Of the threads of a process and of its descendants."""
    total = 0
    for member in {pid} | host.descendants(pid):
        for path in Path(f"/proc/{member}/task").glob("*/schedstat"):
            with contextlib.suppress(OSError):
                total += int(path.read_text().split()[0])
    return total
