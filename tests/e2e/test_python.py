"""The Python client: calls, types, errors, finding the manager, and lost connections."""

import asyncio
import contextlib
import gc
import inspect
import io
import json
import pickle
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from PIL import Image

import deskbox
from deskbox import AsyncDeskbox, Deskbox, actions, errors
from deskbox._channel import REPEATABLE
from harness.client import TIMEOUT_S, pack_frame, unpack_frame
from harness.manager import ROOT, Manager, clean_environment
from harness.waiting import eventually

PACKAGE = Path(deskbox.__file__).parent


@pytest.fixture(autouse=True)
def no_settings(monkeypatch, tmp_path):
    for name in "DESKBOX_URL", "DESKBOX_TOKEN", "DESKBOX_STATE_DIR":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setattr("deskbox._endpoint.SYSTEM_STATE_DIR", tmp_path / "system")


@pytest.fixture(scope="module")
def desk(manager):
    return Deskbox(manager.url, manager.token)


@pytest.fixture(scope="module")
def box(desk):
    with desk.create(kind="shell") as created:
        yield created


def session_ids(manager):
    """Also of those that are starting."""
    return {path.name for path in (manager.state_dir / "sessions").iterdir()}


@contextlib.contextmanager
def other_server(answer=None, status=None):
    """A Deskbox on a server that gives `answer` to every call, and the routes that were opened."""
    from websockets.sync.server import serve

    routes = []

    def admit(connection, request):
        routes.append(request.path)
        return connection.respond(status, "No.") if status else None

    def talk(connection):
        for frame in connection:
            connection.send(pack_frame({"id": unpack_frame(frame)[0]["id"], **answer}, b""))

    with serve(talk, "127.0.0.1", 0, process_request=admit) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with Deskbox(f"ws://127.0.0.1:{server.socket.getsockname()[1]}/below/", "t") as desk:
            yield desk, routes


def test_the_generated_files_are_current(manager, tmp_path):
    document = json.dumps(manager.call("rpc.discover")).encode()
    script = ROOT / "scripts/python_api.py"
    subprocess.run([sys.executable, script, tmp_path], input=document, check=True)
    written = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert "types.py" in written
    assert written == {name: (PACKAGE / name).read_text() for name in written}, "run make docs"


def test_every_method_is_there_with_its_parameters(desk, box):
    methods = {method["name"]: method for method in desk.rpc.discover().methods}
    assert methods.keys() > REPEATABLE
    assert {name for name in methods if name.endswith((".get", ".list"))} <= REPEATABLE
    assert not [name for name in REPEATABLE if methods[name].get("x-input")]
    for name, method in methods.items():
        params = [param["name"] for param in method["params"]]
        for client in (box, box._inner) if "session" in params else (desk, desk._inner):
            path = {"events.subscribe": "events", "console.pass": "console.pass_"}.get(name, name)
            function = client
            for part in path.removeprefix("session.").split("."):
                function = getattr(function, part)
            assert set(inspect.signature(function).parameters) == set(params) - {"session"}, name
            assert function.__doc__, name


def test_each_kind_of_error_has_a_class():
    kinds = re.findall(r'\] = "(\w+)"', (ROOT / "common/fault.c").read_text())
    assert "stale_ref" in kinds
    for kind in kinds:
        error = pickle.loads(pickle.dumps(errors.of_kind(kind, "Why.")))
        assert type(error).__name__ == kind.title().replace("_", "")
        assert (error.kind, error.message) == (kind, "Why.")


def test_the_main_job(desk, manager, site, tmp_path):
    url = site.add("/", "<title>A</title><input autofocus oninput='document.title = value'>")
    with desk.create(url=url, allow=[site.name], kind="headless") as box:
        seen = box.step([actions.keyboard.type("héllo"), actions.browser.eval("document.title")])
        assert (seen.results[1], seen.url, seen.failed) == ({"value": "héllo"}, url, None)
        assert Image.open(seen.save(tmp_path / "a.png")).size == (1280, 800)
        assert (seen._repr_png_(), seen._repr_jpeg_()) == (seen.data, None)
        assert len(repr(seen)) < 1000

        small = box.screen.shot(format="jpeg", fit=(320, 320))
        assert Image.open(io.BytesIO(small._repr_jpeg_())).size == (320, 200)
        blind = box.step([actions.browser.click("ref_999")], shot=False)
        assert (blind.failed.index, blind.data, blind._repr_png_()) == (0, None, None)
        with pytest.raises(errors.InvalidParams, match="no picture"):
            blind.save(tmp_path / "a.png")

        box.screen.resize(800, 600)
        assert (box.info["width"], box.browser.tabs().tabs[0].url) == (800, url)
        assert box.watch_url.startswith(f"{manager.url}/v1/sessions/{box.id}/watch#")
    assert box.id not in session_ids(manager)
    with pytest.raises(errors.SessionEnded) as ended:
        box.mouse.click(1, 1)
    assert ended.value.reason == "destroyed"
    box.destroy()


