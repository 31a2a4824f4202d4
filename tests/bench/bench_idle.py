"""The CPU time of our own processes while a desktop shows nothing but a blinking caret."""

import time
from collections import Counter
from pathlib import Path

from harness import host

IDLE_S = 20

# For the browser to finish starting, and for timers that the screenshot set to run out.
CALM_S = 3

PAGE = "<!doctype html><input autofocus>"


def usage(manager):
    """Nanoseconds on a CPU and times scheduled, over all threads, by the name of the process."""
    nanoseconds, runs = Counter(), Counter()
    for pid in {manager.process.pid} | host.descendants(manager.process.pid):
        name = host.name_of(pid) or ""
        if name.startswith("deskbox"):
            name = Path(f"/proc/{pid}/cmdline").read_text().split("\0")[0].rpartition("/")[2]
            for thread in Path(f"/proc/{pid}/task").iterdir():
                on_cpu, _, slices = map(int, (thread / "schedstat").read_text().split())
                nanoseconds[name] += on_cpu
                runs[name] += slices
    return nanoseconds, runs


def run(manager, site, urls):
    with manager.create(url=site.add("/idle", PAGE), allow=[site.name]) as box:
        box.call("events.subscribe")
        box.call("screen.shot")
        time.sleep(CALM_S)
        before = usage(manager)
        time.sleep(IDLE_S)
        after = usage(manager)

    print(f"\n## An idle desktop with a blinking caret, over {IDLE_S} s\n")
    print("| Process | CPU, ms | Times woken |")
    print("|---|---|---|")
    for name in sorted(after[0]):
        nanoseconds, runs = (new[name] - old[name] for old, new in zip(before, after, strict=True))
        print(f"| {name} | {nanoseconds / 1e6:.2f} | {runs} |")
