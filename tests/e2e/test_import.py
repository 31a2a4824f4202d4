"""`deskbox image import`: what comes of each kind of archive."""

import bz2
import gzip
import json
import lzma
import os
import stat
import struct
import subprocess
import tarfile
from pathlib import Path

import pytest

from harness import images
from harness.images import Layout, digest, entry, hard_link, import_image, root_of, run_import, tar
from harness.user import IS_ROOT, ORDINARY_UID, ordinary_user

NET_RAW = struct.pack("<5I", 0x02000001, 1 << 13, 0, 0, 0)

LOWER = tar(
    {
        "a/gone": "",
        "a/kept": "old",
        "again/deep/old": "",
        "file": "",
        "lib": Path("/usr/lib"),
        "opaque/old": "",
        "opaque/sub/old": "",
        "tree/old": "",
        "usr/lib": None,
    }
)
UPPER = tar(
    {
        "a/.wh.gone": "",
        "a/.wh.never": "",
        "a/alias": hard_link("a/kept"),
        "again/deep/new": "",
        ".wh.again": "",
        "file": None,
        "lib/through": "",
        "opaque/sub/before": "",
        "opaque/.wh..wh..opq": "",
        "opaque/after": "",
        "tree": "flat",
        "tree/.wh.old": "",
    }
)
MERGED = """a a/alias a/kept again again/deep again/deep/new file lib opaque opaque/after opaque/sub
    opaque/sub/before tree usr usr/lib usr/lib/through""".split()  # noqa: SIM905
EMPTY = bytes(1024)
LAYERS = [LOWER, EMPTY, UPPER, EMPTY]


def zstd(data):
    return subprocess.check_output(["zstd", "-c"], input=data)


def listing(root):
    return sorted(str(path.relative_to(root)) for path in root.rglob("*"))


def both_lists():
    """`docker save` since version 25."""
    files = images.oci_files(LAYERS, compress=bytes)
    config, *layers = (
        f"blobs/sha256/{digest(x)[7:]}" for x in [images.configuration(LAYERS), *LAYERS]
    )
    return files | {"manifest.json": json.dumps([{"Config": config, "Layers": layers}])}


def for_several_platforms():
    layout = Layout()
    absent = {"digest": digest(b"absent"), "platform": {"os": "linux", "architecture": "mips"}}
    proof = layout.image([EMPTY]) | {"platform": {"os": "unknown", "architecture": "unknown"}}
    ours = layout.image(LAYERS) | {"platform": {"os": "linux", "architecture": images.ARCHITECTURE}}
    return layout.files(layout.index(layout.index(absent), proof, layout.index(ours)))


BUNDLES = {
    "docker": lambda: tar(images.docker_files(LAYERS)),
    "docker, compressed": lambda: gzip.compress(tar(images.docker_files(LAYERS))),
    "docker 25": lambda: tar(both_lists()),
    "oci": lambda: tar(images.oci_files(LAYERS)),
    "oci, zstd": lambda: tar(images.oci_files(LAYERS, compress=zstd)),
    "oci, nested": lambda: tar(for_several_platforms()),
}


@pytest.mark.parametrize("kind", BUNDLES)
def test_layers_are_merged_alike_from_every_kind_of_archive(tmp_path, kind):
    (tmp_path / "archive").write_bytes(BUNDLES[kind]())
    for name, archive in ("file", tmp_path / "archive"), ("pipe", BUNDLES[kind]()):
        record = import_image(tmp_path, name, archive)
        root = root_of(tmp_path, record)
        assert listing(root) == MERGED
        assert (root / "a/alias").samefile(root / "a/kept") and (root / "file").is_dir()
        assert record["digest"] == digest(images.configuration(LAYERS))
    assert len([*tmp_path.glob("store/layers/*")]) == 2


def two_members(data):
    return gzip.compress(data[:700]) + gzip.compress(data[700:]) + bytes(100)


@pytest.mark.parametrize("pack", [bytes, two_members, bz2.compress, lzma.compress, zstd])
def test_a_tarball_has_one_digest_in_any_compression(tmp_path, pack):
    content = bytes(range(251)) * 2000
    plain = tar({"./": None, "./blobs/x": "", "/etc/big": content, "etc/.wh.x": ""})
    record = import_image(tmp_path, "plain", pack(plain))
    assert record["digest"] == digest(plain) and len(content) < record["size"] < 2 * len(content)
    assert listing(root_of(tmp_path, record)) == ["blobs", "blobs/x", "etc", "etc/big"]
    assert (root_of(tmp_path, record) / "etc/big").read_bytes() == content


def test_a_session_starts_on_what_was_imported(manager):
    layers = [tar(images.bash_files()), tar({"etc/issue": "imported"})]
    env = ["A=first", "A=b=c", "EMPTY=", "BARE"]
    archive = tar(images.docker_files(layers, env=env, workdir="/app"))
    record = import_image(manager.state_dir / "data", "app:1", archive)
    assert (record["env"], record["workdir"]) == ({"A": "b=c", "EMPTY": ""}, "/app")
    with manager.create(kind="shell", image="app:1") as box:
        assert box.output("cat /etc/issue") == "imported"


