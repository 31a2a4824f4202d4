"""Clients that take too much, and a machine that has too little."""

import contextlib
import os
import socket
import subprocess
from pathlib import Path

import pytest
from websocket import ABNF, WebSocketBadStatusException, WebSocketConnectionClosedException

from harness.client import Client, RpcError, open_websocket, pack_frame
from harness.doors import dial, knock, read_to_end
from harness.manager import Manager
from harness.waiting import eventually
from harness.web import post

MIB = 1 << 20
DESCRIPTORS = 256
CONNECTIONS = DESCRIPTORS // 4
STRANGERS = CONNECTIONS // 4


@pytest.fixture(scope="module")
def manager():
    with Manager(
        "--client-memory", "32", prefix=("prlimit", f"--nofile=64:{DESCRIPTORS}")
    ) as started:
        yield started


@pytest.fixture(scope="module")
def shell(manager):
    with manager.create(kind="shell") as session:
        yield session


@pytest.fixture(scope="module")
def neighbour(manager):
    with manager.create(kind="shell") as session:
        yield session


@pytest.fixture
def stack():
    with contextlib.ExitStack() as opened:
        yield opened


def assert_served(session, size=4 * MIB):
    with Client(f"{session.url}/rpc", session.ticket("agent")) as client:
        client.call("file.write", path="/tmp/served", data=bytes(size))
        assert len(client.call("file.read", path="/tmp/served")["data"]) == size


def succeeds(function, *arguments, **params):
    with contextlib.suppress(RpcError, WebSocketBadStatusException):
        function(*arguments, **params)
        return True
    return False


@pytest.mark.parametrize(
    "sent",
    [
        b"",
        b"GET /healthz HTTP/1.1\r\nHost: loc",
        b"POST /v1/rpc HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n",
    ],
    ids=["silent", "headers", "body"],
)
def test_strangers_make_way(manager, neighbour, stack, sent):
    """A6: more of them come than the manager has descriptors."""
    crowd = [stack.enter_context(dial(manager, sent)) for _ in range(DESCRIPTORS + 50)]
    assert_served(neighbour)
    for connection in crowd[: -2 * STRANGERS]:
        read_to_end(connection)
    assert "Cannot take more connections" not in manager.log()


def test_a_ticket_gets_half_of_the_connections(shell, neighbour):
    ticket = shell.ticket("view")
    with contextlib.ExitStack() as stack:
        count = 0
        with pytest.raises(WebSocketBadStatusException, match="503"):
            while count <= CONNECTIONS:
                stack.enter_context(Client(f"{shell.url}/rpc", ticket))
                count += 1
        assert CONNECTIONS // 3 < count <= CONNECTIONS // 2
        assert "Too many connections" in knock(f"{shell.url}/rpc", "POST", shell.ticket("view"))[1]
        assert_served(shell)
        assert_served(neighbour)
    eventually(lambda: knock(f"{shell.url}/rpc", "WebSocket", ticket)[0] == 200)


def test_unfinished_messages_get_half_of_the_memory(shell, neighbour, stack):
    request = {"jsonrpc": "2.0", "id": 1, "method": "file.write", "params": {"path": "/tmp/x"}}
    clients = [
        stack.enter_context(Client(f"{shell.url}/rpc", shell.ticket("agent"))) for _ in "123"
    ]
    for client in clients:
        start = pack_frame(request, bytes(7 * MIB))
        client.socket.send_frame(ABNF.create_frame(start, ABNF.OPCODE_BINARY, fin=0))
        client.socket.ping("read?")
        assert client.socket.recv_frame().opcode == ABNF.OPCODE_PONG
    assert_served(neighbour)

    for client in clients:
        client.socket.send_frame(ABNF.create_frame(b"", ABNF.OPCODE_CONT))
    assert [succeeds(client.wait, 1) for client in clients[:2]] == [True, True]
    with pytest.raises(RpcError, match="capacity.*no memory"):
        clients[2].wait(1)
    clients[2].call("file.write", path="/tmp/x", data=bytes(7 * MIB))


def test_calls_in_flight_count(shell, neighbour):
    with Client(f"{shell.url}/rpc", shell.ticket("agent")) as client:
        hold = {"command": "until [ -e /tmp/go ]; do sleep 0.1; done", "stdin": "x" * (6 * MIB)}
        calls = [client.send("exec.run", **hold) for _ in range(3)]
        with pytest.raises(RpcError, match="capacity.*no memory"):
            client.wait(calls.pop())
        assert_served(neighbour)
        shell.output("touch /tmp/go")
        assert [client.wait(call)["exit_code"] for call in calls] == [0, 0]

        with pytest.raises(RpcError, match="capacity.*no memory"):
            client.call("session.get", small_as_text=[{}] * 100_000)
    assert_served(shell, 12 * MIB)


def test_unread_answers_count(shell, neighbour, stack):
    """The kernel takes a few MiB of each answer, and the rest waits in the manager."""
    shell.output("truncate -s 15M /tmp/large")
    idler, other = (
        stack.enter_context(Client(f"{shell.url}/rpc", shell.ticket("agent"))) for _ in range(2)
    )
    unread = idler.send("file.read", path="/tmp/large")
    idler.socket.sock.recv(1, socket.MSG_PEEK)
    with pytest.raises(RpcError, match="capacity.*no memory"):
        other.call("file.read", path="/tmp/large")
    with pytest.raises(RpcError, match="too_large.*has run"):
        other.call("exec.run", command="yes | head -c 9M", max_output=9 * MIB)
    assert_served(neighbour)
    assert len(idler.wait(unread)["data"]) == 15 * MIB
    assert len(other.call("file.read", path="/tmp/large")["data"]) == 15 * MIB


