"""What a session can see and do, its limits, and that nothing outlasts it."""

import errno
import fcntl
import json
import os
import signal
import struct
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from harness.client import RpcError
from harness.host import cgroups_named, in_mount_namespace
from harness.manager import Manager
from harness.user import IS_ROOT, ordinary_user
from harness.waiting import eventually

needs_root = pytest.mark.skipif(not IS_ROOT, reason="only root has this mode")

NAMESPACES = ["user", "mnt", "pid", "net", "ipc", "uts", "cgroup"]
NS_GET_OWNER_UID = 0xB704

# Makes each call of a JSON list, and prints each errno, or 0.
CALLER = """
import ctypes, json, sys
libc = ctypes.CDLL(None, use_errno=True)
number = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name
def call(name, *arguments):
    words = [number(name.encode()), *arguments, *[0] * (6 - len(arguments))]
    return ctypes.get_errno() if libc.syscall(*map(ctypes.c_long, words)) < 0 else 0
print(json.dumps([call(*row) for row in json.load(sys.stdin)]))
"""

CLONE_FS, NEWNS, NEWCGROUP, NEWUTS = 0x200, 0x20000, 0x2000000, 0x4000000
NEWIPC, NEWUSER, NEWPID, NEWNET = 0x8000000, 0x10000000, 0x20000000, 0x40000000
TIOCSTI, TIOCGWINSZ, TIOCLINUX, HIGH_BIT = 0x5412, 0x5413, 0x541C, 1 << 32

# The arguments are such that the kernel itself would give another answer, and do nothing.
CALLS = {
    ("mount",): errno.EPERM,
    ("umount2", 0, -1): errno.EPERM,
    ("setns", -1): errno.EPERM,
    ("ptrace", -1): errno.EPERM,
    ("process_vm_readv",): errno.EPERM,
    ("pidfd_getfd", -1): errno.EPERM,
    ("kcmp",): errno.EPERM,
    ("keyctl", -1): errno.EPERM,
    ("add_key",): errno.EPERM,
    ("bpf", -1): errno.EPERM,
    ("perf_event_open",): errno.EPERM,
    ("userfaultfd", 1): errno.EPERM,
    ("clone3",): errno.ENOSYS,
    ("io_uring_setup",): errno.ENOSYS,
    ("fsopen",): errno.ENOSYS,
    ("open_tree", -1): errno.ENOSYS,
    ("vmsplice", -1): errno.ENOSYS,
    ("getpid",): 0,
    ("ioctl", -1, TIOCSTI): errno.EPERM,
    ("ioctl", -1, TIOCSTI | HIGH_BIT): errno.EPERM,
    ("ioctl", -1, TIOCLINUX): errno.EPERM,
    ("ioctl", -1, TIOCLINUX | HIGH_BIT): errno.EPERM,
    ("ioctl", -1, TIOCGWINSZ): errno.EBADF,
    ("socket", 17, 3): errno.EAFNOSUPPORT,  # AF_PACKET
    ("socket", 40, 1): errno.EAFNOSUPPORT,  # AF_VSOCK
    ("socket", 40 | HIGH_BIT, 1): errno.EAFNOSUPPORT,
    ("socket", 15, 3, 2): errno.EAFNOSUPPORT,  # AF_KEY
    ("socket", 16, 3, 12): errno.EPROTONOSUPPORT,  # NETLINK_NETFILTER
    ("socket", 16, 3, 15): errno.EPROTONOSUPPORT,  # NETLINK_KOBJECT_UEVENT
    ("socket", 16 | HIGH_BIT, 3, 15): errno.EAFNOSUPPORT,
    ("socket", 16, 3, 0): 0,
    ("socket", 1, 1): 0,
    ("socket", 2, 1, 6): 0,
    ("socketpair", 2, 1): errno.EAFNOSUPPORT,
    ("socketpair", 1, 1): errno.EFAULT,
    ("unshare", CLONE_FS): 0,
    **{
        (name, NEWUSER | CLONE_FS | 1 | flag): errno.EPERM
        for name in ("clone", "unshare")
        for flag in (NEWNS, NEWCGROUP, NEWUTS, NEWIPC)
    },
}

