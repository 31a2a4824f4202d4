"""`deskbox image import` of a part of the host's /usr, beside tar -x of the same content."""

import hashlib
import json
import subprocess
import tempfile
from pathlib import Path

from harness import images
from harness.manager import DESKBOX
from measure import heading, row, time_call

# Programs, libraries and many small files, in about the mix of a language's image.
FOLDERS = ["usr/include", "usr/lib/gcc", "usr/share/perl", "usr/share/X11"]
PLACES = {"/dev/shm": "to memory", "/var/tmp": "to disk"}
ROUNDS_IN_MEMORY, ROUNDS_ON_DISK = 11, 3


def shell(script, scratch):
    subprocess.run(["sh", "-ec", script], cwd=scratch, check=True, stdout=subprocess.DEVNULL)


def digest_of(path):
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def wrap(scratch, layer, name):
    """Makes the archive that `docker save` would of that one layer."""
    rootfs = {"diff_ids": ["sha256:" + digest_of(scratch / "root.tar")]}
    path = "blobs/sha256/" + digest_of(scratch / layer)
    (scratch / "config").write_bytes(images.configuration([], rootfs=rootfs))
    (scratch / "manifest.json").write_text(json.dumps([{"Config": "config", "Layers": [path]}]))
    shell(f"tar -cf {name} --transform s,{layer},{path}, {layer} config manifest.json", scratch)


def compare(scratch, place, ours, theirs):
    """In turns, each from a synced disk. Nothing is removed from one, since ext4 is slow after."""
    is_in_memory = place == "/dev/shm"
    times = {ours: [], theirs: []}
    with tempfile.TemporaryDirectory(dir=place) as out:
        for number in range(ROUNDS_IN_MEMORY if is_in_memory else ROUNDS_ON_DISK):
            for side, script in enumerate(times):
                shell(f"sync -f {out}", scratch)
                whole = f"out={out}/{number}.{side}; mkdir $out; {script}"
                times[script].append(time_call(lambda whole=whole: shell(whole, scratch))[0])
                if is_in_memory:
                    shell(f"rm -r {out}/{number}.{side}", scratch)
    return times.values()


def cases(is_in_memory):
    """Freeing gigabytes of a disk can take minutes, so only one runs there."""
    command = f"{DESKBOX} image import --data-dir $out x"
    yield "A plain tarball", f"{command} root.tar", "tar -xf root.tar"
    if is_in_memory:
        yield "`docker save`", f"{command} docker.tar", "tar -xf root.tar"
        yield "`docker save`, piped", f"cat docker.tar | {command} -", "cat root.tar | tar -x"
        yield "A gzip layer", f"{command} gzip.tar", "tar -xf root.tar.gz"
        yield "A zstd layer", f"{command} zstd.tar", "tar -xf root.tar.zst"


def run(manager, site, urls):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        scratch = Path(name)
        shell(f"tar -C / -cf root.tar {' '.join(FOLDERS)}", scratch)
        shell("gzip -1k root.tar; zstd -q root.tar", scratch)
        wrap(scratch, "root.tar", "docker.tar")
        wrap(scratch, "root.tar.gz", "gzip.tar")
        wrap(scratch, "root.tar.zst", "zstd.tar")
        count = subprocess.check_output(["tar", "-tf", scratch / "root.tar"]).count(b"\n")
        size = (scratch / "root.tar").stat().st_size >> 20

        heading(f"Importing an image of {size} MiB and {count:,} files")
        for place, words in PLACES.items():
            for work, ours, theirs in cases(place == "/dev/shm"):
                mine, peers = compare(scratch, place, ours, f"{theirs} -C $out; sync -f $out")
                row(f"{work}, {words}", mine, "`" + theirs.replace("|", "\\|") + "`", peers)
