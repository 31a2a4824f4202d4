"""Disks beyond memory: under load, many at once, and on a host that cannot have them."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.client import TIMEOUT_S, RpcError
from harness.hogs import create_limited, limit_event
from harness.manager import DESKBOX, Manager

LARGE = {"kind": "shell", "memory_mb": 64, "disk_mb": 256}

pytestmark = pytest.mark.skipif(
    os.geteuid() != 0 or not os.path.exists("/dev/loop-control"),
    reason="needs root and loop devices",
)


def test_a_desktop_lives_through_writes_of_four_times_its_memory():
    with Manager() as manager, create_limited(manager, memory_mb=512, disk_mb=2048) as box:
        box.call("browser.eval", expression="window.mark = 1")
        flood = "for i in 1 2 3 4; do head -c 600M /dev/zero >$i & done; wait"
        assert "No space left" in box.run(flood, timeout_s=300)["stderr"]
        assert limit_event(box, "disk_mb")["value"] == 2048
        box.output("rm 1 2 3 4")
        assert box.call("browser.eval", expression="window.mark")["value"] == 1
        assert "memory_mb" not in [event.get("limit") for event in box.client.logged_events()]


def test_a_flood_of_files_meets_the_limit_and_not_the_killer():
    with Manager() as manager, create_limited(manager, **LARGE) as box:
        result = box.run("mkdir flood; cd flood; seq 40000 | xargs touch 2>&1 | tail -1")
        assert "No space left" in result["stdout"]
        assert limit_event(box, "disk_mb")["value"] == 256
        assert int(box.output("ls flood | wc -l")) >= 256 * 128


def test_sessions_that_start_at_once_get_a_device_each():
    def create(_):
        with manager.connect() as client:
            return client.call("session.create", **LARGE)["id"]

    with Manager() as manager, ThreadPoolExecutor(6) as threads:
        ids = list(threads.map(create, range(6)))
        runs = [manager.call("exec.run", session=id, command="mountpoint -d /tmp") for id in ids]
        assert len({run["stdout"] for run in runs}) == 6


@pytest.mark.parametrize(
    ("hidden", "named"), [("/dev/loop-control", "loop device"), ("/usr/sbin/mke2fs", "mke2fs")]
)
def test_what_the_host_lacks_is_named(hidden, named, tmp_path):
    prefix = ["unshare", "--mount", "sh", "-ec", 'mount --bind /dev/null $0; exec "$@"', hidden]
    with Manager(prefix=prefix) as manager:
        with pytest.raises(RpcError, match=f"{named}.*e2fsprogs") as refusal:
            manager.create(**LARGE)
        assert refusal.value.kind == "unsupported"

    command = [*prefix, DESKBOX, "doctor", "--json", "--state-dir", tmp_path]
    report = json.loads(subprocess.check_output(command, timeout=TIMEOUT_S))
    (check,) = [check for check in report["checks"] if check["name"] == "disks beyond memory"]
    assert check["status"] == "warning" and named in check["problem"]
