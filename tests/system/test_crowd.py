"""What matters only with many sessions. tests/bench/bench_crowd.py has the full numbers."""

import os
import re
import signal
import subprocess

from harness import host
from harness.manager import DESKBOX, Manager, clean_environment
from harness.site import Site
from harness.waiting import eventually

PERMANENT = "0x6"


def test_traffic_takes_no_room_in_the_hosts_arp_table():
    with Site("site.test") as site, Manager(*site.flags) as manager:
        box = manager.create(kind="shell", allow=[site.name])
        assert box.output(f"curl -s {site.add('/page', 'hello')}") == "hello"
        entries = box.output("cat /proc/net/arp").splitlines()[1:]
        assert [entry.split()[2] for entry in entries] == [PERMANENT]


def test_a_slow_keeper_neither_holds_up_a_new_manager_nor_is_forgotten(tmp_path):
    def listed():
        return {session["id"] for session in second.call("session.list")["sessions"]}

    with Manager(state_dir=tmp_path) as first:
        slow, quick = first.create(kind="shell", ttl_s=300), first.create(kind="shell", ttl_s=300)
        keeper = host.session_processes(first.process.pid, slow.id)["deskbox-keeper"]
        os.kill(keeper, signal.SIGSTOP)
        first.stop(signal.SIGKILL)
        try:
            second = Manager(state_dir=tmp_path)
            assert listed() == {quick.id}
        finally:
            os.kill(keeper, signal.SIGCONT)
        with second:
            eventually(lambda: listed() == {quick.id, slow.id})
            assert second.call("exec.run", session=slow.id, command="echo on")["stdout"] == "on\n"


def test_a_manager_short_of_descriptors_logs_each_session_that_it_leaves(tmp_path):
    with Manager(state_dir=tmp_path) as first:
        ids = {first.call("session.create", kind="shell", ttl_s=300)["id"] for _ in range(24)}
        first.stop(signal.SIGKILL)
    try:
        command = ["prlimit", "--nofile=40", DESKBOX, "serve", "--pool=0"]
        command += ["--listen=127.0.0.1:0", "--state-dir", tmp_path]
        log = tmp_path / "log"
        with (
            log.open("w") as errors,
            subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=errors, env=clean_environment()
            ) as short,
        ):
            started = short.stdout.readline()
            short.kill()
        assert b"listening" in started, log.read_text()
        left = set(re.findall(r"(\S+): left alone: Too many open files", log.read_text()))
        assert left and left < ids, log.read_text()
    finally:
        with Manager(state_dir=tmp_path) as last:
            assert {session["id"] for session in last.call("session.list")["sessions"]} == ids
