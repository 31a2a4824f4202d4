"""Writing recordings: what is in them, their limits, and what they survive."""

import json
import os
import signal
import subprocess
import time

import pytest

from harness import host
from harness.client import RpcError
from harness.manager import DESKBOX, Manager, Session
from harness.recording import HEAD, Recording
from harness.user import needs_root
from harness.waiting import eventually

SECRET = "sk-recording-must-not-hold-this"
TYPED = "correct horse battery"

PAGE = """<!doctype html><input autofocus type=password style="caret-color: transparent">
<div id=box style="width: 200px; height: 150px"></div><p>Some text</p>"""

NOISE = """(() => {
    const canvas = Object.assign(document.createElement('canvas'), {width: 500, height: 400});
    const pen = document.body.appendChild(canvas).getContext('2d');
    const image = pen.createImageData(500, 400);
    setInterval(() => {
        image.data.forEach((_, i) => image.data[i] = i % 4 == 3 ? 255 : Math.random() * 256);
        pen.putImageData(image, 0, 0);
    }, 200);
})()"""


def create(manager, site, **params):
    url = site.add("/recorded", PAGE)
    return manager.create(
        kind="headless", width=640, height=600, url=url, allow=[site.name], record=True, **params
    )


def paint(session, colour):
    """Returns a screenshot that shows it."""
    session.call("browser.eval", expression=f"box.style.background = 'rgb{colour}'")
    return eventually(lambda: (shot := session.shot()).getpixel((100, 100)) == colour and shot)


def await_screen(session):
    eventually(lambda: Recording(session).last_frame() == session.shot())


def process(session, name):
    return host.session_processes(session.manager.process.pid, session.id)[name]


def raise_events(session):
    """Kills the proxy, and returns the event that says that it is back."""
    session.call("events.subscribe")
    os.kill(process(session, "deskbox-proxy"), signal.SIGKILL)
    return session.client.notification("event", type="restarted", process="proxy")


@pytest.fixture(scope="module")
def box(manager, sites):
    secrets = [{"name": "KEY", "value": SECRET, "host": sites[0].name}]
    with create(manager, sites[0], labels={"job": "7"}, secrets=secrets) as session:
        yield session


def test_a_recording_is_private_live_and_described(box):
    recording = Recording(box)
    meta = json.loads((recording.path / "meta.json").read_text())
    assert 0 <= time.time() - meta.pop("started_at") < 600
    assert meta == {"version": 1, "session": box.id, "kind": "headless", "labels": {"job": "7"}}
    assert recording.path.parent == box.manager.state_dir / "data" / "recordings"
    assert recording.path.parent.stat().st_mode & 0o007 == 0
    assert recording.is_live()
    assert box.call("session.get")["recording"] == {"state": "recording", "limit_mb": 256}


def test_a_change_is_recorded_as_a_patch_of_just_its_size(box):
    paint(box, (200, 0, 0))
    await_screen(box)
    paint(box, (0, 0, 200))
    await_screen(box)
    first, *_, last = Recording(box).patches()
    assert first.is_key() and last.image().size == (200, 150)


def test_typing_and_secrets_are_in_no_file(box):
    box.call("keyboard.type", text=TYPED)
    with box.manager.connect(f"/v1/sessions/{box.id}/rpc", box.ticket("control")) as person:
        person.call("control.take")
        person.call("keyboard.type", text=TYPED)
        person.call("control.release")
    value = "document.querySelector('input').value"
    eventually(lambda: box.call("browser.eval", expression=value)["value"] == TYPED * 2)
    box.output("echo $KEY")
    last = raise_events(box)
    eventually(lambda: last in Recording(box).events())
    for path in Recording(box).path.iterdir():
        assert SECRET.encode() not in path.read_bytes() and TYPED.encode() not in path.read_bytes()


def test_a_resize_starts_with_a_key_frame(box):
    box.call("screen.resize", width=801, height=603)
    assert paint(box, (0, 200, 0)).size == (801, 603)
    await_screen(box)


