"""What /metrics counts. tests/system/test_promtool.py checks its form."""

import os
import signal
import threading

import pytest

from harness.client import TIMEOUT_S, RpcError
from harness.host import session_processes
from harness.metrics import scrape
from harness.waiting import eventually
from harness.web import fetch


def changes(before, after):
    return {
        name: value - before.get(name, 0)
        for name, value in after.items()
        if value != before.get(name, 0)
        and not name.startswith(("call_duration", "connections", "client_memory"))
    }


def test_sessions_and_the_pool_are_counted(manager, site):
    seen_starting = threading.Event()
    gate = site.add("/gate", lambda request: (seen_starting.wait(TIMEOUT_S), request.respond("")))
    before = scrape(manager)
    with manager.create(kind="shell") as cold:
        manager.call("pool.set", size=1, like={"kind": "shell"})
        eventually(lambda: scrape(manager)["pool_sessions{kind=shell,state=ready}"] == 1)
        with manager.create(kind="shell"):
            assert scrape(manager)["pool_size{kind=shell}"] == 1
            manager.call("pool.set", size=0, like={"kind": "shell"})
            assert scrape(manager)["sessions{kind=shell,state=running}"] == 2
        failing = manager.client.send(
            "session.create", kind="shell", allow=[site.name], setup=f"curl -s {gate}; false"
        )
        eventually(lambda: scrape(manager)["sessions{kind=shell,state=starting}"] == 1)
        seen_starting.set()
        with pytest.raises(RpcError, match="setup_failed"):
            manager.client.wait(failing)

        os.kill(session_processes(manager.process.pid, cold.id)["deskbox-proxy"], signal.SIGKILL)
        eventually(lambda: scrape(manager)["crashes_total{process=proxy}"])
        assert changes(before, scrape(manager)) == {
            "sessions{kind=shell,state=running}": 1,
            "sessions_created_total{kind=shell,start=cold}": 1,
            "sessions_created_total{kind=shell,start=warm}": 1,
            "sessions_ended_total{reason=destroyed}": 1,
            "session_creations_failed_total{reason=setup_failed}": 1,
            "call_errors_total{kind=setup_failed}": 1,
            "crashes_total{process=proxy}": 1,
        }


@pytest.mark.parametrize(
    ("method", "headers", "status"),
    [
        ("POST", {"Transfer-Encoding": "chunked"}, 411),
        ("GET", {"Upgrade": "h2c", "HTTP2-Settings": "AA"}, 400),
    ],
)
def test_a_refusal_counts_once_under_the_status_that_was_sent(manager, method, headers, status):
    before = scrape(manager)
    answer = fetch(f"{manager.url}/v1/rpc", token=manager.token, method=method, headers=headers)
    assert answer.status == status
    assert changes(before, scrape(manager)) == {f"requests_refused_total{{status={status}}}": 1}


def test_the_files_route_counts_its_refusals_and_not_what_fails_inside(manager, shell):
    def status(session, query):
        url = f"{manager.url}/v1/sessions/{session}/files{query}"
        return fetch(url, token=manager.token).status

    before = scrape(manager)
    assert status(shell.id, "") == 400
    assert status("local-" + "0" * 32, "?path=/etc/hosts") == 404
    assert status(shell.id, "?path=/no/such/file") == 404
    assert changes(before, scrape(manager)) == {
        "requests_refused_total{status=400}": 1,
        "requests_refused_total{status=404}": 1,
    }


def test_calls_are_timed_and_no_client_names_a_label(manager, shell):
    before = scrape(manager)
    shell.run("sleep 0.11")
    for name in "made.up", 'a"} 1\nforged':
        with pytest.raises(RpcError, match="unknown_method"):
            shell.call(name)
    assert fetch(f"{manager.url}/metrics").status == 401
    after = scrape(manager)

    assert changes(before, after) == {
        "call_errors_total{kind=unknown_method}": 2,
        "requests_refused_total{status=401}": 1,
    }
    assert all("method=exec.run" in name for name in after.keys() - before.keys())
    assert after["call_duration_seconds_bucket{method=exec.run,le=0.1}"] == 0
    assert after["call_duration_seconds_bucket{method=exec.run,le=120}"] == 1
    assert after["call_duration_seconds_count{method=exec.run}"] == 1
    assert after["call_duration_seconds_sum{method=exec.run}"] >= 0.11


def test_a_limit_that_is_met_at_the_very_end_counts(manager):
    before = scrape(manager)
    assert manager.cli("run", "--disk=8", "head -c 20M /dev/zero >f").returncode == 1
    assert changes(before, scrape(manager))["limits_hit_total{limit=disk_mb}"] == 1


def test_every_denial_is_counted_though_few_raise_an_event(manager, shell):
    shell.output("curl -s 'http://denied.test/[1-40]'")
    denied = len(shell.call("egress.log")["entries"])
    assert denied == 40
    eventually(lambda: scrape(manager)["egress_denials_total"] == denied)
