"""Boots a machine that has only cgroup v2, and runs tests/machine and the limit checks in it."""

import importlib.util
import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from harness.manager import BUILD, ROOT

KERNEL = ROOT / "build/kernel"
RUN_TIMEOUT_S = 1200

PROGRAMS = (
    "bash busybox cat dash dd head mkdir mkfifo python3 rm seq setpriv sh sleep touch true xargs"
)
FOLDERS = "usr/bin usr/lib usr/lib64 dev proc root run sys tmp var"
MODULES = "pytest _pytest py pluggy iniconfig packaging pygments websocket PIL"
DATA = ["/usr/lib/locale/C.utf8", "/usr/lib/locale/en_US.utf8", "/usr/share/zoneinfo/UTC"]
DATA += ["/etc/ssl/certs/ca-certificates.crt", "/etc/passwd", "/etc/group"]


def copy(source, target):
    """Follows links, and keeps the times by which Python trusts its compiled files."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        junk = shutil.ignore_patterns("test", "config-3*")
        shutil.copytree(source, target, ignore=junk, dirs_exist_ok=True)
    else:
        shutil.copy2(source, target)


def lay_out(tree):
    for name in FOLDERS.split():
        (tree / name).mkdir(parents=True)
    for name in "bin", "lib", "lib64":
        (tree / name).symlink_to(f"usr/{name}")

    wanted = [Path("/usr/bin", name) for name in PROGRAMS.split()]
    wanted += [Path(sysconfig.get_path("stdlib")), *map(Path, DATA)]
    # libwebsockets loads this by name.
    wanted += Path("/usr/lib").glob("*/libwebsockets-evlib_uv.so")
    for path in filter(Path.exists, wanted):
        copy(path, tree / path.relative_to("/"))
    for name in MODULES.split():
        module = Path(importlib.util.find_spec(name).origin)
        path = module.parent if module.name == "__init__.py" else module
        for part in path, *path.parent.glob(f"{name}-*.dist-info"):
            copy(part, tree / "usr/lib/python3/dist-packages" / part.name)

    # The manager wants to find these, though no shell session runs them.
    for name in "Xvfb", "jwm", "lxterminal", "chromium":
        (tree / "usr/bin" / name).touch(0o755)

    for name in "deskbox", "libexec", "share":
        copy(BUILD / name, tree / "deskbox/build" / name)
    for name in "tests/harness", "tests/machine":
        copy(ROOT / name, tree / "deskbox" / name)
    copy(ROOT / "tests/e2e/test_limits.py", tree / "deskbox/tests/machine/test_limits.py")
    copy(KERNEL, tree / "kernel")


def add_libraries(tree):
    linked = [*tree.glob("usr/bin/*"), *tree.rglob("*.so"), *tree.glob("deskbox/build/**/deskbox*")]
    listing = subprocess.run(["ldd", *linked], capture_output=True, text=True).stdout
    for name in set(re.findall(r"(/\S+) \(0x", listing)):
        copy(Path(name), tree / name.lstrip("/"))


def make_disk(scratch):
    tree, disk = scratch / "tree", scratch / "disk"
    lay_out(tree)
    add_libraries(tree)
    subprocess.run(["chmod", "-R", "a+rX", tree], check=True)
    (tree / "tmp").chmod(0o1777)

    # Whoever runs this, the files are root's in there.
    as_root = ["unshare", "--map-root-user"] if os.geteuid() else []
    subprocess.run([*as_root, "/sbin/mke2fs", "-qt", "ext4", "-d", tree, disk, "1G"], check=True)
    shutil.rmtree(tree)
    return disk


@pytest.mark.skipif(not (KERNEL / "vmlinuz").exists(), reason="scripts/fetch-kernel got no kernel")
def test_limits_hold_on_cgroup_v2(tmp_path):
    """I11: on v2, as root and as an ordinary user. MACHINE_TESTS has arguments for that pytest."""
    disk, console = make_disk(tmp_path), tmp_path / "console"
    boot = "console=ttyS0 loglevel=1 panic=-1 mitigations=off hostname=deskbox-machine"
    boot += " root=/dev/nvme0n1 rootwait rw init=/deskbox/tests/machine/init"
    command = ["qemu-system-x86_64", "-accel", "tcg", "-nic", "none", "-m", "2G", "-no-reboot"]
    command += ["-nodefaults", "-display", "none", "-serial", f"file:{console}"]
    command += ["-drive", f"file={disk},if=none,id=disk,format=raw,cache=unsafe"]
    command += ["-device", "nvme,drive=disk,serial=1", "-kernel", KERNEL / "vmlinuz"]
    command += ["-append", f"{boot} -- {os.environ.get('MACHINE_TESTS', '')}"]
    try:
        subprocess.run(command, stdin=subprocess.DEVNULL, check=True, timeout=RUN_TIMEOUT_S)
    finally:
        disk.unlink()
        print(output := console.read_text(errors="replace"))
    assert "pytest exited with 0" in output and "SKIPPED" not in output
