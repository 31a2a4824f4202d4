"""I9: the manager believes no worker in a session, and waits for none."""

import os
import socket
import struct

import pytest

from harness.client import RpcError
from harness.impostors import message, session_with_fake_guest

MIB = 1 << 20
PORTS = {"ports": [7], "listeners": []}

# Far more than the sockets between the two hold.
FLOOD_SIZE = 16 * MIB


@pytest.fixture(scope="module")
def pair():
    with session_with_fake_guest() as session_and_guest:
        yield session_and_guest


@pytest.fixture(scope="module")
def neighbour(pair):
    with pair[0].manager.create(kind="shell") as session:
        yield session


def test_an_honest_answer_is_passed_on(pair):
    """I9: the twin of the tests below."""
    session, guest = pair
    request = session.client.send("port.list")
    with guest.asked() as (connection, number):
        connection.sendall(message({"id": number, "result": PORTS}))
        assert session.client.wait(request)["ports"] == [7]


BAD_ANSWERS = {
    "unasked id": lambda number: message({"id": number + 1, "result": PORTS}),
    "wrong type": lambda number: message({"id": number, "result": {**PORTS, "ports": "7"}}),
    "more members": lambda number: message({"id": number, "result": {**PORTS, "token": "x"}}),
    "long JSON": lambda number: message({"id": number, "result": PORTS, "pad": " " * MIB}),
    "long frame": lambda _: struct.pack(">I", 0xFFFFFFFF),
    "JSON past the frame": lambda _: struct.pack(">II", 4, 100),
}


@pytest.mark.parametrize("name", BAD_ANSWERS)
def test_a_bad_answer_fails_only_its_call(pair, neighbour, name):
    """I9: at once, with the connection still open."""
    session, guest = pair
    request = session.client.send("port.list")
    with guest.asked() as (connection, number):
        connection.sendall(BAD_ANSWERS[name](number))
        with pytest.raises(RpcError, match="internal: .*(stopped before|malformed answer)"):
            session.client.wait(request)
    assert neighbour.output("echo alive") == "alive\n"


def test_a_descriptor_is_not_taken(pair):
    """I9: the socket ends, so the manager has kept no copy of its other end."""
    session, guest = pair
    request = session.client.send("port.list")
    reader, writer = socket.socketpair()
    with reader, guest.asked() as (connection, number):
        with writer:
            answer = message({"id": number, "result": PORTS, "fd": True})
            socket.send_fds(connection, [answer], [writer.fileno()])
        assert session.client.wait(request)["ports"] == [7]
        reader.settimeout(connection.gettimeout())
        assert reader.recv(1) == b""


FLOODS = {
    "calls": lambda _: message({"id": 1, "method": "session.list"}),
    "notifications": lambda _: message({"method": "event"}),
    "answers": lambda number: message({"id": number, "result": PORTS}),
}


@pytest.mark.parametrize("name", FLOODS)
def test_a_flood_is_cut_off(pair, neighbour, name):
    """I9: what nobody asked for costs the manager neither memory nor time."""
    session, guest = pair
    request = session.client.send("port.list")
    with guest.asked() as (connection, number):
        connection.sendall(message({"id": number, "result": PORTS}))
        session.client.wait(request)
        one = FLOODS[name](number)
        with pytest.raises(ConnectionError):
            connection.sendall(one * (FLOOD_SIZE // len(one)))
    assert neighbour.output("echo alive") == "alive\n"


def test_a_silent_guest_holds_up_nobody_else(pair, neighbour):
    """I9: it has begun an answer, and reads nothing. tests/system waits for the timeout."""
    session, guest = pair
    first = session.client.send("port.list")
    with guest.asked() as (connection, number):
        connection.sendall(message({"id": number, "result": PORTS})[:-1])
        second = session.client.send("file.write", path="/tmp/a", data=os.urandom(8 * MIB))
        assert session.call("session.get")["id"] == session.id
        assert neighbour.output("echo alive") == "alive\n"
    for request in first, second:
        with pytest.raises(RpcError, match="stopped before it answered"):
            session.client.wait(request)
