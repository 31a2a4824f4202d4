"""A manager as one node of a fleet. tests/system/test_fleet.py has the fleet itself."""

import json
import re
import subprocess

import pytest

import deskbox
from deskbox import errors
from harness.client import TIMEOUT_S, RpcError
from harness.manager import DESKBOX, Manager, clean_environment
from harness.web import fetch, post, request_text

TOKEN = {"DESKBOX_TOKEN": "one-token-for-every-node-of-the-fleet"}


@pytest.fixture(scope="module")
def boxes():
    """One session on each of two nodes. The first name starts the second."""
    with (
        Manager("--node", "a", "--max-sessions", "1", env=TOKEN) as first,
        Manager("--node", "a-1", env=TOKEN) as second,
        first.create(kind="shell") as one,
        second.create(kind="shell") as other,
    ):
        yield one, other


@pytest.mark.parametrize("name", ["Node", "a.b", "a/b", "-a", "a-", "a\nb", "é", "n" * 31])
def test_a_malformed_name_stops_the_start(name, tmp_path):
    command = [DESKBOX, "serve", "--state-dir", tmp_path / "state", f"--node={name}"]
    done = subprocess.run(command, env=clean_environment(), capture_output=True, timeout=TIMEOUT_S)
    assert done.returncode == 2 and not (tmp_path / "state").exists()
    assert done.stderr.count(b"\n") == 1 and b"--node takes up to 30" in done.stderr


def test_a_session_of_another_node_is_named_as_such(boxes):
    assert re.fullmatch("a-[0-9a-f]{32}", boxes[0].id)
    assert re.fullmatch("a-1-[0-9a-f]{32}", boxes[1].id)
    with pytest.raises(RpcError, match='belongs to the node "a-1", and this is "a"') as refusal:
        boxes[0].manager.call("session.get", session=boxes[1].id)
    assert refusal.value.data == {"kind": "not_found", "node": "a"}
    with pytest.raises(RpcError, match="There is no session"):
        boxes[0].manager.call("session.get", session="a-" + "0" * 32)


def test_a_node_answers_beneath_its_own_name_only(boxes):
    node = boxes[0].manager
    with node.connect("/v1/nodes/a/rpc") as client:
        assert client.call("session.list")["node"] == "a"
    assert post(f"{node.url}/v1/nodes/a", node.token, "session.list")["node"] == "a"
    assert fetch(f"{node.url}/v1/nodes/a/metrics").status == 401
    assert node.call("console.code")["url"].startswith(f"{node.url}/v1/nodes/a/#code=")

    for path in "a-1/rpc", "NAME/rpc", "/rpc", "a", "a/rpc/", "a/v1/nodes/a/rpc":
        answer = fetch(f"{node.url}/v1/nodes/{path}", request_text("session.list"), node.token)
        assert answer.status == 404, path
    with pytest.raises(errors.NotFound, match='This is the node "a", and not "a-1"'):
        deskbox.Deskbox(f"{node.url}/v1/nodes/a-1", node.token).call("session.list")


def test_a_full_node_that_was_asked_by_name_is_asked_once(boxes):
    node = boxes[0].manager
    url = f"{node.url}/v1/nodes/a"
    with pytest.raises(errors.Capacity):
        deskbox.Deskbox(url, node.token).create(kind="shell")
    done = node.cli("create", "--kind", "shell", env={"DESKBOX_URL": url})
    assert b"limit of 1 sessions" in done.stderr
    metrics = fetch(f"{url}/metrics", token=node.token).content.decode()
    assert re.findall(r'^deskbox_.*kind="capacity".* (\d+)$', metrics, re.M) == ["2"]


def test_ls_takes_nodes(boxes):
    cli, other_url = boxes[0].manager.cli, boxes[1].manager.url

    def listed(done):
        return [session["id"] for session in json.loads(done.stdout)["sessions"]]

    both = cli("ls", "--json", "a", other_url, "a")
    assert (listed(both), both.returncode, both.stderr) == ([box.id for box in boxes], 0, b"")
    partial = cli("ls", "--json", "a,gone")
    assert (listed(partial), partial.returncode) == ([boxes[0].id], 1)
    assert b"gone is left out" in partial.stderr
    assert b"of the node a alone" in cli("ls").stderr
    assert b"A node is a name such as" in cli("ls", "No/Node").stderr


def test_a_part_of_a_fleet_has_no_only_session(boxes):
    cli = boxes[0].manager.cli
    assert b"Only the node a was asked" in cli("rm").stderr
    assert b"Not every node" in cli("rm", env={"DESKBOX_NODES": "a gone"}).stderr
    assert boxes[0].call("session.get")["state"] == "running"


def test_the_local_token_goes_to_no_other_url(boxes):
    with Manager() as local:
        unset = {"DESKBOX_URL": "", "DESKBOX_TOKEN": ""}
        done = local.cli("ls", "--state-dir", local.state_dir, boxes[0].manager.url, env=unset)
    assert b"sent to no other URL" in done.stderr
