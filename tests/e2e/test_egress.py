"""The way out, from curl and Python inside shell sessions. Every server is on loopback."""

import hashlib
import json
import os
import random
import signal
import socket
import struct
import subprocess
import textwrap
import time

import pytest

from harness.client import TIMEOUT_S, RpcError
from harness.manager import BUILD, Manager
from harness.ports import read_all
from harness.waiting import eventually
from harness.wire import (
    PRELUDE,
    RawServer,
    entries,
    fetch,
    last_decision,
    proxy_of,
    python,
    read_until,
    talk,
)

LARGE = random.Random(1).randbytes(1 << 20) * 12


@pytest.fixture(scope="module")
def raw():
    """raw.test, on ports 80, 443, 7000 and 7001."""
    with RawServer() as server:
        yield server


@pytest.fixture(scope="module")
def manager(sites, raw):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        flags = [f"--map-host=down.test:80=127.0.0.1:{deaf.getsockname()[1]}"]
        flags += [f"--map-host=raw.test:{p}=127.0.0.1:{raw.port}" for p in (80, 443, 7000, 7001)]
        with Manager(*sites[0].flags, *sites[1].flags, *flags) as started:
            yield started


@pytest.fixture(scope="module")
def box(manager):
    allow = ["site.test", "raw.test", "raw.test:7000", "down.test"]
    with manager.create(kind="shell", allow=allow, deny=["raw.test:7001"]) as session:
        yield session


def test_no_rules_means_no_network(shell, site):
    assert shell.call("egress.log") == {"entries": [], "dropped": 0}
    assert fetch(shell, site.add("/", "hello"))[0] == 403
    assert fetch(shell, "https://site.test/")[0] == 403
    assert site.connections == 0


def test_an_allowed_site_and_a_denied_one(box, site, other_site):
    assert fetch(box, site.add("/", "hello")) == (200, "hello")
    allowed = entries(box)[-1]
    assert last_decision(box) == ("site.test", 80, "allowed", "the rule site.test allows it")
    assert allowed["sent"] > 0 and allowed["received"] > len("hello")
    assert abs(allowed["time"] - time.time()) < TIMEOUT_S

    status, page = fetch(box, other_site.add("/", "hello"))
    assert status == 403
    assert "other.test" in page and "no rule allows it" in page
    assert other_site.connections == 0
    (denied,) = box.call("egress.log", after=allowed["seq"])["entries"]
    assert (denied["host"], denied["verdict"], denied["sent"]) == ("other.test", "denied", 0)


def test_https_is_end_to_end_or_refused(box, site, other_site):
    site.add("/", "hello")
    box.call("file.write", path="/tmp/site.pem", data=site.certificate)
    assert fetch(box, "https://SITE.test./", "--cacert /tmp/site.pem") == (200, "hello")
    assert last_decision(box)[:3] == ("site.test", 443, "allowed")

    assert fetch(box, "https://other.test/")[0] == 403
    assert last_decision(box)[:3] == ("other.test", 443, "denied")
    assert other_site.connections == 0


def test_rules_are_canonical_and_deny_wins(manager, site, other_site):
    allow = [" *.Test. ", "https://Bücher.example/", "*.test"]
    with manager.create(kind="shell", allow=allow, deny=["OTHER.test"]) as session:
        policy = session.call("egress.get")
        assert policy["allow"] == ["*.test", "xn--bcher-kva.example"]
        assert policy["deny"] == ["other.test"]
        assert fetch(session, site.add("/", "hello")) == (200, "hello")
        assert "the rule other.test denies it" in fetch(session, "http://other.test/")[1]
        assert other_site.connections == 0


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_every_spelling_of_a_name_gets_the_same_decision(manager, site, other_site, scheme):
    site.add("/", "hello")
    with manager.create(kind="shell", allow=["*"], deny=["other.test"]) as session:
        for name in "SITE.test", "site.test.", "OTHER.test", "other.test.":
            fetch(session, f"{scheme}://{name}/", "-k")
        decisions = [(entry["host"], entry["verdict"]) for entry in entries(session)]
    assert decisions == [("site.test", "allowed")] * 2 + [("other.test", "denied")] * 2
    assert (len(site.requests), other_site.connections) == (2, 0)


