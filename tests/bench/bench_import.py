"""`deskbox image import` of a part of the host's /usr, beside tar -x of the same content."""

import hashlib
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import images
from harness.manager import DESKBOX
from measure import heading, row, time_call

# Programs, libraries and many small files, in about the mix of a language's image.
FOLDERS = ["usr/include", "usr/lib/gcc", "usr/share/perl", "usr/share/X11"]
ROUNDS = 5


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


def compare(scratch, ours, theirs):
    """In turns, each from a synced disk. Nothing is removed between, since ext4 is slow after."""
    times = {ours: [], theirs: []}
    for number in range(ROUNDS):
        for side, script in enumerate(times):
            shell("sync -f .", scratch)
            whole = f"out=out/{number}.{side}; mkdir -p $out; {script}"
            times[script].append(time_call(lambda whole=whole: shell(whole, scratch))[0])
    shutil.rmtree(scratch / "out")
    return times.values()


def run(manager, site, urls):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        scratch = Path(name)
        shell(
            f"tar -C / -cf root.tar {' '.join(FOLDERS)}; gzip -1k root.tar; zstd -q root.tar", name
        )
        wrap(scratch, "root.tar", "docker.tar")
        wrap(scratch, "root.tar.gz", "gzip.tar")
        wrap(scratch, "root.tar.zst", "zstd.tar")
        count = subprocess.check_output(["tar", "-tf", scratch / "root.tar"]).count(b"\n")
        size = (scratch / "root.tar").stat().st_size >> 20

        heading(f"Importing an image of {size} MiB and {count:,} files")
        command = f"{DESKBOX} image import --data-dir $out x"
        for work, ours, theirs in [
            ("A plain tarball", f"{command} root.tar", "root.tar"),
            ("`docker save`", f"{command} docker.tar", "root.tar"),
            ("`docker save`, piped", f"cat docker.tar | {command} -", "root.tar"),
            ("A gzip layer", f"{command} gzip.tar", "root.tar.gz"),
            ("A zstd layer", f"{command} zstd.tar", "root.tar.zst"),
        ]:
            mine, peers = compare(scratch, ours, f"tar -C $out -xf {theirs}; sync -f $out")
            row(work, mine, f"`tar -xf {theirs}`, `sync -f`", peers)
