"""Damaged and hostile archives: a clear word, nothing outside, and nothing half imported."""

import gzip
import lzma
import os
import random
import select
import signal
import subprocess
import tarfile
from pathlib import Path

import pytest

from harness import host, images
from harness.images import Layout, entry, hard_link, import_image, root_of, run_import, tar
from harness.manager import DESKBOX, clean_environment
from harness.waiting import TIMEOUT_S, eventually

NOISE = random.Random(1).randbytes(5000)
LAYER = tar({"first": NOISE, "second": "text"})
BOMB = tar({"zeroes": bytes(2 << 20)})
DAMAGED = "is cut off or damaged"


def flip(data, place):
    return data[:place] + bytes([data[place] ^ 1]) + data[place:][1:]


def edited(files, suffix, change):
    """The first member whose name has that in it is changed, or with None is left out."""
    name = next(name for name in files if suffix in name)
    return tar({k: change(v) if k == name else v for k, v in files.items() if change or k != name})


def nested(depth):
    layout = Layout()
    top = layout.image([LAYER])
    for _ in range(depth):
        top = layout.index(top)
    return tar(layout.files(top))


DOCKER = images.docker_files([LAYER])
OCI = images.oci_files([LAYER])
OCI_LAYER = next(name for name, data in OCI.items() if data[:2] == b"\x1f\x8b")
FOREIGN = {"digest": images.digest(b""), "platform": {"os": "linux", "architecture": "mips"}}

REFUSED = {
    "dots": (tar({"a/../../../../../canary": "x"}), "could lead outside"),
    "hard link with dots": (tar({"a": hard_link("../../../../canary")}), "could lead outside"),
    "whiteout of the parent": (tar({".wh...": ""}), "names no file"),
    "beneath a file": (tar({"a": "", "a/b": ""}), "lies beneath a file"),
    "link loop": (tar({"a": Path("a"), "a/b": ""}), "a link that leads to no directory"),
    "deep": (tar({"d/" * 256 + "f": ""}), "or 256 directories"),
    "deep by a link": (
        tar({"d/" * 200: None, "l": Path("d/" * 200), "l/" + "d/" * 57: None}),
        "go over 256 deep",
    ),
    "escapes": (tar({"\x1b]0;x\x07\n/..": ""}), r'"\x1b]0;x\x07\x0a/.."'),
    "empty": (b"", "is empty"),
    "no entries": (bytes(1024), "holds no files"),
    "no tar": (NOISE, "is not a tar file"),
    "cut in a file": (LAYER[:2000], DAMAGED),
    "cut between files": (LAYER[:5632], "end mark is missing"),
    "more after the end": (LAYER + LAYER, "more follows"),
    "bad header": (flip(LAYER, 5640), DAMAGED),
    "cut gzip": (gzip.compress(LAYER)[:-4], "gzip ends early"),
    "bad gzip": (flip(gzip.compress(LAYER, 0), 3000), "gzip's check fails"),
    "cut xz": (lzma.compress(LAYER)[:-4], DAMAGED),
    "cut bundle": (tar(DOCKER)[:3000], DAMAGED),
    "no list": (edited(DOCKER, "manifest", None), "has no manifest.json"),
    "no layer": (edited(OCI, OCI_LAYER, None), "lacks its part"),
    "layer's content": (edited(DOCKER, "layer", lambda x: flip(x, 600)), "has the digest"),
    "layer's blob": (edited(OCI, OCI_LAYER, lambda x: flip(x, 4)), "has the digest"),
    "configuration": (edited(DOCKER, ".json", lambda x: x + b" "), "has the digest"),
    "no JSON": (edited(OCI, "index", lambda x: x[:-1]), "is not JSON"),
    "large JSON": (edited(OCI, "index", lambda x: x + " " * (4 << 20)), "is over 4 MiB"),
    "layout 2": (edited(OCI, "oci-layout", lambda x: x.replace("1.", "2.")), 'version "2.0.0"'),
    "schema 3": (edited(OCI, "index", lambda x: x.replace(": 2", ": 3", 1)), "of version 3"),
    "path as digest": (tar(Layout().files({"digest": "sha256:../x"})), "no SHA-256 digest"),
    "nested": (nested(9), "over 8 deep"),
    "many layers": (tar(images.oci_files([bytes(1024)] * 501)), "over 500 layers"),
    "other platforms": (tar(Layout().files(FOREIGN)), "It has: linux/mips."),
    "other platform": (tar(images.docker_files([LAYER], os="windows")), "is for windows/"),
    "no image": (tar(images.oci_files([LAYER], rootfs=None)), "no container image"),
    "layout among files": (tar({"README": "", **OCI}), "mixes an OCI layout"),
    "bomb": (gzip.compress(BOMB), "over 1 MiB", "--max-mb", "1"),
    "bomb after the end": (gzip.compress(LAYER + bytes(2 << 20)), "over 1 MiB", "--max-mb", "1"),
    "bomb of repeats": (tar(images.oci_files([BOMB] * 3)), "over 5 MiB", "--max-mb", "5"),
    "many entries": (tar({"a/b/c/d": ""}), "over 3 entries", "--max-entries", "3"),
}


def check_refused(data_dir, archive, words, *options):
    done = run_import(data_dir, "bad", archive, *options)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1), done.stderr
    assert words in done.stderr
    assert not [*data_dir.glob("store/*/*")]


@pytest.mark.parametrize("case", REFUSED)
def test_it_is_refused_and_leaves_nothing(tmp_path, case):
    check_refused(tmp_path, *REFUSED[case])
    assert os.listdir(tmp_path) == ["store"]


