"""Snapshots of awkward trees, and what a crash or a full disk leaves of one."""

import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import pytest

from harness import host
from harness.client import TIMEOUT_S, RpcError
from harness.exports import place_of
from harness.manager import Manager
from harness.snapshots import STARTERS, files_of, layers, save, started_by
from harness.store import Store
from harness.user import IS_ROOT, needs_root, ordinary_user
from harness.waiting import eventually

MIB = 1 << 20

# Enough to catch the store while it copies them.
MANY_FILES = "test -d many || (mkdir many; cd many; seq 30000 | xargs touch)"


@pytest.fixture(scope="module", params=STARTERS)
def manager(request):
    with started_by(request.param) as started:
        yield started


def refusal(session, name, **params):
    with pytest.raises(RpcError) as refused:
        save(session, name, **params)
    assert session.output("echo on") == "on\n"
    return refused.value


def test_depth_has_a_limit(manager):
    dig = "import os\nos.chdir('/tmp')\nfor _ in range({}):"
    dig += " os.makedirs('d', exist_ok=True), os.chdir('d')\n"
    with manager.create(kind="shell") as box:
        box.python(dig.format(1023) + "open('end', 'w').write('deep')")
        save(box, "deep")
        box.python(dig.format(20000))
        error = refusal(box, "deeper")
        assert (error.kind, "1024 directories deep" in str(error)) == ("too_large", True)
    with manager.create(kind="shell", snapshot="deep") as box:
        assert box.output("find /tmp/d -name end -execdir cat {} +") == "deep"


def test_links_and_holes_take_no_room(manager):
    with manager.create(kind="shell", disk_mb=64) as box:
        box.output("head -c 32M /dev/urandom >0; truncate -s 1T holes; echo end >>holes")
        box.python("import os\nfor n in range(1, 5000): os.link('0', str(n))")
        assert 32 * MIB < save(box, "links")["size"] < 36 * MIB
        used = subprocess.check_output(["du", "-sB1", files_of(manager, "links")]).split()[0]
        assert int(used) < 36 * MIB

        # Whether this is too long depends on the store's file system.
        box.output("truncate -s 7E /tmp/endless")
        try:
            assert save(box, "endless")["size"] < 36 * MIB
        except RpcError as error:
            assert (error.kind, "/tmp/endless" in str(error)) == ("too_large", True)


def test_a_full_session_fits_and_twice_its_disk_does_not(manager):
    """Directories take no room on a tmpfs."""
    with manager.create(kind="shell", disk_mb=32) as box:
        box.output("mkdir {1..500}; for n in {1..500}; do echo | tee $n/{1..9}; done")
        assert "No space left" in box.run("cat /dev/zero >large")["stderr"]
        assert save(box, "full")["size"] > 33 * MIB
        before = layers(manager)
        box.output("rm -r [0-9]*; mkdir {1..7900}; ! cat /dev/zero >>large")
        assert refusal(box, "overfull").kind == "too_large"
        eventually(lambda: set(layers(manager)) <= set(before))


def test_links_are_never_followed(manager, tmp_path):
    """They lead to what only the host has, also in place of a directory above a mount."""
    outside = tmp_path / "outside"
    (outside / "dpkg").mkdir(parents=True)
    (outside / "private").write_text("of the host")
    swap = f"while :; do mkdir d; touch d/private; rm -r d; ln -s {outside} d; rm d; done"
    with manager.create(kind="shell") as box:
        box.output(f"ln -s {outside} folder; ln -s {outside}/private file; ln -P file hard")
        box.run(
            f"sudo sh -c 'touch /var/lib/dpkg/new; mv /var/lib /var/old; ln -s {outside} /var/lib'"
        )
        box.call("exec.start", command=swap)
        for _ in range(10):
            save(box, "swapped", replace=True)
            files = files_of(manager, "swapped")
            assert subprocess.run(["grep", "-rq", "of the host", files]).returncode == 1
    assert sorted(path.name for path in outside.rglob("*")) == ["dpkg", "private"]
    with manager.create(kind="shell", snapshot="swapped") as box:
        assert box.output("readlink hard") == f"{outside}/private\n"


