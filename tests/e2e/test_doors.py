"""Every route and method against every credential, and tickets that end.

The routes and the methods come from the manager's own tables, so a new one is tested too.
"""

import contextlib
import json
import signal

import pytest
from websocket import ABNF

from harness.client import Client, RpcError, open_websocket
from harness.doors import closing_reason, dial, doors, knock, read_to_end, url_of
from harness.host import command_line, descendants
from harness.lifetime import pause
from harness.manager import Manager
from harness.waiting import eventually
from harness.web import new_pass, post, request_text

ROLES = ("view", "control", "agent")
PUBLIC = {"/", "/static/", "/healthz", "/readyz", "/v1/sessions/ID/watch"}
FOR_WATCHERS = {"/v1/rpc", "/v1/nodes/NAME/rpc", "/v1/sessions/ID/rpc", "/v1/sessions/ID/vnc"}


@pytest.fixture(scope="module")
def box(manager):
    with manager.create(width=320, height=240) as session:
        session.call("file.write", path="/tmp/door", data=b"x")
        yield session


@pytest.fixture(scope="module")
def every_door(manager, box):
    found = [(route["path"], url_of(manager, route, box), verb) for route, verb in doors(manager)]
    assert {path for path, _, _ in found} > PUBLIC | FOR_WATCHERS
    return found


def with_query(url, ticket):
    return f"{url}{'&' if '?' in url else '?'}ticket={ticket}"


def test_every_route_checks_host_and_origin(manager, every_door):
    """A1: a foreign or null Origin and a foreign Host are refused, even with the token."""
    for _, url, verb in every_door:
        assert knock(url, verb, manager.token, origin=manager.url)[0] == 200, (url, verb)
        for header in {"origin": "null"}, {"origin": "http://example.com"}, {"host": "example.com"}:
            assert knock(url, verb, manager.token, **header)[0] == 403, (url, verb, header)


def test_every_route_needs_a_credential(manager, every_door):
    """A1: loopback and cookies count for nothing. A3: nor does the token in a URL."""
    for path, url, verb in every_door:
        statuses = {
            knock(url, verb)[0],
            knock(url, verb, manager.token[:-1])[0],
            knock(url, verb, cookie=f"token={manager.token}; ticket={manager.token}")[0],
            knock(with_query(url, manager.token), verb)[0],
        }
        assert statuses == {200 if path in PUBLIC else 401}, (url, verb)


@pytest.mark.parametrize("role", ROLES)
def test_every_route_by_role_and_session(manager, box, shell, every_door, role):
    """A2, and A4 and A5: CDP is for those who have a shell anyway."""
    own, foreign, revoked = box.ticket(role), shell.ticket(role), box.ticket(role)
    expired = box.ticket(role, ttl_s=0.1)
    box.call("session.revoke", ticket=revoked)
    eventually(lambda: knock(f"{box.url}/rpc", "GET", expired)[0] == 401)

    for path, url, verb in (door for door in every_door if door[0] not in PUBLIC):
        expected = {
            own: 200 if role == "agent" or path in FOR_WATCHERS else 403,
            foreign: 403 if "/ID/" in path else 200,
            revoked: 401,
            expired: 401,
        }
        if path == "/metrics":
            expected |= {own: 403, foreign: 403}
        for ticket, status in expected.items():
            assert knock(url, verb, ticket)[0] == status, (url, verb, ticket)
            assert knock(with_query(url, ticket), verb)[0] == status, (url, verb, ticket)


def test_a_pass_opens_only_posts(manager, every_door):
    """A2."""
    held = new_pass(manager)
    for path, url, verb in every_door:
        expected = 200 if path in PUBLIC or verb == "POST" else 401
        assert knock(url, verb, held)[0] == expected, (url, verb)


