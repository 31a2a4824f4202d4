"""The ports route, exposed ports, and `deskbox forward`, `expose` and `ports`."""

import base64
import contextlib
import hashlib
import json
import random
import re
import socket
import struct
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from websocket import ABNF, WebSocketBadStatusException

from harness.client import TIMEOUT_S, RpcError, open_websocket
from harness.manager import DESKBOX, Manager, assert_no_sanitizer_report, clean_environment
from harness.waiting import eventually
from harness.web import fetch, request_text

MIB = 1 << 20
ECHO, DIGEST, GREETER, SOURCE, DEAF, SILENT = range(7001, 7007)
SOURCE_MIB = 128

# Runs in a session and, for the other direction, in this process.
SERVERS = f"""
import hashlib, socket, threading

def echo(caller):
    while data := caller.recv(1 << 18):
        caller.sendall(data)

def digest(caller):
    caller.sendall(hashlib.sha256(caller.makefile("rb").read()).digest())

def greeter(caller):
    caller.sendall(b"hello")
    caller.shutdown(socket.SHUT_WR)
    if reply := caller.makefile("rb").read():
        open("/tmp/reply", "wb").write(reply)

def source(caller):
    for number in range({SOURCE_MIB}):
        caller.sendall(bytes([number]) * {MIB})

def deaf(caller):
    threading.Event().wait()

def serve(handler, host, port):
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family, backlog=512)

    def answer(caller):
        with caller:
            try:
                handler(caller)
            except OSError:
                pass

    def accept():
        while True:
            threading.Thread(target=answer, args=listener.accept()[:1], daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    return listener.getsockname()[1]
"""

CALL = """
import socket, sys
caller = socket.create_connection((sys.argv[1], int(sys.argv[2])))
caller.sendall(b"ping")
caller.shutdown(socket.SHUT_WR)
try:
    print(caller.makefile("rb").read().decode(), end="")
except ConnectionResetError:
    pass
"""


def start_servers(session):
    script = f"""{SERVERS}
serve(echo, "127.0.0.1", {ECHO})
serve(digest, "::1", {DIGEST})
serve(greeter, "0.0.0.0", {GREETER})
serve(greeter, "::", {GREETER})
serve(source, "127.0.0.1", {SOURCE})
serve(deaf, "127.0.0.1", {DEAF})
threading.Event().wait()
"""
    session.call("file.write", path="/tmp/servers.py", data=script.encode())
    session.output("python3 /tmp/servers.py >/dev/null 2>&1 &")
    eventually(lambda: DEAF in listening(session))


@pytest.fixture(scope="module")
def session(shell):
    start_servers(shell)
    return shell


@pytest.fixture(scope="module")
def local():
    """The ports of servers on this side."""
    names = {}
    exec(SERVERS, names)
    hosts = {"echo": "127.0.0.1", "digest": "::1", "source": "127.0.0.1"}
    return {name: names["serve"](names[name], host, 0) for name, host in hosts.items()}


def listening(session):
    return session.call("port.list")["ports"]


def call_from(session, port, host="127.0.0.1", client=None):
    """Starts a caller in the session, and returns a function that waits for its result."""
    client = client or session.client
    request = client.send("exec.run", argv=["python3", "-c", CALL, host, str(port)])
    return lambda: client.wait(request)


def in_session(session, script):
    result = session.call("exec.run", argv=["python3", "-c", script])
    assert result["exit_code"] == 0, result
    return result["stdout"].strip()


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


class Command:
    """`deskbox forward` or `expose`, once it has announced its ports."""

    def __init__(self, session, name, *words):
        manager = session.manager
        self.process = subprocess.Popen(
            [DESKBOX, name, *map(str, words)],
            env=clean_environment(
                DESKBOX_URL=manager.url,
                DESKBOX_TOKEN=session.ticket("agent"),
                ASAN_OPTIONS="quarantine_size_mb=4",
            ),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        lines = [self.process.stdout.readline() for _ in words]
        assert all(lines), self.wait()
        self.ports = [int(re.match(r"localhost:(\d+) ", line)[1]) for line in lines]

    def wait(self):
        errors = self.process.communicate(timeout=TIMEOUT_S)[1]
        assert_no_sanitizer_report(errors)
        return self.process.returncode, errors

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        if self.process.returncode is None:
            self.process.terminate()
            self.errors = self.wait()[1]


def connect(port, host="127.0.0.1"):
    return socket.create_connection((host, port), TIMEOUT_S)


def read_all(connection):
    with connection.makefile("rb") as stream:
        return stream.read()


def exchange(port, data, host="127.0.0.1"):
    """Sends data and then the end, while it reads the whole answer."""

    def send():
        connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)

    with connect(port, host) as connection, ThreadPoolExecutor(1) as pool:
        sent = pool.submit(send)
        answer = read_all(connection)
        sent.result()
    return answer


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


