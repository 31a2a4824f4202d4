"""Kills deskbox's own processes at random, under load. docs/crashes.md says what must hold."""

import contextlib
import ctypes
import os
import random
import signal
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from websocket import WebSocketConnectionClosedException

from harness import footprint, host
from harness.client import TIMEOUT_S, RpcError
from harness.manager import Manager
from harness.waiting import eventually

KILLS = int(os.environ.get("CHAOS_KILLS", 200))
SEED = int(os.environ.get("CHAOS_SEED", 1))

CLIENTS = "shell", "shell", "shell", "desktop"
WARM_SHELLS = 3
ROLES = "manager", "launcher", "standby", "keeper", "guest", "proxy", "scribe", "display", "page"
FATAL = {"keeper", "guest"}
CLOSED = ConnectionError, WebSocketConnectionClosedException
PR_SET_CHILD_SUBREAPER = 36


def arguments_of(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_text().split("\0")
    return []


@pytest.fixture
def heir():
    """Orphans become our children, so every process of our managers stays our descendant."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    yield
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


class World:
    """The current manager, and a record of the harm done, against which failures are judged."""

    def __init__(self, stack, state_dir):
        self.stack, self.state_dir = stack, state_dir
        self.strangers = host.descendants(os.getpid())
        self.harm = defaultdict(set)  # The roles killed, by session.
        self.kills = Counter()
        self.done = Counter()
        self.session_ids = set()
        self.spared = set()
        self.created = set()
        self.killed_managers = set()
        self.excuses = 0  # Kills that may each have cost one creation.
        self.stopping = threading.Event()
        self.start_manager()

    def start_manager(self):
        self.manager = self.stack.enter_context(Manager(state_dir=self.state_dir))

    def keep_warm(self, size):
        self.manager.call("pool.set", size=size, like={"kind": "shell"})

    def processes(self):
        return host.descendants(os.getpid()) - self.strangers

    def find(self, role):
        """(pid, session) for each of our processes in that role, and not their forks."""
        parents, found = host.processes(), []
        names = {pid: host.name_of(pid) for pid in self.processes() & parents.keys()}
        for pid, name in sorted(names.items()):
            if name != f"deskbox-{role}"[:15] or names.get(parents[pid]) == name:
                continue
            keeper = pid
            while keeper in names and names[keeper] != "deskbox-keeper":
                keeper = parents[keeper]
            session = arguments_of(keeper)[1:2] if keeper in names else []
            if role in ("launcher", "standby"):
                found.append((pid, None))
            elif session and session[0] not in self.spared:
                found.append((pid, session[0]))
        return found

    def has_one_launcher_and_standby(self):
        return len(self.find("launcher")) == len(self.find("standby")) == 1

    def kill(self, role, only_created, rng):
        """Returns whether it found a victim."""
        if role == "manager":
            self.killed_managers.add(self.manager)
            self.manager.stop(signal.SIGKILL)
            self.note_sessions()
            self.start_manager()
            self.keep_warm(WARM_SHELLS)
            return True

        # With both of these gone the manager exits, which test_crashes.py covers.
        if role in ("launcher", "standby") and not self.has_one_launcher_and_standby():
            return False
        victims = self.find(role)
        if only_created:
            victims = [(pid, at) for pid, at in victims if at is None or at in self.created]
        if not victims:
            return False
        pid, session = victims[int(rng.random() * len(victims))]
        with contextlib.suppress(ProcessLookupError), open(os.pidfd_open(pid), "rb", 0) as pinned:
            if (pid, session) in self.find(role):
                self.harm[session].add(role)
                self.excuses += role != "standby" and session not in self.created
                signal.pidfd_send_signal(pinned.fileno(), signal.SIGKILL)
                self.note_sessions()
                return True
        return False

    def note_sessions(self):
        self.session_ids |= set(os.listdir(self.state_dir / "sessions"))


class Caller:
    """A connection that follows the world from one manager to the next."""

    def __init__(self, world):
        self.world, self.manager, self.client = world, None, None
        self.repeated = False

    def call(self, method, /, **params):
        """Repeats a call that its manager's death cut off. One with no answer times out."""
        self.repeated = False
        while True:
            try:
                if not self.client:
                    self.manager = self.world.manager
                    self.client = self.manager.connect()
                result = self.client.call(method, **params)
                self.world.done["calls"] += 1
                return result
            except CLOSED:
                assert self.manager in self.world.killed_managers, "a live manager hung up"
                self.close()
                self.repeated = True
                eventually(lambda: self.world.manager is not self.manager, TIMEOUT_S)

    def close(self):
        if self.client:
            self.client.close()
        self.client = None


def use(caller, session, kind, rng):
    word = f"{rng.getrandbits(64):x}"
    caller.call("file.write", session=session, path=f"/tmp/{word}", data=word.encode())
    assert caller.call("exec.run", session=session, command=f"cat /tmp/{word}")["stdout"] == word
    caller.call("egress.set", session=session, allow=[f"{word}.example.com"])
    assert word in str(caller.call("egress.get", session=session)["allow"])
    if kind == "desktop":
        assert caller.call("screen.shot", session=session)["data"].startswith(b"\x89PNG")
        assert caller.call("browser.eval", session=session, expression="6 * 7")["value"] == 42


def use_despite_harm(world, caller, session, kind, rng):
    """Returns whether the session lives. One that has lost only workers must work again."""
    deadline = time.monotonic() + TIMEOUT_S
    while True:
        try:
            use(caller, session, kind, rng)
            return True
        except RpcError as error:
            harm = world.harm[session]
            if harm & FATAL and error.kind in ("session_ended", "not_found"):
                return False
            assert harm - {"scribe"}, f"{session} was not touched, yet: {error}"
            assert time.monotonic() < deadline, f"{session} stays broken by {harm}: {error}"
            time.sleep(0.05)


def pause(world, caller, session, rng):
    """For long enough to be hit meanwhile. What is harmed then shows at the next use."""
    try:
        caller.call("session.pause", session=session)
        world.done["pauses"] += 1
        time.sleep(rng.uniform(0, 0.3))
        caller.call("session.resume", session=session)
    except RpcError as error:
        assert error.kind == "unsupported" or world.harm[session] & FATAL, f"{session}: {error}"


def one_session(world, caller, kind, rng):
    screen = {"width": 320, "height": 240} if kind == "desktop" else {}
    try:
        info = caller.call("session.create", kind=kind, record=rng.random() < 0.5, **screen)
    except RpcError as error:
        world.done["failed creations"] += 1
        assert world.done["failed creations"] <= world.excuses, f"no kill explains: {error}"
        return
    session = info["id"]
    world.session_ids.add(session)
    world.created.add(session)
    world.done["warm"] += info["warm"]

    for _ in range(rng.randint(1, 40 if screen else 4)):
        if world.stopping.is_set() or not use_despite_harm(world, caller, session, kind, rng):
            break
        world.done[f"uses of a {kind}"] += 1
        if rng.random() < 0.25:
            pause(world, caller, session, rng)
    try:
        caller.call("session.destroy", session=session)
    except RpcError as error:
        assert error.kind == "not_found" and (caller.repeated or world.harm[session] & FATAL)


def load(world, kind, rng):
    with contextlib.closing(Caller(world)) as caller:
        while not world.stopping.is_set():
            one_session(world, caller, kind, rng)


class Bystander:
    """A session that nobody harms. It keeps its process, its policy, its ticket and its events."""

    def __init__(self, world):
        self.world, self.manager, self.seq = world, None, 0
        with contextlib.closing((box := world.manager.create(kind="shell")).client):
            self.id, self.ticket = box.id, box.ticket("agent")
            self.pid = box.output("sleep 3000 >/dev/null & echo $!").strip()
            box.call("egress.set", allow=["example.com"])
            self.policy = box.call("egress.get")
        world.spared.add(self.id)

    def check(self, mark):
        if self.manager is not self.world.manager:
            self.manager = self.world.manager
            self.client = self.world.stack.enter_context(self.manager.connect(token=self.ticket))
            self.client.call("events.subscribe", after=self.seq)
        assert self.client.call("egress.get") == self.policy
        command = f"kill -0 {self.pid} # {mark}"
        assert self.client.call("exec.run", command=command)["exit_code"] == 0
        while True:
            event = self.client.notification("event")
            self.seq += 1
            assert event["seq"] == self.seq and event["type"] == "exec", event
            if event["command"] == command and event["state"] == "ended":
                return


def wreak_havoc(world, bystander, clients, rng):
    def after(condition):
        """Waits for it, and fails as soon as a client has."""
        eventually(lambda: [c.result() for c in clients if c.done()] or condition(), TIMEOUT_S)

    def strike(role, choice):
        # A desktop is slow to start, so at random few would live to be used.
        only_created = choice.random() < 0.7
        after(lambda: world.kill(role, only_created, choice))

    for number in range(KILLS):
        role, calls, delay = rng.choice(ROLES), rng.randint(1, 40), rng.uniform(0, 0.02)
        calls += world.done["calls"]
        after(lambda calls=calls: world.done["calls"] >= calls)
        time.sleep(delay)
        strike(role, random.Random(rng.random()))
        world.kills[role] += 1
        bystander.check(number)


def held_by_daemons(world):
    """Their descriptors, among which would be any claim to a block of ids."""
    eventually(lambda: len(world.processes()) == footprint.DAEMONS)
    world.manager.call("session.list")
    return [target for pid in world.processes() for target in footprint.descriptors(pid)]


def test_chaos(heir, tmp_path):
    print(f"CHAOS_SEED={SEED} CHAOS_KILLS={KILLS}")
    rng = random.Random(SEED)
    with contextlib.ExitStack() as stack:
        world = World(stack, tmp_path)
        footprint.cycle(world.manager)
        descriptors = held_by_daemons(world)
        bystander = Bystander(world)
        world.keep_warm(WARM_SHELLS)

        with ThreadPoolExecutor(len(CLIENTS)) as pool:
            clients = [pool.submit(load, world, k, random.Random(rng.random())) for k in CLIENTS]
            try:
                wreak_havoc(world, bystander, clients, rng)
            finally:
                world.stopping.set()
                print(dict(world.kills), dict(world.done))
        for client in clients:
            client.result()
        bystander.client.close()
        world.keep_warm(0)

        # Beside the bystander, those whose creation was cut off between the commit and the answer.
        left = world.manager.call("session.list")["sessions"]
        assert len(left) <= 1 + world.kills["manager"] * len(CLIENTS)
        for session in left:
            world.manager.call("session.destroy", session=session["id"])

        eventually(lambda: not os.listdir(tmp_path / "sessions"))
        eventually(lambda: len(held_by_daemons(world)) <= len(descriptors))
        assert not footprint.cgroups_of(world.session_ids)
        assert str(tmp_path) not in host.mounts_of(os.getpid())

        assert world.manager.stop() == 0
        assert not world.processes()
        assert not os.listdir(tmp_path / "templates")
