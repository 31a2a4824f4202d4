"""Creating, listing and destroying sessions."""

import time

import pytest

from harness import host
from harness.client import RpcError
from harness.manager import Manager
from harness.waiting import eventually
from harness.web import fetch, request_text


def test_a_session_describes_itself(manager):
    before = time.time()
    with manager.create(kind="shell", ttl_s=500, labels={"team": "blue"}) as box:
        info = box.call("session.get")
        assert before + 499 <= info["expires_at"] <= time.time() + 501
        assert (info["id"], info["kind"], info["state"]) == (box.id, "shell", "running")
        assert (info["labels"], info["width"]) == ({"team": "blue"}, None)
        assert info["limits"]["disk_mb"] == 2048
        assert info["limits"].keys() == info["usage"].keys()
        assert info["limits"].keys() == {"memory_mb", "disk_mb", "cpus", "pids"}


def test_listing_by_labels(manager):
    def listed(**labels):
        return [info["id"] for info in manager.call("session.list", labels=labels)["sessions"]]

    with (
        manager.create(kind="shell", labels={"a": "1", "b": "1"}) as first,
        manager.create(kind="shell", labels={"a": "1"}) as second,
    ):
        assert listed() == listed(a="1") == [first.id, second.id]
        assert listed(a="1", b="1") == [first.id]
        assert listed(a="2") == []
    assert listed() == []


def test_destroying_ends_running_calls_and_may_be_repeated(manager):
    with manager.create(kind="shell") as box:
        box.output("mkfifo /tmp/started")
        running = box.client.send("exec.run", command="echo >/tmp/started; sleep 600")
        box.output("cat /tmp/started")
        manager.call("session.destroy", session=box.id)

        for request in running, box.client.send("session.get"):
            with pytest.raises(RpcError) as error:
                box.client.wait(request)
            assert error.value.data == {"kind": "session_ended", "reason": "destroyed"}


def test_a_creation_that_fails_half_way_leaves_nothing(manager):
    """The proxy reads the rules, and by then the keeper has built everything."""
    own = host.daemons_of(manager.process.pid)
    with pytest.raises(RpcError, match="invalid_params.*example.com/path"):
        manager.create(allow=["example.com/path"])
    assert host.descendants(manager.process.pid) <= own
    assert not list((manager.state_dir / "sessions").iterdir())


def test_a_creation_whose_caller_left_leaves_nothing(manager, site):
    client = manager.connect()
    url = site.add("/leave", lambda request: (client.close(), request.respond("<p>late")))
    client.send("session.create", url=url, allow=["site.test"])

    eventually(lambda: "The caller hung up" in manager.log())
    eventually(lambda: not list((manager.state_dir / "sessions").iterdir()))
    assert manager.call("session.list")["sessions"] == []


def test_past_max_sessions_the_answer_is_capacity():
    with Manager("--max-sessions", "1") as manager:
        with manager.create(kind="shell"):
            body = request_text("session.create", kind="shell")
            response = fetch(f"{manager.url}/v1/rpc", body, manager.token)
            assert response.status == 503
            assert b'"capacity"' in response.content
        with manager.create(kind="shell") as box:
            assert box.output("echo room") == "room\n"
