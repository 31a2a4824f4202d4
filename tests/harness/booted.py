"""A Debian root that runs under qemu with its own systemd, and takes commands on a serial port."""

import base64
import shutil
import socket
import subprocess

import pytest

from harness.manager import ROOT

KERNEL = ROOT / "build/kernel"
COMMAND_TIMEOUT_S = 600

UNIT = """[Service]
ExecStart=bash /test/listen
"""

# A line each way for a command: its text in base64, and then its status and its output.
LISTENER = """
for module in /test/kernel/*.ko*; do /test/busybox insmod "$module"; done
exec <>/dev/ttyS1 >&0
stty raw -echo
echo 0
while read -r line; do
    bash -ec "$(base64 -d <<<"$line")" </dev/null >/run/output 2>&1
    echo "$? $(base64 -w 0 /run/output)"
done
"""


def make_disk(root, disk):
    if not (KERNEL / "vmlinuz").exists():
        pytest.skip("scripts/fetch-kernel got no kernel")
    shutil.copytree(KERNEL, root / "test/kernel")
    shutil.copy("/bin/busybox", root / "test")
    (root / "test/listen").write_text(LISTENER)
    (root / "etc/systemd/system/test.service").write_text(UNIT)
    (root / "etc/hostname").write_text("booted\n")
    subprocess.run(["/sbin/mke2fs", "-qt", "ext4", "-d", root, disk, "4G"], check=True)


class Booted:
    """Use it in `with`. What it writes to the disk is lost afterwards."""

    def __init__(self, disk, console, *options):
        boot = "console=ttyS0 loglevel=1 panic=-1 mitigations=off root=/dev/nvme0n1 rootwait rw"
        boot += " init=/lib/systemd/systemd systemd.wants=test.service systemd.getty_auto=0"
        boot += " systemd.default_timeout_start_sec=600"
        ours, theirs = socket.socketpair()
        command = ["qemu-system-x86_64", "-accel", "tcg", "-nic", "none", "-m", "2G", "-no-reboot"]
        command += ["-nodefaults", "-display", "none", "-serial", f"file:{console}"]
        command += ["-chardev", f"socket,id=port,fd={theirs.fileno()}", "-serial", "chardev:port"]
        command += ["-drive", f"file={disk},format=raw,if=none,id=disk,snapshot=on"]
        command += ["-device", "nvme,drive=disk,serial=1", "-kernel", KERNEL / "vmlinuz"]
        command += ["-append", " ".join((boot, *options))]
        with ours, theirs:
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()]
            )
            ours.settimeout(COMMAND_TIMEOUT_S)
            self.port = ours.makefile("rwb")
        self.console = console

    def receive(self):
        line = self.port.readline()
        assert line, self.console.read_text(errors="replace")
        status, _, output = line.strip().partition(b" ")
        return int(status), base64.b64decode(output).decode(errors="replace").strip()

    def run(self, script):
        """The status of a bash script that root runs, and all that it printed."""
        self.port.write(base64.b64encode(script.encode()) + b"\n")
        self.port.flush()
        return self.receive()

    def output(self, script):
        status, output = self.run(script)
        assert status == 0, f"{script}\n{output}\n{self.run('journalctl -n 40')[1]}"
        return output

    def __enter__(self):
        try:
            self.receive()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()
        self.port.close()
