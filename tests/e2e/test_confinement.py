"""What deskbox's processes are left with, and what of its surroundings reaches a session."""

import errno
import hashlib
import os
import platform
import signal
import socket
from contextlib import suppress
from pathlib import Path

import pytest

from harness import host
from harness.client import RpcError
from harness.manager import BUILD, OWNER, Manager

CAPABILITIES = "CapEff", "CapPrm", "CapInh", "CapAmb"

# Starts the manager as a careless parent would: on a terminal, with a file open and signals off.
CARELESS = """
import fcntl, os, signal, sys, termios
os.setsid()
terminal = os.open(sys.argv[1], os.O_RDWR)
fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)
for source, target in (terminal, 0), (os.open(sys.argv[2], os.O_RDONLY), 77):
    os.dup2(source, target)
signal.signal(signal.SIGQUIT, signal.SIG_IGN)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGWINCH])
os.execv(sys.argv[3], sys.argv[3:])
"""


@pytest.fixture(scope="module")
def canary(tmp_path_factory):
    """A file of the host that its mode would let anyone change."""
    path = tmp_path_factory.mktemp("host") / "canary"
    path.write_text("host")
    path.chmod(0o666)
    path.parent.chmod(0o777)
    return path


@pytest.fixture(scope="module")
def manager(sites, canary):
    ours, theirs = os.openpty()
    prefix = ["/usr/bin/python3", "-c", CARELESS, os.ttyname(theirs), canary]
    with Manager(*sites[0].flags, prefix=prefix, env={"CANARY": "of-the-manager"}) as started:
        yield started
    os.close(ours)
    os.close(theirs)


@pytest.fixture(scope="module")
def box(manager):
    """A session with every kind of process."""
    with manager.create(kind="headless", record=True, allow=["site.test"]) as session:
        yield session


def processes_of(session):
    return host.session_processes(session.manager.process.pid, session.id)


def status_of(path):
    lines = Path(path, "status").read_text().splitlines()
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def filters_of(path):
    """How many it has beyond those of the machine's own container, if any."""
    return int(status_of(path)["Seccomp_filters"]) - int(status_of("/proc/self")["Seccomp_filters"])


@pytest.mark.parametrize("name", ["manager", "display", "proxy", "scribe"])
def test_each_thread_has_a_filter_and_no_capabilities(box, name):
    """I6: the keeper, which has no filter, shows that one is not simply inherited."""
    processes = processes_of(box) | {"deskbox-manager": box.manager.process.pid}
    threads = list(Path(f"/proc/{processes[f'deskbox-{name}']}/task").iterdir())
    assert threads
    for thread in threads:
        status = status_of(thread)
        assert (filters_of(thread), status["NoNewPrivs"]) == (2 if name == "manager" else 1, "1")
        assert {int(status[field], 16) for field in CAPABILITIES} == {0}
        assert "0" not in status["Uid"].split()
    assert filters_of(f"/proc/{processes['deskbox-keeper']}") == 0


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to look into the workers")
@pytest.mark.parametrize("name", ["manager", "display", "proxy", "scribe"])
def test_no_library_has_opened_a_way_around_the_filter(box, name):
    """Newer ones try to: an io_uring in libuv, and a netlink socket in libwebsockets."""
    processes = processes_of(box) | {"deskbox-manager": box.manager.process.pid}
    held = set()
    for fd in Path(f"/proc/{processes[f'deskbox-{name}']}/fd").iterdir():
        with suppress(FileNotFoundError):
            held.add(os.readlink(fd))
    netlink = Path("/proc/net/netlink").read_text().splitlines()[1:]
    assert held
    assert "anon_inode:[io_uring]" not in held
    if name == "manager":
        assert not held & {f"socket:[{line.split()[-1]}]" for line in netlink}


