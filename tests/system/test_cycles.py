"""The short form of tests/bench/bench_cycles.py. LeakSanitizer stands in for its memory column."""

from harness import footprint
from harness.manager import Manager
from harness.waiting import eventually

CYCLES = 100


def test_cycles_of_create_use_and_destroy_leave_nothing():
    def held():
        return footprint.measure(manager, ids) | {"memory_kib": None}

    with Manager() as manager:
        ids = [footprint.cycle(manager)]
        before = held()
        assert before["cgroups"] == before["directories"] == 0
        ids += [footprint.cycle(manager) for _ in range(CYCLES)]
        eventually(lambda: all(now <= before[name] for name, now in held().items() if now))
