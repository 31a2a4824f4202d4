"""Changing the policy of a live session, `ask`, and their commands."""

import json
import os
import signal
import subprocess
import time

import pytest

from harness import host
from harness.client import TIMEOUT_S, RpcError
from harness.manager import DESKBOX, Manager, clean_environment
from harness.waiting import eventually
from harness.wire import RawServer, entries, fetch, last_decision, python, read_until, talk

GREETING = "127.0.0.1"


@pytest.fixture(scope="module")
def raw():
    """raw.test, on ports 7000 and 7001."""
    with RawServer() as server:
        yield server


@pytest.fixture(scope="module")
def manager(sites, raw):
    flags = [f"--map-host=raw.test:{port}=127.0.0.1:{raw.port}" for port in (7000, 7001)]
    with Manager(*sites[0].flags, *sites[1].flags, *flags) as started:
        yield started


@pytest.fixture
def box(manager, raw, site, other_site):
    """It may reach site.test, and its client hears its events."""
    raw.script(lambda connection: connection.sendall(GREETING.encode()))
    site.add("/", "hello")
    other_site.add("/", "other")
    with manager.create(kind="shell", allow=["site.test"]) as session:
        session.call("events.subscribe")
        yield session


def rules(session):
    policy = session.call("egress.get")
    return policy["allow"], policy["deny"]


def start(session, command):
    """Returns a function that waits for its output."""
    request = session.client.send("exec.run", command=command)
    return lambda: session.client.wait(request)["stdout"]


def question(session):
    event = session.client.notification("event", type="ask")
    return event["host"], event["port"]


def output(done):
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def test_each_part_given_replaces_the_old(box):
    policy = box.call("egress.set", deny=["Other.test."])
    assert policy == box.call("egress.get")
    assert (policy["allow"], policy["deny"], policy["ask"]) == (
        ["site.test"],
        ["other.test"],
        False,
    )

    box.call("egress.set", allow=["*.test"], deny=None)
    assert fetch(box, "http://other.test/")[0] == 403
    box.call("egress.set", deny=[])
    assert fetch(box, "http://other.test/") == (200, "other")
    box.call("egress.set", allow=[])
    assert fetch(box, "http://site.test/")[0] == 403


@pytest.mark.parametrize("method", ["egress.set", "egress.edit"])
def test_a_bad_policy_changes_nothing(box, method):
    before = box.call("egress.get")
    with pytest.raises(RpcError, match='invalid_params: The rule "a.test/x" .* write "a.test"'):
        box.call(method, allow=["other.test"], deny=["site.test", "a.test/x"])
    with pytest.raises(RpcError, match="invalid_params.*alow"):
        box.call(method, alow=["*"])
    assert box.call("egress.get") == before
    assert fetch(box, "http://site.test/") == (200, "hello")


def test_changes_at_once_all_count(box):
    wanted = [f"h{n}.test:{8000 + n}" if n % 2 else f"h{n}.test" for n in range(20)]
    for request in [box.client.send("egress.edit", allow=[rule]) for rule in wanted]:
        box.client.wait(request)
    assert rules(box) == (["site.test", *wanted], [])


def test_a_policy_whose_ports_cannot_be_opened_changes_nothing(box):
    first = [f"a.test:{port}" for port in range(1000, 1200)]
    box.call("egress.set", allow=first)
    with pytest.raises(RpcError, match="capacity.*different ports"):
        box.call("egress.set", allow=[f"a.test:{port}" for port in range(2000, 2200)])
    assert rules(box) == (first, [])
    assert box.call("egress.set", allow=["a.test:1000"])["allow"] == ["a.test:1000"]


def test_removing_a_host_cuts_its_connections_only(box, raw):
    raw.script(lambda connection: connection.sendall(read_until(connection, b"\n")))
    box.call("egress.set", allow=["raw.test:7000", "raw.test:7001"])
    finish = start(
        box,
        "exec 3<>/dev/tcp/raw.test/7000 4<>/dev/tcp/raw.test/7001; "
        "cat <&3 2>&1; echo still here >&4; cat <&4",
    )
    eventually(lambda: len(entries(box)) == 2)
    box.call("egress.set", allow=["raw.test:7001"])
    cut, kept = finish().splitlines()
    assert "reset" in cut and kept == "still here"
    reason = "the policy has changed, and no rule allows it"
    assert last_decision(box) == ("raw.test", 7000, "denied", reason)


def test_an_idle_connection_does_not_keep_an_old_denial(box):
    finish = start(box, "cat </dev/tcp/other.test/80")
    box.client.notification("event", type="blocked")
    began = time.monotonic()
    box.call("egress.edit", allow=["other.test"])
    assert finish() == "" and time.monotonic() - began < 8