@pytest.mark.parametrize("data", [b"", bytes(range(256)) * 8192, "é"], ids=len)
def test_bytes_go_both_ways(box, data):
    box.file.write("/tmp/bytes", data)
    assert box.file.read("/tmp/bytes").data == (data.encode() if data == "é" else data)


@pytest.mark.parametrize(
    "params", [{"path": object()}, {"path": "\udc80"}, {"data": 5}, {"mode": 2**80}, {"new": 1}]
)
def test_a_bad_call_fails_alone(box, params):
    with pytest.raises((errors.InvalidParams, errors.InvalidRequest)):
        box.call("file.write", **{"path": "/tmp/a", "data": b"a", **params})
    assert box.exec.run("echo fine").stdout == "fine\n"


def test_threads_share_a_box_and_do_not_wait_for_each_other(box):
    with ThreadPoolExecutor(9) as threads:
        box.exec.run("mkfifo /tmp/gate")
        held = threads.submit(box.exec.run, "cat /tmp/gate")
        echoes = threads.map(lambda n: box.exec.run(f"echo {n}").stdout, range(64))
        assert list(echoes) == [f"{n}\n" for n in range(64)]
        box.exec.run("echo open >/tmp/gate")
        assert held.result(TIMEOUT_S).stdout == "open\n"


def test_the_async_client(manager, box):
    desk = AsyncDeskbox(manager.url, manager.token)

    async def work():
        async with desk.create(kind="shell") as made:
            # More at once than the manager takes on one connection.
            found = await asyncio.gather(*(made.file.stat("/tmp") for _ in range(600)))
            assert {entry.type for entry in found} == {"directory"}
            assert box.exec.run("echo as in a notebook").exit_code == 0
        return made.id, await asyncio.create_task(desk.session(box.id))

    made, joined = asyncio.run(work())
    assert made not in session_ids(manager)
    assert asyncio.run(joined.exec.run("echo next loop")).stdout == "next loop\n"


def test_a_ticket_joins_and_leaves_the_session_running(manager, box):
    ticket = box.ticket("agent").ticket
    with Deskbox(manager.url, ticket).session(box.id) as joined:
        assert joined.exec.run("id -un").stdout == "agent\n"
        with pytest.raises(errors.Forbidden):
            joined.egress.set(allow=["*"])
        box.revoke(ticket=ticket)
        with pytest.raises(errors.Forbidden):
            joined.exec.run("true")
    assert box.get().state == "running"


def test_a_box_that_is_dropped_hangs_up(desk, box):
    joined = desk.session(box.id)
    link = joined._inner._channel._link
    del joined
    gc.collect()
    eventually(lambda: not link.is_open)


def test_ctrl_c_during_create_leaves_nothing(manager, site):
    script = f"""
from deskbox import Deskbox
import signal; signal.signal(signal.SIGINT, signal.default_int_handler)
Deskbox().create(kind="shell", allow=["{site.name}"], setup="curl -d up {site.name}; sleep 999")
"""
    before = session_ids(manager)
    env = clean_environment(DESKBOX_STATE_DIR=manager.state_dir, PYTHONPATH=PACKAGE.parent)
    with subprocess.Popen([sys.executable, "-c", script], env=env, stderr=subprocess.PIPE) as child:
        site.next_post()
        assert session_ids(manager) > before
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=TIMEOUT_S)[1].endswith(b"\nKeyboardInterrupt\n")
    eventually(lambda: session_ids(manager) == before)


