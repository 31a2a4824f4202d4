"""The ports route, and exposed ports."""

import contextlib
import hashlib
import json
import random
import struct

import pytest
from websocket import ABNF, WebSocketBadStatusException

from harness.client import RpcError, open_websocket
from harness.ports import (
    DEAF,
    DIGEST,
    ECHO,
    GREETER,
    MIB,
    SILENT,
    SOURCE,
    Command,
    call_from,
    connect,
    listening,
    read_all,
    start_servers,
)
from harness.waiting import eventually


@pytest.fixture(scope="module")
def session(shell):
    start_servers(shell)
    return shell


def tunnel(session, path, token=None):
    websocket = open_websocket(f"{session.url}/ports/{path}", token or session.manager.token)
    return contextlib.closing(Tunnel(websocket))


class Tunnel:
    def __init__(self, websocket):
        self.websocket = websocket
        self.send = websocket.send_binary
        self.close = websocket.shutdown

    def receive(self):
        """A message's bytes, or at the close its status and reason."""
        frame = self.websocket.recv_frame()
        if frame.opcode == ABNF.OPCODE_CLOSE:
            return struct.unpack_from(">H", frame.data)[0], frame.data[2:].decode()
        return frame.data


def status_of(session, path, token=None):
    try:
        with tunnel(session, path, token):
            return 101
    except WebSocketBadStatusException as refusal:
        return refusal.status_code


def test_the_list_has_both_families(manager, session):
    result = session.call("port.list")
    assert result["ports"] == [ECHO, DIGEST, GREETER, SOURCE, DEAF]
    found = [(entry["port"], entry["address"]) for entry in result["listeners"]]
    assert found[:4] == [
        (ECHO, "127.0.0.1"),
        (DIGEST, "::1"),
        (GREETER, "0.0.0.0"),
        (GREETER, "::"),
    ]

    assert json.loads(manager.cli("ports", "--json", session.id).stdout) == result
    rows = [line.split() for line in manager.cli("ports", session.id).stdout.decode().splitlines()]
    assert rows[:2] == [["PORT", "ADDRESS", "EXPOSED"], [str(ECHO), "127.0.0.1", "no"]]


def test_a_plain_client_sees_bytes_and_a_close(session):
    with tunnel(session, ECHO) as echo:
        for message in b"", b"after an empty message":
            echo.send(message)
        assert echo.receive() == b"after an empty message"
    with tunnel(session, GREETER) as greeter:
        assert greeter.receive() == b"hello"
        assert greeter.receive() == (1000, "the connection has ended")


def test_an_empty_message_is_a_half_close_on_request(session):
    with tunnel(session, f"{DIGEST}?half_close=1") as digest:
        for message in b"a", b"b", b"":
            digest.send(message)
        assert digest.receive() == hashlib.sha256(b"ab").digest()
        assert digest.receive() == b""
        assert digest.receive()[0] == 1000


def test_all_that_was_sent_before_a_close_arrives(session):
    data = random.Random(2).randbytes(8 * MIB)
    with tunnel(session, f"{GREETER}?half_close=1") as greeter:
        assert [greeter.receive(), greeter.receive()] == [b"hello", b""]
        greeter.send(data)
        greeter.websocket.send_close()
    digest = hashlib.sha256(data).hexdigest()
    eventually(lambda: digest in session.run("sha256sum /tmp/reply")["stdout"])


@pytest.mark.slow
def test_abandoned_connections_give_up_their_places(session):
    """There are more of each kind than a session may have at once."""
    for _ in range(600):
        with tunnel(session, f"{GREETER}?half_close=1") as greeter:
            assert [greeter.receive(), greeter.receive()] == [b"hello", b""]
    with Command(session, "forward", f"0:{SOURCE}") as forward:
        for _ in range(300):
            with connect(forward.ports[0]) as source:
                assert source.recv(1) == b"\0"
    assert forward.errors == ""


def test_a_port_where_nothing_listens_says_so(session):
    with tunnel(session, SILENT) as nothing:
        assert nothing.receive() == (1011, f"nothing listens on port {SILENT} in the session")
    with Command(session, "forward", f"0:{SILENT}") as forward:
        with connect(forward.ports[0]) as connection:
            assert read_all(connection) == b""
        assert f"nothing listens on port {SILENT}" in forward.process.stderr.readline()