def test_a_restarted_display_goes_on_with_a_key_frame(box):
    await_screen(box)
    recording = Recording(box)
    box.call("events.subscribe")
    keys = sum(patch.is_key() for patch in recording.patches())
    os.kill(process(box, "deskbox-display"), signal.SIGKILL)
    eventually(lambda: sum(patch.is_key() for patch in recording.patches()) > keys)
    paint(box, (9, 9, 9))
    await_screen(box)


def test_it_ends_on_the_last_screen_and_the_last_event(manager, site):
    with create(manager, site) as session, manager.connect() as follower:
        follower.call("events.subscribe", session=session.id, after=0)
        raise_events(session)
        paint(session, (1, 2, 3))
        shot = paint(session, (250, 128, 0))
        manager.call("session.destroy", session=session.id)
        ended = follower.notification("event", type="ended")
    recording = Recording(session)
    *events, last = recording.events()
    assert events == [message["params"] for message, _ in follower.notifications]
    assert last | {"time": 0} == ended | {"time": 0}
    assert recording.last_frame() == shot
    assert not recording.is_live()


def test_it_goes_on_with_no_manager_and_outlasts_its_keeper(site, tmp_path):
    with Manager(*site.flags, "--keep-sessions", state_dir=tmp_path / "state") as first:
        session = create(first, site, ttl_s=120)
        recording = Recording(session)
        keeper, proxy = process(session, "deskbox-keeper"), process(session, "deskbox-proxy")
        flash = "let n = 0; setInterval(() => box.style.background = `rgb(${++n}, 0, 0)`, 200)"
        session.call("browser.eval", expression=flash)
        session.client.close()
    try:
        count = len(recording.patches())
        os.kill(proxy, signal.SIGKILL)
        eventually(lambda: "restarted" in [event["type"] for event in recording.events()])
        eventually(lambda: len(recording.patches()) > count + 2)
    finally:
        os.kill(keeper, signal.SIGKILL)
        with Manager(state_dir=tmp_path / "state"):  # It sweeps up.
            eventually(lambda: not recording.is_live())
    assert recording.last_frame().getpixel((100, 100))[1:] == (0, 0)
    assert recording.events()[-1]["type"] != "ended"


def check_that_noise_stops_it(session, reason):
    recording = Recording(session)
    session.call("events.subscribe", after=0)
    session.call("browser.eval", expression=NOISE)
    event = session.client.notification("event", type="recording", state="stopped", reason=reason)
    eventually(lambda: not recording.is_live())
    assert recording.events()[-1] == event
    assert session.call("session.get")["recording"]["reason"] == reason
    assert recording.last_frame().size == session.shot().size
    whole = sum(HEAD.size + len(patch.png) for patch in recording.patches())
    assert whole == (recording.path / "frames").stat().st_size


def test_the_limit_ends_the_recording_and_not_the_session(manager, site):
    with create(manager, site, record_mb=1) as session:
        check_that_noise_stops_it(session, "size_limit")
    assert 2**18 < Recording(session).size() <= 2**20


@needs_root
def test_a_full_disk_ends_the_recording_and_refuses_the_next(site, tmp_path):
    mount = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o size=1m data "$0" && exec "$@"']
    with Manager(*site.flags, "--data-dir", tmp_path, prefix=[*mount, tmp_path]) as manager:
        # Only the manager's mount namespace has that disk.
        disk = f"/proc/{manager.process.pid}/root{tmp_path}"
        (manager.state_dir / "data-dir").write_text(disk)
        with create(manager, site) as session:
            eventually(Recording(session).patches)
            with pytest.raises(OSError, match="No space"), open(f"{disk}/filler", "wb") as filler:
                filler.write(bytes(2**20))
            check_that_noise_stops_it(session, "no_space")
        with pytest.raises(RpcError, match="no_space.*deskbox recordings"):
            manager.create(kind="shell", record=True)
        assert os.listdir(f"{disk}/recordings") == [session.id]
        assert manager.call("session.list")["sessions"] == []