def test_forged_overlay_attributes_are_dropped(manager):
    forge = """
import os
marks = {"redirect": "/../etc", "metacopy": "", "whiteout": "y", "opaque": "x"}
for top in "/tmp", "/home/agent":
    os.mkdir(f"{top}/forged")
    with open(f"{top}/forged/file", "w") as file:
        file.write("own")
    for path in f"{top}/forged", f"{top}/forged/file":
        for name, value in marks.items():
            try:
                os.setxattr(path, f"user.overlay.{name}", value.encode())
            except OSError:
                assert top != "/tmp"
"""
    with manager.create(kind="shell") as box:
        box.python(forge)
        save(box, "forged")
    saved = list(files_of(manager, "forged").glob("**/forged"))
    assert len(saved) == 2
    names = {name for top in saved for path in (top, top / "file") for name in os.listxattr(path)}
    assert names <= {"trusted.overlay.opaque"}, "which overlayfs itself gives a new directory"
    with manager.create(kind="shell", snapshot="forged") as box:
        assert box.output("cat /tmp/forged/* forged/*") == "ownown"


def test_an_ordinary_users_unreadable_root_is_saved_and_exported():
    with ordinary_user() if IS_ROOT else nullcontext({}) as user, Manager(**user) as manager:
        with manager.create(kind="shell") as box:
            box.output("echo kept >note; touch /tmp/new /usr/new; chmod 0 /tmp /usr /")
            save(box, "shut")
        place = place_of(manager, **user)
        place.take(place.export("shut"), "moved")
        for name in "shut", "moved":
            with manager.create(kind="shell", snapshot=name) as box:
                assert box.output("cat note /tmp/new /usr/new") == "kept\n"


def test_a_session_on_an_image():
    with Manager() as manager:
        Store(manager.state_dir / "data").image("small", {"home/agent/gone": "", "usr/x": "image"})
        with manager.create(kind="shell", image="small") as box:
            box.output(
                "echo saved >/usr/new; rm /home/agent/gone", user="root" if IS_ROOT else "agent"
            )
            save(box, "on-small")
        assert manager.cli("image", "rm", "small", "--state-dir", manager.state_dir).returncode == 0
        with manager.create(kind="shell", snapshot="on-small") as box:
            assert box.info["image"] == "small"
            assert box.output("cat /usr/new /usr/x; ls") == "saved\nimage"


@needs_root
def test_a_session_whose_writes_are_on_a_disk():
    work = "head -c 200M /dev/urandom >large; truncate -s 1T /tmp/holes; ln large link; "
    work += "rm /etc/hosts; mv /etc/fonts /etc/moved; chown 33 large"
    check = "cksum large; stat -c '%u %h' link; stat -c '%s %b' /tmp/holes; ls /etc /etc/moved"
    as_root = {"user": "root", "cwd": "/home/agent"}
    with Manager() as manager:
        with manager.create(kind="shell", memory_mb=128, disk_mb=1024) as box:
            before = box.output(f"{work}; {check}", **as_root)
            save(box, "large")
        with manager.create(kind="shell", memory_mb=128, snapshot="large") as box:
            assert box.output(check, **as_root) == before


@contextmanager
def caught_copying(manager, box, name):
    """Stops the store in the midst of its copy. Gives the session's processes and the call."""
    box.output(MANY_FILES)
    before = set(layers(manager))

    def is_copying():
        drafts = set(layers(manager)) - before
        return any((draft / "fs/home/agent/many").exists() for draft in drafts)

    with manager.connect() as client, ThreadPoolExecutor(1) as thread:
        call = thread.submit(
            client.call, "snapshot.create", session=box.id, name=name, replace=True
        )
        while not is_copying():
            assert not call.done(), call.result()
        draft = next(d for d in set(layers(manager)) - before if (d / "fs/home").exists())
        store = holder_of(draft)
        os.kill(store, signal.SIGSTOP)
        try:
            yield host.session_processes(manager.process.pid, box.id), call
        finally:
            with suppress(ProcessLookupError):
                os.kill(store, signal.SIGCONT)


def holder_of(layer):
    inode = f":{(layer / 'lock').stat().st_ino}"
    locks = [line.split() for line in Path("/proc/locks").read_text().splitlines()]
    return next(int(lock[4]) for lock in locks if lock[1] == "FLOCK" and lock[5].endswith(inode))


@pytest.fixture
def earlier(manager):
    """Checks that the snapshot `earlier` is still whole, and that no other layer is left."""
    with manager.create(kind="shell") as box:
        box.output("echo earlier >note")
        save(box, "earlier", replace=True)
    for entry in manager.call("snapshot.list")["snapshots"]:
        if entry["name"] != "earlier":
            manager.call("snapshot.delete", name=entry["name"])
    kept = [files_of(manager, "earlier").parent]
    eventually(lambda: layers(manager) == kept)
    yield
    eventually(lambda: layers(manager) == kept)
    with manager.create(kind="shell", snapshot="earlier") as box:
        assert box.output("ls; cat note") == "note\nearlier\n"


