"""Taking a snapshot of 1 GiB, starting from it, and many logged-in sessions from one."""

import contextlib
import os
import statistics
import subprocess
import tempfile
import time

from bench_memory import CALM_S, sizes
from bench_start import by_turns, compare, time_desktop
from harness.snapshots import Account, layers, save
from harness.waiting import eventually
from measure import heading, time_call

SAVE_ROUNDS = int(os.environ.get("SNAPSHOT_SAVES", 5))
START_ROUNDS = int(os.environ.get("SNAPSHOT_STARTS", 31))
SESSIONS = int(os.environ.get("SNAPSHOT_SESSIONS", 30))

# Half in 8 files, and half in 4,096.
FILL = """
mkdir files; cd files
head -c 512M /dev/urandom | split -b 64M
for n in $(seq 128); do mkdir $n; head -c 4M /dev/urandom | split -b 128K - $n/; done
"""


def remove(manager, name):
    """Its files go in the background, which is not the next measurement's work."""
    trash = manager.state_dir / "data/store/trash"
    manager.call("snapshot.delete", name=name)
    eventually(lambda: not layers(manager) and not any(trash.iterdir()), timeout_s=600)


def time_save(manager, box):
    os.sync()
    took, _ = time_call(lambda: save(box, "timed"))
    remove(manager, "timed")
    return took


def time_cp(manager, source):
    with tempfile.TemporaryDirectory(dir=manager.scratch) as target:
        command = ["sh", "-c", 'cp -a "$0" "$1" && sync -f "$1"', source, target]
        os.sync()
        return time_call(lambda: subprocess.run(command, check=True))[0]


def compare_saving(manager):
    """The peer too copies from memory, to the same file system."""
    with (
        manager.create(kind="shell", memory_mb=4096) as box,
        tempfile.TemporaryDirectory(dir="/dev/shm") as source,
    ):
        box.output(FILL, timeout_s=300)
        subprocess.run(["sh", "-c", FILL], cwd=source, check=True)
        ours, theirs = by_turns(
            SAVE_ROUNDS, lambda: time_save(manager, box), lambda: time_cp(manager, source)
        )
    compare("Saving 1 GiB in 4,104 files", ours, "`cp -a` and `sync -f`", theirs)


def compare_starting(manager, site):
    with manager.create(memory_mb=4096, url=site.add("/first", "Hello"), allow=[site.name]) as box:
        box.output(FILL, timeout_s=300)
        save(box, "large")
    ours, theirs = by_turns(
        START_ROUNDS,
        lambda: time_desktop(manager, site, snapshot="large"),
        lambda: time_desktop(manager, site),
    )
    remove(manager, "large")
    compare("A cold desktop from that, to its first paint", ours, "One without", theirs)


def disk_kib(manager):
    return int(subprocess.check_output(["du", "-sk", manager.state_dir]).split()[0])


def measure_crowd(manager, account, **params):
    """For each session: MiB of PSS, MiB of files in memory, and KiB on the host's disk."""
    before = sum(sizes(manager).values()), disk_kib(manager)
    with contextlib.ExitStack() as stack:
        boxes = []
        for _ in range(SESSIONS):
            box = manager.create(url=account.url, allow=[account.site.name], **params)
            boxes.append(stack.enter_context(box))
            if params:
                account.assert_logged_in(box)
            else:
                box.call("browser.eval", expression="load()")
        time.sleep(CALM_S)
        return (
            (sum(sizes(manager).values()) - before[0]) / SESSIONS,
            statistics.mean(box.call("session.get")["usage"]["disk_mb"] for box in boxes),
            (disk_kib(manager) - before[1]) / SESSIONS,
        )


def compare_crowds(manager, site):
    account = Account(site)
    with manager.create(url=account.url, allow=[site.name]) as box:
        account.log_in(box)
        save(box, "login")
    plain = measure_crowd(manager, account)
    logged_in = measure_crowd(manager, account, snapshot="login")
    remove(manager, "login")

    print(
        f"\n| Each of {SESSIONS} desktops | PSS, MiB | Its files, MiB | Both | On the disk, KiB |"
    )
    print("|---|---|---|---|---|")
    for name, (pss, files, disk) in ("Plain", plain), ("Logged in, from one snapshot", logged_in):
        share = (pss + files) / sum(plain[:2])
        print(f"| {name} | {pss:.1f} | {files:.1f} | {share:.2f} of plain | {disk:.0f} |")


def run(manager, site, urls):
    heading("Snapshots")
    compare_saving(manager)
    compare_starting(manager, site)
    compare_crowds(manager, site)
