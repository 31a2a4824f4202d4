"""Many sessions at once: whether all answer, and what they cost one session's step while idle.

CROWD_SHELLS and CROWD_DESKTOPS set the sizes, and 0 leaves a row out.
"""

import os
import signal
import statistics
import tempfile
import time

from bench_step import COUNTER, time_steps
from harness.manager import Manager
from light import LightClient
from measure import spread, time_call

CROWDS = {
    "shell": int(os.environ.get("CROWD_SHELLS", 500)),
    "desktop": int(os.environ.get("CROWD_DESKTOPS", 64)),
}
TURNS = 2
AT_ONCE = 16

# For the browsers to finish starting.
CALM_S = 10


def call_all(manager, method, requests):
    results = []
    for start in range(0, len(requests), AT_ONCE):
        sent = [manager.client.send(method, **one) for one in requests[start : start + AT_ONCE]]
        results += map(manager.client.wait, sent)
    return results


def check_all_answer(manager, kind, crowd):
    for result in call_all(manager, "exec.run", [one | {"command": "echo here"} for one in crowd]):
        assert result["stdout"] == "here\n", result
    for result in call_all(manager, "screen.shot", crowd if kind == "desktop" else []):
        assert result["data"].startswith(b"\x89PNG")


def time_probe(manager, box):
    box.manager, box.url = manager, f"{manager.url}/v1/sessions/{box.id}"
    client = LightClient(box)
    return [took for _ in range(TURNS) for took in time_steps(client)]


def measure(kind, count, site, url):
    """Steps are timed alone both before and after the crowd, since the machine drifts."""
    with tempfile.TemporaryDirectory() as state, Manager(*site.flags, state_dir=state) as first:
        box = first.create(url=url, allow=[site.name])
        alone = time_probe(first, box)
        create_ms, created = time_call(
            lambda: call_all(first, "session.create", [{"kind": kind}] * count)
        )
        crowd = [{"session": info["id"]} for info in created]
        check_all_answer(first, kind, crowd)
        time.sleep(CALM_S)
        crowded = time_probe(first, box)

        first.stop(signal.SIGKILL)
        restart_ms, second = time_call(lambda: Manager(*site.flags, state_dir=state))
        with second:
            list_ms, found = time_call(lambda: second.call("session.list"))
            assert len(found["sessions"]) == count + 1
            check_all_answer(second, kind, crowd)
            destroy_ms, _ = time_call(lambda: call_all(second, "session.destroy", crowd))
            alone += time_probe(second, box)

    slowdown = statistics.median(crowded) / statistics.median(alone) - 1
    print(
        f"| {count} {kind}s | {spread(alone)} | {spread(crowded)} | {slowdown:+.1%} "
        f"| {create_ms / 1000:.1f} | {destroy_ms / 1000:.1f} | {list_ms:.0f} | {restart_ms:.0f} |"
    )


def run(manager, site, urls):
    print("\n## A crowd\n")
    print(
        "| Crowd | `step` alone, ms: median / p99 | In the crowd | Slower by | Creating all, s "
        "| Destroying all, s | `session.list`, ms | A new manager finds all, ms |"
    )
    print("|---|---|---|---|---|---|---|---|")
    url = site.add("/crowd", site.pages["/text"] + COUNTER)
    for kind, count in CROWDS.items():
        if count:
            measure(kind, count, site, url)
