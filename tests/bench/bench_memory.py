"""What each further idle desktop adds to the proportional set size (PSS) of all our processes."""

import contextlib
import re
import time
from collections import Counter
from pathlib import Path

import bare
from harness import host

FIRST, FURTHER = 2, 4

# For the browsers to finish the work that they put off at their start.
CALM_S = 10

KIB_PER_MIB = 1024


def sizes(manager):
    """MiB of PSS by the name of the program, over the manager and all that it has started."""
    found = Counter()
    for pid in {manager.process.pid} | host.descendants(manager.process.pid):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
            command = Path(f"/proc/{pid}/cmdline").read_text()
            name = re.split("[\0 ]", command)[0].rpartition("/")[2]
            found[name] += int(re.search(r"^Pss: +(\d+)", rollup, re.M)[1]) / KIB_PER_MIB
    return found


def run(manager, site, urls):
    url = site.add(bare.PATH, bare.PAGE)

    with contextlib.ExitStack() as stack:

        def add(count):
            for _ in range(count):
                box = stack.enter_context(manager.create(url=url, allow=[site.name]))
                box.call("screen.shot")
            time.sleep(CALM_S)
            return sizes(manager)

        before, after = add(FIRST), add(FURTHER)

    each = {name: (after[name] - before[name]) / FURTHER for name in sorted(after)}
    ours = sum(size for name, size in each.items() if name.startswith("deskbox"))

    print(f"\n## Each further idle desktop, from {FIRST} to {FIRST + FURTHER}\n")
    print("| Program | PSS, MiB |")
    print("|---|---|")
    for name, size in (*each.items(), ("Ours together", ours), ("All", sum(each.values()))):
        print(f"| {name} | {size:.1f} |")
