"""A load at a limit hurts only itself, and is told of. tests/system runs these on cgroup v2 too."""

import signal

import pytest

from harness import hogs
from harness.hogs import create_limited, limit_event

KILLED = 128 + signal.SIGKILL


@pytest.fixture
def limited(manager, shell):
    """Makes shell sessions. Their neighbour has to come through untouched."""
    yield lambda **limits: create_limited(manager, kind="shell", **limits)
    assert shell.output("echo fine") == "fine\n"
    assert [event for event in shell.client.logged_events() if event["type"] == "limit"] == []


@pytest.mark.parametrize(
    "hog",
    [
        hogs.ONE_HOG.format(400),
        "echo 0 >/proc/self/oom_score_adj; " + hogs.ONE_HOG.format(400),
        hogs.SMALL_HOGS.format(60),
    ],
    ids=["one", "lowered", "many"],
)
def test_a_memory_hog_is_killed_and_the_caller_is_told(limited, hog):
    """I11: memory."""
    with limited(memory_mb=128) as session:
        result = session.run(hog)
        assert (result["exit_code"], result["out_of_memory"]) == (KILLED, True)
        event = limit_event(session, "memory_mb")
        assert event["value"] == 128 and event["killed"] >= 1
        session.client.notification("event", type="exec", out_of_memory=True)

        assert session.run(hogs.ONE_HOG.format(20))["exit_code"] == 0


def test_another_kill_is_not_blamed_on_memory(limited):
    with limited(memory_mb=128) as session:
        assert session.run(hogs.ONE_HOG.format(400))["out_of_memory"]
        result = session.run("kill -9 $$")
        assert (result["exit_code"], result["out_of_memory"]) == (KILLED, False)


def test_no_command_can_hide_from_the_killer(shell):
    assert shell.run("echo -1 >/proc/self/oom_score_adj")["exit_code"] != 0
    assert int(shell.output("cat /proc/1/oom_score_adj")) >= 0


@pytest.mark.parametrize(
    "flood",
    ["head -c 300M /dev/zero >/dev/shm/flood", "mkdir flood; cd flood; seq 23000 | xargs touch"],
    ids=["bytes", "files"],
)
def test_the_largest_disk_fills_before_the_memory(limited, flood):
    """I11: disk."""
    with limited(memory_mb=132, disk_mb=88) as session:
        result = session.run(flood)
        assert "No space left" in result["stderr"] and not result["out_of_memory"]
        assert limit_event(session, "disk_mb")["value"] == 88

        session.output("rm -rf /dev/shm/flood flood && echo again >file")


def test_a_fork_loop_leaves_room_to_end_it(limited):
    """I11: processes."""
    with limited(pids=40) as session:
        result = session.run("echo $$; " + hogs.FORK_LOOP.format(200))
        assert "Cannot fork" in result["stderr"]
        assert limit_event(session, "pids")["value"] == 40
        assert session.call("session.get")["usage"]["pids"] <= 40

        session.output(f"kill -9 -{int(result['stdout'])}")


def test_a_busy_loop_is_held_back(limited):
    """I11: CPU."""
    with limited(cpus=0.05) as session:
        session.call("exec.start", command=hogs.BUSY_LOOP)
        assert limit_event(session, "cpus")["value"] == 0.05
        assert session.output("echo alive") == "alive\n"


def test_a_flood_of_output_takes_no_memory(limited):
    with limited(memory_mb=128) as session:
        result = session.run("head -c 200M /dev/zero", max_output=1000)
        assert (result["exit_code"], result["truncated"]) == (0, True)
