"""What a session has on the host, found without asking deskbox."""

import contextlib
import os
from pathlib import Path

from harness.waiting import eventually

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


def name_of(pid):
    """The kernel's name for a process, at most 15 characters, or None if it has gone."""
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/comm").read_text().strip()


def daemons_of(manager_pid):
    """A manager's descendants, once its launcher has the standby that it starts when ready."""
    eventually(lambda: "deskbox-standby" in map(name_of, descendants(manager_pid)))
    return descendants(manager_pid)


def command_line(pid):
    """Empty if it has gone."""
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_text(errors="replace")
    return ""


def looks_like_keeper(pid, session_id):
    """So does a keeper's child, from its fork until it runs its program or takes a name."""
    return name_of(pid) == "deskbox-keeper" and session_id in command_line(pid)


def session_processes(manager_pid, session_id):
    """Maps the names of a session's keeper and of that one's children to their pids."""
    alike = {pid for pid in descendants(manager_pid) if looks_like_keeper(pid, session_id)}
    parents = processes()
    (keeper,) = (pid for pid in alike if pid in parents and parents[pid] not in alike)
    children = {name_of(pid): pid for pid, parent in parents.items() if parent == keeper}
    return children | {"deskbox-keeper": keeper}


def in_mount_namespace(script):
    """A prefix that runs a shell script in a private mount namespace, and then the command."""
    if os.geteuid() == 0:
        return ["unshare", "--mount", "sh", "-ec", f'{script}; exec "$@"', "sh"]
    finish = 'exec setpriv --inh-caps=-all --ambient-caps=-all "$@"'
    unshare = ["unshare", "--map-current-user", "--keep-caps", "--mount"]
    return [*unshare, "sh", "-ec", f"{script}; {finish}", "sh"]