def test_a_create_that_is_cancelled_with_its_answer_on_the_way_is_undone(manager, site):
    before = session_ids(manager)

    async def work():
        desk = AsyncDeskbox(manager.url, manager.token)
        setup = f"curl -d up {site.name}"
        creating = asyncio.create_task(desk.create(kind="shell", allow=[site.name], setup=setup))
        site.posts.put = lambda _: (loop.call_soon_threadsafe(cancel, creating), held.wait())
        with pytest.raises(asyncio.CancelledError):
            await creating

    def cancel(creating):
        held.set()
        eventually(lambda: {one["id"] for one in manager.call("session.list")["sessions"]} - before)
        creating.cancel()

    held = threading.Event()
    with asyncio.Runner() as runner:
        loop = runner.get_loop()
        runner.run(work())
    assert session_ids(manager) == before


def test_a_forked_child_and_its_parent_both_go_on(manager, box):
    script = f"""
import os
from deskbox import Deskbox
box = Deskbox().session("{box.id}")
if child := os.fork():
    os.waitpid(child, 0)
print(box.exec.run("echo parent" if child else "echo child").stdout, end="")
"""
    env = clean_environment(DESKBOX_STATE_DIR=manager.state_dir, PYTHONPATH=PACKAGE.parent)
    # From 3.12, Python itself warns of any fork in a process that has threads.
    command = [sys.executable, "-W", "ignore:This process:DeprecationWarning", "-c", script]
    done = subprocess.run(command, env=env, capture_output=True, timeout=TIMEOUT_S)
    assert (done.stdout, done.stderr) == (b"child\nparent\n", b"")


def test_the_local_manager_is_found_and_no_proxy_is_used(manager, box, monkeypatch, tmp_path):
    with pytest.raises(errors.NoManager, match="start one with `deskbox serve`"):
        Deskbox().list()
    (tmp_path / "deskbox").symlink_to(manager.state_dir)
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        for name in "http_proxy", "https_proxy", "all_proxy":
            monkeypatch.setenv(name, f"http://127.0.0.1:{dead.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")
        (tmp_path / "large").write_bytes(bytes(2 << 20))
        assert Deskbox().session(box.id).upload(tmp_path / "large").size == 2 << 20
        assert Deskbox(manager.url).list().sessions

        elsewhere = f"http://127.0.0.1:{dead.getsockname()[1]}"
        with pytest.raises(errors.NoManager, match="set DESKBOX_TOKEN"):
            Deskbox(elsewhere).list()
        with pytest.raises(errors.NoManager, match="Cannot reach .* `deskbox serve`"):
            Deskbox(elsewhere, "token").list()


def test_the_url_of_a_dead_manager_does_not_get_its_token(manager, tmp_path):
    for name in "url", "token":
        (tmp_path / name).write_text((manager.state_dir / name).read_text())
    with pytest.raises(errors.NoManager, match=f"--state-dir {tmp_path}"):
        Deskbox(state_dir=tmp_path).list()


def test_bad_settings_say_what_to_do(manager):
    with pytest.raises(errors.Forbidden, match="set DESKBOX_TOKEN") as refused:
        Deskbox(manager.url, "wrong-secret").create()
    assert "wrong-secret" not in str(refused.value)
    for token in "", "two words", "line\nbreak":
        with pytest.raises(errors.InvalidParams, match="`token`"):
            Deskbox(manager.url, token)
    with pytest.raises(errors.InvalidParams, match="such as http") as bad:
        Deskbox(f"{manager.url}/watch#ticket=secret")
    assert "secret" not in str(bad.value)
    with pytest.raises(errors.NotFound, match="session.list"):
        Deskbox(manager.url, manager.token).session("nobody")


def test_a_newer_manager():
    with other_server({"result": {"id": "s", "data": "", "save": 1, "new": [2]}}) as (desk, routes):
        shot = desk.session("s").screen.shot()
        assert (shot["new"], shot["save"], callable(shot.save)) == ([2], 1, True)
        assert routes == ["/below/v1/sessions/s/rpc"]

    error = {"code": 1, "message": "New.", "data": {"kind": "new_kind"}}
    with other_server({"error": error}) as (desk, _), pytest.raises(errors.DeskboxError) as raised:
        desk.list()
    assert (raised.value.kind, raised.value.message) == ("new_kind", "New.")

    for server in other_server(status=404), other_server({"outcome": 1}):
        with server as (desk, _), pytest.raises(errors.Incompatible, match="newer than this"):
            desk.session("s")


