"""The operator's log: its two formats, what is never in it, and readers that fall behind."""

import contextlib
import json
import os
import pty
import signal
import socket
import time
from datetime import datetime

import pytest

from harness.client import RpcError
from harness.host import descendants, name_of, session_processes
from harness.manager import Manager
from harness.metrics import scrape
from harness.site import Site
from harness.waiting import eventually
from harness.web import fetch

CANARY = "canary7f3a"
FORM = "<input autofocus><script>oninput = e => console.error(e.target.value)</script>"
HOSTILE = r"begin\033[2J\n{\042level\042:1}\\\302\233\377\342\200\250end"


def kill(manager, box, name):
    pid = session_processes(manager.process.pid, box.id)[name]
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: session_processes(manager.process.pid, box.id).get(name, pid) != pid)


def kill_launcher(manager):
    def find(name):
        return [pid for pid in descendants(manager.process.pid) if name_of(pid) == name]

    eventually(lambda: find("deskbox-standby"))
    os.kill(find("deskbox-launche")[0], signal.SIGKILL)


def fail_in_many_ways(manager, box):
    for method, params in [
        (CANARY, {}),
        ("keyboard.press", {"keys": CANARY}),
        ("file.read", {"path": f"/{CANARY}"}),
        ("browser.eval", {"expression": f"throw '{CANARY}'"}),
        ("session.revoke", {"ticket": CANARY}),
    ]:
        with pytest.raises(RpcError):
            box.call(method, **params)
    with pytest.raises(RpcError, match="setup_failed"):
        manager.create(kind="shell", setup=f"echo {CANARY}; false")
    assert fetch(f"{box.url}/rpc?ticket={CANARY}", "{}").status == 401
    assert fetch(f"{manager.url}/{CANARY}", token=CANARY).status == 404
    assert fetch(f"{manager.url}/v1/rpc", f"{{{CANARY}\n", manager.token).status == 200


def do_a_job(manager, site):
    """Returns the session, and the credentials that were made for it."""
    secret = {"name": "KEY", "value": f"{CANARY}-secret", "host": site.name}
    url = site.add("/form", FORM) + f"?key={CANARY}"
    private = {"secrets": [secret], "env": {"PRIVATE": CANARY}, "labels": {"user": CANARY}}
    with manager.create(width=640, height=480, url=url, allow=[site.name], **private) as box:
        ticket = box.ticket("agent")
        with manager.connect(token=ticket) as agent:
            agent.call("browser.eval", expression="document.querySelector('input').focus()")
            agent.call("keyboard.type", text=CANARY)
            agent.call("clipboard.set", text=CANARY)
        typed = box.call("browser.eval", expression="document.querySelector('input').value")
        assert typed["value"] == CANARY
        box.output(f'curl -s -H "Authorization: $KEY" https://{site.name}/form; echo {CANARY} >&2')
        assert site.requests[-1].headers["Authorization"] == secret["value"]
        box.run(f"curl -s http://{CANARY}.test/")
        fail_in_many_ways(manager, box)

        kill(manager, box, "deskbox-proxy")
        kill(manager, box, "deskbox-display")
        box.output(f"printf '{HOSTILE}' >/tmp/.deskbox/deskbox-page.log")
        box.output("kill -KILL $(pgrep -xo deskbox-page)")
        eventually(lambda: "begin" in manager.log())
        kill_launcher(manager)
        eventually(lambda: "taken over" in manager.log())
    urls = box.info["watch_url"], box.info["control_url"], box.info["cdp_url"]
    return box, [ticket, *(url.partition("ticket=")[2] for url in urls)]


