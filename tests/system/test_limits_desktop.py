"""The limit checks that need a desktop, or time to pass."""

import time
from pathlib import Path

import pytest

from harness import hogs, host
from harness.hogs import create_limited, limit_event
from harness.manager import Manager
from harness.waiting import eventually

VITAL = "pgrep -x Xvfb; pgrep -x jwm; pgrep -x deskbox-page; pgrep -ox chromium"

SHARED_SEGMENTS = """
import ctypes
libc = ctypes.CDLL(None)
libc.shmat.restype = ctypes.c_void_p
for _ in range(100):
    address = libc.shmat(libc.shmget(0, 4 << 20, 0o600), None, 0)
    ctypes.memset(address, 1, 4 << 20)
"""


@pytest.fixture(scope="module")
def manager():
    with Manager() as started:
        yield started


@pytest.fixture(scope="module")
def desktop(manager):
    with create_limited(manager, memory_mb=768, pids=400) as session:
        session.call("browser.eval", expression="window.mark = 42")
        yield session


@pytest.mark.parametrize(
    ("load", "limit"),
    [
        (hogs.ONE_HOG.format(1200), "memory_mb"),
        ("head -c 250M /dev/zero >/dev/shm/flood" + hogs.SMALL_HOGS.format(170), "memory_mb"),
        ("head -c 1G /dev/zero >/dev/shm/flood", "disk_mb"),
        (hogs.FORK_LOOP.format(600), "pids"),
    ],
    ids=["one-hog", "small-hogs", "disk", "forks"],
)
def test_the_desktop_outlives_a_load(desktop, load, limit):
    """I11: the load is what gets killed."""
    before = desktop.output(VITAL).split()
    assert len(before) == 4

    assert desktop.run(load)["exit_code"] != 0
    limit_event(desktop, limit)
    desktop.call("exec.run", argv=["pkill", "-9", "-x", "sleep"])
    desktop.output("rm -f /dev/shm/flood")

    assert desktop.output(VITAL).split() == before
    assert desktop.call("browser.eval", expression="window.mark")["value"] == 42
    assert desktop.shot().getbbox()


def test_shared_segments_die_with_their_hog(manager):
    with create_limited(manager, kind="shell", memory_mb=128) as session:
        if session.output("cat /proc/sys/kernel/shm_rmid_forced") != "1\n":
            pytest.skip("this kernel keeps the setting from a user namespace")
        assert session.call("exec.run", argv=["python3", "-c", SHARED_SEGMENTS])["out_of_memory"]
        assert len(session.output("cat /proc/sysvipc/shm").splitlines()) == 1
        session.output(hogs.ONE_HOG.format(60))


def test_kills_in_the_background_are_all_counted_in_few_events(manager):
    with create_limited(manager, kind="shell", memory_mb=64) as session:
        hog = hogs.ONE_HOG.format(200)
        session.output(f"(sleep 3; for i in $(seq 10); do {hog}; done) >/dev/null 2>&1 &")
        events = []
        while sum(event["killed"] for event in events) < 10:
            events.append(limit_event(session, "memory_mb"))
        assert sum(event["killed"] for event in events) == 10
        assert all(b["time"] - a["time"] > 4.9 for a, b in zip(events, events[1:], strict=False))


def test_the_keeper_of_an_idle_session_sleeps(manager):
    with create_limited(manager, kind="shell", memory_mb=64) as session:
        assert session.run(hogs.ONE_HOG.format(200))["out_of_memory"]
        keeper = host.session_processes(manager.process.pid, session.id)["deskbox-keeper"]

        def sleeps_for_three_seconds():
            before = Path(f"/proc/{keeper}/schedstat").read_text()
            time.sleep(3)
            return Path(f"/proc/{keeper}/schedstat").read_text() == before

        eventually(sleeps_for_three_seconds)
