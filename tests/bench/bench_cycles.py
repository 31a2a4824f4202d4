"""What the manager, the launcher and its standby hold after many sessions have come and gone."""

import os
import statistics

from harness import footprint
from harness.manager import Manager
from measure import time_call

CYCLES = int(os.environ.get("CYCLES", 1000))
READINGS = 4

# So many ended sessions are remembered, for calls to say why they ended. Until then memory grows.
REMEMBERED = 1024


def run(_manager, site, urls):
    print("\n## Cycles of create, use and destroy\n")
    print("| Cycles | Memory, KiB | Descriptors | Mounts | Cgroups | Directories | A cycle, ms |")
    print("|---|---|---|---|---|---|---|")
    with Manager() as manager:
        ids = []
        for count in 1, *(REMEMBERED + CYCLES * i // READINGS for i in range(READINGS + 1)):
            done = [time_call(lambda: footprint.cycle(manager)) for _ in range(count - len(ids))]
            ids += [session_id for _, session_id in done]
            held = " | ".join(f"{n:,}" for n in footprint.measure(manager, ids).values())
            print(f"| {count:,} | {held} | {statistics.median(ms for ms, _ in done):.0f} |")
