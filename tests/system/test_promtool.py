"""Prometheus's own checker reads /metrics."""

import subprocess

from harness.client import TIMEOUT_S
from harness.hogs import create_limited, limit_event
from harness.manager import ROOT, Manager
from harness.metrics import scrape
from harness.web import fetch

PROMTOOL = ROOT / "build/promtool/promtool"


def check(text):
    command = [PROMTOOL, "check", "metrics"]
    done = subprocess.run(command, input=text, capture_output=True, timeout=TIMEOUT_S)
    return done.returncode, done.stdout + done.stderr


def page(manager):
    return fetch(f"{manager.url}/metrics", token=manager.token).content


def test_promtool_accepts_a_new_a_busy_and_a_draining_manager():
    with Manager() as manager:
        assert check(page(manager)) == (0, b"")
        assert check(page(manager).replace(b"_total", b""))[0] != 0

        with create_limited(manager, kind="shell", disk_mb=16) as box:
            box.run("head -c 20M /dev/zero >/tmp/large")
            limit_event(box, "disk_mb")
            box.call("session.pause")
            manager.call("node.drain")
            samples = scrape(manager)
            assert samples["limits_hit_total{limit=disk_mb}"] >= 1
            assert samples["sessions{kind=shell,state=paused}"] == 1
            assert (samples["draining"], samples["ready"]) == (1, 0)
            assert check(page(manager)) == (0, b"")
            assert manager.log().count(f"{box.id}: warning: limit hit: disk_mb\n") == 1

            version = manager.cli("--version").stdout.split()[1].decode()
            assert samples[f"build_info{{version={version}}}"] == 1
            manager.call("node.undrain")
