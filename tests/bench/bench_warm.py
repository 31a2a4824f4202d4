"""How long a desktop from the pool takes, from the request to its first screenshot."""

import time

import bare
from bench_start import by_turns
from harness.pool import await_full, drain
from measure import heading, row, time_call

ROUNDS = 11

# A warm session has usually waited a while, and its browser has finished starting.
WAIT_S = 1


def time_warm(manager):
    def start():
        info = manager.call("session.create")
        assert info["warm"] and manager.call("screen.shot", session=info["id"])["data"]
        return info["id"]

    manager.call("pool.set", size=1)
    await_full(manager)
    time.sleep(WAIT_S)
    took, session = time_call(start)

    # Or the refill would slow the peer down.
    drain(manager)
    manager.call("session.destroy", session=session)
    return took


def run(manager, site, urls):
    heading("Starting a warm session")

    ours, theirs = by_turns(ROUNDS, lambda: time_warm(manager), lambda: bare.time_start(site))
    row("A warm desktop, to its first screenshot", ours, "Bare", theirs)
