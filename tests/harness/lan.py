"""Machines on a private network. Each has its own network, mounts, pids, name and cgroup root."""

import contextlib
import os
import secrets
import shlex
import socket
import subprocess
from pathlib import Path

from harness.client import TIMEOUT_S
from harness.host import descendants
from harness.manager import clean_environment
from harness.waiting import eventually

BRIDGE = "lan"
OWN_ADDRESS = "192.0.2.1"
CGROUPS = Path("/sys/fs/cgroup")

# It is pid 1, reaps while it waits for cat, and takes all with it when the test's pipe closes.
INIT = """
set -e
hostname {name}
mount -t tmpfs tmpfs /sys/fs/cgroup
{mounts}
mount --bind {disk} /mnt
echo made
read -r
ip link set lo up
ip address add {address}/24 dev eth0
ip link set eth0 up
{program} </dev/null >&2 &
cat
"""


def ip(words):
    subprocess.run(["ip", *words.split()], check=True, timeout=TIMEOUT_S)


def mount_point(names):
    return CGROUPS / (names.removeprefix("name=") or "unified")


def mount_command(names):
    kind = f"cgroup -o {names}" if names else "cgroup2"
    return f"mkdir {mount_point(names)}; mount -t {kind} cgroup {mount_point(names)}"


def own_cgroups():
    """This process's cgroup in each hierarchy of the v1 layout, by that hierarchy's controllers."""
    rows = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    found = {names: mount_point(names) / path[1:] for _, names, path in rows}
    return {names: path for names, path in found.items() if path.is_dir()}


def remove_cgroup(path):
    with contextlib.suppress(OSError):
        for directory, _, _ in os.walk(path, topdown=False):
            os.rmdir(directory)
    return not path.exists()


def links():
    return [name for _, name in socket.if_nameindex() if name != "lo"]


@contextlib.contextmanager
def network():
    """A bridge that leads nowhere, in the namespace of tests/isolated."""
    assert not links(), "Run through tests/isolated."
    ip(f"link add {BRIDGE} address 02:00:00:00:00:01 type bridge")
    try:
        ip(f"address add {OWN_ADDRESS}/24 dev {BRIDGE}")
        ip(f"link set {BRIDGE} up")
        yield
    finally:
        # A machine's link stays while any thread is in its network. With just an IPv6 address,
        # it would make getaddrinfo hide 127.0.0.1 from later tests.
        for name in links():
            with contextlib.suppress(subprocess.CalledProcessError):  # It has gone meanwhile.
                ip(f"link delete {name}")
        eventually(lambda: not links())


class Machine:
    """Runs `program` on the network, with no route beyond it. `disk` is its /mnt."""

    def __init__(self, name, address, disk, program):
        self.name, self.address, self.disk, self.program = name, address, disk, program
        self.cgroups = {}
        self.process = None
        self.log_path = disk / "log"

    def make_cgroups(self):
        """Nomad works at the root of each hierarchy, so that root has to be a new cgroup."""
        for names, parent in own_cgroups().items():
            child = self.cgroups[names] = parent / f"machine-{secrets.token_hex(4)}"
            child.mkdir()
            for inherited in "cpuset.cpus", "cpuset.mems":
                if (parent / inherited).exists():
                    (child / inherited).write_text((parent / inherited).read_text())

    def start(self):
        self.make_cgroups()
        init = INIT.format(
            name=self.name,
            mounts="\n".join(map(mount_command, self.cgroups)),
            disk=shlex.quote(str(self.disk)),
            address=self.address,
            program=shlex.join(map(str, self.program)),
        )
        join = "".join(f"echo $$ >{path}/cgroup.procs; " for path in self.cgroups.values())
        unshare = "unshare --net --mount --uts --cgroup --pid --fork --kill-child --mount-proc"
        with self.log_path.open("a") as log:
            self.process = subprocess.Popen(
                ["sh", "-ec", f'{join} exec {unshare} bash -c "$0"', init],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=clean_environment(),
            )
        assert self.process.stdout.readline() == b"made\n", self.log_path.read_text()
        [self.pid] = descendants(self.process.pid)

        # The same hardware address at each start, or the neighbours would remember the last.
        link = f"veth{self.pid}"
        hardware = "02:00:" + socket.inet_aton(self.address).hex(":")
        ip(f"link add {link} type veth peer eth0 address {hardware} netns {self.pid}")
        ip(f"link set {link} master {BRIDGE} up")
        self.process.stdin.write(b"\n")
        self.process.stdin.flush()

    def run(self, *command):
        """The output of a command that has to succeed."""
        done = subprocess.run(
            ["nsenter", "--all", "--target", str(self.pid), *command],
            env=clean_environment(),
            capture_output=True,
            text=True,
            timeout=TIMEOUT_S,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def stop(self):
        """As a power cut: the kernel kills every process in it."""
        if self.process:
            self.process.communicate(timeout=TIMEOUT_S)
            self.process = None
        while self.cgroups:
            path = self.cgroups.popitem()[1]
            eventually(lambda path=path: remove_cgroup(path))
