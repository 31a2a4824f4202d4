"""What recording costs: the time that it adds to step, and the bytes of an idle minute."""

import statistics
import time

from bench_idle import CALM_S, PAGE
from bench_step import COUNTER, time_steps
from harness.recording import Recording
from light import LightClient
from measure import heading, row

TURNS = 3
IDLE_S = 60


def compare_steps(manager, site, name):
    url = site.add(f"/{name}-counter", site.pages[f"/{name}"] + COUNTER)
    with (
        manager.create(url=url, allow=[site.name], record=True) as recorded,
        manager.create(url=url, allow=[site.name]) as plain,
    ):
        times = {LightClient(recorded): [], LightClient(plain): []}
        for _ in range(TURNS):
            for client, taken in times.items():
                taken += time_steps(client)
        ours, theirs = times.values()
        added = statistics.median(ours) / statistics.median(theirs) - 1
        note = f"{added:+.1%}; {Recording(recorded).size() / 1000:.0f} kB after {len(ours)} steps"
        row(name, ours, "Not recorded", theirs, note)


def measure_idle(manager, site):
    with manager.create(url=site.add("/idle", PAGE), allow=[site.name], record=True) as box:
        recording = Recording(box)
        time.sleep(CALM_S)
        size, count = recording.size(), len(recording.patches())
        time.sleep(IDLE_S)
        size, patches = recording.size() - size, recording.patches()[count:]

    assert any(patch.image().width == 1 for patch in patches), "no caret was blinking"
    print(
        f"\nAn idle {IDLE_S} s with a blinking caret adds {size} bytes, in {len(patches)} patches."
    )


def run(manager, site, urls):
    heading("step while recording")
    for name in urls:
        compare_steps(manager, site, name)
    measure_idle(manager, site)
