"""Our lists of system calls would serve on arm64, which has only the newer form of many."""

import ctypes
import re

import pytest

from harness.manager import ROOT

# What glibc calls there instead. arch_prctl has no counterpart.
SUCCESSORS = {
    "access": "faccessat",
    "alarm": "setitimer",
    "arch_prctl": None,
    "chmod": "fchmodat",
    "chown": "fchownat",
    "creat": "openat",
    "dup2": "dup3",
    "epoll_create": "epoll_create1",
    "epoll_wait": "epoll_pwait",
    "eventfd": "eventfd2",
    "fork": "clone",
    "futimesat": "utimensat",
    "getdents": "getdents64",
    "getpgrp": "getpgid",
    "inotify_init": "inotify_init1",
    "lchown": "fchownat",
    "link": "linkat",
    "lstat": "newfstatat",
    "mkdir": "mkdirat",
    "mknod": "mknodat",
    "open": "openat",
    "pause": "ppoll",
    "pipe": "pipe2",
    "poll": "ppoll",
    "readlink": "readlinkat",
    "rename": "renameat",
    "rmdir": "unlinkat",
    "select": "pselect6",
    "signalfd": "signalfd4",
    "stat": "newfstatat",
    "symlink": "symlinkat",
    "time": "clock_gettime",
    "unlink": "unlinkat",
    "utime": "utimensat",
    "utimes": "utimensat",
    "vfork": "clone",
}
LIST = re.compile(r"(?:struct syscall_rule|char) (\w*(?:rules|calls))\[\] =(.*?);\n", re.DOTALL)
NAME = re.compile(r"SYSCALL_\w+\((\w+)")

libseccomp = ctypes.CDLL("libseccomp.so.2")


def exists(name, architecture):
    token = ctypes.c_uint32(libseccomp.seccomp_arch_resolve_name(architecture.encode()))
    return libseccomp.seccomp_syscall_resolve_name_arch(token, name.encode()) >= 0


def lists():
    for folder in "common", "display", "manager", "proxy", "session":
        for path in sorted((ROOT / folder).rglob("*.c")):
            for name, body in LIST.findall(path.read_text()):
                calls = NAME.findall(body) or " ".join(re.findall(r'"(.*)"', body)).split()
                yield pytest.param(set(calls), id=f"{path.relative_to(ROOT)}:{name}")


def test_the_lists_are_found():
    found = {each.id: each.values[0] for each in lists()}
    assert {"poll", "ppoll"} <= found["manager/filter.c:rules"]
    assert {"access", "uname"} <= found["session/filter.c:allowed_calls"]
    assert not exists("poll", "aarch64")


@pytest.mark.parametrize("calls", list(lists()))
def test_a_call_that_arm64_lacks_is_listed_with_its_successor(calls):
    lacking = {call for call in calls if exists(call, "x86_64") and not exists(call, "aarch64")}
    assert lacking <= SUCCESSORS.keys()
    assert {SUCCESSORS[call] for call in lacking} - {None} <= calls
