"""Prints docker/seccomp.json: all that deskbox's own filters allow, and what builds a session."""

import json
import re
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]

# Linux's numbers, whichever system runs this.
ENOSYS = 38
SOCKET_FAMILIES = {"AF_UNIX": 1, "AF_INET": 2, "AF_INET6": 10, "AF_NETLINK": 16}

# No session or worker may make these calls. tests/system/test_docker.py tries doing without each.
KEEPER_CALLS = {
    "Building a session's root, and entering it.": (
        "mount mount_setattr move_mount open_tree pivot_root umount2"
    ),
    "Finding out whether the kernel has overlayfs.": "fsopen",
    "Naming a session.": "setdomainname sethostname",
    "Opening the proxy's listeners in a session's gateway.": "setns",
    "Holding a session still for a snapshot, since there is no freezer.": "ptrace",
}


def session_calls() -> set[str]:
    source = (ROOT / "session/filter.c").read_text()
    (table,) = re.findall(r'allowed_calls\[\] =(.*?");', source, re.DOTALL)
    return set("".join(re.findall(r'"(.*?)"', table)).split())


def worker_calls() -> set[str]:
    calls: set[str] = set()
    for folder in "common", "display", "manager", "proxy", "session":
        for path in (ROOT / folder).rglob("*.c"):
            source = re.sub(r"(?s)#ifdef __SANITIZE_ADDRESS__.*?#e", "", path.read_text())
            calls.update(re.findall(r"SYSCALL_ALLOW\w*\(\s*(\w+)", source))
    return calls


def allow(comment: str, names: list[str], **more: Any) -> dict[str, Any]:
    return {"comment": comment, "action": "SCMP_ACT_ALLOW", "names": names, **more}


def profile() -> dict[str, Any]:
    rules = [allow(reason, names.split()) for reason, names in KEEPER_CALLS.items()]
    rules += [
        allow(name, ["socket"], args=[{"index": 0, "op": "SCMP_CMP_EQ", "value": number}])
        for name, number in SOCKET_FAMILIES.items()
    ]
    filtered = sorted((session_calls() | worker_calls()) - {"socket"})
    rules.append(allow("What deskbox's own filters allow, and then narrow.", filtered))
    return {
        "comment": "`make docs` writes this file with scripts/seccomp_profile.py.",
        "defaultAction": "SCMP_ACT_ERRNO",
        "defaultErrnoRet": ENOSYS,
        "syscalls": rules,
    }


if __name__ == "__main__":
    print(json.dumps(profile(), indent=2))
