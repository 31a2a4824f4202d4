"""Timing our calls and the peers' commands, and printing them side by side."""

import json
import math
import statistics
import time

# Runs inside the session, so that the peer has the same screen and pays nothing to reach it.
TIMER = """
import json, subprocess, sys, time
commands, rounds = json.loads(sys.argv[1]), int(sys.argv[2])
for _ in range(rounds):
    start = time.perf_counter()
    for command in commands:
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    print((time.perf_counter() - start) * 1000)
"""


def time_call(function):
    """Returns the milliseconds that it took, and its result."""
    start = time.perf_counter()
    result = function()
    return (time.perf_counter() - start) * 1000, result


def time_commands(session, rounds, *commands):
    """The milliseconds of each round, where a round runs the commands one after another."""
    argv = ["python3", "-c", TIMER, json.dumps([c.split() for c in commands]), str(rounds)]
    result = session.call("exec.run", argv=argv)
    assert result["exit_code"] == 0, result
    return [float(line) for line in result["stdout"].split()]


def spread(times):
    ordered = sorted(times)
    return f"{statistics.median(ordered):.2f} / {ordered[math.ceil(len(ordered) * 0.99) - 1]:.2f}"


def heading(title):
    print(f"\n## {title}\n")
    print("| Work | deskbox, ms: median / p99 | Peer | Peer, ms | Times faster | Note |")
    print("|---|---|---|---|---|---|")


def row(work, ours, peer, theirs, note=""):
    ratio = statistics.median(theirs) / statistics.median(ours)
    print(f"| {work} | {spread(ours)} | {peer} | {spread(theirs)} | {ratio:.1f} | {note} |")
