"""What a session has on the host, found without asking deskbox."""

import contextlib
import os
from pathlib import Path

# The kernel sets it on a process that will run no more code, before it closes its descriptors.
PF_EXITING = 4


def processes():
    """Maps the pid of each live process to its parent's."""
    parents = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            fields = Path(f"/proc/{name}/stat").read_bytes().rpartition(b")")[2].split()
            if not int(fields[6]) & PF_EXITING:
                parents[int(name)] = int(fields[1])
    return parents


def descendants(pid):
    parents = processes()
    found, generation = set(), {pid}
    while generation := {child for child, parent in parents.items() if parent in generation}:
        found |= generation
    return found


def cgroups_named(text):
    return [path for path, _, _ in os.walk("/sys/fs/cgroup") if text in os.path.basename(path)]


def mounts_of(pid):
    return Path(f"/proc/{pid}/mountinfo").read_text()
