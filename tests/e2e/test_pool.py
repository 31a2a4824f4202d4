"""Warm sessions, and room for new ones. tests/system/test_pool_desktops.py has the slow cases."""

import json
import os
import signal
import socket
import struct
from pathlib import Path

import pytest

from harness import host
from harness.client import TIMEOUT_S, RpcError, pack_frame, unpack_frame
from harness.manager import Manager
from harness.pool import await_full, drain, fill, pools, unlisted
from harness.waiting import eventually

CURL = "curl -s -o /dev/null -w '%{http_code}' http://site.test/"

# What a command can tell about its session.
PROBE = """
env | sed 's/deskbox_[0-9a-f]*/PLACEHOLDER/' | sort; id; ulimit -a; nice
stat -f -c '%b %c' /tmp; ls -A ~ /tmp; grep -E '^(Cap|Seccomp|NoNewPrivs)' /proc/self/status
"""

SETTINGS = ["cpu.shares", "cpu.weight", "cpu.max", "cpu.cfs_quota_us", "pids.max", "memory.max"]
SETTINGS += ["memory.limit_in_bytes", "memory.memsw.limit_in_bytes"]


@pytest.fixture(autouse=True)
def no_pools(manager):
    yield
    drain(manager)


def cgroup_settings(session_id):
    paths = [Path(group, name) for group in host.cgroups_named(session_id) for name in SETTINGS]
    return {path.name: path.read_text().strip() for path in paths if path.exists()}


def observe(session):
    info = dict(session.call("session.get"))
    own = {"id", "warm", "expires_at", "usage", "secrets", "watch_url", "control_url"}
    return {
        "fields": list(info),
        "info": {name: value for name, value in info.items() if name not in own},
        "secrets": list(info["secrets"]),
        "policy": session.call("egress.get"),
        "log": session.call("egress.log"),
        "events": session.client.logged_events(),
        "cgroup": cgroup_settings(session.id),
        "probe": session.output(PROBE),
        "site": session.output(CURL),
    }


@pytest.mark.parametrize("memory_mb", [200, 6000])
def test_a_warm_session_is_the_same_as_a_cold_one(manager, site, memory_mb):
    site.add("/", "hello")
    params = {
        "kind": "shell",
        "allow": ["site.test", "other.test:8080"],
        "deny": ["example.com"],
        "ask": True,
        "secrets": [{"name": "KEY", "value": "hunter2", "host": "site.test"}],
        "env": {"COLOUR": "green"},
        "labels": {"job": "7"},
        "record": True,
        "ttl_s": 500,
        "idle_s": 400,
        "disk_mb": memory_mb // 4,
    }
    with manager.create(kind="shell") as plain:
        wanted = {"memory_mb": memory_mb, "cpus": 0.5, "pids": 100}
        params |= {name: value for name, value in wanted.items() if plain.info["limits"][name]}

    with manager.create(**params) as cold:
        ids = fill(manager, 1, kind="shell")
        with manager.create(**params) as warm:
            assert {warm.id} == ids
            assert warm.call("session.get")["warm"] and not cold.call("session.get")["warm"]
            assert 0 < warm.info["expires_at"] - cold.info["expires_at"] < 400
            seen = observe(warm)
            assert seen == observe(cold)
            assert seen["site"] == "200" and "COLOUR=green\n" in seen["probe"]
            assert "KEY=PLACEHOLDER\n" in seen["probe"]


def test_until_its_claim_it_has_no_name_and_no_network_and_then_its_logs_are_clean(manager, site):
    site.add("/", "hello")
    params = {"kind": "shell", "setup": f"{CURL} >/tmp/status", "allow": ["site.test"]}
    (warm,) = fill(manager, 1, **params)

    assert site.connections == 0
    assert manager.call("session.list")["sessions"] == []
    for method in ("session.get", "session.destroy"):
        with pytest.raises(RpcError, match="^not_found"):
            manager.call(method, session=warm)

    with manager.create(**params) as session:
        assert session.id == warm
        assert session.call("egress.log") == {"entries": [], "dropped": 0}
        assert session.call("events.subscribe", after=0)["seq"] == 0
        assert session.output(f"cat /tmp/status; {CURL}") == "403200"


def test_a_claim_with_secrets_waits_for_the_hosts_authorities(manager):
    """Or the first request with a secret could meet a proxy that believes no server yet."""
    (warm,) = fill(manager, 1, kind="shell")
    keeper = host.session_processes(manager.process.pid, warm)["deskbox-keeper"]
    secret = {"value": "hunter2", "host": "site.test", "header": "X-Key", "placeholder": "KEY"}
    start = {"allow": [], "deny": [], "secrets": [secret]}
    with socket.socket(socket.AF_UNIX) as proxy, proxy.makefile("rb") as answers:

        def next_answer():
            return unpack_frame(answers.read(struct.unpack(">I", answers.read(4))[0]))[0]

        proxy.settimeout(TIMEOUT_S)
        proxy.connect(str(manager.state_dir / "sessions" / warm / "proxy"))
        os.kill(keeper, signal.SIGSTOP)
        try:
            for number, method, params in (1, "proxy.start", start), (2, "egress.log", {}):
                frame = pack_frame({"id": number, "method": method, "params": params})
                proxy.sendall(struct.pack(">I", len(frame)) + frame)
            assert next_answer()["id"] == 2
        finally:
            os.kill(keeper, signal.SIGCONT)
        assert "certificate" in next_answer()["result"]


def test_it_waits_at_low_priority(manager):
    (warm,) = fill(manager, 1, kind="shell")
    waiting = cgroup_settings(warm)
    name = next((name for name in ("cpu.shares", "cpu.weight") if name in waiting), None)
    if not name:
        pytest.skip("needs a cpu cgroup")
    with manager.create(kind="shell"):
        assert int(waiting[name]) == int(cgroup_settings(warm)[name]) // 4


