"""Stores and an exported snapshot of the first format, which every release has to open whole.

The samples are never made anew: a new format gets a folder of its own. Each store has the image
"sample", the snapshot "lower" of a session on it, and "upper" of a session on that. snapshot.tar
is root's "upper".
"""

import io
import subprocess
import tarfile
from contextlib import nullcontext
from pathlib import Path

import pytest

from harness.exports import place_of, take_apart
from harness.manager import ROOT, Manager
from harness.user import IS_ROOT, ordinary_user

SAMPLES = ROOT / "tests/samples/version-1"
ACL = "0200000001000600ffffffff02000400e803000004000400ffffffff10000400ffffffff20000000ffffffff"

SCRIPT = """
echo $SAMPLE $PWD; cat /etc/issue /tmp/kept; find . | sort; cat marked renamed/file replaced/new
stat -c '%u:%g %a' marked; cd /home/agent; cat soft upper; tail -c 4 sparse; stat -c %Y note
stat -c '%N %A %h %s' fifo hard note soft sparse; ls; [ $(stat -c %b sparse) -lt 1000 ]
"""

EXPECTED = """1 /opt
A sample.
kept
.
./marked
./renamed
./renamed/file
./replaced
./replaced/new
marked
moved
new
{owner} 640
saved
upper
end
1600000000
fifo prw-r----- 1 0
hard -rw----r-- 2 6
note -rw----r-- 2 6
'soft' -> 'note' lrwxrwxrwx 1 4
sparse -rw-r--r-- 1 4294967300
fifo
hard
note
soft
sparse
upper
"""


def unpack(sample, data_dir, prefix=()):
    """The ACL in a user's store names the user who made it, and so is left behind."""
    kept = "*" if sample == "root" else "user.*"
    owners = ["--numeric-owner"] if sample == "root" else ["--no-same-owner"]
    subprocess.run([*prefix, "mkdir", "-p", data_dir], check=True)
    subprocess.run(
        [*prefix, "tar", "-C", data_dir, "-xzp", "--xattrs", f"--xattrs-include={kept}", *owners],
        input=(SAMPLES / f"store-{sample}.tar.gz").read_bytes(),
        check=True,
    )


def show(manager, snapshot, script):
    """The samples hold no programs, so the session is lent one."""
    with manager.create(kind="shell", snapshot=snapshot) as box:
        assert "warning" not in box.info
        box.call("file.write", path="/tmp/sh", data=Path("/bin/busybox").read_bytes(), mode=0o755)
        done = box.call("exec.run", argv=["/tmp/sh", "-ec", script])
    assert done["exit_code"] == 0, done
    return done["stdout"]


def attributes(place, snapshot):
    with tarfile.open(fileobj=io.BytesIO(take_apart(place.export(snapshot))[1])) as layer:
        headers = layer.getmember("opt/marked").pax_headers
    return {
        key.removeprefix("SCHILY.xattr."): value.encode(errors="surrogateescape")
        for key, value in headers.items()
        if "xattr" in key
    }


def check(sample, tmp_path, **user):
    user.setdefault("state_dir", tmp_path)
    unpack(sample, user["state_dir"] / "data", user.get("prefix", ()))
    with Manager(**user) as manager:
        place = place_of(manager, **user)
        assert place.take((SAMPLES / "snapshot.tar").read_bytes(), "imported") == ""
        listed = {name: (entry["image"], entry["depth"]) for name, entry in place.listed().items()}
        assert listed == {"imported": ("sample", 1), "lower": ("sample", 1), "upper": ("sample", 2)}

        expected = EXPECTED.format(owner="33:42" if sample == "root" else "1000:1000")
        assert show(manager, "upper", SCRIPT) == expected
        assert show(manager, "imported", SCRIPT) == expected
        assert show(manager, "lower", "cat ~/brief old/file") == "lower\nmoved\n"
        assert attributes(place, "upper")["user.note"] == b"kept"
        assert attributes(place, "imported") == {
            "user.note": b"kept",
            "system.posix_acl_access": bytes.fromhex(ACL),
        }


@pytest.mark.skipif(not IS_ROOT, reason="needs root")
def test_roots_store_and_the_export_open(tmp_path):
    check("root", tmp_path)


def test_an_ordinary_users_store_and_the_export_open(tmp_path):
    with ordinary_user() if IS_ROOT else nullcontext({}) as user:
        check("user", tmp_path, **user)