@pytest.mark.parametrize("role", ROLES)
def test_every_method_by_role_session_and_route(manager, box, shell, role):
    """A2: test_access.py says which roles each method is meant to have."""
    ticket = box.ticket(role)

    def is_admitted(call, method, **params):
        with pytest.raises(RpcError) as refusal:
            call(method, no_such_parameter=1, **params)
        # Input by a person is refused only until they take control.
        return refusal.value.kind != "forbidden" or "only after" in refusal.value.message

    def by_post(method, **params):
        return post(manager.url, ticket, method, **params)

    with manager.connect(token=ticket) as wide, Client(f"{box.url}/rpc", ticket) as narrow:
        for method in manager.call("rpc.discover")["methods"]:
            name = method["name"]
            takes_session = any(param["name"] == "session" for param in method["params"])
            assert takes_session or name == "rpc.discover" or role not in method["x-roles"]
            assert is_admitted(box.call, name)
            for call in wide.call, narrow.call, by_post:
                assert is_admitted(call, name) == (role in method["x-roles"]), name
                assert not takes_session or not is_admitted(call, name, session=shell.id), name


def test_no_credential_is_logged_echoed_or_sent_inward(manager, box, every_door):
    """A3."""
    ticket = box.ticket("agent")
    secrets = manager.token, ticket.rpartition(".")[2]
    for path, url, verb in every_door:
        for credential in manager.token, ticket, manager.token + "0", ticket + "0":
            text = knock(url, verb, credential)[1] + knock(with_query(url, credential), "PATCH")[1]
            if credential != ticket or "json/version" not in path:
                assert not any(secret in text for secret in secrets), (url, verb)

    listen = "import socket; c = socket.create_server(('', 7000)); print(flush=True); "
    echo = "c = c.accept()[0]; c.sendall(c.recv(9999))"
    box.call("exec.start", argv=["python3", "-c", listen + echo])
    box.client.notification("exec.output")
    tunnel = open_websocket(with_query(f"{box.url}/ports/7000", ticket), manager.token)
    tunnel.send_binary(b"only this")
    assert tunnel.recv() == b"only this"
    tunnel.shutdown()

    seen = manager.log() + json.dumps(box.call("exec.list")) + box.output("env")
    for pid in descendants(manager.process.pid):
        seen += command_line(pid)
    assert "--remote-debugging-pipe" in seen
    assert not any(secret in seen for secret in secrets)


BAD_FRAMES = {
    "a continuation of nothing": b"\x80\x82\0\0\0\0{}",
    "a message inside another": b"\x01\x81\0\0\0\0{\x81\x81\0\0\0\0}",
    "a ping in parts": b"\x09\x80\0\0\0\0",
    "a long ping": b"\x89\xfe\x01\x00\0\0\0\0" + bytes(256),
    "an unknown opcode": b"\x83\x80\0\0\0\0",
    "a reserved bit": b"\xc1\x82\0\0\0\0{}",
    "no mask": b"\x82\x02{}",
    "no mask on a ping": b"\x89\x00",
    "a length of 2**63": b"\x82\xff\x80" + bytes(11),
}


def test_a_bad_frame_closes_only_its_connection(manager, box):
    """A6."""
    connections = {}
    for name, sent in BAD_FRAMES.items():
        for route in "rpc", "vnc", "cdp":
            connections[name, route] = open_websocket(f"{box.url}/{route}", manager.token)
            connections[name, route].sock.sendall(sent)
    for case, connection in connections.items():
        print(case)
        assert b"jsonrpc" not in read_to_end(connection.sock)
        connection.shutdown()
    assert box.call("session.get")["id"] == box.id


@pytest.mark.parametrize("padding", [0, 200, 70000])
def test_an_unmasked_frame_is_not_served(manager, padding):
    """A6."""
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "pool.list"}) + " " * padding
    frame = ABNF.create_frame(request, ABNF.OPCODE_TEXT)
    connection = open_websocket(f"{manager.url}/v1/rpc", manager.token)
    connection.sock.sendall(frame.format())
    assert "result" in json.loads(connection.recv())

    frame = ABNF(1, 0, 0, 0, ABNF.OPCODE_TEXT, 0, frame.data)
    with contextlib.suppress(ConnectionError):
        connection.sock.sendall(frame.format())
    assert read_to_end(connection.sock) == b""
    connection.shutdown()