def test_forward_carries_large_transfers_and_half_closes(session):
    data = random.Random(1).randbytes(32 * MIB)
    with Command(session, "forward", ECHO, f"0:{DIGEST}", f"0:{GREETER}") as forward:
        echo, digest, greeter = forward.ports
        assert echo == ECHO
        assert exchange(echo, data) == data
        assert exchange(digest, data, "::1") == hashlib.sha256(data).digest()

        with connect(greeter) as connection:
            assert read_all(connection) == b"hello"
            connection.sendall(b"after the server's end")
        eventually(lambda: session.run("cat /tmp/reply")["stdout"] == "after the server's end")
    assert (forward.process.returncode, forward.errors) == (0, "")


def test_forward_listens_on_the_loopback_only(session):
    with Command(session, "forward", f"0:{ECHO}") as forward:
        table = subprocess.check_output(["ss", "-Hltn", f"sport = {forward.ports[0]}"], text=True)
    addresses = {line.split()[3].rpartition(":")[0] for line in table.splitlines()}
    assert addresses == {"127.0.0.1", "[::1]"}


def test_forward_takes_more_callers_than_it_relays_at_once(session):
    with Command(session, "forward", f"0:{ECHO}") as forward:
        connections = [connect(forward.ports[0]) for _ in range(400)]
        for number, connection in enumerate(connections):
            connection.sendall(b"%d" % number)
        for number, connection in enumerate(connections):
            with connection:
                assert connection.recv(9) == b"%d" % number
    assert forward.errors == ""


