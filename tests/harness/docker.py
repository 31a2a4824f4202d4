"""Debian 13's Docker, on a machine of harness.lan, with a base image and a mirror of our own."""

import contextlib
import ctypes
import os
import shutil
import socket
import struct
import subprocess
from unittest import mock

from harness import debian
from harness.client import TIMEOUT_S
from harness.lan import Machine, network
from harness.manager import ROOT
from harness.waiting import eventually

PACKAGES = ["docker.io", "docker-buildx", "docker-cli", "docker-compose", "iptables", "mount"]
BUILD_TIMEOUT_S = 3600

# The machine on the network, and as its containers see it.
ADDRESS, GATEWAY = "192.0.2.2", "198.51.100.1"
MIRROR_PORT = 8099

# Layers are kept between runs, since installing the packages takes minutes.
STORAGE = ROOT / "build/docker"
STORAGE_MAX = "6GB"

# The kernel's settings, other than the network's, are the real machine's too.
DAEMON = f"""
mount --bind "$0" "$0"
cd "$0"
mkdir -p var/lib/docker
mount --bind "$1" var/lib/docker
mount -t proc proc proc
mount --bind -o ro proc/sys/kernel proc/sys/kernel
mount -t sysfs -o ro sysfs sys
mount --rbind /sys/fs/cgroup sys/fs/cgroup
mount --rbind /dev dev
pivot_root . .
umount --lazy .
cd /
echo nameserver {GATEWAY} >/etc/resolv.conf
exec env -i PATH=/usr/sbin:/usr/bin dockerd --bip {GATEWAY}/25 \
    --default-address-pool base=198.51.100.128/25,size=28
"""


def set_network(namespace):
    assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0


@contextlib.contextmanager
def network_of(pid):
    """Moves this thread there, and so the threads and processes that it starts."""
    with open("/proc/thread-self/ns/net") as before, open(f"/proc/{pid}/ns/net") as wanted:
        set_network(wanted)
        try:
            # The Python client's one thread stays where it began, so it gets another meanwhile.
            with mock.patch("deskbox._portal._loop", None):
                yield
        finally:
            set_network(before)


class Engine:
    """Its client is the one in its own root, where no other daemon's socket is."""

    def __init__(self, root):
        self.root = root
        self.socket_path = root / "run/docker.sock"
        eventually(self.socket_path.exists, TIMEOUT_S)
        self.pid = eventually(self.find_daemon)

    def find_daemon(self):
        with socket.socket(socket.AF_UNIX) as connection, contextlib.suppress(ConnectionError):
            connection.connect(str(self.socket_path))
            credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
            return struct.unpack("3i", credentials)[0]

    def command(self, *words):
        enter = [
            "nsenter",
            "--all",
            "--target",
            self.pid,
            "env",
            "-i",
            "PATH=/usr/bin",
            "HOME=/root",
        ]
        return [str(word) for word in (*enter, "docker", *words)]

    def attempt(self, *words, timeout_s=3 * TIMEOUT_S, stdin=subprocess.DEVNULL):
        command = self.command(*words)
        return subprocess.run(command, stdin=stdin, capture_output=True, timeout=timeout_s)

    def run(self, *words, **options):
        """The output, as bytes, of a docker command that has to succeed."""
        done = self.attempt(*words, **options)
        assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")[-6000:]
        return done.stdout

    def make_base(self):
        """Returns the name of a minimal Debian 12 whose apt uses the mirror."""
        tarball = debian.root_tarball()
        name = f"base.test/debian:{tarball.stem}"
        if self.attempt("image", "inspect", name).returncode != 0:
            with tarball.open("rb") as archive:
                self.run("import", "-", name, stdin=archive, timeout_s=BUILD_TIMEOUT_S)
            source = f"deb [trusted=yes] http://{GATEWAY}:{MIRROR_PORT} ./"
            self.run(
                "run", "--name=base", name, "sh", "-c", f"echo {source} >/etc/apt/sources.list"
            )
            self.run("commit", "base", name)
        return name

    def remove_containers(self):
        if containers := self.run("ps", "--all", "--quiet").decode().split():
            self.run("rm", "--force", "--volumes", *containers)
        self.run("volume", "prune", "--all", "--force")
        self.run("network", "prune", "--force")


@contextlib.contextmanager
def start_engine(scratch):
    """Within it, the test is on that machine's network: its loopback is where ports appear."""
    root = scratch / "root"
    root.mkdir()
    STORAGE.mkdir(exist_ok=True)
    daemon = ["unshare", "--mount", "sh", "-ec", DAEMON, root, STORAGE]
    machine = Machine("docker", ADDRESS, scratch, daemon)

    with contextlib.ExitStack() as stack:
        stack.callback(shutil.rmtree, root)
        subprocess.run(
            ["tar", "-xf", debian.root_tarball(PACKAGES, "trixie"), "-C", root], check=True
        )
        stack.enter_context(network())
        stack.callback(machine.stop)
        machine.start()
        stack.enter_context(network_of(machine.pid))

        stack.enter_context(debian.Mirror(place=("", MIRROR_PORT)))

        engine = Engine(root)
        engine.remove_containers()
        stack.callback(engine.run, "builder", "prune", "--force", "--keep-storage", STORAGE_MAX)
        stack.callback(engine.run, "image", "prune", "--force")
        stack.callback(engine.remove_containers)
        yield engine


def copy_checkout(target):
    """The files as they are now, committed or not, without what git ignores."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(command, cwd=ROOT, text=True).split("\0")[:-1]:
        if os.path.lexists(ROOT / name):
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, target / name, follow_symlinks=False)
