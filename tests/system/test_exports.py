"""Exported snapshots between users, in other tools, and when things go wrong around them."""

import json
import os
import pty
import signal
import subprocess
from contextlib import suppress

import pytest

from harness import images
from harness.exports import Place, place_of, take_apart
from harness.manager import Manager, clean_environment
from harness.site import Site
from harness.snapshots import AS_AGENT, AS_ROOT, Account, listing, save
from harness.store import WHITEOUT, Store
from harness.user import IS_ROOT, needs_root, ordinary_user

PRIVATE_MOUNTS = ["unshare", "-m" if IS_ROOT else "-cm", "--keep-caps"]


@pytest.fixture
def place(tmp_path):
    return Place(tmp_path / "data")


def test_a_login_moves_to_another_store():
    with Site("site.test") as site, Manager(*site.flags) as old, Manager(*site.flags) as new:
        account = Account(site)
        given = {"allow": [site.name], "url": account.url}
        with old.create(kind="desktop", **given) as box:
            account.log_in(box)
            save(box, "login")
        assert place_of(new).take(place_of(old).export("login")) == ""
        for kind in "desktop", "headless":
            with new.create(kind=kind, snapshot="login", **given) as box:
                account.assert_logged_in(box)


@needs_root
def test_from_root_to_an_ordinary_user_and_back():
    tops = "/home/agent/kept", "/tmp/kept", "/usr/local/kept"
    with (
        Site("site.test") as site,
        ordinary_user() as user,
        Manager(*site.flags) as roots,
        Manager(*site.flags, **user) as users,
    ):
        account = Account(site)
        given = {"kind": "headless", "allow": [site.name], "url": account.url}
        with roots.create(**given) as box:
            account.log_in(box)
            box.output("sudo chown agent /usr/local")
            box.python(AS_AGENT)
            box.output("set -e" + AS_ROOT, user="root")
            before = listing(box, *tops)
            moved = box.output("ls -R /usr/lib/moved")
            save(box, "there")

        told = place_of(users, **user).take(place_of(roots).export("there"))
        assert "file capabilities are left out" in told
        assert "left out: /opt/kept/owned" in told, "its ACL names another user"
        with users.create(snapshot="there", **given) as box:
            account.assert_logged_in(box)
            assert listing(box, *tops) == before
            assert box.output("ls -R /usr/lib/moved") == moved
            assert (
                box.output("tool; ls /etc/X11; stat -c %U /opt/kept/owned")
                == "installed\nonly\nagent\n"
            )
            box.output("test ! -e /usr/bin/yes -a ! -e /usr/share/dpkg; echo more >more")
            save(box, "back")

        assert place_of(roots).take(place_of(users, **user).export("back")) == ""
        with roots.create(snapshot="back", **given) as box:
            account.assert_logged_in(box)
            assert listing(box, *tops) == before
            assert box.output("cat more; ls /etc/X11") == "more\nonly\n"
            box.output("test ! -e /usr/bin/yes -a ! -e /usr/share/dpkg")

        with users.create(kind="shell") as box:
            box.output("touch /etc/mine")
            save(box, "etc")
        place_of(roots).take(place_of(users, **user).export("etc"))
        with roots.create(kind="shell", snapshot="etc") as box:
            assert box.output("sudo stat -c %U /etc/mine /etc/passwd") == "agent\nroot\n"


@needs_root
def test_a_part_keeps_its_deletions_beneath_a_replaced_directory(place):
    store = Store(place.data_dir)
    files = {"var/lib/dpkg/status": WHITEOUT, "var/lib/dpkg/new": ""}
    upper = store.layer(
        {"var/lib/dpkg": None},
        lambda root: os.setxattr(root / "var", "trusted.overlay.opaque", b"y"),
    )
    store.snapshot("var", upper, store.layer(files))
    listed = subprocess.check_output(["tar", "-t"], input=take_apart(place.export("var"))[1])
    assert listed.decode().split() == [
        *["var/", "var/.wh..wh..opq", "var/lib/", "var/lib/dpkg/"],
        *["var/lib/dpkg/new", "var/lib/dpkg/.wh.status"],
    ]