def test_everything_inside_has_a_filter_and_is_not_the_hosts_root(box):
    """I6, I3: capabilities inside count only in the session's own user namespace."""
    guest = processes_of(box)["deskbox-guest"]
    seen = set()
    for pid in {guest} | host.descendants(guest):
        try:
            status, filters = status_of(f"/proc/{pid}"), filters_of(f"/proc/{pid}")
            ids = Path(f"/proc/{pid}/uid_map").read_text()
        except OSError:
            continue
        seen.add(status["Name"])
        assert filters >= 1
        assert "0" not in status["Uid"].split()
        assert ids != Path("/proc/self/uid_map").read_text()
    assert seen >= {"deskbox-guest", "deskbox-page", "Xvfb", "chromium"}


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to look into the workers")
@pytest.mark.parametrize("name", ["display", "scribe"])
def test_a_worker_has_no_files_and_no_network(box, name):
    processes = processes_of(box)
    worker, keeper = processes[f"deskbox-{name}"], processes["deskbox-keeper"]
    assert os.listdir(f"/proc/{worker}/root") == []
    assert os.readlink(f"/proc/{worker}/ns/net") != os.readlink("/proc/self/ns/net")
    assert os.readlink(f"/proc/{keeper}/ns/net") == os.readlink("/proc/self/ns/net")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the machine code is for x86-64")
def test_calls_of_another_abi_are_refused(shell):
    """I6: they have other numbers, which the list would misread. Each of these is getpid."""
    script = """
import ctypes, mmap, sys
page = mmap.mmap(-1, 4096, prot=7)
page.write(bytes.fromhex(sys.argv[1]))
print(ctypes.CFUNCTYPE(ctypes.c_int)(ctypes.addressof(ctypes.c_char.from_buffer(page)))())
"""
    native, x32, i386 = (
        shell.call("exec.run", argv=["python3", "-c", script, code])
        for code in ("b8270000000f05c3", "b8270000400f05c3", "b814000000cd80c3")
    )
    assert int(native["stdout"]) > 0
    assert x32["exit_code"] == 128 + signal.SIGSYS

    # A kernel that was built without that ABI answers with a fault.
    assert i386["exit_code"] - 128 in (signal.SIGSYS, signal.SIGSEGV)


def test_swapped_links_never_lead_to_the_host(manager, canary):
    """I1: a link that is followed, or removed with the session, stays in the session."""
    swapper = f"""
import os
folder = "{canary.parent}"
while True:
    for target in "/tmp/inside", folder, "../" * 20 + folder, "/proc/1/root" + folder:
        os.symlink(target, "/tmp/next")
        os.rename("/tmp/next", "/tmp/link")
"""
    path, read = "/tmp/link/canary", set()
    with manager.create(kind="shell") as session:
        session.output(f"mkdir /tmp/inside; ln -s {canary.parent} /tmp/link; ln -s {canary} kept")
        session.call("exec.start", argv=["python3", "-c", swapper])
        rounds = 0
        while rounds < 30 or not read:
            rounds += 1
            assert rounds < 5000
            for method, params in ("write", {"data": b"inside"}), ("read", {}), ("remove", {}):
                try:
                    result = session.call(f"file.{method}", path=path, **params)
                except RpcError as error:
                    assert error.kind in ("file_not_found", "permission_denied", "invalid_path")
                else:
                    read |= {result["data"]} if method == "read" else set()
    assert read == {b"inside"}
    assert (os.listdir(canary.parent), canary.read_text()) == (["canary"], "host")


def test_a_command_inherits_nothing_from_the_managers_parent(shell, canary):
    """I2: no descriptor, working directory or signal state."""
    outside = status_of(f"/proc/{shell.manager.process.pid}")
    assert int(outside["FDSize"]) > 77 and int(outside["SigIgn"], 16) & 1 << signal.SIGQUIT - 1

    assert shell.output("ls /proc/$$/fd; pwd -P").split() == ["0", "1", "2", "/home/agent"]
    masks = shell.call("exec.run", argv=["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"])
    assert masks["stdout"].split()[1::2] == ["0" * 16] * 2


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to look into the workers")
def test_no_process_of_a_session_holds_what_the_manager_inherited(box, canary):
    """I2, I7: neither a descriptor nor a variable."""

    def inherits(pid):
        held = {os.path.realpath(fd) for fd in Path(f"/proc/{pid}/fd").iterdir()}
        return str(canary) in held, b"CANARY=" in Path(f"/proc/{pid}/environ").read_bytes()

    assert inherits(box.manager.process.pid) == (True, True)
    for name, pid in processes_of(box).items():
        assert inherits(pid) == (False, False), name