def test_the_store_is_killed(manager, earlier):
    with manager.create(kind="shell") as box:
        with caught_copying(manager, box, "earlier") as (processes, call):
            waiting = box.client.send("exec.run", command="echo on")
            os.kill(processes["deskbox-store"], signal.SIGKILL)
            assert "has died" in str(call.exception(TIMEOUT_S))
        assert box.client.wait(waiting)["stdout"] == "on\n"


@pytest.mark.parametrize("reason", ["crashed", "destroyed", "expired"])
def test_the_session_ends_meanwhile(manager, earlier, reason):
    with manager.create(kind="shell") as box:
        with caught_copying(manager, box, "earlier") as (processes, call):
            assert box.call("session.get")["state"] == "running"
            if reason == "crashed":
                os.kill(processes["deskbox-keeper"], signal.SIGKILL)
            elif reason == "destroyed":
                manager.call("session.destroy", session=box.id)
            else:
                box.call("session.extend", ttl_s=1)
            assert call.exception(TIMEOUT_S).kind == "session_ended"
        eventually(lambda: not set(processes.values()) & set(host.processes()))


def test_the_freeze_costs_a_command_none_of_its_time(manager):
    with manager.create(kind="shell") as box:
        box.output(MANY_FILES)
        waiting = box.client.send("exec.run", command="mkfifo gate; cat gate", timeout_s=5)
        box.output("until test -p gate; do sleep 0.01; done")
        with caught_copying(manager, box, "slow") as (_, call):
            time.sleep(6)
        assert call.result(TIMEOUT_S)["name"] == "slow"
        box.output("echo on >gate")
        assert box.client.wait(waiting)["stdout"] == "on\n"


def test_the_manager_is_killed(tmp_path):
    with Manager(state_dir=tmp_path / "state") as first:
        box = first.create(kind="shell")
        save(box, "earlier")
        with caught_copying(first, box, "later"):
            first.stop(signal.SIGKILL)
        with Manager(state_dir=first.state_dir) as second:
            assert second.call("exec.run", session=box.id, command="echo on")["stdout"] == "on\n"
            eventually(lambda: len(second.call("snapshot.list")["snapshots"]) == 2)
            with second.create(kind="shell", snapshot="later") as later:
                assert later.output("ls many | wc -l") == "30000\n"


@needs_root
def test_a_pause_and_a_snapshot_each_keep_the_session_frozen():
    count = "n=0; while echo $((n++)) >>count; do sleep 0.01; done"
    with Manager() as manager, manager.create(kind="shell") as box:

        def saved(name):
            return (files_of(manager, name) / "home/agent/count").read_text()

        box.call("exec.start", command=count)
        box.output("until test -s count; do sleep 0.01; done")
        save(box, "running")
        with caught_copying(manager, box, "first") as (_, call):
            for method in "session.pause", "session.resume", "session.pause":
                box.call(method)
        call.result(TIMEOUT_S)
        save(box, "second")
        assert (box.call("session.get")["state"], saved("second")) == ("paused", saved("first"))
        box.call("session.resume")
        eventually(lambda: box.output("cat count") != saved("second"))


@needs_root
def test_a_full_disk(tmp_path):
    data = tmp_path / "data"
    data.mkdir()
    subprocess.run(["mke2fs", "-q", "-t", "ext4", tmp_path / "disk", "32M"], check=True)
    mount = 'mount -o loop "$0/disk" "$0/data" && exec "$@"'
    prefix = ("unshare", "--mount", "sh", "-c", mount, tmp_path)
    with Manager("--data-dir", data, prefix=prefix) as manager, manager.create(kind="shell") as box:
        stored = Path(f"/proc/{manager.process.pid}/root{data}/store")
        box.output("echo earlier >note")
        save(box, "earlier")
        for fill in "head -c 64M /dev/zero >large", "rm large; touch {1..10000}":
            box.output(fill)
            assert refusal(box, "earlier", replace=True).kind == "no_space"
            eventually(lambda: len([*stored.glob("layers/*"), *stored.glob("trash/*")]) == 1)
        with manager.create(kind="shell", snapshot="earlier") as later:
            assert later.output("ls; cat note") == "note\nearlier\n"
            later.output("head -c 16M /dev/zero >large")
            save(later, "later")