def test_the_route_checks_who_asks_and_for_what(manager, session):
    roles = {role: status_of(session, ECHO, session.ticket(role)) for role in ("view", "control")}
    assert roles == {"view": 403, "control": 403}
    assert status_of(session, ECHO, session.ticket("agent")) == 101
    assert status_of(session, ECHO, "wrong-token") == 401
    for path in "", "0", "65536", "http", "80/x", "80?half_close=yes":
        assert status_of(session, path) == 400
    with manager.create(kind="shell") as other:
        assert status_of(session, ECHO, other.ticket("agent")) == 403
        with tunnel(other, ECHO) as elsewhere:
            assert "nothing listens" in elsewhere.receive()[1]
    assert status_of(other, ECHO) == 410


def test_a_session_has_only_so_many_connections(manager):
    with manager.create(kind="shell") as session, contextlib.ExitStack() as stack:
        start_servers(session)
        tunnels = [stack.enter_context(tunnel(session, ECHO)) for _ in range(257)]
        assert "too many connections" in tunnels[-1].receive()[1]
        tunnels[-2].send(b"still")
        assert tunnels[-2].receive() == b"still"


def test_a_caller_is_taken_up_once_and_only_at_its_port(manager, session):
    with manager.connect(f"/v1/sessions/{session.id}/rpc") as client:
        for port in 8001, 8002:
            client.call("port.expose", port=port)
        result = call_from(session, 8001, "::1")
        offer = client.notification("port.connection", port=8001)["id"]

        with manager.create(kind="shell") as other:
            other.call("port.expose", port=8001)
            wrong = (other, f"8001?accept={offer}"), (session, f"8002?accept={offer}")
            for place, path in *wrong, (session, "8001?accept=1"), (session, "8001?accept="):
                with tunnel(place, path) as refused:
                    assert "no caller" in refused.receive()[1]

        with tunnel(session, f"8001?half_close=1&accept={offer}") as caller:
            assert [caller.receive(), caller.receive()] == [b"ping", b""]
            with tunnel(session, f"8001?accept={offer}") as again:
                assert "no caller" in again.receive()[1]
            client.call("port.close", port=8001)
            caller.send(b"pong")
        assert result()["stdout"] == "pong"
        assert 8001 not in listening(session)
        with pytest.raises(RpcError, match="not_found.*8001"):
            client.call("port.close", port=8001)


def test_callers_that_nobody_takes_up_are_few_and_are_closed(manager, session):
    script = """
import socket, time
callers = [socket.create_connection(("127.0.0.1", 8003)) for _ in range(300)]
began = time.monotonic()
assert callers[0].recv(1) == b""
print(time.monotonic() - began)
"""
    with manager.connect(f"/v1/sessions/{session.id}/rpc") as client:
        client.call("port.expose", port=8003)
        request = session.client.send("exec.run", argv=["python3", "-c", script])
        offers = [client.notification("port.connection")["id"] for _ in range(64)]
        client.call("port.list")
        assert client.notifications == []
        assert 5 < float(session.client.wait(request)["stdout"]) < 15
        client.notification("port.connection")
        with tunnel(session, f"8003?accept={offers[0]}") as late:
            assert "no caller" in late.receive()[1]


def test_both_commands_end_with_the_session(manager):
    with contextlib.ExitStack() as stack:
        with manager.create(kind="shell") as session:
            start_servers(session)
            forward = stack.enter_context(Command(session, "forward", f"0:{ECHO}"))
            expose = stack.enter_context(Command(session, "expose", 8009))
            direct = stack.enter_context(tunnel(session, ECHO))
            connection = stack.enter_context(connect(forward.ports[0]))
            connection.sendall(b"ping")
            assert connection.recv(4) == b"ping"
        assert read_all(connection) == b""
        assert direct.receive()[0] == 1000
        for status, errors in forward.wait(), expose.wait():
            assert status == 1
            assert "has ended (destroyed)" in errors
