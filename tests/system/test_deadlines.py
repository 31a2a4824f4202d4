"""Deadlines and pauses, where that takes real time."""

import contextlib
import os
import random
import signal
import time
from urllib.parse import quote

import pytest
from websocket import WebSocketException

from harness import host
from harness.cdp import Cdp
from harness.client import RpcError, open_websocket
from harness.lifetime import cpu_time_ns, end_of, pause, refusal
from harness.manager import Manager
from harness.vnc_input import Driver, pointer
from harness.waiting import eventually
from harness.web import fetch, new_pass, post

IDLE_S = 4
ANIMATION = "data:text/html," + quote("<marquee scrolldelay=10 truespeed><h1>Moving</h1></marquee>")
AFTER_45_S = "t = Date.now(); new Promise(r => setInterval(() => Date.now() > t + 45e3 && r(7)))"
ECHO = """
import socket
server = socket.create_server(("127.0.0.1", 8000))
print("ready", flush=True)
client = server.accept()[0]
while data := client.recv(100):
    client.send(data)
"""


@pytest.fixture(scope="module")
def manager():
    with Manager() as started:
        yield started


def keep_up(box, action):
    """Does only that for longer than the session may be idle."""
    end = time.monotonic() + IDLE_S * 1.5
    while time.monotonic() < end:
        action()
        time.sleep(0.2)
    assert box.call("session.get")["state"] == "running"


def is_gone(manager, box):
    return not (manager.state_dir / "sessions" / box.id).exists() and not host.cgroups_named(box.id)


def test_cdp_and_a_persons_input_are_use_and_their_watching_is_not(manager):
    with manager.create(kind="headless", url=ANIMATION, idle_s=IDLE_S) as box:
        view, admitted = box.ticket("view"), new_pass(manager)
        with (
            Cdp(box.info["cdp_url"]) as cdp,
            Driver(f"{box.url}/vnc", manager.token, is_extended=False) as driver,
            Driver(f"{box.url}/vnc", view, is_extended=False) as onlooker,
        ):
            keep_up(box, lambda: cdp.call("Browser.getVersion"))
            keep_up(box, lambda: driver.send(pointer(10, 10)))

            def watch():
                with contextlib.suppress(OSError, EOFError, WebSocketException):
                    onlooker.send(pointer(20, 20))
                    driver.sync()
                post(manager.url, admitted, "screen.shot", session=box.id)
                post(manager.url, view, "screen.shot", session=box.id)

            assert end_of(watch) == "idle"


def test_files_ports_and_followed_processes_are_use(manager):
    with manager.create(kind="shell", idle_s=IDLE_S) as box:
        keep_up(box, lambda: fetch(f"{box.url}/files?path=/etc/hosts", token=manager.token))

        process = box.call("exec.start", argv=["python3", "-c", ECHO])["process"]
        box.client.notification("exec.output")
        keep_up(box, lambda: None)
        box.call("exec.detach", process=process)

        tunnel = open_websocket(f"{box.url}/ports/8000", manager.token)
        keep_up(box, lambda: (tunnel.send_binary(b"x"), tunnel.recv()))
        assert end_of(lambda: box.call("session.get")) == "idle"
        tunnel.shutdown()


@pytest.mark.parametrize("paused", [False, True])
@pytest.mark.parametrize("limit", ["ttl_s", "idle_s"])
def test_the_deadlines_hold_with_the_manager_dead(limit, paused):
    with Manager() as manager:
        box = manager.create(kind="shell", **{limit: IDLE_S})
        box.client.send("exec.run", command="sleep 600")
        if paused:
            pause(box)
        assert box.call("session.get")["id"] == box.id
        box.client.close()
        manager.stop(signal.SIGKILL)
        assert not is_gone(manager, box)
        eventually(lambda: is_gone(manager, box))


def test_a_call_that_waits_on_a_pause_is_not_use(manager):
    with manager.create(kind="shell", idle_s=IDLE_S) as box:
        running = box.client.send("exec.run", command="sleep 600")
        pause(box)
        with pytest.raises(RpcError) as error:
            box.client.wait(running)
        assert error.value.data == {"kind": "session_ended", "reason": "idle"}


