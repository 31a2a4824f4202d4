"""What a running proxy is left with. tests/unit/proxy_filter.c makes the forbidden calls."""

import os
import signal
from pathlib import Path

import pytest

from harness import host
from harness.waiting import eventually


def processes_of(session):
    return host.session_processes(session.manager.process.pid, session.id)


def status_of(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def test_it_has_a_filter_and_no_capabilities(shell):
    processes = processes_of(shell)
    proxy, keeper = status_of(processes["deskbox-proxy"]), status_of(processes["deskbox-keeper"])
    assert int(proxy["Seccomp_filters"]) == int(keeper["Seccomp_filters"]) + 1
    assert proxy["NoNewPrivs"] == "1"
    assert {int(proxy[name], 16) for name in ("CapEff", "CapPrm", "CapInh", "CapAmb")} == {0}


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to look into the proxy")
def test_it_sees_no_files(shell):
    proxy = processes_of(shell)["deskbox-proxy"]
    assert os.listdir(f"/proc/{proxy}/root") == []
    assert len(host.mounts_of(proxy).splitlines()) == 1
    assert not any(held.is_dir() for held in Path(f"/proc/{proxy}/fd").iterdir())


def test_there_is_no_network_while_it_is_dead(manager, site):
    url = site.add("/", "hello")
    with manager.create(kind="shell", allow=["site.test"]) as session:
        address = session.output("getent hosts site.test").split()[0]
        curl = f"curl -s --resolve site.test:80:{address} {url}"
        processes = processes_of(session)

        # A keeper that is stopped cannot start another.
        os.kill(processes["deskbox-keeper"], signal.SIGSTOP)
        try:
            os.kill(processes["deskbox-proxy"], signal.SIGKILL)
            eventually(lambda: processes["deskbox-proxy"] not in host.processes())
            assert session.run(f"{curl} --max-time 0.5")["exit_code"] == 28
            assert site.connections == 0
        finally:
            os.kill(processes["deskbox-keeper"], signal.SIGCONT)
        assert session.output(curl) == "hello"