# The kernel rejects these flags with EINVAL, if the filter lets it see them.
BROWSER_CALLS = [
    ("clone", NEWUSER | CLONE_FS),
    ("clone", NEWUSER | NEWPID | NEWNET | CLONE_FS),
    ("unshare", NEWUSER | 1),
]


def processes():
    """Maps each pid to its parent and its arguments."""
    found = {}
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            parent = int((path / "stat").read_bytes().rpartition(b")")[2].split()[1])
            words = (path / "cmdline").read_bytes().decode(errors="replace").split("\0")
            found[int(path.name)] = parent, words
    return found


def keeper_of(session_id):
    (pid,) = (
        p for p, (_, words) in processes().items() if words[:2] == ["deskbox-keeper", session_id]
    )
    return pid


def child_of(pid, program):
    """The pid of the child that runs `program`, or None."""
    matching = (p for p, (up, words) in processes().items() if up == pid and words[0] == program)
    return next(matching, None)


def family_of(pid):
    """That process and all its descendants."""
    table = processes()
    family = [pid]
    for member in family:
        family += [child for child, (parent, _) in table.items() if parent == member]
    return family


def remains_of(session_id, state_dir, family):
    """Processes, cgroups and the directory. Mounts cannot outlast those: they are private."""
    paths = [Path(f"/proc/{pid}") for pid in family] + [state_dir / "sessions" / session_id]
    return [path for path in paths if path.exists()] + cgroups_named(session_id)


def errnos(session, calls):
    result = session.call("exec.run", argv=["python3", "-c", CALLER], stdin=json.dumps(list(calls)))
    assert result["exit_code"] == 0, result
    return dict(zip(calls, json.loads(result["stdout"]), strict=True))


def status_of(text):
    return dict(line.split(":\t", 1) for line in text.splitlines() if ":\t" in line)


def error_of(call, *arguments, **params):
    with pytest.raises(RpcError) as caught:
        call(*arguments, **params)
    return caught.value


@pytest.fixture(scope="module")
def user_manager(sites):
    if not IS_ROOT:
        pytest.skip("every other test already runs as an ordinary user")
    with ordinary_user() as user, Manager(*sites[0].flags, **user) as started:
        yield started