def test_a_client_that_leaves_256_mib_unread_is_dropped():
    """Reading it all can outlast the closing deadline, and then there is no closing frame."""
    command = "until rm /tmp/go 2>/dev/null; do sleep 0.1; done; yes | head -c 16M"
    large = {"command": command, "max_output": 16 * MIB}  # 24 MiB as JSON.
    with (
        Manager() as manager,
        manager.create(kind="shell") as session,
        Client(f"{session.url}/rpc", manager.token) as idler,
    ):
        session.call("events.subscribe")
        calls = [idler.send("exec.run", **large) for _ in range(16)]
        idler.call("session.get")
        for _ in calls:  # One at a time, since a session keeps only so much output at once.
            session.call("file.write", path="/tmp/go")
            session.client.notification("event", type="exec", state="ended")
        # Large answers are encoded in turn, so this one shows that the others are queued.
        assert len(session.output("yes | head -c 16M", max_output=16 * MIB)) == 16 * MIB

        answers = 0
        with contextlib.suppress(WebSocketConnectionClosedException, ConnectionError):
            while (frame := idler.socket.recv_frame()).opcode != ABNF.OPCODE_CLOSE:
                answers += frame.fin
                assert answers < len(calls)
            assert frame.data == (1011).to_bytes(2, "big") + b"not reading"


def test_a_wait_ends_with_its_caller(manager, shell):
    process = shell.call("exec.start", command="sleep 600")["process"]
    with Client(f"{shell.url}/rpc", manager.token) as client:
        for _ in range(255):
            client.send("exec.wait", process=process, timeout_s=600)
        client.call("exec.list")
        kept = shell.client.send("exec.wait", process=process, timeout_s=600)
        with pytest.raises(RpcError, match="capacity"):
            shell.call("exec.wait", process=process, timeout_s=0.01)
    eventually(lambda: succeeds(shell.call, "exec.wait", process=process, timeout_s=0.01))
    shell.call("exec.signal", process=process)
    assert shell.client.wait(kept)["exit_code"] == 143


def test_the_descriptor_limit_is_raised_for_the_manager_alone():
    def soft_limit(text):
        return int(text.partition("Max open files")[2].split()[0])

    with (
        Manager(prefix=("prlimit", "--nofile=64:10000")) as manager,
        manager.create(kind="shell") as session,
    ):
        assert soft_limit(Path(f"/proc/{manager.process.pid}/limits").read_text()) == 10000
        assert soft_limit(session.output("cat /proc/self/limits")) == 8192


@contextlib.contextmanager
def lowered(manager, name, value, usual):
    """Sets a soft limit of the running manager, as its own user."""
    ids = Path(f"/proc/{manager.process.pid}/status").read_text()
    user, group = (int(ids.partition(key)[2].split()[0]) for key in ("Uid:", "Gid:"))

    def limit(to):
        command = ["prlimit", f"--pid={manager.process.pid}", f"--{name}={to}:"]
        subprocess.run(command, user=user, group=group, check=True)

    limit(value)
    try:
        yield
    finally:
        limit(usual)


def test_out_of_descriptors(manager, shell, stack):
    doomed = manager.call("session.create", kind="shell")["id"]
    shell.output("touch /tmp/x")
    with lowered(manager, "nofile", 64, DESCRIPTORS):
        with pytest.raises(WebSocketBadStatusException, match="503"):
            for _ in range(CONNECTIONS):
                stack.callback(open_websocket(f"{shell.url}/rpc", manager.token).shutdown)
        with pytest.raises(RpcError, match="capacity.*Too many open files"):
            manager.create(kind="shell")
        with pytest.raises(RpcError, match="capacity.*Too many open files"):
            shell.call("file.read", path="/tmp/x")
        assert shell.output("echo on") == "on\n"

        for _ in range(12):
            stack.enter_context(dial(manager))
        post(manager.url, manager.token, "session.destroy", session=doomed)
        assert manager.log().count("Cannot take more connections") == 1
        stack.close()
        eventually(lambda: succeeds(assert_served, shell, 1))
    with manager.create(kind="shell") as session:
        assert_served(session)


def test_out_of_memory():
    options = os.environ.get("ASAN_OPTIONS", "") + ":allocator_may_return_null=1"
    with Manager(env={"ASAN_OPTIONS": options}) as manager, manager.create(kind="shell") as session:
        session.output("truncate -s 40M /tmp/large")
        status = Path(f"/proc/{manager.process.pid}/status").read_text()
        size = int(status.partition("VmSize:")[2].split()[0]) * 1024
        with lowered(manager, "as", size + 16 * MIB, "unlimited"):
            with pytest.raises(RpcError, match="capacity.*no memory"):
                session.call("file.read", path="/tmp/large")
            with pytest.raises(RpcError, match="capacity.*no memory"):
                session.call("file.write", path="/tmp/large", data=bytes(40 * MIB))
            assert session.output("echo on") == "on\n"
        assert len(session.call("file.read", path="/tmp/large")["data"]) == 40 * MIB