def test_a_desktop_and_its_calls_outlast_a_pause_longer_than_their_timeouts(manager):
    """The manager itself gives a worker 30 s more than the call's own time."""
    with manager.create(url=ANIMATION, width=640, height=480, record=True) as box:
        workers = host.session_processes(manager.process.pid, box.id)
        stopped = workers["deskbox-guest"], workers["deskbox-display"]
        with Driver(f"{box.url}/vnc", manager.token, is_extended=False) as viewer:
            waiting = "until [ -e /tmp/go ]; do sleep 0.1; done; echo done"
            command = box.client.send("exec.run", command=waiting, timeout_s=15)
            script = box.client.send("browser.eval", expression=AFTER_45_S, timeout_ms=15000)
            box.call("exec.list")
            box.call("browser.tabs")
            pause(box)
            used = [cpu_time_ns(pid) for pid in stopped]
            assert refusal(box.client, "screen.shot").kind == "paused"
            time.sleep(50)
            assert [cpu_time_ns(pid) for pid in stopped] == used

            box.call("session.resume")
            box.output("touch /tmp/go")
            assert box.client.wait(command)["stdout"] == "done\n"
            assert box.client.wait(script)["value"] == 7
            first = viewer.update()
            eventually(lambda: viewer.update() != first)
        assert box.run("sleep 600", timeout_s=0.2)["timed_out"]
        assert [event["type"] for event in box.client.logged_events()] == ["paused", "resumed"]


def test_a_display_that_dies_in_a_pause_comes_back_after_it(manager):
    with manager.create(kind="headless", width=640, height=480) as box:
        box.call("events.subscribe")
        pause(box)
        display = host.session_processes(manager.process.pid, box.id)["deskbox-display"]
        os.kill(display, signal.SIGKILL)
        box.client.notification("event", type="crashed", process="display")
        box.call("session.resume")
        assert box.shot().size == (640, 480)


def test_extending_at_the_very_deadline_gives_extended_or_gone(manager):
    def race(offset_s):
        with manager.create(kind="shell", ttl_s=1) as box:
            time.sleep(max(0, box.info["expires_at"] + offset_s - time.time()))
            try:
                box.call("session.extend", ttl_s=600)
            except RpcError as error:
                assert error.data == {"kind": "session_ended", "reason": "expired"}
                eventually(lambda: is_gone(manager, box))
                return "gone"
            time.sleep(0.3)
            assert box.output("echo on") == "on\n"
            return "extended"

    seeded = random.Random(1)
    offsets = [-0.9, 0.5, *(seeded.uniform(-0.004, 0.002) for _ in range(20))]
    assert {race(offset) for offset in offsets} == {"extended", "gone"}
    assert not list((manager.state_dir / "sessions").iterdir())


def test_fifty_sessions_leave_nothing_however_they_end(manager):
    def footprint():
        files = sorted(manager.state_dir.glob("sessions/**/*"))
        return files, host.descendants(manager.process.pid), host.mounts_of("self")

    before = footprint()
    boxes = [manager.create(kind="shell") for _ in range(50)]
    for number, box in enumerate(boxes):
        box.output("head -c 1M /dev/zero >/tmp/file; setsid sleep 600 >/dev/null 2>&1 &")
        if number % 2 and os.geteuid() == 0:
            box.call("session.pause")
        if number % 3 == 0:
            box.call("session.destroy")
        elif number % 3 == 1:
            box.call("session.extend", ttl_s=1)
        else:
            keeper = host.session_processes(manager.process.pid, box.id)["deskbox-keeper"]
            os.kill(keeper, signal.SIGKILL)
        box.client.close()

    eventually(lambda: footprint() == before)
    assert [box.id for box in boxes if host.cgroups_named(box.id)] == []


def test_a_pause_does_not_count_for_a_steps_timeout(manager):
    with manager.create(kind="headless", width=640, height=480) as box:
        later = "setTimeout(() => document.body.style.background = 'red', 3000)"
        actions = [{"method": "browser.eval", "params": {"expression": later}}]
        step = box.client.send("step", actions=actions, expect_change=True, timeout_ms=8000)
        time.sleep(1)
        pause(box)
        time.sleep(10)
        box.call("session.resume")
        assert box.client.wait(step)["settled"]
