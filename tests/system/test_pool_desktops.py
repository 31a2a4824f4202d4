"""Warm desktops, bursts of creations, and too little memory."""

import contextlib
import os
import signal
import threading
from pathlib import Path

import pytest
from PIL import ImageChops

from harness import host
from harness.client import RpcError
from harness.manager import Manager
from harness.pool import await_full, fill, pools, unlisted
from harness.site import Site
from harness.waiting import eventually

PAGE = """<body style="background:#0a5"><h1>Hello</h1><script>
onkeydown = (event) => fetch("/", {method: "POST", body: JSON.stringify(event.key)});
</script>"""

STATE = """[location.href, history.length, document.hasFocus(), document.referrer, innerWidth,
    innerHeight, document.visibilityState, navigator.language, navigator.onLine]"""

QUEUE_MAX = 512
TASKBAR_HEIGHT = 40  # It has a clock.


@pytest.fixture(scope="module")
def site():
    with Site("site.test") as started:
        yield started


def named(manager, session_id, name):
    keeper = host.session_processes(manager.process.pid, session_id)["deskbox-keeper"]
    return [pid for pid in host.descendants(keeper) if host.name_of(pid) == name]


def observe(session):
    return {
        "log": [
            (entry["host"], entry["verdict"]) for entry in session.call("egress.log")["entries"]
        ][:1],
        "events": session.client.logged_events(),
        "page": session.call("browser.eval", expression=STATE)["value"],
        "windows": [
            (w["title"], w["rect"], w["focused"]) for w in session.call("window.list")["windows"]
        ],
        "pointer": session.call("mouse.position"),
        "env": session.output("env | sort"),
    }


def picture(session):
    shot = session.shot()
    return shot.crop((0, 0, shot.width, shot.height - TASKBAR_HEIGHT))


@pytest.mark.parametrize("kind", ["desktop", "headless"])
@pytest.mark.parametrize("has_url", [False, True])
def test_a_warm_browser_is_the_same_as_a_cold_one(site, kind, has_url):
    params = {"kind": kind, "allow": [site.name], "env": {"COLOUR": "green"}}
    params |= {"url": site.add("/", PAGE)} if has_url else {}
    with Manager(*site.flags) as manager, manager.create(**params) as cold:
        fill(manager, 1, kind=kind)
        with manager.create(**params) as warm:
            manager.call("pool.set", size=0, like={"kind": kind})
            assert warm.info["warm"] and not cold.info["warm"]
            assert list(warm.info) == list(cold.info)
            assert observe(warm) == observe(cold)
            eventually(lambda: not ImageChops.difference(picture(warm), picture(cold)).getbbox())
            if has_url:
                warm.call("keyboard.press", keys="x")
                assert site.next_post().body == b'"x"'

            # The browser trusts the authority that signs a denial.
            warm.call("browser.navigate", url="https://denied.example.com/")
            text = warm.call("browser.eval", expression="document.body.innerText")["value"]
            assert "denied.example.com" in text and "ERR_CERT" not in text


def test_what_the_first_page_does_is_an_event_and_the_page_is_loaded_once(site):
    url = site.add("/once", "<script>alert('Hello')</script>")
    with Manager(*site.flags) as manager:
        fill(manager, 1, kind="headless")
        with manager.create(kind="headless", allow=[site.name], url=url) as session:
            assert session.info["warm"]
            assert [request.path for request in site.requests].count("/once") == 1
            session.call("events.subscribe", after=0)
            assert session.client.notification("event", type="dialog")["message"] == "Hello"


def test_limits_that_were_met_while_warming_are_not_the_callers():
    hog = "head -c 300M /dev/zero | tail >/dev/null"
    like = {"kind": "shell", "setup": f"{hog} || sleep 1; {hog} || true"}
    with Manager() as manager:
        with manager.create(kind="shell") as plain:
            if not plain.info["limits"]["memory_mb"]:
                pytest.skip("needs a memory cgroup")
        fill(manager, 1, **like, memory_mb=128)
        with manager.create(**like, memory_mb=160) as session:
            assert session.info["warm"]
            session.run(hog)
            events = session.client.logged_events()
            assert [(event["value"], event["killed"]) for event in events] == [(160, 1)]


