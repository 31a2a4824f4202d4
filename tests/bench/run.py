"""Runs the benchmarks that are named, or all: make bench BENCH='shots'."""

import importlib
import sys
from pathlib import Path

import pages
from harness.manager import Manager
from harness.site import Site

HERE = Path(__file__).resolve().parent


def main(names):
    known = sorted(path.stem.removeprefix("bench_") for path in HERE.glob("bench_*.py"))
    if unknown := set(names) - set(known):
        sys.exit(f"There is no benchmark {unknown.pop()}: choose from {', '.join(known)}.")

    sys.stdout.reconfigure(line_buffering=True)
    with Site("bench.test") as site, Manager(*site.flags) as manager:
        urls = pages.publish(site)
        for name in names or known:
            importlib.import_module(f"bench_{name}").run(manager, site, urls)


if __name__ == "__main__":
    main(sys.argv[1:])