def test_a_restarted_proxy_has_the_new_policy_and_the_operators_flags(manager, box):
    box.call("egress.set", allow=["raw.test:7001"])
    policy = box.call("egress.set", allow=["raw.test:7000"], deny=["a.test"], ask_timeout_s=9)
    processes = host.session_processes(manager.process.pid, box.id)
    os.kill(processes["deskbox-proxy"], signal.SIGKILL)
    box.client.notification("event", type="restarted")

    assert box.call("egress.get") == policy
    assert talk(box, "raw.test", 7000, b"") == GREETING
    assert talk(box, "raw.test", 7001, b"") == "<reset>"
    assert fetch(box, "http://site.test/")[0] == 403


def test_blocked_events_are_rationed(box):
    assert fetch(box, "http://site.test/")[0] == 200
    box.run("curl -s 'http://other.test/[1-5]' 'http://h[1-200].test/'")
    first, second, *others = box.client.logged_events()
    assert (first["type"], first["host"], first["port"]) == ("blocked", "other.test", 80)
    assert (first["reason"], first["skipped"]) == ("no rule allows it", 0)
    assert (second["host"], second["skipped"]) == ("h1.test", 4)
    assert 30 <= len(others) < 38
    assert len(entries(box)) == 206


def test_many_connections_ask_once_and_a_person_allows_them(manager, site, other_site):
    other_site.add("/", "other")
    with manager.create(kind="shell", ask=True, deny=["site.test"]) as box:
        box.call("events.subscribe")
        finish = start(box, "for i in 1 2 3 4; do curl -s http://other.test/ & done; wait")
        assert question(box) == ("other.test", 80)
        assert "denies it" in fetch(box, "http://site.test/")[1]

        with manager.connect(token=box.ticket("control")) as person:
            (asked,) = person.call("egress.get")["questions"]
            assert (asked["host"], asked["port"]) == ("other.test", 80)
            assert 0 < asked["expires_at"] - time.time() <= 60
            assert other_site.connections == 0
            policy = person.call("egress.answer", host="OTHER.test.", port=80, allow=True)

        assert (policy["allow"], policy["questions"]) == (["other.test"], [])
        assert finish() == "other" * 4
        assert fetch(box, "https://other.test/", "-k") == (200, "other")
        asked, blocked, answered = box.client.logged_events()
        assert (asked["type"], blocked["host"]) == ("ask", "site.test")
        assert (answered["type"], answered["verdict"]) == ("answered", "allowed")


def test_an_answer_must_fit_an_open_question(box, other_site):
    box.call("egress.set", ask=True)
    finish = start(box, "curl -sk https://other.test/")
    assert question(box) == ("other.test", 443)
    asked = {"host": "other.test", "port": 443, "allow": True}
    for rule in "a.test", "*.other.test", "*.her.test", "other.test:80":
        with pytest.raises(RpcError, match="invalid_params.*does not cover other.test"):
            box.call("egress.answer", **asked, rule=rule)
    for change in {"host": "a.test"}, {"port": 80}:
        with pytest.raises(RpcError, match="not_found"):
            box.call("egress.answer", **asked | change, rule="*")
    assert other_site.connections == 0

    assert box.call("egress.answer", **asked, rule="*.test")["allow"] == ["site.test", "*.test"]
    assert finish() == "other"


def test_the_ways_to_say_no(box, other_site):
    box.call("egress.set", ask=True, ask_timeout_s=1)
    status, page = fetch(box, "http://other.test/")
    assert status == 403 and "nobody answered within 1 s" in page
    assert question(box) == ("other.test", 80)
    box.client.notification("event", type="answered", host="other.test", verdict="expired")
    assert rules(box) == (["site.test"], [])

    for method, params, reason in (
        ("egress.set", {"ask": False}, "no rule allows it."),
        ("egress.answer", {"host": "other.test", "allow": False}, "the rule other.test denies it"),
    ):
        box.call("egress.set", ask=True, ask_timeout_s=60)
        finish = start(box, "curl -s http://other.test/")
        assert question(box) == ("other.test", 80)
        assert box.call(method, **params)["questions"] == []
        assert reason in finish()
        box.client.notification("event", type="answered", port=80, verdict="denied")
    assert other_site.connections == 0


@pytest.mark.parametrize(
    ("name", "count", "limit"), [("h{n}.test", 32, "32 questions"), ("h.test", 512, "512 conn")]
)
def test_what_waits_is_bounded(box, name, count, limit):
    box.call("egress.set", ask=True)
    script = rf"""
        import select
        held = [connect(f"{name}", 80) for n in range({count} + 1)]
        for connection in held:
            connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
        result(read_all(select.select(held, [], [])[0][0]))
        """
    assert limit in python(box, script)
    assert len(entries(box)) == 1
    assert fetch(box, "http://site.test/") == (200, "hello")