CAPABLE = {"security.capability": NET_RAW.decode("ascii"), "user.note": "kept"}
ODD_NAMES = ["cafe\u0301", "caf\u00e9", "caf\udce9", "new\nline", "n" * 255]
DETAILED = {
    "locked": entry(None, mode=0o555, uid=7, gid=8),
    "locked/ping": entry("x", CAPABLE, mode=0o6751, uid=1000, gid=65534),
    "locked/shadow": entry("secret", mode=0),
    "locked/twin": hard_link("locked/shadow"),
    "locked/link": entry(Path("/nowhere"), uid=9),
    "locked/fifo": entry(type=tarfile.FIFOTYPE, mode=0o640),
    "tmp": entry(None, mode=0o1777),
    **dict.fromkeys(ODD_NAMES, ""),
}


def check_details(data_dir, owner, **user):
    archive = tar(images.oci_files([tar(DETAILED), tar({"locked/later": ""})]))
    done = run_import(data_dir, "details", archive, **user)
    assert done.returncode == 0, done.stderr
    [root] = data_dir.glob("store/layers/*/fs")
    assert sorted(os.listdir(root)) == sorted(["locked", "tmp", *ODD_NAMES])
    for name, mode, uid, gid in [
        ("locked", "dr-xr-xr-x", 7, 8),
        ("locked/ping", "-rwsr-s--x", 1000, 65534),
        ("locked/twin", "----------", 0, 0),
        ("locked/link", "lrwxrwxrwx", 9, 0),
        ("locked/fifo", "prw-r-----", 0, 0),
        ("tmp", "drwxrwxrwt", 0, 0),
    ]:
        found = (root / name).lstat()
        assert (stat.filemode(found.st_mode), found.st_mtime) == (mode, images.MODIFIED)
        assert (found.st_uid, found.st_gid) == (owner or (uid, gid))
    assert os.getxattr(root / "locked/ping", "user.note") == b"kept"
    if owner:
        assert "warning: file capabilities are left out" in done.stderr
    else:
        assert (os.getxattr(root / "locked/ping", "security.capability"), done.stderr) == (
            NET_RAW,
            "",
        )


def test_owners_modes_times_names_and_capabilities_are_kept(tmp_path):
    check_details(tmp_path, None if IS_ROOT else (os.geteuid(), os.getegid()))


@pytest.mark.skipif(not IS_ROOT, reason="needs root")
def test_an_ordinary_user_owns_all_that_it_imports():
    with ordinary_user() as user:
        check_details(user["state_dir"], (ORDINARY_UID, ORDINARY_UID), **user)


@pytest.mark.parametrize("form", ["gnu", "pax"])
def test_holes_stay_holes(tmp_path, form):
    with (tmp_path / "sparse").open("wb") as file:
        file.seek(1 << 30)
        file.write(b"middle")
        file.truncate(1 << 32)
    packed = subprocess.check_output(["tar", "-cSC", tmp_path, f"--format={form}", "sparse"])
    record = import_image(tmp_path, "holes", packed, "--max-mb", "1")
    with (root_of(tmp_path, record) / "sparse").open("rb") as file:
        assert os.pread(file.fileno(), 8, (1 << 30) - 1) == b"\0middle\0"
        assert file.seek(0, os.SEEK_END) == 1 << 32 and record["size"] < 1 << 20


def test_a_name_is_replaced_only_on_request(tmp_path):
    first = import_image(tmp_path, "name", {"first": ""})
    assert "replace" in run_import(tmp_path, "name", tar({"second": ""})).stderr
    assert run_import(tmp_path, "name", b"broken", "--replace").returncode == 1
    assert listing(root_of(tmp_path, first)) == ["first"]
    second = import_image(tmp_path, "name", {"second": ""}, "--replace")
    assert os.listdir(tmp_path / "store/layers") == [second["layer"]]


def test_one_of_several_images_is_chosen_by_its_tag(tmp_path):
    one = images.docker_files([tar({"one": ""})], "example.com/one:1")
    two = images.docker_files([tar({"two": ""})], "example.com/two:2")
    listed = json.loads(one["manifest.json"]) + json.loads(two["manifest.json"])
    archive = tar(one | two | {"manifest.json": json.dumps(listed)})
    tags = "Its tags: example.com/one:1, example.com/two:2."
    assert f"choose one with --tag. {tags}" in run_import(tmp_path, "x", archive).stderr
    assert tags in run_import(tmp_path, "x", archive, "--tag", "wo:2").stderr
    assert listing(root_of(tmp_path, import_image(tmp_path, "x", archive, "--tag", "two:2"))) == [
        "two"
    ]
