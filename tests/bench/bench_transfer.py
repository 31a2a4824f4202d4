"""A 1 GiB file up and down, and a tree of small files, beside plain copies over loopback."""

import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from measure import heading, row, time_call

MIB = 1024 * 1024
FILE_MIB = 1024
SMALL_FILES = 2000
ROUNDS = 3

# As fast as read and write get: the peer is two of these, with a TCP connection between them.
DD = ["dd", "bs=256K", "status=none"]


def copy_over_loopback(sender, receiver):
    with socket.create_server(("127.0.0.1", 0)) as server:
        with socket.create_connection(server.getsockname()) as out, server.accept()[0] as into:
            ends = [subprocess.Popen(sender, stdout=out), subprocess.Popen(receiver, stdin=into)]
        assert [end.wait() for end in ends] == [0, 0]


def times(work, clean_up):
    """Freeing a gigabyte takes a while, so each round starts with no destination."""
    return [(clean_up(), time_call(work)[0])[1] for _ in range(ROUNDS)]


def status_mib(manager, name):
    status = Path(f"/proc/{manager.process.pid}/status").read_text()
    return int(status.partition(f"{name}:")[2].split()[0]) / 1024


def cp(manager, source, destination):
    done = manager.cli("cp", source, destination)
    assert done.returncode == 0, done.stderr


def measure_large(manager, box, scratch):
    source, copy = scratch / "large", scratch / "copy"
    subprocess.run(f"head -c {FILE_MIB}M /dev/urandom >{source}", shell=True, check=True)

    def remove_copy():
        copy.unlink(missing_ok=True)

    plain = times(
        lambda: copy_over_loopback([*DD, f"if={source}"], [*DD, f"of={copy}"]), remove_copy
    )
    remove_copy()

    # Starts the record of the peak afresh.
    Path(f"/proc/{manager.process.pid}/clear_refs").write_text("5")
    before = status_mib(manager, "VmRSS")
    up = times(lambda: cp(manager, source, f"{box.id}:"), lambda: box.output("rm -f large"))
    down = times(lambda: cp(manager, f"{box.id}:large", copy), remove_copy)
    growth = status_mib(manager, "VmHWM") - before

    subprocess.run(["cmp", source, copy], check=True)
    note = f"The manager grew by {growth:.1f} MiB"
    row("1 GiB in", up, "dd over TCP", plain, note)
    row("1 GiB out", down, "dd over TCP", plain, note)


def measure_small(manager, box, scratch):
    tree, copy = scratch / "tree", scratch / "back"
    for number in range(SMALL_FILES):
        (tree / str(number // 20)).mkdir(parents=True, exist_ok=True)
        (tree / str(number // 20) / str(number)).write_bytes(bytes(4096))

    def empty_copy():
        shutil.rmtree(copy, ignore_errors=True)
        copy.mkdir()

    tar = [["tar", "-cC", tree, "."], ["tar", "-xC", copy]]
    plain = times(lambda: copy_over_loopback(*tar), empty_copy)
    up = times(lambda: cp(manager, tree, f"{box.id}:"), lambda: box.output("rm -rf tree"))
    down = times(lambda: cp(manager, f"{box.id}:tree", copy), empty_copy)
    row(f"{SMALL_FILES} files of 4 KiB in", up, "tar over TCP", plain)
    row(f"{SMALL_FILES} files of 4 KiB out", down, "tar over TCP", plain)


def run(manager, site, urls):
    heading("deskbox cp, from memory to memory")
    for measure in (measure_large, measure_small):
        with (
            manager.create(kind="shell") as box,
            tempfile.TemporaryDirectory(dir="/dev/shm") as scratch,
        ):
            measure(manager, box, Path(scratch))