@pytest.fixture(scope="module", params=["manager", "user_manager"])
def either_manager(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def box(either_manager):
    """A shell session in each privilege mode."""
    with either_manager.create(kind="shell") as session:
        yield session


def limited(manager, **limits):
    try:
        return manager.create(kind="shell", **limits)
    except RpcError as error:
        if error.kind != "unsupported":
            raise
        pytest.skip(error.message)


def test_every_namespace_is_new(box):
    links = [f"/proc/self/ns/{name}" for name in NAMESPACES]
    inside = box.output("readlink " + " ".join(links)).split()
    assert len(inside) == len(NAMESPACES)
    assert not set(inside) & {os.readlink(link) for link in links}


def test_the_hosts_files_and_processes_are_invisible(box, tmp_path):
    canary = tmp_path / "canary"
    canary.write_text("host")
    arguments = [sys.executable, "-c", "input()", "host-canary"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE) as process:
        seen = box.output("cat /proc/[0-9]*/cmdline 2>/dev/null; true")
        process.communicate(b"\n")
    assert "deskbox-guest" in seen
    assert "host-canary" not in seen
    assert box.run(f"test -e {canary}")["exit_code"] == 1
    assert box.output("ls /home; uname -n").split() == ["agent", "deskbox"]
    own = {"/usr/local/share/ca-certificates/deskbox.crt"}
    own |= set() if Path("/usr/bin/python").exists() else {"/usr/local/bin/python"}
    assert set(box.output("find /usr/local /opt /srv /mnt ! -type d").split()) == own
    assert str(box.manager.state_dir) not in box.output("cat /proc/self/mountinfo")
    assert box.output("cat /proc/cmdline") == ""


@needs_root
def test_the_hosts_preloaded_libraries_stay_outside(tmp_path):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/ld.so.preload").write_text("")
    prefix = in_mount_namespace(f"mount -t overlay -o lowerdir={tmp_path}/etc:/etc none /etc")
    with Manager(prefix=prefix) as manager, manager.create(kind="shell") as session:
        names = session.output("ls /etc").split()
    assert "ld.so.cache" in names
    assert "ld.so.preload" not in names


def test_writes_stay_in_their_session(box):
    paths = f"/tmp/{box.id} /dev/shm/{box.id} /var/tmp/{box.id} /home/agent/{box.id}"
    box.output(f"touch {paths}")
    assert not any(map(os.path.exists, paths.split()))
    with box.manager.create(kind="shell") as other:
        assert other.run(f"ls {paths}")["stdout"] == ""


def test_system_calls_get_their_errno(box):
    expected = CALLS | dict.fromkeys(BROWSER_CALLS, errno.EPERM)
    assert errnos(box, expected) == expected


def test_a_desktop_allows_only_what_chromiums_sandbox_needs(either_manager, site):
    expected = CALLS | dict.fromkeys(BROWSER_CALLS, errno.EINVAL)
    with either_manager.create(allow=["site.test"]) as desktop:
        assert errnos(desktop, expected) == expected
        assert desktop.shot().size == (1280, 800)
        desktop.output("curl -s http://site.test/")

        # A sandboxed renderer is in a pid namespace below the session's.
        statuses = desktop.output(
            "for p in $(pgrep -f type=rendere[r]); do cat /proc/$p/status; done"
        )
        assert len(status_of(statuses)["NSpid"].split()) > 1


def test_a_command_has_no_capabilities_and_three_descriptors(box):
    status = status_of(box.output("cat /proc/self/status"))
    assert [int(status[name], 16) for name in ("CapPrm", "CapEff", "CapAmb")] == [0, 0, 0]
    assert status["Seccomp"] == "2"
    assert box.output("ls /proc/$$/fd; true").split() == ["0", "1", "2"]
    assert box.run("cat /proc/1/exe >/dev/null || ls /proc/1/fd")["exit_code"] != 0
    assert box.output("ulimit -Hc").strip() == "0"


def test_the_only_route_leads_to_the_gateway(box):
    routes = box.output("cat /proc/net/route").splitlines()[1:]
    networks = {struct.pack("=I", int(route.split()[1], 16))[:2] for route in routes}
    assert networks == {bytes([198, 18]), bytes([198, 19])}
    # Where a tunnel module is loaded, every namespace also has its link, which is down.
    links_up = box.output("cd /sys/class/net; grep -lvx down */operstate").split()
    assert links_up == ["eth0/operstate", "lo/operstate"]
    box.output("""python3 -c 'import socket; socket.create_server(("", 80))'""")


def test_destroying_leaves_nothing(either_manager):
    with either_manager.create(kind="shell") as session:
        session.output("setsid sleep 600 >/dev/null 2>&1 &")
        keeper, *others = family_of(keeper_of(session.id))
        assert len(others) >= 3
    assert remains_of(session.id, either_manager.state_dir, others) == []
    eventually(lambda: not Path(f"/proc/{keeper}").exists())


def test_killing_a_keeper_leaves_nothing_and_spares_other_sessions(box):
    manager = box.manager
    with manager.create(kind="shell") as session:
        session.output("setsid sleep 600 >/dev/null 2>&1 &")
        family = family_of(keeper_of(session.id))
        os.kill(family[0], signal.SIGKILL)
        eventually(lambda: not remains_of(session.id, manager.state_dir, family))
        assert error_of(session.run, "true").kind == "session_ended"
    assert box.output("echo alive") == "alive\n"


@pytest.mark.parametrize(
    ("victim", "number", "reason"),
    [("deskbox-guest", signal.SIGKILL, "crashed"), (None, signal.SIGTERM, "terminated")],
)
def test_a_session_says_why_it_ended(manager, victim, number, reason):
    with manager.create(kind="shell") as session:
        family = family_of(keeper_of(session.id))
        os.kill(child_of(family[0], victim) if victim else family[0], number)
        eventually(lambda: not remains_of(session.id, manager.state_dir, family))
        assert error_of(session.run, "true").data == {"kind": "session_ended", "reason": reason}


def test_the_lifetime_ends_a_session(manager):
    with manager.create(kind="shell", ttl_s=1) as session:
        error = error_of(session.run, "sleep 60")
        assert error.data == {"kind": "session_ended", "reason": "expired"}
        assert time.time() >= session.info["expires_at"] - 0.05
        assert remains_of(session.id, manager.state_dir, []) == []


def test_a_killed_proxy_comes_back_with_its_rules(either_manager, site):
    with either_manager.create(kind="shell", allow=["site.test"]) as session:
        keeper = keeper_of(session.id)
        first = child_of(keeper, "deskbox-proxy")
        os.kill(first, signal.SIGKILL)
        eventually(lambda: child_of(keeper, "deskbox-proxy") not in (None, first))
        assert session.output("curl -so /dev/null -w '%{http_code}' http://site.test/") == "404"
    assert f"{session.id}: proxy: ended with status 137" in either_manager.log()


def test_the_next_launcher_sweeps_the_dead_and_keeps_the_living(tmp_path):
    state = tmp_path / "state"
    with Manager(state_dir=state) as first:
        living, dead = first.create(kind="shell"), first.create(kind="shell")
        launcher = child_of(first.process.pid, "deskbox-launcher")
        first.stop(signal.SIGKILL)
        eventually(lambda: processes().get(launcher, (0, [""]))[1] == [""])
    os.kill(keeper_of(dead.id), signal.SIGKILL)
    eventually(lambda: all(dead.id not in words for _, words in processes().values()))
    assert remains_of(dead.id, state, [])

    with Manager(state_dir=state) as second:
        assert remains_of(dead.id, state, []) == []
        result = second.call("exec.run", session=living.id, command="cat /etc/hostname")
        assert result["stdout"] == "deskbox\n"
    assert remains_of(living.id, state, []) == []
    assert list((state / "templates").iterdir()) == []


def test_the_disk_limit_covers_every_place_and_counts_files(either_manager):
    with either_manager.create(kind="shell", disk_mb=8) as session:
        session.output("head -c 6M /dev/zero >/tmp/first")
        assert 6 <= session.call("session.get")["usage"]["disk_mb"] <= 8
        for place in "/home/agent", "/dev/shm", "/var/tmp":
            result = session.run(f"head -c 3M /dev/zero >{place}/more; rm {place}/more")
            assert "No space left" in result["stderr"]
        assert "No space left" in session.run("seq 3000 | xargs touch 2>&1 | head -1")["stdout"]


def test_the_memory_limit_kills_the_hog(manager):
    with limited(manager, memory_mb=128) as session:
        hog = """python3 -c 'b"x" * (%d << 20)'"""
        assert session.run(hog % 400)["exit_code"] == 128 + signal.SIGKILL
        session.output(hog % 20)
        assert 0 < session.call("session.get")["usage"]["memory_mb"] <= 128


def test_the_process_limit_holds(manager):
    forker = """
import os, time
for count in range(300):
    try:
        if os.fork() == 0:
            time.sleep(60)
    except BlockingIOError:
        break
print(count)
"""
    with limited(manager, pids=100) as session:
        count = int(session.call("exec.run", argv=["python3", "-c", forker])["stdout"])
        assert 20 < count < session.call("session.get")["usage"]["pids"] <= 100
        (limit,) = (p for c in cgroups_named(session.id) if (p := Path(c, "pids.max")).exists())
        assert limit.read_text() == "100\n"


def test_the_cpu_limit_holds(manager):
    spinner = """
import time
start, used = time.monotonic(), time.process_time()
while time.monotonic() < start + 1:
    pass
print((time.process_time() - used) / (time.monotonic() - start))
"""
    with limited(manager, cpus=0.2) as session:
        assert float(session.call("exec.run", argv=["python3", "-c", spinner])["stdout"]) < 0.3
        info = session.call("session.get")
        assert info["limits"]["cpus"] == 0.2
        assert 0 < info["usage"]["cpus"] < 0.3


def test_a_limit_that_cannot_be_enforced_is_refused_or_null():
    with Manager(prefix=in_mount_namespace("mount -t tmpfs none /sys/fs/cgroup")) as manager:
        assert "not enforced: memory_mb cpus pids" in manager.log()
        error = error_of(manager.create, kind="shell", pids=100)
        assert (error.kind, "pids" in error.message) == ("unsupported", True)
        assert list((manager.state_dir / "sessions").iterdir()) == []
        with manager.create(kind="shell") as session:
            limits = session.info["limits"]
            assert limits == {"memory_mb": None, "disk_mb": 2048, "cpus": None, "pids": None}


@needs_root
def test_root_inside_has_a_containers_capabilities_and_its_own_usr(shell):
    status = status_of(shell.output("cat /proc/self/status", user="root"))
    assert status["CapEff"] == status["CapBnd"] == "00000000a00405fb"
    assert shell.run("echo 1 >/proc/sys/net/ipv4/ip_forward", user="root")["exit_code"] != 0
    assert shell.run("mknod /tmp/null c 1 3", user="root")["exit_code"] != 0
    assert shell.run("touch /usr/local/bin/x || touch /etc/x")["exit_code"] != 0
    shell.output(f"touch /usr/local/bin/{shell.id} /etc/{shell.id}", user="root")

    if status["NoNewPrivs"] == "1":
        pytest.skip("this machine cannot id-map its layers")
    shell.output(f"touch /usr/bin/{shell.id}; mv /usr/include /usr/{shell.id}", user="root")
    assert not any(Path(place, shell.id).exists() for place in ("/usr", "/usr/bin", "/etc"))
    shell.output("cp /usr/bin/id /usr/local/bin && chmod u+s /usr/local/bin/id", user="root")
    assert shell.output("/usr/local/bin/id -u") == "0\n"


@needs_root
def test_sessions_of_two_managers_share_no_host_id(shell):
    def owner_and_range(session):
        keeper = keeper_of(session.id)
        guest, proxy = (child_of(keeper, f"deskbox-{name}") for name in ("guest", "proxy"))
        with open(f"/proc/{guest}/ns/user") as namespace:
            (owner,) = struct.unpack("I", fcntl.ioctl(namespace, NS_GET_OWNER_UID, bytes(4)))
        _, base, count = map(int, session.output("cat /proc/self/uid_map").split())
        proxy_uid = int(status_of(Path(f"/proc/{proxy}/status").read_text())["Uid"].split()[0])
        assert (owner, proxy_uid) == (base, base + count)
        return base

    with Manager() as other, other.create(kind="shell") as session:
        first, second = owner_and_range(shell), owner_and_range(session)
    assert min(first, second) > 65535
    assert abs(first - second) > 65535


@needs_root
def test_a_desktop_starts_where_layers_cannot_be_id_mapped(tmp_path):
    prefix = in_mount_namespace(f"mount -t ramfs -o mode=0700 none {tmp_path}")
    env = {"DESKBOX_TOKEN": "t" * 32}
    with (
        Manager(prefix=prefix, state_dir=tmp_path, env=env) as manager,
        manager.create() as desktop,
    ):
        assert status_of(desktop.output("cat /proc/self/status"))["NoNewPrivs"] == "1"
        desktop.output("touch /usr/local/bin/x /etc/x", user="root")
        assert desktop.run("touch /usr/bin/x", user="root")["exit_code"] != 0
