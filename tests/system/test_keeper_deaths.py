"""I10: a keeper is killed after each system call with which it builds its session."""

import ctypes
import itertools
import os
import select
import signal
import struct
import time

import pytest

from harness import host
from harness.client import TIMEOUT_S, RpcError
from harness.manager import Manager
from harness.waiting import eventually

CONT, DETACH, SYSCALL = 7, 17, 24
SETOPTIONS, GETEVENTMSG, SEIZE, SYSCALL_INFO = 0x4200, 0x4201, 0x4206, 0x420E
TRACESYSGOOD, TRACEFORK, TRACEEXEC, EVENT_FORK, ENTRY = 1, 2, 0x10, 1, 1

libc = ctypes.CDLL(None, use_errno=True)

# Those that make something, start something, or let another process go on.
NAMES = b"bind clone clone3 execveat mkdirat mount_setattr sendmsg sendto setns write".split()
STAGES = set(map(ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name, NAMES))
DETACHED_CHILD = "setsid sleep 600 >/dev/null 2>&1 &"


def ptrace(request, pid, address=0, data=0):
    if libc.ptrace(*map(ctypes.c_long, (request, pid, address, data))) < 0:
        raise OSError(ctypes.get_errno(), "ptrace")


def catch_next_keeper(launcher):
    """Of a launcher that is traced. Returns the keeper, stopped before its first instruction."""
    while (status := os.waitpid(launcher, 0)[1]) >> 16 != EVENT_FORK:
        ptrace(CONT, launcher, 0, os.WSTOPSIG(status))
    keeper = ctypes.c_ulong()
    ptrace(GETEVENTMSG, launcher, 0, ctypes.addressof(keeper))
    ptrace(DETACH, launcher)
    os.waitpid(keeper.value, 0)
    ptrace(SETOPTIONS, keeper.value, 0, TRACESYSGOOD | TRACEEXEC)
    return keeper.value


def run_through(keeper, stages, client):
    """Stops it as that many stages are over. False if the client has its answer before then."""
    info, number, pending = ctypes.create_string_buffer(88), None, 0
    deadline = time.monotonic() + TIMEOUT_S
    while stages:
        ptrace(SYSCALL, keeper, 0, pending)
        while (waited := os.waitpid(keeper, os.WNOHANG))[0] == 0:
            assert time.monotonic() < deadline
            if select.select([client.socket.sock], [], [], 0.0001)[0]:
                return False
        pending = 0 if waited[1] >> 16 else os.WSTOPSIG(waited[1])
        if pending == signal.SIGTRAP | 0x80:
            pending = 0
            ptrace(SYSCALL_INFO, keeper, len(info), ctypes.addressof(info))
            if info.raw[0] == ENTRY:
                (number,) = struct.unpack_from("Q", info, 24)
            else:
                stages -= number in STAGES
    return True


def kill_after(manager, launcher, stages):
    """Returns whether the keeper had that many, and the names of the processes that it had."""
    sessions = manager.state_dir / "sessions"
    before, mounts = set(os.listdir(sessions)), host.mounts_of(launcher)
    ptrace(SEIZE, launcher, 0, TRACEFORK)
    request = manager.client.send("session.create", kind="shell", setup=DETACHED_CHILD)
    keeper = catch_next_keeper(launcher)
    try:
        was_early = run_through(keeper, stages, manager.client)
        (session_id,) = set(os.listdir(sessions)) - before
        family = host.descendants(keeper)
        names = set(map(host.name_of, family))
    finally:
        os.kill(keeper, signal.SIGKILL)
        while os.WIFSTOPPED(os.waitpid(keeper, 0)[1]):
            pass

    try:
        manager.client.wait(request)
    except RpcError as error:
        assert was_early and error.kind in ("internal", "session_ended")
    eventually(lambda: not family & host.processes().keys())
    eventually(lambda: set(os.listdir(sessions)) == before)
    assert host.cgroups_named(session_id) == []
    assert host.mounts_of(launcher) == mounts
    return was_early, names


def test_a_keeper_that_dies_at_any_stage_leaves_nothing():
    """I10: the last is left to finish, and a neighbour lives through them all."""
    with Manager() as manager, manager.create(kind="shell") as neighbour:
        ours = host.descendants(manager.process.pid)
        (launcher,) = (pid for pid in ours if host.name_of(pid) == "deskbox-launche")
        for stages in itertools.count():
            try:
                was_early, names = kill_after(manager, launcher, stages)
            except PermissionError:
                if stages == 0:
                    pytest.skip("this machine does not let a process trace its own children")
                raise
            if not was_early:
                break
        assert stages > 20
        assert names >= {"deskbox-guest", "deskbox-proxy", "sleep"}
        assert neighbour.output("echo alive") == "alive\n"