def test_concurrent_claims_get_different_sessions_and_the_pool_refills(manager):
    ids = fill(manager, 3, kind="shell")
    requests = [manager.client.send("session.create", kind="shell") for _ in range(8)]
    made = [manager.client.wait(request) for request in requests]
    assert len({info["id"] for info in made}) == 8
    assert {info["id"] for info in made if info["warm"]} == ids
    for info in made:
        manager.call("session.destroy", session=info["id"])
    assert not await_full(manager) & {info["id"] for info in made}


def test_any_other_difference_starts_cold(manager):
    like = {"kind": "shell", "setup": "true"}
    fill(manager, 1, **like)
    secrets = [{"name": "KEY", "value": "hunter2", "host": "site.test"}]
    others = [{"timezone": "Asia/Tokyo"}, {"locale": "en-GB"}, {"setup": ":"}, {"setup": None}]
    for other in [*others, {"env": {"A": "b"}}, {"secrets": secrets}]:
        with manager.create(**like | other) as session:
            assert not session.info["warm"], other
    with manager.create(**like, env={}) as session:
        assert session.info["warm"]


def test_one_that_dies_is_replaced(manager):
    (dead,) = fill(manager, 1, kind="shell")
    os.kill(host.session_processes(manager.process.pid, dead)["deskbox-guest"], signal.SIGKILL)
    eventually(lambda: dead not in unlisted(manager))
    (fresh,) = await_full(manager)
    with manager.create(kind="shell") as session:
        assert session.id == fresh


def test_if_the_claim_fails_the_caller_gets_a_cold_one(manager):
    setup = "head -c $(($(stat -f -c '%b * %S' /tmp) / 2)) /dev/zero >/tmp/half"
    (spoilt,) = fill(manager, 1, kind="shell", setup=setup, disk_mb=32)
    with manager.create(kind="shell", setup=setup, disk_mb=8) as session:
        assert not session.info["warm"] and session.info["limits"]["disk_mb"] == 8
        assert spoilt not in await_full(manager)


def test_a_bad_rule_is_refused_as_for_a_cold_one(manager):
    fill(manager, 1, kind="shell")
    with pytest.raises(RpcError, match="^invalid_params.*no such"):
        manager.create(kind="shell", allow=["no such host"])
    assert manager.call("session.list")["sessions"] == []


def test_a_pool_that_keeps_failing_backs_off_and_says_why(manager):
    manager.call("pool.set", size=2, like={"kind": "shell", "setup": "echo pri''vate; exit 3"})
    (pool,) = eventually(
        lambda: [pool for pool in pools(manager) if pool["failures"] >= 2 and pool["retry_at"]]
    )
    assert pool["ready"] == pool["warming"] == 0
    assert "exit code 3" in pool["error"] and "private" in pool["error"]
    assert "private" not in manager.log()
    assert b"exit code 3" in manager.cli("pool").stdout


def test_bad_input_and_what_a_pool_keeps(manager):
    for params in ({"size": -1}, {"size": 257}, {}, {"size": 1, "like": {"colour": "red"}}):
        with pytest.raises(RpcError, match="^invalid_params"):
            manager.call("pool.set", **params)
    with pytest.raises(RpcError, match="A browser needs"):
        manager.call("pool.set", size=1, like={"memory_mb": 64})
    assert pools(manager) == []

    secrets = [{"name": "KEY", "value": "hunter2", "host": "site.test"}]
    fill(manager, 1, kind="shell", secrets=secrets)
    assert "hunter2" not in json.dumps(pools(manager))

    for number in range(15):
        manager.call("pool.set", size=1, like={"kind": "shell", "setup": f": {number}"})
    with pytest.raises(RpcError, match="^capacity.*16 pools"):
        manager.call("pool.set", size=1)


def test_the_command(manager):
    assert manager.cli("pool", "2", "--kind", "shell", "--timezone", "Asia/Tokyo").returncode == 0
    await_full(manager)
    row = manager.cli("pool").stdout.decode().splitlines()[1]
    assert row.split() == ["shell", "-", "en-US", "Asia/Tokyo", "-", "no", "2/2", "-"]
    assert manager.cli("pool", "many").returncode == 2
    assert manager.cli("pool", "--kind", "shell").returncode == 2
    done = manager.cli("pool", "0", "--kind", "shell", "--timezone", "Asia/Tokyo", "--json")
    assert json.loads(done.stdout) == {"pools": []}


def test_warm_sessions_give_way_at_max_sessions():
    with Manager("--max-sessions", "2") as manager:
        fill(manager, 2, kind="shell", setup="true")
        first, second, third = (manager.client.send("session.create", kind="shell") for _ in "123")
        with pytest.raises(RpcError, match="^capacity.*limit of 2"):
            manager.client.wait(third)
        made = [manager.client.wait(request)["id"] for request in (first, second)]
        assert unlisted(manager) == set()
        eventually(lambda: "limit of 2" in (pools(manager)[0]["error"] or ""))

        for session in made:
            manager.call("session.destroy", session=session)
        await_full(manager)


def test_warm_sessions_end_with_their_manager_and_claimed_ones_do_not(tmp_path):
    with Manager(state_dir=tmp_path) as first:
        fill(first, 2, kind="shell")
        claimed = first.call("session.create", kind="shell")["id"]
        first.stop(signal.SIGKILL)
        eventually(lambda: os.listdir(tmp_path / "sessions") == [claimed])
        with Manager(state_dir=tmp_path) as second:
            assert second.call("session.get", session=claimed)["warm"]