@pytest.mark.parametrize("form", ["text", "json"])
def test_a_whole_job_logs_nothing_private(form, tmp_path):
    began = time.time()
    with Site("site.test") as site:
        (tmp_path / "roots.pem").write_bytes(site.certificate)
        flags = [*site.flags, f"--upstream-ca={tmp_path}/roots.pem", f"--log-format={form}"]
        with Manager(*flags, env={"DESKBOX_TOKEN": f"{CANARY}-token-of-the-manager"}) as manager:
            box, tickets = do_a_job(manager, site)
            log = manager.log()

    assert CANARY not in log
    assert not any(ticket.rpartition(".")[2][:16] in log for ticket in tickets)
    lines = log.splitlines()
    assert all(line.isprintable() for line in lines)
    if form == "text":
        assert all(line.startswith("deskbox: ") for line in lines)
        assert f"deskbox: {box.id}: created: desktop, cold, in " in log
        assert f"deskbox: {box.id}: destroyed" in lines
        return

    records = [json.loads(line) for line in lines]
    for record in records:
        assert began <= datetime.fromisoformat(record["time"]).timestamp() <= time.time()
        assert record.keys() - {"session"} == {"time", "level", "process", "message"}
    assert {(each["process"], each["level"], each.get("session")) for each in records} >= {
        ("manager", "info", box.id),
        ("manager", "warning", box.id),
        ("launcher", "warning", None),
        ("proxy", "error", box.id),
        ("display", "error", box.id),
        ("guest", "error", box.id),
    }


def test_a_page_that_does_not_open_is_logged_without_its_address():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        route = f"--map-host=silent.test:80=127.0.0.1:{silent.getsockname()[1]}"
        with Manager(route) as manager:
            manager.client.socket.settimeout(120)
            with pytest.raises(RpcError, match=f"timeout.*{CANARY}"):
                manager.create(url=f"http://silent.test/?key={CANARY}", allow=["silent.test"])
            assert "not created" in manager.log() and CANARY not in manager.log()


def open_ends(kind):
    """A reader and a writer."""
    if kind == "socket":
        return tuple(end.detach() for end in socket.socketpair())
    return os.pipe() if kind == "pipe" else pty.openpty()


def fill(writer):
    os.set_blocking(writer, False)
    for size in 4096, 1:
        with contextlib.suppress(BlockingIOError):
            while True:
                os.write(writer, b"\n" * size)
    os.set_blocking(writer, True)


def read_what_waits(reader):
    text = b""
    with contextlib.suppress(BlockingIOError):
        while True:
            text += os.read(reader, 1 << 20)
    return text


def make_manager_and_keeper_log(manager):
    with manager.create(kind="shell") as box:
        kill(manager, box, "deskbox-proxy")
        assert box.call("egress.get")["allow"] == []
    return box


@pytest.mark.parametrize("kind", ["pipe", "socket", "terminal"])
def test_a_reader_that_is_stuck_or_gone_stops_nothing(kind):
    reader, writer = open_ends(kind)
    os.set_blocking(reader, False)
    with Manager(stderr=writer) as manager:
        assert os.get_blocking(writer)
        if kind == "terminal":
            os.write(reader, b"\x13")  # Ctrl-S
        fill(writer)
        make_manager_and_keeper_log(manager)
        assert scrape(manager)["log_lines_dropped_total"] == 3

        if kind == "terminal":
            os.write(reader, b"\x11")
        read_what_waits(reader)
        box = make_manager_and_keeper_log(manager)
        seen = bytearray()
        eventually(lambda: seen.extend(read_what_waits(reader)) or b"destroyed" in seen)
        assert b"deskbox: warning: Lines that the log had no room for: 3." in seen
        assert f"deskbox: {box.id}: proxy: ended with status 137".encode() in seen

        os.close(reader)
        make_manager_and_keeper_log(manager)
    os.close(writer)


def test_it_serves_with_standard_input_and_error_closed():
    with Manager(prefix=["sh", "-c", 'exec "$@" <&- 2>&-', "sh"]) as manager:
        make_manager_and_keeper_log(manager)
        assert os.readlink(f"/proc/{manager.process.pid}/fd/2") == "/dev/null"


def test_a_store_logs_in_the_managers_format():
    with Manager("--log-format=json") as manager, manager.create(kind="shell") as box:
        box.call("snapshot.create", name="kept")
        (record,) = manager.state_dir.glob("data/*/snapshots/kept*")
        record.with_name(record.name.replace("kept", "damaged")).write_text("junk")
        manager.call("snapshot.delete", name="kept")
        eventually(lambda: '"store"' in manager.log())
        records = [json.loads(line) for line in manager.log().splitlines()]
        assert ("store", "warning") in {(each["process"], each["level"]) for each in records}