@pytest.mark.parametrize("waits", [True, False])
def test_a_frame_must_wait_for_the_upgrade(manager, waits):
    """A6."""
    head = (
        "GET /v1/rpc HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
        f"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: {'A' * 22}==\r\n"
        f"Authorization: Bearer {manager.token}\r\n\r\n"
    ).encode()
    frame = ABNF.create_frame('{"jsonrpc":"2.0","id":1,"method":"pool.list"}', ABNF.OPCODE_TEXT)
    with dial(manager, head if waits else head + frame.format()) as connection:
        if waits:
            assert connection.recv(4096).endswith(b"\r\n\r\n")
            connection.sendall(frame.format())
        assert (b"result" in (connection.recv(4096) if waits else read_to_end(connection))) == waits


def begin_request(session, ticket, verb, path, size, body=""):
    head = f"{verb} /v1/sessions/{session.id}/{path} HTTP/1.1\r\nHost: localhost\r\n"
    head += f"Authorization: Bearer {ticket}\r\n" + (f"Content-Length: {size}\r\n" if size else "")
    return dial(session.manager, f"{head}\r\n{body}".encode())


@pytest.fixture(scope="module")
def furnished(box):
    box.output("truncate -s 1G /tmp/large")
    hold = "import socket, signal; s = socket.create_server(('', 7001)); print(flush=True)"
    started = box.call("exec.start", argv=["python3", "-c", f"{hold}; signal.pause()"])
    box.client.notification("exec.output", process=started["process"])
    return box


@pytest.mark.parametrize("ending", ["expired", "revoked"])
def test_the_end_of_a_ticket_closes_all_its_connections(furnished, ending):
    """A2: and those of another ticket stay."""
    box = furnished
    ticket = box.ticket("agent", ttl_s=3 if ending == "expired" else 600)
    routes = "rpc", "vnc", "cdp", "ports/7001"
    sockets = [open_websocket(f"{box.url}/{route}", ticket) for route in routes]
    call = request_text("exec.run", command=f"touch /tmp/{ending}; sleep 600")
    requests = [
        begin_request(box, ticket, "PUT", "files?path=/tmp/half", 10, "12345"),
        begin_request(box, ticket, "POST", "rpc", 10, "12345"),
        begin_request(box, ticket, "POST", "rpc", len(call), call),
    ]
    with (
        begin_request(box, ticket, "GET", "files?path=/tmp/large", 0) as download,
        Client(f"{box.url}/rpc", box.ticket("agent")) as other,
    ):
        assert download.recv(12) == b"HTTP/1.1 200"
        if ending == "revoked":
            eventually(lambda: box.run("test -e /tmp/revoked")["exit_code"] == 0)
            box.call("session.revoke", ticket=ticket)

        for connection in sockets:
            assert ending in closing_reason(connection)
        for connection in requests:
            with connection:
                response = b""
                while ending.encode() not in response:
                    response += (data := connection.recv(4096))
                    assert data, response
                assert response.startswith(b"HTTP/1.1 403")
        assert len(read_to_end(download)) < 64 << 20
        assert other.call("exec.run", command="test -e /tmp/half")["exit_code"] == 1


@pytest.mark.parametrize("ending", ["expired", "revoked"])
def test_the_end_of_a_ticket_hands_control_back(box, ending):
    """A2."""
    request = box.client.send("control.request", message="Done?")
    ticket = box.ticket("control", ttl_s=3 if ending == "expired" else 600)
    with Client(f"{box.url}/rpc", ticket) as person:
        person.call("control.take", absence_s=600)
        box.call("session.revoke", ticket=box.ticket("control"))
        if ending == "revoked":
            assert box.call("control.get")["held"]
            box.call("session.revoke", ticket=ticket)
        assert box.client.wait(request)["reason"] == "absent"
    box.call("mouse.move", x=1, y=1)


