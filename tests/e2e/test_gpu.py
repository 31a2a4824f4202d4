"""The GPU's whole path, on a host that has stand-ins for the nodes and for the driver."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness.client import RpcError
from harness.host import in_mount_namespace
from harness.manager import SUDO, Manager
from harness.pool import drain, fill
from harness.store import Store
from harness.user import IS_ROOT, needs_root, ordinary_user

VIDEO_GID = 54322
GIVEN = ["dri/renderD128", "nvidia-uvm", "nvidia0", "nvidiactl"]
WITHHELD = ["dri/card0", "nvidia-caps/nvidia-cap1", "nvidia-nvswitchctl"]

# Each stand-in node is /dev/zero.
LIBRARY = """
#include <fcntl.h>
#include <unistd.h>
int count(void) { char byte; return read(open("/dev/nvidia0", O_RDWR), &byte, 1); }
"""
TOOL = """
#include <stdio.h>
int count(void);
int main(void) { printf("%d GPU\\n", count()); }
"""

# The filter answers ENOSYS to a call that it does not allow.
PLACE_MEMORY = """
import ctypes, errno, platform
libc = ctypes.CDLL(None, use_errno=True)
libc.syscall({"x86_64": 238, "aarch64": 237}[platform.machine()], 0, None, 0)
print(ctypes.get_errno() != errno.ENOSYS)
"""


@pytest.fixture(scope="module")
def driver():
    """A directory outside /usr, with lib and bin."""
    with tempfile.TemporaryDirectory(prefix="deskbox-test-") as name:
        top = Path(name)
        for folder in "lib", "bin", "dev":
            (top / folder).mkdir()
        for soname in "libcuda.so.1", "libnvidia-ml.so.1", "libnvidia-container.so.1":
            library = top / "lib" / f"{soname}.2"
            flags = ["-shared", "-fPIC", f"-Wl,-soname,{soname}", "-o", library]
            subprocess.run(["gcc", "-xc", "-", *flags], input=LIBRARY, text=True, check=True)
            (top / "lib" / soname).symlink_to(library.name)
        flags = [f"-L{top}/lib", "-l:libnvidia-ml.so.1", "-o", top / "bin/nvidia-smi"]
        subprocess.run(["gcc", "-xc", "-", *flags], input=TOOL, text=True, check=True)
        subprocess.run(["chmod", "-R", "a+rX", top], check=True)
        yield top


def make_node(path):
    if IS_ROOT:
        return f"mknod -m 660 {path} c 1 5; chgrp {VIDEO_GID} {path}"
    return f"touch {path}; mount --bind /dev/zero {path}"


def stand_in(driver, nodes, *more, has_libraries=True):
    """A prefix for a mount namespace whose /dev has those nodes, and none of a real GPU."""
    steps = [f"mount -t tmpfs -o mode=755 none {driver}/dev", f"cd {driver}/dev"]
    for name in "full", "null", "random", "tty", "urandom", "zero":
        steps += [f"touch {name}; mount --bind /dev/{name} {name}"]
    steps += ["mkdir dri nvidia-caps", *map(make_node, nodes)]
    steps += [
        f"echo {driver}/lib >conf" if has_libraries else "touch conf",
        "test ! -d /var/cache/ldconfig || mount -t tmpfs none /var/cache/ldconfig",
        "/sbin/ldconfig -X -f ./conf -C ./cache; mount --bind cache /etc/ld.so.cache",
        "mount --rbind . /dev; cd /",
    ]
    return in_mount_namespace("; ".join([*steps, *more]))


@pytest.fixture(scope="module")
def manager(driver):
    with Manager("--allow-gpu", prefix=stand_in(driver, GIVEN + WITHHELD)) as started:
        yield started


def gpu_nodes(box):
    found = box.output(
        "for path in /dev/nvidia*{,/*} /dev/dri/*; do [ ! -c $path ] || echo $path; done"
    )
    return sorted(path.removeprefix("/dev/") for path in found.split())


def refusal(manager, kind):
    with pytest.raises(RpcError) as caught:
        manager.create(kind="shell", gpu=True)
    assert caught.value.kind == kind
    return caught.value.message


def test_a_session_that_asks_gets_the_nodes_and_the_driver(manager, driver):
    with manager.create(kind="shell", gpu=True) as box:
        assert gpu_nodes(box) == GIVEN
        assert box.output(f"env -i nvidia-smi; {SUDO} nvidia-smi") == "1 GPU\n" * 2
        assert box.python("import ctypes; print(ctypes.CDLL('libcuda.so').count())") == "1\n"
        assert box.output("find /dev/driver -name '*container*'") == ""
        assert box.run(f"test -e {driver}")["exit_code"] == 1
        if IS_ROOT:
            assert "libcuda.so.1 " in box.output("sudo ldconfig && /sbin/ldconfig -p")

        for path in "/dev/driver/libcuda.so.1", "/dev/nvidia0":
            assert "Read-only" in box.run(f"{SUDO} chmod 600 {path}")["stderr"]

        # What cuInit is known to need, and NUMA placement where the kernel has it.
        box.output("echo name >/proc/self/task/$$/comm; ls /sys/module /sys/bus/pci/devices")
        box.python("import os; os.memfd_create('cuda')")
        assert box.output("stat -fc %T /proc/driver") == "proc\n"
        assert box.python(PLACE_MEMORY) == f"{os.path.exists('/proc/self/numa_maps')}\n"


def test_a_snapshot_has_none_of_the_driver(manager):
    with manager.create(kind="shell", gpu=True) as box:
        box.output("nvidia-smi >seen")
        box.call("snapshot.create", name="of-gpu")
    with manager.create(kind="shell", snapshot="of-gpu") as box:
        assert box.output("cat seen; ! command -v nvidia-smi") == "1 GPU\n"
        assert box.output("find /usr/lib /usr/lib64 /etc -maxdepth 2 -lname '/dev/driver*'") == ""
    with manager.create(kind="shell", snapshot="of-gpu", gpu=True) as box:
        assert box.output("nvidia-smi") == "1 GPU\n"


def test_a_session_that_does_not_ask_gets_nothing(manager):
    with manager.create(kind="shell") as box:
        assert gpu_nodes(box) == []
        assert box.run("test -e /dev/driver")["exit_code"] == 1
        assert box.output("ls /proc/driver; stat -fc %T /proc/driver") == "tmpfs\n"
        assert box.python(PLACE_MEMORY) == "False\n"


def test_an_image_gets_the_driver_and_keeps_its_own_links(manager):
    files = {"usr/lib/own": "own", "usr/lib64": Path("lib")}
    Store(manager.state_dir / "data").image("plain", files)
    with manager.create(kind="shell", image="plain", gpu=True) as box:
        assert box.output("nvidia-smi; readlink /usr/lib64; cat /usr/lib/own") == "1 GPU\nlib\nown"


def test_a_pool_serves_only_its_own_kind(manager):
    for has_gpu in False, True:
        fill(manager, 1, kind="shell", gpu=has_gpu)
        for wanted in not has_gpu, has_gpu:
            with manager.create(kind="shell", gpu=wanted) as box:
                assert (box.info["warm"], bool(gpu_nodes(box))) == (wanted == has_gpu, wanted)
        drain(manager)


def test_the_command_line_asks_for_it(manager):
    assert manager.cli("run", "--gpu", "--", "nvidia-smi").stdout == b"1 GPU\n"


def test_without_the_flag_it_is_forbidden(driver):
    with Manager(prefix=stand_in(driver, GIVEN)) as manager:
        assert "--allow-gpu" in refusal(manager, "forbidden")
        with pytest.raises(RpcError, match="--allow-gpu"):
            manager.call("pool.set", size=1, like={"gpu": True})


def test_with_no_gpu_it_is_unsupported(driver):
    with Manager("--allow-gpu", prefix=stand_in(driver, ["nvidiactl", *WITHHELD])) as manager:
        assert "has no GPU" in refusal(manager, "unsupported")


def test_a_render_node_needs_no_library(driver):
    prefix = stand_in(driver, ["dri/renderD128"], has_libraries=False)
    with (
        Manager("--allow-gpu", prefix=prefix) as manager,
        manager.create(kind="shell", gpu=True) as box,
    ):
        assert box.output("head -c 3 <>/dev/dri/renderD128") == "\0\0\0"


@pytest.mark.skipif(os.path.exists("/dev/nvidiactl"), reason="this machine has the real driver")
def test_a_gpu_with_no_driver_is_unsupported(driver):
    with Manager("--allow-gpu", prefix=stand_in(driver, GIVEN, has_libraries=False)) as manager:
        assert "ldconfig" in refusal(manager, "unsupported")


@needs_root
def test_the_cuda_module_is_loaded_and_the_settings_come_along(driver):
    icd = "vulkan/icd.d/nvidia_icd.json"
    modprobe = "/usr/local/bin/nvidia-modprobe"
    prefix = stand_in(
        driver,
        ["nvidia0", "nvidiactl"],
        "mount -t tmpfs none /usr/local; mkdir -p /usr/local/bin /usr/local/share/vulkan/icd.d",
        f"echo found >/usr/local/share/{icd}",
        f"printf '#!/bin/sh\\n{make_node('/dev/nvidia-uvm')}' >{modprobe}; chmod +x {modprobe}",
    )
    with (
        Manager("--allow-gpu", prefix=prefix) as manager,
        manager.create(kind="shell", gpu=True) as box,
    ):
        assert "nvidia-uvm" in gpu_nodes(box)
        assert box.output(f"cat /usr/share/{icd}") == "found\n"


@needs_root
@pytest.mark.parametrize("is_member", [True, False])
def test_an_ordinary_user_needs_the_nodes_group(driver, is_member):
    with ordinary_user() as user:
        if is_member:
            user["prefix"][-1] = f"--groups={VIDEO_GID}"
        user["prefix"] = [*stand_in(driver, GIVEN), *user["prefix"]]
        with Manager("--allow-gpu", **user) as manager:
            if not is_member:
                assert "add that user to its group" in refusal(manager, "unsupported")
                return
            with manager.create(kind="shell", gpu=True) as box:
                assert box.output("nvidia-smi") == "1 GPU\n"
                assert "Read-only" in box.run("chmod 600 /dev/driver/libcuda.so.1")["stderr"]
