"""Sessions on images and snapshots, and the life of their layers."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import host, pool
from harness.client import RpcError
from harness.manager import DESKBOX, OWNER, Manager, clean_environment
from harness.store import WHITEOUT, Store
from harness.user import IS_ROOT, ORDINARY_UID, needs_root, ordinary_user
from harness.waiting import eventually

DEPTH_MAX = 250


@pytest.fixture(scope="module")
def store(manager):
    return Store(manager.state_dir / "data")


def give_home(root):
    for path in [root / "home/agent", *(root / "home/agent").rglob("*")] if IS_ROOT else []:
        os.chown(path, 1000, 1000)


def note(store, text):
    return store.layer({"home/agent/note": text}, give_home)


def mark(path, name, value, trusted=IS_ROOT):
    prefix = "trusted" if trusted else "user"
    return lambda root: os.setxattr(root / path, f"{prefix}.overlay.{name}", value.encode())


def local(*arguments, prefix=(), program=DESKBOX, **env):
    command = [*prefix, program, *arguments]
    return subprocess.run(command, env=clean_environment(**env), capture_output=True, text=True)


def test_a_snapshots_layers_stack_above_the_host(manager, store):
    lower = store.layer(
        {
            "home/agent/note": "old",
            "home/agent/gone": "",
            "opt/tool/old": "",
            "tmp/kept": "in tmp",
            "usr/local/bin/tool": "in usr",
            "var/lib/dpkg/extra": "in dpkg",
        },
        give_home,
    )
    upper = store.layer(
        {
            "home/agent/note": "new",
            "home/agent/gone": WHITEOUT,
            "opt/tool/new": "",
            "srv": WHITEOUT,
            "usr/bin/yes": WHITEOUT,
            "etc/hosts": "edited",
        },
        give_home,
        mark("opt/tool", "opaque", "y"),
        lambda root: (root / "opt").chmod(0o751),
    )
    store.snapshot("two", upper, lower)

    with manager.create(kind="shell", snapshot="two") as box:
        assert (box.info["snapshot"], box.call("session.get")["image"]) == ("two", None)
        files = "note /tmp/kept /usr/local/bin/tool /var/lib/dpkg/extra /etc/hosts"
        assert box.output(f"cat {files}") == "newin tmpin usrin dpkgedited"
        assert box.output("ls . /opt/tool") == ".:\nnote\n\n/opt/tool:\nnew\n"
        assert box.output("stat -c '%U %a' note /opt /tmp") == (
            f"agent 644\n{OWNER} 751\n{OWNER} 1777\n"
        )
        box.output("test ! -e /srv -a ! -e /usr/bin/yes -a -e /var/lib/dpkg/status")
        assert box.call("file.changes", path="/")["changes"] == []

        box.output("echo more >>note; touch /tmp/added")
        changes = box.call("file.changes", path="/")["changes"]
        assert {entry["path"]: entry["change"] for entry in changes} == {
            "/home/agent/note": "modified",
            "/tmp/added": "added",
        }
        with manager.create(kind="shell", snapshot="two") as other:
            assert other.output("cat note; ls /tmp") == "newkept\n"
        assert str(store.path) not in box.output("cat /proc/self/mountinfo")


@needs_root
def test_a_redirect_is_relative_to_its_part(manager, store):
    files = {"usr/moved": None, "usr/share/dpkg": WHITEOUT}
    store.snapshot("moved", store.layer(files, mark("usr/moved", "redirect", "/share/dpkg")))
    with manager.create(kind="shell", snapshot="moved") as box:
        assert box.output("ls /usr/moved").split() == sorted(os.listdir("/usr/share/dpkg"))
        assert box.call("file.changes", path="/usr")["changes"] == []


def test_an_image_replaces_the_host(manager, store):
    files = {"etc/hosts": "the image's", "etc/issue": "small", "opt": Path("/usr"), "usr/x": ""}
    base = store.image("small:1.0", files)
    store.snapshot("on-small", note(store, "saved"), base=base)

    with manager.create(kind="shell", image="small:1.0") as box:
        assert (box.info["image"], box.info["snapshot"]) == ("small:1.0", None)
        assert box.output("cat /etc/issue; readlink /opt") == "small/usr\n"
        assert box.call("file.changes", path="/")["changes"] == []
        assert "deskbox" in box.output("cat /etc/hosts")
        box.output("test ! -e /usr/bin/python3 -a ! -e /etc/fonts && touch new /var/tmp/new")
        assert box.output("stat -c %u /bin/bash /etc/hosts") == ("0\n" if IS_ROOT else "1000\n") * 2

    with pytest.raises(RpcError, match='invalid_params.*taken on the image "small:1.0"'):
        manager.create(kind="shell", snapshot="on-small", image="other")
    assert local("image", "rm", "small:1.0", "--state-dir", manager.state_dir).returncode == 0
    with manager.create(kind="shell", snapshot="on-small", image="small:1.0") as box:
        assert box.output("cat /etc/issue note") == "smallsaved"
    manager.call("snapshot.delete", name="on-small")
    eventually(lambda: not store.has(base["layer"]))


def test_links_in_a_layer_do_not_move_a_mount(manager, store, tmp_path):
    links = dict.fromkeys(["dev", "proc", "sys", "tmp", "usr", "var/lib"], tmp_path)
    (tmp_path / "dpkg").mkdir()
    (tmp_path / "canary").touch()
    store.snapshot("links", store.layer(links))
    with manager.create(kind="shell", snapshot="links") as box:
        assert box.output("ls /tmp; stat -c %F /dev /proc /sys /tmp /usr") == "directory\n" * 5
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["canary", "dpkg"]


def test_snapshots_go_as_deep_as_the_limit(manager, store):
    places = "opt", "tmp", "usr/local", "var/lib/dpkg"
    layers = [store.layer({f"{at}/n{i}": "" for at in places}) for i in range(DEPTH_MAX)]
    store.snapshot("deep", *layers)
    with manager.create(kind="shell", snapshot="deep", disk_mb=8) as box:
        for at in places:
            assert box.output(f"ls /{at} | grep -c '^n[0-9]'") == f"{DEPTH_MAX}\n"
    store.snapshot("deep", store.layer({}), *layers)
    with pytest.raises(RpcError, match=f"too_large.*at most {DEPTH_MAX} deep"):
        manager.create(kind="shell", snapshot="deep")
    manager.call("snapshot.delete", name="deep")


def test_bad_names_and_records_are_refused_clearly(manager, store):
    layer = note(store, "")
    store.snapshot("known", layer)
    with pytest.raises(RpcError, match='not_found.*no snapshot "typo"; there are: .*known'):
        manager.create(kind="shell", snapshot="typo")
    with pytest.raises(RpcError, match='not_found.*no image "known"'):
        manager.create(kind="shell", image="known")
    with pytest.raises(RpcError, match=r"invalid_params.*taken on the host's /usr"):
        manager.create(kind="shell", image="other", snapshot="known")
    for method, params in [
        ("session.create", {"image": "../snapshots/known"}),
        ("pool.set", {"size": 1, "like": {"snapshot": ".."}}),
        ("snapshot.delete", {"name": "../version"}),
    ]:
        with pytest.raises(RpcError, match=r"invalid_params.*no valid \w+ name"):
            manager.call(method, **params)

    store.snapshot("known", layer, version=2)
    with pytest.raises(RpcError, match=r"unsupported.*format 2"):
        manager.create(kind="shell", snapshot="known")
    listed = {entry["name"]: entry for entry in manager.call("snapshot.list")["snapshots"]}
    assert "format 2" in listed["known"]["error"]
    manager.call("snapshot.delete", name="known")


@pytest.mark.parametrize("ending", ["destroyed", "killed"])
def test_a_deleted_snapshot_lasts_as_long_as_its_sessions(manager, store, ending):
    used, unused = note(store, "still here"), note(store, "")
    store.snapshot("used", used)
    store.snapshot("unused", unused)
    with manager.create(kind="shell", snapshot="used") as box:
        with Manager("--data-dir", store.path.parent) as neighbour:
            neighbour.call("snapshot.delete", name="used")
            neighbour.call("snapshot.delete", name="unused")
            eventually(lambda: not store.has(unused))
        with pytest.raises(RpcError, match="not_found"):
            manager.create(kind="shell", snapshot="used")
        assert box.output("cat note") == "still here"
        if ending == "killed":
            keeper = host.session_processes(manager.process.pid, box.id)["deskbox-keeper"]
            os.kill(keeper, signal.SIGKILL)
    eventually(lambda: not store.has(used))


def test_a_warm_session_is_never_an_outdated_one(manager, store):
    store.snapshot("warm", note(store, "first"))
    pool.fill(manager, 2, kind="shell", snapshot="warm")
    with manager.create(kind="shell") as box:
        assert not box.info["warm"]
    with manager.create(kind="shell", snapshot="warm") as box:
        assert (box.info["warm"], box.output("cat note")) == (True, "first")

    outdated = pool.await_full(manager)
    store.snapshot("warm", last := note(store, "second"))
    with manager.create(kind="shell", snapshot="warm") as box:
        assert box.output("cat note") == "second"
    eventually(lambda: not outdated & pool.await_full(manager))
    assert pool.pools(manager)[0]["failures"] == 0

    manager.call("snapshot.delete", name="warm")
    with pytest.raises(RpcError, match="not_found"):
        manager.create(kind="shell", snapshot="warm")
    eventually(lambda: not store.has(last))
    pool.drain(manager)


def test_the_commands_work_with_and_without_a_manager(manager, store, tmp_path):
    own = Store(tmp_path)
    base = own.image("tiny", {})
    own.snapshot("a", own.layer({}), base=base)
    own.snapshot("b", own.layer({}))
    here = "--data-dir", tmp_path
    rows = [line.split() for line in local("snapshot", "ls", *here).stdout.splitlines()]
    assert [(row[0], row[1], row[-1]) for row in rows[1:]] == [
        ("a", "2.0", "tiny"),
        ("b", "2.0", "-"),
    ]
    assert json.loads(local("image", "ls", "--json", *here).stdout)["images"] == [
        {"name": "tiny", "size": 3 << 20, "created": 1.7e9, "digest": base["digest"]}
    ]
    done = local("snapshot", "rm", "a", "typo", "b", *here)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1) and "typo" in done.stderr
    assert local("image", "rm", "tiny", *here).returncode == 0
    assert not [*own.path.glob("layers/*"), *own.path.glob("trash/*")]

    (own.path / "version").write_text("2\n")
    assert 'format "2"' in local("image", "ls", *here).stderr

    store.snapshot("remote", note(store, "by the API"))
    assert b"remote" in manager.cli("snapshot", "ls").stdout
    assert manager.cli("run", "--snapshot", "remote", "cat note").stdout == b"by the API"
    assert manager.cli("snapshot", "rm", "remote").returncode == 0


@pytest.mark.parametrize(
    "words",
    ["image rm a", "image import a -", "image build a", "snapshot import -", "snapshot export a -"],
)
def test_a_local_command_is_not_taken_for_a_remote_one(manager, words):
    done = manager.cli(*words.split())
    assert done.returncode == 2 and b"not through DESKBOX_URL" in done.stderr


@needs_root
def test_an_ordinary_user_has_a_store_of_its_own(tmp_path):
    with ordinary_user() as user, Manager(**user) as manager:
        store = Store(manager.state_dir / "data", owner=ORDINARY_UID)
        base = store.image("small", {"opt/old": ""})
        layer = store.layer(
            {"opt/new": "", "tmp/kept": "kept", "locked/in/file": ""},
            mark("opt", "opaque", "y", trusted=False),
            lambda root: [(root / path).chmod(0) for path in ("locked/in", "locked")],
        )
        store.snapshot("mine", layer, base=base)
        with manager.create(kind="shell", snapshot="mine") as box:
            assert box.output("rm /opt/new; touch /opt/x; ls /opt; cat /tmp/kept") == "x\nkept"
        manager.call("snapshot.delete", name="mine")
        eventually(lambda: not store.has(layer))

        assert f"id {ORDINARY_UID}" in local("image", "ls", "--data-dir", store.path.parent).stderr
        roots = Store(user["state_dir"].parent / "roots").path.parent
        done = local(
            "image", "rm", "x", "--data-dir", roots, prefix=user["prefix"], program=user["program"]
        )
        assert done.returncode == 1 and "belongs to root: run deskbox with sudo" in done.stderr


@needs_root
def test_owners_stay_right_or_the_session_is_refused(store, tmp_path):
    """The kernel cannot id-map ramfs."""
    script = f'mount -t ramfs -o mode=0700 none {tmp_path} && exec "$@"'
    options = {"prefix": ["unshare", "-m", "sh", "-c", script, "-"]}
    options["env"] = {"DESKBOX_TOKEN": "t" * 32}
    store.snapshot("owned", note(store, ""))
    with (
        Manager("--data-dir", store.path.parent, state_dir=tmp_path, **options) as unmapped,
        unmapped.create(kind="shell", snapshot="owned") as box,
    ):
        assert box.output("stat -c %U note /usr/bin") == "agent\nnobody\n"

    with Manager("--data-dir", tmp_path, **options) as manager:
        hidden = Store(f"/proc/{manager.process.pid}/root{tmp_path}")
        hidden.snapshot("owned", note(hidden, ""))
        with pytest.raises(RpcError, match=r"unsupported.*would lose its owners.*--data-dir"):
            manager.create(kind="shell", snapshot="owned")