def test_a_stuck_disk_does_not_keep_a_session_from_expiring(manager):
    with manager.create(kind="shell", record=True) as session:
        scribe = process(session, "deskbox-scribe")
        os.kill(scribe, signal.SIGSTOP)
        try:
            session.call("events.subscribe")
            session.call("session.extend", ttl_s=1)
            session.client.notification("event", type="ended", reason="expired")
        finally:
            os.kill(scribe, signal.SIGCONT)
    recording = Recording(session)
    eventually(lambda: not recording.is_live())
    assert recording.events()[-1]["reason"] == "expired"


def test_it_ends_properly_when_a_supervisor_terminates_every_process(manager):
    with manager.create(kind="shell", record=True) as session:
        for name in "deskbox-scribe", "deskbox-keeper":
            os.kill(process(session, name), signal.SIGTERM)
        recording = Recording(session)
        eventually(lambda: not recording.is_live())
    assert recording.events()[-1].get("reason") == "terminated"


def test_a_writer_that_dies_is_reported(manager):
    with manager.create(kind="shell", record=True) as session:
        session.call("events.subscribe")
        os.kill(process(session, "deskbox-scribe"), signal.SIGKILL)
        session.client.notification("event", type="recording", state="stopped", reason="error")
        assert session.output("echo alive") == "alive\n"


def test_nothing_is_recorded_unasked_or_of_a_failed_creation(manager, shell):
    before = sorted(Recording(shell).path.parent.iterdir())
    assert Recording(shell).path not in before and shell.info["recording"] is None
    with pytest.raises(RpcError, match="setup_failed"):
        manager.create(kind="shell", record=True, setup="exit 1")
    with pytest.raises(RpcError, match='give "record" too'):
        manager.create(kind="shell", record_mb=5)
    assert sorted(Recording(shell).path.parent.iterdir()) == before


def test_the_command_line_records(manager):
    done = manager.cli("create", "--kind", "shell", "--record", "--record-limit", "5", "--json")
    with Session(manager, json.loads(done.stdout)) as session:
        assert session.info["recording"] == {"state": "recording", "limit_mb": 5}
    assert Recording(session).events()[-1]["reason"] == "destroyed"
    assert Recording(session).patches() == []


def test_a_data_directory_that_cannot_be_used_stops_the_manager(tmp_path):
    (tmp_path / "file").touch()
    flags = "--listen", "127.0.0.1:0", "--state-dir", tmp_path / "state"
    command = [DESKBOX, "serve", *flags, "--data-dir", tmp_path / "file"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2 and "with --data-dir" in done.stderr, done.stderr


@needs_root
def test_under_sudo_the_caller_alone_can_read_and_remove_it():
    def succeeds(uid, *command):
        user = {"user": uid, "group": uid, "extra_groups": []}
        return subprocess.run(command, capture_output=True, **user).returncode == 0

    with Manager(env={"SUDO_UID": "12345"}) as manager:
        manager.scratch.chmod(0o755)
        with manager.create(kind="shell", record=True) as session:
            path = Recording(session).path
        assert not succeeds(12346, "cat", path / "events")
        assert succeeds(12345, "cat", *path.iterdir())
        assert not succeeds(12345, "truncate", "--size=0", path / "events")

        # It stays private without the help of the directory above.
        path.parent.chmod(0o775)
        assert not succeeds(12346, "ls", path)
        assert [part.stat().st_mode & 0o007 for part in path.iterdir()] == [0, 0, 0]
        assert succeeds(12345, "rm", "-r", path)


@needs_root
def test_under_sudo_a_disk_without_acls_relies_on_the_directory_above(tmp_path):
    mount = ["unshare", "--mount", "sh", "-c", 'mount -t ramfs data "$0" && exec "$@"', tmp_path]
    with Manager("--data-dir", tmp_path, env={"SUDO_UID": "12345"}, prefix=mount) as manager:
        with manager.create(kind="shell", record=True) as session:
            top = f"/proc/{manager.process.pid}/root{tmp_path}/recordings"
        paths = top, f"{top}/{session.id}", f"{top}/{session.id}/events"
        assert [os.stat(path).st_mode & 0o777 for path in paths] == [0o770, 0o777, 0o644]