def test_no_link_leads_outside(tmp_path):
    outside, data = tmp_path / "outside", tmp_path / "data"
    outside.mkdir()
    (outside / "canary").write_text("whole")
    before = [path.stat() for path in (outside, outside / "canary")]

    for way in outside, Path("../../../../../outside"):
        check_refused(data, tar({"way": way, "way/canary": "x"}), "a link that leads to no")
        check_refused(data, tar({"way": way, "a": hard_link("way/canary")}), "is no file of")
    check_refused(data, tar({"a": hard_link(f"{outside}/canary")}), "is no file of")

    lower = {"file": outside / "canary", "dir": outside, "way": outside, "gone": outside}
    upper = {
        "file": entry("inside", mode=0o777),
        "dir": entry(None, mode=0o777),
        "way/.wh.canary": "",
        "way/.wh..wh..opq": "",
        ".wh.gone": "",
        f"{outside}/canary": "inside",
    }
    root = root_of(data, import_image(data, "x", tar(images.oci_files([tar(lower), tar(upper)]))))
    assert (root / "file").read_text() == Path(f"{root}{outside}/canary").read_text() == "inside"
    assert [path.stat() for path in (outside, outside / "canary")] == before
    assert (outside / "canary").read_text() == "whole"


def test_what_is_left_out_is_said(tmp_path):
    marks = {"trusted.overlay.opaque": "y", "user.overlay.redirect": "/etc", "trusted.other": "x"}
    files = {
        "dev/\x1b[2J": entry(type=tarfile.BLKTYPE, devmajor=240),
        "whiteout": entry(type=tarfile.CHRTYPE),
        "marked": entry(None, marks),
        "far": entry("", uid=1 << 32, gid=65535, mode=0o6755),
    }
    done = run_import(tmp_path, "partial", tar(files))
    [root] = tmp_path.glob("store/layers/*/fs")
    assert sorted(path.name for path in root.rglob("*")) == ["dev", "far", "marked"]
    assert not marks.keys() & os.listxattr(root / "marked")
    warnings = [
        r"device nodes and sockets are left out: /dev/\x1b[2J and 1 more",
        "overlay attributes are left out: /marked and 1 more",
        "ACLs and extended attributes that cannot be kept are left out: /marked",
    ]
    if os.geteuid() == 0:
        far = (root / "far").stat()
        assert (far.st_uid, far.st_gid, far.st_mode & 0o7777) == (65534, 65534, 0o755)
        warnings.append("owners and groups outside 0 to 65534 have become 65534: /far")
    assert [line.partition("warning: ")[2] for line in done.stderr.splitlines()] == warnings


def test_a_hard_link_to_a_device_is_left_out_too(tmp_path):
    device = entry(type=tarfile.CHRTYPE, devmajor=240)
    files = [("a", device), ("b", "older"), ("b", hard_link("./a")), ("c", hard_link("b"))]
    files += [("d", device), ("d", "newer"), ("e", hard_link("d"))]
    done = run_import(tmp_path, "linked", tar(files))
    assert done.returncode == 0, done.stderr
    assert "device nodes and sockets are left out: /a and 3 more" in done.stderr
    [root] = tmp_path.glob("store/layers/*/fs")
    assert {path.name: path.read_text() for path in root.iterdir()} == {"d": "newer", "e": "newer"}


@pytest.fixture
def halfway(tmp_path):
    """An import that has written a file and waits for more, and the id of its reader."""
    command = [DESKBOX, "image", "import", "--data-dir", tmp_path, "half", "-"]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=clean_environment(), **pipes) as process:
        process.stdin.write(BOMB[: 1 << 20])
        process.stdin.flush()
        eventually(lambda: [*tmp_path.glob("store/layers/*/fs/zeroes")])
        [reader] = host.descendants(process.pid)
        yield process, reader


def test_the_reader_is_confined(halfway):
    _, reader = halfway
    lines = Path(f"/proc/{reader}/status").read_text().splitlines()
    status = {name: value.split() for name, _, value in (line.partition(":") for line in lines)}
    assert (status["Seccomp"], status["NoNewPrivs"]) == (["2"], ["1"])
    assert status["CapPrm"] == ["0" * 16] and "0" not in status["Uid"] + status["Gid"]
    assert Path(f"/proc/{reader}/mountinfo").read_text().count("\n") == 1
    if os.geteuid() == 0:
        assert os.listdir(f"/proc/{reader}/root") == []
        assert sorted(os.listdir(f"/proc/{reader}/fd")) == ["0", "1", "2", "3"]
        assert Path(f"/proc/{reader}/environ").read_bytes() == b""
        for kind in "user", "mnt", "net", "ipc":
            assert not os.path.samefile(f"/proc/{reader}/ns/{kind}", f"/proc/self/ns/{kind}")


def test_a_reader_that_dies_leaves_nothing(tmp_path, halfway):
    process, reader = halfway
    os.kill(reader, signal.SIGKILL)
    assert b"The reader of the archive failed" in process.stderr.read()
    assert process.wait() == 1 and not [*tmp_path.glob("store/*/*")]


def test_a_killed_import_is_swept_by_the_next(tmp_path, halfway):
    process, reader = halfway
    ended = os.pidfd_open(reader)
    process.kill()
    process.wait()
    assert select.select([ended], [], [], TIMEOUT_S)[0]
    os.close(ended)
    assert not [*tmp_path.glob("store/images/*")]
    record = import_image(tmp_path, "half", LAYER)
    assert os.listdir(tmp_path / "store/layers") == [record["layer"]]