def test_a_bad_rule_is_named_with_its_fix(manager):
    with pytest.raises(RpcError, match='"https://a.test/login" .* write "a.test"') as raised:
        manager.create(kind="shell", allow=["site.test", "https://a.test/login"])
    assert raised.value.kind == "invalid_params"


@pytest.mark.parametrize("flag", ["--map-host", "--allow-private"])
def test_a_bad_flag_gets_one_line(flag):
    command = [BUILD / "libexec/deskbox-proxy", "--check", flag, "nonsense"]
    done = subprocess.run(command, capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2
    assert line.startswith(f"deskbox: {flag} takes ") and '"nonsense"' in line


def test_a_host_that_is_down_does_not_read_as_denied(box):
    status, page = fetch(box, "http://down.test/")
    assert status == 502
    assert "is allowed, but" in page and "Connection refused" in page
    assert last_decision(box)[:3] == ("down.test", 80, "allowed")


def test_dns_over_tcp_agrees_with_udp(box):
    over_udp, over_tcp = python(
        box,
        r"""
        query = b"\0\7\1\0\0\1\0\0\0\0\0\0\3any\4name\0\0\1\0\1"
        connection = connect("198.18.0.1", 53)
        connection.sendall(struct.pack(">H", len(query)) + query)
        connection.shutdown(socket.SHUT_WR)
        found = {info[4][0] for info in socket.getaddrinfo("any.name", 80)}
        result([list(found), socket.inet_ntoa(read_all(connection)[-4:])])
        """,
    )
    assert over_udp == [over_tcp]
    assert over_tcp.startswith("198.18.")


def test_an_address_that_no_name_has(box):
    assert fetch(box, "http://198.19.200.1/", "-H 'Host: site.test'")[0] == 403
    assert last_decision(box)[:3] == ("198.19.200.1", 80, "denied")


def test_each_request_is_decided(box, site):
    site.add("/", "hello")
    hosts = [b"site.test", b"Site.test.:80", b"other.test", b"site.test"]
    requests = b"".join(b"GET / HTTP/1.1\r\nHost: %s\r\n\r\n" % host for host in hosts)
    answers = talk(box, "site.test", 80, requests).split("HTTP/1.1 ")[1:]
    assert [answer[:3] for answer in answers] == ["200", "200", "403"]
    assert [request.headers["Host"] for request in site.requests] == ["site.test"] * 2
    assert [entry["verdict"] for entry in entries(box)[-3:]] == ["allowed", "allowed", "denied"]
    assert "other.test" in last_decision(box)[3]


def test_ambiguous_framing_forwards_nothing(box, site):
    head = b"POST / HTTP/1.1\r\nHost: site.test\r\nConnection: close\r\nContent-Length: 5\r\n"
    both = head + b"Transfer-Encoding: chunked\r\n\r\n0\r\n\r\n"
    assert talk(box, "site.test", 80, both).startswith("HTTP/1.1 400 ")
    assert site.connections == 0
    assert talk(box, "site.test", 80, head + b"\r\nhello").startswith("HTTP/1.1 200 ")
    assert site.next_post().body == b"hello"


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_large_bodies_both_ways(box, site, scheme):
    site.add("/large", LARGE)
    digest = box.output(
        f"curl -sSk {scheme}://site.test/large -o /tmp/large && sha256sum /tmp/large && "
        f"curl -sSk {scheme}://site.test/up --data-binary @/tmp/large --expect100-timeout 999"
    )
    assert digest.split()[0] == hashlib.sha256(LARGE).hexdigest()
    assert site.next_post().body == LARGE
    download, upload = entries(box)[-2:]
    assert download["received"] > len(LARGE) > download["sent"]
    assert upload["sent"] > len(LARGE) > upload["received"]


@pytest.mark.parametrize(
    ("response", "exit_code", "text"),
    [
        (b"HTTP/1.0 200 OK\r\n\r\nuntil the end", 0, "until the end"),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n", 0, "hi"),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\ncut\r\n", 18, "cut"),
        (b"HTTP/1.1 101 Yes\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\n", 0, "not asked for"),
        (b"SSH-2.0\r\n\r\n", 0, "its response is malformed"),
        (b"", 0, "without answering"),
    ],
)
def test_how_responses_end(box, raw, response, exit_code, text):
    raw.answer_with(response)
    done = box.run("curl -s http://raw.test/")
    assert done["exit_code"] == exit_code
    assert text in done["stdout"]