def test_by_default_one_desktop_is_warm_and_one_whose_browser_dies_is_replaced():
    with Manager(pool=None) as manager:
        (spoilt,) = await_full(manager)
        for pid in named(manager, spoilt, "chromium"):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        eventually(lambda: spoilt not in unlisted(manager))
        (fresh,) = await_full(manager)
        with manager.create() as session:
            assert session.id == fresh and session.client.logged_events() == []


def test_the_caller_of_a_stuck_one_gets_a_cold_one():
    with Manager(pool=1) as manager:
        (stuck,) = await_full(manager)
        os.kill(named(manager, stuck, "deskbox-page")[0], signal.SIGSTOP)
        with manager.create() as session:
            assert not session.info["warm"] and session.shot().size == (1280, 800)


def launcher_of(manager):
    (pid,) = (pid for pid, parent in host.processes().items() if parent == manager.process.pid)
    return pid


def test_a_full_queue_refuses_at_once_and_forgets_callers_that_have_left():
    with Manager() as manager:
        # No start can finish, so few leave the queue: one for each CPU, four times a second.
        os.kill(launcher_of(manager), signal.SIGSTOP)
        try:
            with contextlib.ExitStack() as stack:
                for _ in range(QUEUE_MAX):
                    client = stack.enter_context(manager.connect())
                    for _ in range(64):
                        client.send("session.create", kind="shell")
                    client.call("pool.list")
                    if client.answers:
                        break
                with pytest.raises(RpcError, match="^capacity") as refusal:
                    client.wait(min(client.answers))
        finally:
            os.kill(launcher_of(manager), signal.SIGCONT)
        if "memory" in str(refusal.value):
            pytest.skip("needs 5 GiB of free memory")
        assert f"{QUEUE_MAX} sessions are waiting" in str(refusal.value)
        eventually(lambda: manager.connect().call("pool.list") and not unlisted(manager))
        with manager.create(kind="shell") as session:
            assert session.output("echo up") == "up\n"


def test_a_site_that_hangs_does_not_hold_up_the_queue(site):
    release = threading.Event()
    url = site.add("/slow", lambda handler: release.wait())
    site.reset()
    with Manager(
        *site.flags, prefix=["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    ) as manager:
        try:
            for _ in range(2):
                manager.client.send("session.create", url=url, allow=[site.name])
            with manager.create():
                assert len(unlisted(manager)) == 2
        finally:
            release.set()


@pytest.fixture
def small_cgroup():
    """A memory cgroup beneath our own, and a function that sets its limit in MiB."""
    lines = [line.split(":") for line in Path("/proc/self/cgroup").read_text().splitlines()]
    own = next((path for _, names, path in lines if names == "memory"), None)
    if own is None or not os.access(f"/sys/fs/cgroup/memory{own}", os.W_OK):
        pytest.skip("needs a memory cgroup of v1")
    group = Path(f"/sys/fs/cgroup/memory{own}/pool-test-{os.getpid()}")
    group.mkdir()
    yield group, lambda mb: (group / "memory.limit_in_bytes").write_text(str(mb << 20))
    eventually(lambda: not (group / "cgroup.procs").read_text())
    group.rmdir()


def test_memory_that_is_really_free_counts_and_warm_sessions_give_way(small_cgroup):
    group, set_limit = small_cgroup
    enter = ["sh", "-c", f'echo $$ >{group}/cgroup.procs && exec "$@"', "sh"]
    set_limit(800)
    with Manager(prefix=enter) as manager:
        # Their limits add up to 8 GiB.
        hog, other = manager.create(kind="shell"), manager.create(kind="shell")
        fill(manager, 1, width=800, height=600)

        # Those that are still starting count.
        requests = [manager.client.send("session.create") for _ in range(5)]
        with pytest.raises(RpcError, match="^capacity.*Too little memory"):
            manager.client.wait(requests[-1])
        assert requests[0] not in manager.client.answers
        made = []
        for request in requests[:-1]:
            with contextlib.suppress(RpcError):
                made.append(manager.client.wait(request)["id"])
        assert made and pools(manager)[0]["ready"] == 0
        manager.call("pool.set", size=0, like={"width": 800, "height": 600})
        for session in made:
            manager.call("session.destroy", session=session)

        hog.output("head -c 500M /dev/zero >/tmp/hog")
        with pytest.raises(RpcError, match="^capacity.*Too little memory"):
            manager.create()
        hog.output("rm /tmp/hog")
        with hog, other, manager.create() as session:
            assert session.shot().size == (1280, 800)