def peak_mib(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def send_until_blocked(connection):
    connection.settimeout(0.5)
    for sent in range(SOURCE_MIB):
        try:
            connection.sendall(bytes(MIB))
        except TimeoutError:
            return sent
    return SOURCE_MIB


def test_a_slow_reader_holds_up_only_its_own_sender():
    with (
        Manager(env={"ASAN_OPTIONS": "quarantine_size_mb=4"}) as manager,
        manager.create(kind="shell") as session,
    ):
        start_servers(session)
        with Command(session, "forward", f"0:{SOURCE}", f"0:{DEAF}", f"0:{ECHO}") as forward:
            source, deaf, echo = forward.ports
            pids = manager.process.pid, forward.process.pid
            before = [peak_mib(pid) for pid in pids]
            with connect(source) as unread, connect(deaf) as unheard:
                assert send_until_blocked(unheard) < SOURCE_MIB / 2
                assert exchange(echo, b"ping") == b"ping"
                assert all(peak_mib(p) - peak < 32 for p, peak in zip(pids, before, strict=True))
                with unread.makefile("rb") as stream:
                    for number in range(SOURCE_MIB):
                        assert stream.read(MIB) == bytes([number]) * MIB
                    assert stream.read() == b""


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


def test_exposing_is_refused_with_the_cause(manager, session):
    for port in ECHO, DIGEST:
        done = manager.cli("expose", session.id, "8004", str(port))
        assert (done.returncode, done.stdout) == (1, b"")
        assert f"Port {port} is in use in the session" in done.stderr.decode()
        eventually(lambda: 8004 not in listening(session))

    post = fetch(f"{session.url}/rpc", request_text("port.expose", port=8004), manager.token)
    assert json.loads(post.content)["error"]["data"]["kind"] == "unsupported"

    with manager.create(kind="shell") as other:
        for port in range(1, 33):
            other.call("port.expose", port=port)
        with pytest.raises(RpcError, match="exposed already"):
            other.call("port.expose", port=1)
        with pytest.raises(RpcError, match="capacity"):
            other.call("port.expose", port=33)


def test_bad_arguments_and_a_local_port_in_use(manager, session, local):
    for port in local["echo"], local["digest"]:
        done = manager.cli("forward", session.id, f"{port}:{ECHO}")
        assert done.returncode == 1
        assert f"port {port} of this machine (Address already in use)" in done.stderr.decode()
    for name in "forward", "expose":
        for word in "0", "70000", "80:x":
            done = manager.cli(name, session.id, word)
            assert done.returncode == 2
            assert f'"{word}" is not' in done.stderr.decode()


def test_expose_carries_large_transfers_and_many_callers(session, local):
    words = f"8005:{local['echo']}", f"8006:[::1]:{local['digest']}", f"8007:{local['source']}"
    script = f"""
import hashlib, os, socket
data = os.urandom(32 << 20)
caller = socket.create_connection(("127.0.0.1", 8006))
caller.sendall(data)
caller.shutdown(socket.SHUT_WR)
assert caller.makefile("rb").read() == hashlib.sha256(data).digest()

stream = socket.create_connection(("::1", 8007)).makefile("rb")
assert all(stream.read({MIB}) == bytes([n]) * {MIB} for n in range({SOURCE_MIB}))
assert stream.read() == b""

callers = [socket.create_connection(("127.0.0.1", 8005)) for _ in range(400)]
for number, caller in enumerate(callers):
    caller.sendall(b"%d" % number)
for number, caller in enumerate(callers):
    assert caller.recv(9) == b"%d" % number
    caller.close()
"""
    with Command(session, "expose", *words) as expose:
        in_session(session, script)
    assert (expose.process.returncode, expose.errors) == (0, "")


def test_a_caller_is_closed_at_once_if_nothing_answers_here(session):
    with Command(session, "expose", SILENT) as expose:
        result = session.call(
            "exec.run", argv=["python3", "-c", CALL, "127.0.0.1", str(SILENT)], timeout_s=5
        )
        assert (result["stdout"], result["timed_out"]) == ("", False)
        assert f"Cannot connect to localhost:{SILENT}" in expose.process.stderr.readline()


def test_only_an_exposed_port_leads_out_and_only_while_its_client_lives(manager, session, local):
    def refused(session, port):
        return "ConnectionRefusedError" in call_from(session, port)()["stderr"]

    port = local["echo"]
    assert refused(session, port)
    with Command(session, "expose", port) as expose, manager.create(kind="shell") as other:
        assert call_from(session, port)()["stdout"] == "ping"
        assert refused(session, local["source"])
        assert refused(other, port)
        listeners = session.call("port.list")["listeners"]
        assert [e["address"] for e in listeners if e["exposed"]] == ["127.0.0.1", "::1"]

        expose.process.kill()
        eventually(lambda: port not in listening(session))
        assert refused(session, port)
    with pytest.raises(ConnectionRefusedError):
        connect(GREETER)


def test_another_client_can_close_a_port(manager, session):
    with Command(session, "expose", 8008) as expose:
        assert manager.cli("expose", "--close", session.id, "8008").returncode == 0
        assert 8008 not in listening(session)
        status, errors = expose.wait()
        assert status == 1
        assert "Another client has closed port 8008" in errors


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


PAGE = """<script>
const socket = new WebSocket("ws://localhost:3000/live");
socket.onmessage = (event) => socket.send(location.origin + " got " + event.data);
</script>"""


def test_a_developers_localhost_is_the_browsers(manager, site):
    heard = []
    done = threading.Event()

    def speak_websocket(handler):
        key = handler.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        handler.send_response(101)
        handler.send_header("Upgrade", "websocket")
        handler.send_header("Connection", "Upgrade")
        accept = base64.b64encode(hashlib.sha1(key.encode()).digest()).decode()
        handler.send_header("Sec-WebSocket-Accept", accept)
        handler.end_headers()
        handler.wfile.write(b"\x81\x06reload")
        length = handler.rfile.read(2)[1] & 0x7F
        heard.append(ABNF.mask(handler.rfile.read(4), handler.rfile.read(length)))
        done.set()

    site.add("/app", PAGE)
    site.add("/live", speak_websocket)
    word = f"3000:{site.servers[80].server_port}"
    with manager.create() as desktop, Command(desktop, "expose", word):
        desktop.call("keyboard.press", keys="ctrl+l")
        desktop.call("keyboard.type", text="localhost:3000/app\n")
        assert done.wait(TIMEOUT_S)
    assert heard == [b"http://localhost:3000 got reload"]
    assert site.requests[0].headers["Host"] == "localhost:3000"