def test_after_kill_9_everything_goes_on_and_no_action_is_repeated(tmp_path, site):
    local = site.servers[80].server_port
    site.add("/", "reached")
    with Manager(state_dir=tmp_path) as first, ThreadPoolExecutor() as threads:
        box = Deskbox(state_dir=tmp_path).create(kind="shell", ttl_s=300)
        events, exposed = box.events(after=0), box.expose(8000, local_port=local)
        job = box.spawn("echo one; echo two >&2; read line; echo $line")
        assert sorted([next(job.lines()), next(job.lines())]) == ["one", "two"]
        looking = threads.submit(box.exec.wait, job.id)
        acting = threads.submit(box.exec.run, "echo ran >>/tmp/log; sleep 999")
        eventually(lambda: box.exec.run("test -s /tmp/log").exit_code == 0)
        seen = [events.next("exec", timeout_s=TIMEOUT_S).seq]
        first.stop(signal.SIGKILL)
        killed_at = time.time()

        with pytest.raises(errors.ConnectionLost, match="exec.run, which may or may not"):
            acting.result(TIMEOUT_S)
        waiting = threads.submit(job.write, "three\n")
        with Manager(state_dir=tmp_path):
            waiting.result(TIMEOUT_S)
            assert looking.result(TIMEOUT_S).exit_code == 0
            assert (list(job.lines()), job.exit_code, job.dropped) == (["three"], 0, 0)
            assert box.file.read("/tmp/log").data == b"ran\n"
            eventually(lambda: box.exec.run(f"curl -s {exposed.url}").stdout == "reached")

            # An older event may have been on its way, and so shows no new subscription.
            for event in events:
                seen.append(event.seq)
                if event.time > killed_at:
                    break
            box.destroy()
            rest = list(events)
            seen += [event.seq for event in rest]
            assert seen == list(range(seen[0], seen[-1] + 1))
            assert (rest[-1].type, rest[-1].reason) == ("ended", "destroyed")


@pytest.mark.parametrize("first_call", ["destroy", "run", "spawn"])
def test_events_that_are_not_being_read_go_on_with_a_new_manager(tmp_path, first_call):
    commands = [f": {number}" for number in range(50)]
    with Manager(state_dir=tmp_path) as first:
        box = Deskbox(state_dir=tmp_path).create(kind="shell", ttl_s=300)
        unread, begun = box.events(after=0), box.events(after=0)
        for command in commands:
            box.exec.run(command)
        with box.events(after=0) as logged:
            while logged.next("exec", timeout_s=TIMEOUT_S).command != commands[-1]:
                pass
        taken = begun.next(timeout_s=TIMEOUT_S)
        link = box._inner._channel._link
        first.stop(signal.SIGKILL)
        eventually(lambda: not link.is_open)

        with Manager(state_dir=tmp_path) as second:
            if first_call == "destroy":
                box.destroy()
            else:
                {"run": box.exec.run, "spawn": box.spawn}[first_call]("true")
                second.call("session.destroy", session=box.id)
            seen = list(unread)
            assert [taken, *begun] == seen
            box.close()
    assert [event.seq for event in seen] == list(range(1, len(seen) + 1))
    assert set(commands) <= {event.command for event in seen if event.type == "exec"}
    assert seen[-1].type == "ended"


def test_a_manager_that_stays_away_is_waited_for_only_so_long(tmp_path):
    with Manager(state_dir=tmp_path):
        desk = Deskbox(state_dir=tmp_path, reconnect_s=0.1)
        assert desk.list().sessions == []
    with pytest.raises(errors.NoManager):
        desk.list()


def test_events_of_a_session_that_ended_while_the_connection_was_lost(desk):
    with desk.create(kind="shell") as box:
        events = box.events()
        with pytest.raises(errors.Timeout):
            events.next("never", timeout_s=0.01)
        link = events._inner._link
        link.abandon()
        eventually(lambda: not link.is_open)
        box.exec.run("true")
        logged = box.events(after=0).next("exec", timeout_s=TIMEOUT_S)
    rest = list(events)
    assert (rest[0], rest[-1].type) == (logged, "ended")
    with pytest.raises(errors.SessionEnded):
        events.next()


def test_a_parameter_of_several_types_names_them():
    annotation = actions.browser.fill.__annotations__["value"]
    assert str(annotation).replace("collections.abc.", "") == "str | float | bool | Sequence[str]"