def test_nothing_waits_for_an_answer_before_the_session_is_visible(manager):
    setup = "curl -s http://other.test/ | grep -q 'no rule allows it\\.'"
    with manager.create(kind="shell", ask=True, setup=setup) as session:
        assert session.call("egress.get")["ask"]


def test_allow_deny_and_policy_commands(manager, box):
    output(manager.cli("deny", box.id, "site.test", "*.ads.test"))
    assert fetch(box, "http://site.test/")[0] == 403
    output(manager.cli("allow", box.id, "https://Site.test/", "other.test"))
    assert rules(box) == (["site.test", "other.test"], ["*.ads.test"])
    assert fetch(box, "http://other.test/") == (200, "other")

    for arguments, status, complaint in (
        (["allow", box.id, "x.ads.test"], 1, '"*.ads.test" is denied'),
        (["allow", box.id, "--remove", "site.test", "typo.test"], 1, '"typo.test" is not in'),
        (["allow", box.id], 2, "Name a rule"),
        (["policy", box.id, "--ask", "maybe"], 2, "on or off"),
    ):
        done = manager.cli(*arguments)
        assert done.returncode == status and complaint in done.stderr.decode()

    output(manager.cli("allow", box.id, "--remove", "--file", "-", input=b"other.test\n"))
    shown = output(manager.cli("policy", box.id))
    assert shown == "allow  site.test\ndeny   *.ads.test\nask    off\n"
    flags = ["--clear", "--allow", "a.test", "--ask", "on", "--ask-timeout", "5"]
    assert output(manager.cli("policy", box.id, *flags)) == "allow  a.test\nask    on, for 5 s\n"


def test_answer_command(manager):
    session = output(manager.cli("create", "--kind", "shell", "--ask", "--allow", "a:7000")).strip()
    command = "cat </dev/tcp/raw.test/7000"
    with manager.connect(f"/v1/sessions/{session}/rpc") as client:
        held = client.send("exec.run", command=command)
        eventually(lambda: "waiting  raw.test:7000" in output(manager.cli("policy", session)))
        assert manager.cli("answer", session, "yes", "raw.test").returncode == 2
        output(manager.cli("answer", session, "allow", "raw.test:7000"))
        assert client.wait(held)["exit_code"] == 0
        assert client.call("egress.get")["allow"] == ["a:7000", "raw.test:7000"]
        client.call("session.destroy")


def test_what_one_session_reached_is_the_rules_of_the_next(manager, box, tmp_path):
    box.call("egress.set", allow=["*", "*:7000"], deny=["other.test"])
    box.run("curl -sk http{,s}://site.test/ http://other.test/; cat </dev/tcp/raw.test/7000")
    heading, *rows = output(manager.cli("egress", box.id)).splitlines()
    assert heading.split() == ["TIME", "VERDICT", "HOST", "SENT", "RECEIVED", "REASON"]
    assert rows[2].split()[1:3] == ["denied", "other.test:80"] and len(rows) == 4
    assert json.loads(output(manager.cli("egress", box.id, "--json"))) == box.call("egress.log")

    path = tmp_path / "rules.txt"
    path.write_text(output(manager.cli("egress", box.id, "--as-rules")))
    flags = ["--kind", "shell", "--allow", "a.test", "--allow-file", path]
    second = output(manager.cli("create", *flags)).strip()
    policy = manager.call("egress.get", session=second)
    manager.call("session.destroy", session=second)
    assert policy["allow"] == ["a.test", "site.test", "raw.test:7000"]


def test_a_bad_rule_in_a_file_is_given_its_line(manager, tmp_path):
    path = tmp_path / "rules.txt"
    path.write_text("# Hosts\r\na.test\r\n\r\n  bücher.test/docs  # Books\r\n", encoding="utf-16")
    done = manager.cli("create", "--kind", "shell", "--allow-file", path)
    assert done.returncode == 1
    assert done.stderr.decode().startswith(f'deskbox: {path}, line 4: The rule "bücher.test/docs"')
    assert manager.cli("create", "--allow-file", tmp_path / "missing").returncode == 2


def test_a_viewer_follows_the_log_until_the_session_ends(manager, box):
    fetch(box, "http://site.test/")
    env = clean_environment(DESKBOX_URL=manager.url, DESKBOX_TOKEN=box.ticket("view"))
    command = ["timeout", str(TIMEOUT_S), DESKBOX, "egress", "--follow", "--json"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as follower:
        assert json.loads(follower.stdout.readline())["host"] == "site.test"
        fetch(box, "http://other.test/")
        assert json.loads(follower.stdout.readline())["verdict"] == "denied"
        box.call("session.destroy")
        assert follower.stdout.read() == b""
    assert follower.returncode == 0