def test_input_that_waits_its_turn_ends_with_its_ticket(box):
    """A2."""
    ticket = box.ticket("agent")
    box.call("mouse.move", x=5, y=5)
    wait = {"method": "wait", "params": {"ms": 1000}}
    ahead = box.client.send("step", actions=[wait], shot=False, timeout_ms=100)
    box.call("session.get")
    with Client(f"{box.url}/rpc", ticket) as agent:
        agent.send("mouse.move", x=99, y=99)
        agent.call("session.get")
        box.call("session.revoke", ticket=ticket)
    overtaken = ahead in box.client.answers
    box.call("mouse.click")
    assert overtaken or box.call("mouse.position")["x"] == 5


def test_a_revoked_url_is_replaced(manager, box):
    names = "watch_url", "control_url", "cdp_url"
    for name in names * 2:
        before = box.call("session.get")
        assert manager.cli("revoke", before[name]).returncode == 0
        after = box.call("session.get")
        assert [other for other in names if before[other] != after[other]] == [name]
        for info, status in (before, 401), (after, 200):
            assert knock(f"{box.url}/rpc", "POST", info[name].partition("ticket=")[2])[0] == status


def test_the_command_line(manager, shell):
    def works(ticket):
        return manager.cli("exec", "true", env={"DESKBOX_TOKEN": ticket.strip()}).returncode == 0

    first, second = (
        manager.cli("ticket", shell.id, "agent", "--ttl", "600").stdout.decode() for _ in range(2)
    )
    assert works(first)
    assert manager.cli("revoke", "-", input=first.encode()).returncode == 0
    assert (works(first), works(second)) == (False, True)
    assert manager.cli("revoke", second.strip(), "--all").returncode == 2
    assert manager.cli("revoke", shell.id, "--all").returncode == 0
    assert not works(second)


@pytest.mark.slow
def test_revoking_has_a_limit_and_a_way_past_it(box, shell):
    shell.call("session.revoke", all=True)
    for params in {}, {"ticket": "x"}, {"ticket": box.ticket("view")}, {"ticket": "x", "all": True}:
        with pytest.raises(RpcError, match="invalid_params"):
            shell.call("session.revoke", **params)

    tickets = [shell.ticket("view") for _ in range(1025)]
    for ticket in [*tickets[:-1], tickets[0]]:
        shell.call("session.revoke", ticket=ticket)
    with pytest.raises(RpcError, match='capacity.*1024.*"all"'):
        shell.call("session.revoke", ticket=tickets[-1])

    last = open_websocket(f"{shell.url}/rpc", tickets[-1])
    shell.call("session.revoke", all=True)
    assert "revoked" in closing_reason(last)
    assert knock(f"{shell.url}/rpc", "POST", tickets[0])[0] == 401
    assert knock(f"{shell.url}/rpc", "POST", shell.ticket("view"))[0] == 200


def test_revoking_needs_no_resuming(manager):
    """A2."""
    with manager.create(kind="shell") as session:
        first, second = session.ticket("agent"), session.ticket("agent")
        pause(session)
        session.call("session.revoke", ticket=first)
        assert knock(f"{session.url}/rpc", "POST", first)[0] == 401
        assert knock(f"{session.url}/rpc", "POST", second)[0] == 200
        session.call("session.revoke", all=True)
        assert knock(f"{session.url}/rpc", "POST", second)[0] == 401
        assert session.call("session.get")["state"] == "paused"


def test_revocation_outlasts_the_manager():
    """A2."""
    with Manager() as first:
        session = first.create(kind="shell")
        swept = session.ticket("view")
        session.call("session.revoke", all=True)
        kept = session.ticket("view")
        in_url = session.call("session.get")["watch_url"].partition("ticket=")[2]
        session.call("session.revoke", ticket=in_url)
        session.client.close()
        first.stop(signal.SIGKILL)

        with Manager(state_dir=first.state_dir) as second:
            fresh = second.call("session.get", session=session.id)["watch_url"].partition("=")[2]
            for ticket, status in (swept, 401), (in_url, 401), (kept, 200), (fresh, 200):
                assert knock(f"{second.url}/v1/rpc", "POST", ticket)[0] == status