@pytest.mark.parametrize("name", ["guest", "page"])
def test_our_programs_cannot_be_opened_from_inside(box, name):
    """I3: not even by root. The command's own can."""
    program = BUILD / f"libexec/deskbox-{name}"
    before = hashlib.sha256(program.read_bytes()).digest()
    pid = int(box.output(f"pgrep -xo deskbox-{name}"))
    for user in {"agent", OWNER}:
        box.output(": </proc/$$/exe </proc/$$/mem; ls /proc/$$/fd", user=user)
        for attempt in (
            f"</proc/{pid}/exe",
            f">>/proc/{pid}/exe",
            f"</proc/{pid}/mem",
            f"</proc/{pid}/fd/0",
        ):
            assert "Permission denied" in box.run(f": {attempt}", user=user)["stderr"], attempt
    assert hashlib.sha256(program.read_bytes()).digest() == before


def test_a_terminal_takes_no_injected_input(shell):
    """I4: on the command's own terminal, which answers other requests."""
    script = """
import ctypes, fcntl, os, termios
libc = ctypes.CDLL(None, use_errno=True)
argument = ctypes.create_string_buffer(8)
if os.fork() == 0:
    os.setsid()
    terminal = os.openpty()[1]
    fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)
    for request in termios.TIOCGWINSZ, termios.TIOCSTI, termios.TIOCLINUX:
        for high in 0, 1 << 32:
            failed = libc.ioctl(terminal, ctypes.c_ulong(request | high), argument)
            print(failed and ctypes.get_errno(), flush=True)
    os._exit(0)
os.wait()
"""
    assert list(map(int, shell.python(script).split())) == [0] * 2 + [errno.EPERM] * 4


def test_the_managers_terminal_is_out_of_reach(box):
    """I4: no process of a session has it as its own, and it is not among the devices."""

    def terminal_of(pid):
        return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[4])

    assert terminal_of(box.manager.process.pid) != 0
    assert {terminal_of(pid) for pid in processes_of(box).values()} == {0}
    assert "No such device" in box.run(": </dev/tty")["stderr"]
    assert box.output("ls /dev/pts") == "ptmx\n"


def test_what_looks_like_an_option_stays_data(box, site):
    """I7: as a file's name, a variable's, an argument, and an address."""
    box.call("file.write", path="/home/agent/--help", data=b"data")
    assert box.output("cat ./--help") == "data"
    listed = box.call("exec.run", argv=["env"], env={"--unset": "x"})["stdout"]
    assert "--unset=x" in listed.splitlines() and "CANARY" not in listed
    assert box.call("exec.run", argv=["--help"])["exit_code"] == 127

    with pytest.raises(RpcError, match="invalid_params|load_failed"):
        box.call("browser.navigate", url="--no-sandbox")
    url = site.add("/--no-sandbox", "<title>data</title>")
    assert box.call("browser.navigate", url=url)["title"] == "data"
    assert box.run("pgrep -f no-sandbo[x]")["exit_code"] == 1


def test_a_callers_variables_reach_only_the_confined_command(shell):
    """I7: the loader names each program that it starts with them."""
    result = shell.call("exec.run", argv=["/usr/bin/true"], env={"LD_DEBUG": "libs"})
    started = [line.split()[-1] for line in result["stderr"].splitlines() if "transferring" in line]
    assert started == ["/usr/bin/true"]


def test_a_session_reaches_nothing_of_its_neighbour_or_the_host(box, shell, site):
    """I11: each probe works in the session that owns the thing."""
    connect = "python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect(\"%s\")'"
    box.output("touch /tmp/mine /dev/shm/mine; ipcmk -Q")
    probes = [
        connect % "/tmp/.X11-unix/X0",
        connect % r"\0/tmp/.X11-unix/X0",
        f"curl -sf {site.add('/', 'hello')}",
        "test -e /tmp/mine || test -e /dev/shm/mine",
        "ipcs -q | grep ^0x",
        "pgrep -x Xvfb",
    ]
    for probe in probes:
        assert (box.run(probe)["exit_code"], shell.run(probe)["exit_code"] != 0) == (0, True), probe
    assert shell.output("find /run /tmp /var /dev -type s 2>/dev/null; true") == ""

    with socket.create_server(f"\0{box.id}", family=socket.AF_UNIX):
        with socket.socket(socket.AF_UNIX) as from_the_host:
            from_the_host.connect(f"\0{box.id}")
        assert "ConnectionRefusedError" in box.run(connect % rf"\0{box.id}")["stderr"]