def test_the_server_hears_of_a_client_that_leaves(box, raw):
    raw.script(read_all)
    python(box, r'result(connect("raw.test", 80).sendall(b"GET /poll HTTP/1.0\r\n\r\n"))')
    assert raw.heard.get(timeout=TIMEOUT_S).startswith(b"GET /poll HTTP/1.0\r\nHost: raw.test\r\n")


def test_a_tunnel_opens_only_after_101(box, raw):
    fields = b"Upgrade: websocket\r\nConnection: Upgrade\r\n\r\n"
    smuggled = b"GET /secret HTTP/1.1\r\nHost: other.test\r\n\r\n"
    request = b"GET / HTTP/1.1\r\nHost: raw.test\r\n" + fields + smuggled

    def answer(response):
        def speak(connection):
            read_until(connection, fields)
            connection.sendall(response)
            return read_until(connection, smuggled)

        raw.script(speak)
        return talk(box, "raw.test", 80, request), raw.heard.get(timeout=TIMEOUT_S)

    granted = b"HTTP/1.1 101 Switching Protocols\r\n" + fields + b"raw bytes"
    assert answer(granted) == (granted.decode(), smuggled)
    text, heard = answer(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
    assert "HTTP/1.1 403 " in text
    assert heard == b""


@pytest.mark.parametrize("first_bytes", ['hello("site.test")', "hello(None)", 'b"GET / HTTP"'])
def test_tls_must_name_the_host_that_was_connected_to(box, raw, first_bytes):
    raw.script(read_all)
    script = f'c = connect("raw.test", 443); c.sendall({first_bytes}); result(read_all(c))'
    assert python(box, script).startswith("\x15\x03\x03\x00\x02\x02")
    assert last_decision(box)[:3] == ("raw.test", 443, "denied")
    assert raw.connections == 0


def test_a_fragmented_hello_passes_untouched(box, raw):
    raw.script(lambda connection: connection.sendall(read_all(connection)))
    sent, echoed = python(
        box,
        r"""
        wire = b"".join(b"\x16\3\1\0\1" + bytes([byte]) for byte in hello("raw.test")[5:])
        connection = connect("raw.test", 443)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for at in range(0, len(wire), 7):
            connection.sendall(wire[at : at + 7])
        connection.shutdown(socket.SHUT_WR)
        result([wire, read_all(connection)])
        """,
    )
    assert echoed == sent


def test_other_ports_carry_any_protocol(box, raw):
    def speak(connection):
        connection.sendall(b"220 ready\r\n")
        connection.shutdown(socket.SHUT_WR)
        return read_all(connection)

    raw.script(speak)
    assert talk(box, "raw.test", 7001, b"") == "<reset>"
    assert last_decision(box) == ("raw.test", 7001, "denied", "the rule raw.test:7001 denies it")
    assert raw.connections == 0

    # The server speaks first and is done first. The urgent byte is not part of the stream.
    script = """
        connection = connect("raw.test", 7000)
        result(read_all(connection))
        connection.sendall(b"before!", socket.MSG_OOB)
        connection.sendall(b" after")
        """
    assert python(box, script) == "220 ready\r\n"
    assert raw.heard.get(timeout=TIMEOUT_S) == b"before after"


def test_a_reset_is_not_passed_on_as_an_orderly_end(box, raw):
    def speak(connection):
        connection.recv(1)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        connection.close()

    raw.script(speak)
    assert talk(box, "raw.test", 7000, b"x") == "<reset>"


def test_a_reset_that_an_upload_runs_into_is_passed_on_too(box, raw):
    def speak(connection):
        time.sleep(1)  # Until the proxy waits to write, so that a write is what meets the reset.
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        connection.close()

    raw.script(speak)
    script = """
        try:
            connection = connect("raw.test", 7000)
            connection.settimeout(0.2)
            while True:
                connection.send(bytes(1 << 16))
        except TimeoutError:
            connection.settimeout(60)
            result(read_all(connection))
        except ConnectionResetError:
            result("<reset>")
        """
    assert python(box, script) == "<reset>"


def test_a_reader_that_stalls_holds_up_nobody_else(box, raw, site):
    site.add("/", "hello")
    raw.script(lambda connection: connection.sendall(LARGE))
    answer, digest = python(
        box,
        """
        import hashlib, urllib.request
        stalled = connect("raw.test", 7000)
        stalled.recv(1, socket.MSG_PEEK)
        context = ssl._create_unverified_context()
        answer = urllib.request.urlopen("https://site.test/", context=context)
        result([answer.read(), hashlib.sha256(read_all(stalled)).hexdigest()])
        """,
    )
    assert (answer, digest) == ("hello", hashlib.sha256(LARGE).hexdigest())


def test_slow_and_excess_connections_are_closed(manager, box, site):
    url = site.add("/", "hello")
    with manager.create(kind="shell", allow=["site.test"]) as session:
        script = """
            import resource
            resource.setrlimit(resource.RLIMIT_NOFILE, (2200, 2200))
            address = socket.gethostbyname("site.test")
            held = [connect(address, 80) for _ in range(2048)]
            held[0].sendall(b"GET / HT")
            try:
                excess = read_all(connect(address, 80))
            except ConnectionResetError:
                excess = "<reset>"
            result([excess, {read_all(connection) for connection in held} == {b""}])
            """
        argv = ["python3", "-c", PRELUDE + textwrap.dedent(script)]
        crowd = session.client.send("exec.run", argv=argv)
        (refused,) = eventually(lambda: entries(session))
        assert "2048 connections" in refused["reason"]
        assert fetch(box, url) == (200, "hello")

        assert json.loads(session.client.wait(crowd)["stdout"]) == ["<reset>", True]
        assert fetch(session, url) == (200, "hello")


def test_a_restarted_proxy_has_its_policy_names_and_log(manager, site, other_site):
    with manager.create(kind="shell", allow=["site.test"]) as session:
        proxy = proxy_of(session)
        assert fetch(session, other_site.add("/", "hello"))[0] == 403
        address = python(session, 'result(socket.gethostbyname("site.test"))')

        os.kill(proxy, signal.SIGKILL)
        eventually(lambda: proxy_of(session) not in (None, proxy))
        url = site.add("/", "hello")
        assert fetch(session, url, f"--resolve site.test:80:{address}") == (200, "hello")
        assert fetch(session, "http://other.test/")[0] == 403
        assert [entry["verdict"] for entry in entries(session)] == ["denied", "allowed", "denied"]


def test_nothing_passes_without_the_proxy(manager, site):
    with manager.create(kind="shell", allow=["site.test"]) as session:
        proxy = proxy_of(session)
        address = python(session, 'result(socket.gethostbyname("site.test"))')
        url, options = site.add("/", "hello"), f"--resolve site.test:80:{address}"

        # A dead proxy is back too soon to be observed, and a stopped one is not.
        os.kill(proxy, signal.SIGSTOP)
        try:
            assert fetch(session, url, f"{options} --max-time 0.3") == (0, "")
            assert site.connections == 0
        finally:
            os.kill(proxy, signal.SIGKILL)
        assert fetch(session, url, options) == (200, "hello")