def test_skopeo_and_umoci_read_it(tmp_path):
    def tool(*words, **options):
        return subprocess.check_output(words, cwd=tmp_path, **options)

    base = images.tar(images.bash_files() | {"opt/old/file": "old", "opt/gone": ""})
    script = """
        cd; echo text >plain; busybox ln plain hard; busybox chmod 640 plain
        busybox ln -s plain soft
        echo end | busybox dd of=sparse bs=1M seek=3
    """
    with Manager() as manager:
        here = place_of(manager)
        images.import_image(here.data_dir, "base", base)
        with manager.create(kind="shell", image="base") as box:
            box.output(script)
            box.output(
                "rm /opt/gone; busybox mv /opt/old /opt/new", user="root" if IS_ROOT else "agent"
            )
            save(box, "tools")
        assert here.run("export", "tools", tmp_path / "tools.tar").returncode == 0

        manifest = json.loads(tool("skopeo", "inspect", "--raw", "oci-archive:tools.tar"))
        assert manifest["annotations"]["deskbox.base.image"] == "base"
        tool("skopeo", "copy", "--insecure-policy", "oci-archive:tools.tar", "oci:copy:latest")
        tool("skopeo", "copy", "--insecure-policy", "oci:copy:latest", "oci-archive:again.tar")
        assert here.take((tmp_path / "again.tar").read_bytes(), "again") == ""
        with manager.create(kind="shell", snapshot="again") as box:
            assert box.output("cat soft /opt/new/file; ls /opt") == "text\noldnew\n"

    (tmp_path / "layout").mkdir()
    tool("tar", "-C", "layout", "-xf", "tools.tar")
    tool("umoci", "unpack", "--rootless", "--image", "layout", "alone")
    assert (tmp_path / "alone/rootfs/home/agent/plain").read_text() == "text\n"

    (tmp_path / "base.tar").write_bytes(base)
    (tmp_path / "top.tar").write_bytes(take_apart((tmp_path / "tools.tar").read_bytes())[1])
    tool("umoci", "new", "--image", "layout:whole")
    for layer in "base.tar", "top.tar":
        tool("umoci", "raw", "add-layer", "--image", "layout:whole", layer)
    tool(
        "umoci", "unpack", *([] if IS_ROOT else ["--rootless"]), "--image", "layout:whole", "whole"
    )
    root = tmp_path / "whole/rootfs"
    home = root / "home/agent"
    assert [str(path.relative_to(root)) for path in root.glob("opt/**/*")] == [
        "opt/new",
        "opt/new/file",
    ]
    assert (home / "hard").samefile(home / "soft")
    assert (home / "sparse").read_bytes() == bytes(3 << 20) + b"end\n"
    status = (home / "plain").stat()
    assert (status.st_mode, status.st_uid) == (0o100640, 1000 if IS_ROOT else os.geteuid())
    assert tool("tar", "-xOf", "top.tar", "home/agent/sparse") == bytes(3 << 20) + b"end\n"


def test_the_fingerprint_follows_the_hosts_packages(tmp_path):
    with Manager() as manager:
        with manager.create(kind="shell") as box:
            save(box, "here")

        def warns(status):
            (tmp_path / "status").write_text(status)
            script = f'mount --bind {tmp_path}/status /var/lib/dpkg/status && exec "$@"'
            place = place_of(manager, prefix=[*PRIVATE_MOUNTS, "sh", "-c", script, "-"])
            return "warning" in place.listed()["here"]

        with open("/var/lib/dpkg/status") as file:
            status = file.read()
        assert not warns("\n\n".join(reversed(status.split("\n\n"))))
        assert not warns(status + "Package: x\nStatus: deinstall ok config-files\nVersion: 1\n")
        assert warns(status + "Package: x\nStatus: install ok installed\nVersion: 1\n")
        assert warns(status.replace("\nVersion: ", "\nVersion: 9", 1))
        assert warns("")


def large_snapshot(place):
    store = Store(place.data_dir)
    store.snapshot("large", store.layer({"opt/large": "x" * (8 << 20)}))


def test_a_full_disk_leaves_no_file(place, tmp_path):
    large_snapshot(place)
    (tmp_path / "small").mkdir()
    script = 'mount -t tmpfs -o size=1m none small && "$@"; ls -A small'
    cramped = Place(place.data_dir, prefix=[*PRIVATE_MOUNTS, "sh", "-c", script, "-"])
    done = cramped.run("export", "large", "small/out.tar", cwd=tmp_path)
    assert "No space left" in done.stderr
    assert done.stdout == b""


def test_a_killed_export_leaves_no_file(place, tmp_path):
    large_snapshot(place)
    (tmp_path / "out").mkdir()
    cramped = Place(place.data_dir, prefix=["prlimit", "--fsize=4000000", "--core=0"])
    assert cramped.run("export", "large", tmp_path / "out/x.tar").returncode == -signal.SIGXFSZ
    assert list((tmp_path / "out").iterdir()) == []


def test_an_export_outlasts_its_snapshot(place):
    large_snapshot(place)
    whole = place.export("large")
    command = [*place.command, "export", "--data-dir", place.data_dir, "large", "-"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=clean_environment()) as export:
        start = export.stdout.read(512)
        assert place.run("rm", "large").returncode == 0
        assert start + export.stdout.read() == whole
    assert export.returncode == 0


def test_a_terminal_gets_progress_and_no_archive(place, tmp_path):
    def on_terminal(*words, stream="stderr"):
        ours, theirs = pty.openpty()
        done = place.run(*words, **{stream: theirs})
        os.close(theirs)
        shown = b""
        with suppress(OSError), open(ours, "rb", 0) as screen:
            while piece := screen.read(4096):
                shown += piece
        return done, shown

    large_snapshot(place)
    assert b"2 files, 8.0 MiB" in on_terminal("export", "large", tmp_path / "x.tar")[1]
    assert b"2 files, 8.0 MiB" in on_terminal("import", tmp_path / "x.tar", "again")[1]
    done, shown = on_terminal("export", "large", "-", stream="stdout")
    assert (done.returncode, shown) == (1, b"")
    assert "not for a terminal" in done.stderr
