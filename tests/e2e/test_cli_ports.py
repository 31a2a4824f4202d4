"""`deskbox forward` and `deskbox expose`."""

import base64
import hashlib
import json
import random
import re
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from websocket import ABNF

from harness.client import TIMEOUT_S, RpcError
from harness.manager import Manager
from harness.ports import (
    CALL,
    DEAF,
    DIGEST,
    ECHO,
    GREETER,
    MIB,
    SERVERS,
    SILENT,
    SOURCE,
    SOURCE_MIB,
    Command,
    call_from,
    connect,
    listening,
    read_all,
    start_servers,
)
from harness.waiting import eventually
from harness.web import fetch, request_text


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


@pytest.mark.slow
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


@pytest.mark.slow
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
        session.python(script)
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
