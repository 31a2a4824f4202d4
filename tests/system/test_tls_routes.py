"""Every route over the manager's own TLS, and clients that are slow or out of date."""

import contextlib
import hashlib
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from harness import ports
from harness.client import TIMEOUT_S, Client, open_websocket
from harness.doors import read_to_end
from harness.manager import Manager
from harness.remote import EveryRoute
from harness.tls import Authority, openssl
from harness.web import fetch

# The start of a record that announces a ClientHello.
HELLO_BEGUN = bytes.fromhex("160301 0200 010001fc")


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def manager(authority):
    with Manager(*authority.issue(kind="rsa").flags, "--listen", "0.0.0.0:0") as started:
        yield started
        assert "beyond loopback" not in started.log()


@pytest.fixture
def url(manager):
    return manager.announced_url


def dial(url, sent=b""):
    connection = socket.create_connection(("127.0.0.1", urlsplit(url).port), TIMEOUT_S)
    connection.sendall(sent)
    return connection


class TestOwnTls(EveryRoute):
    pass


def test_many_requests_at_once(manager, authority, url):
    """As a page asks for its modules. Descriptors pass between plain and TLS connections."""
    path = "/static/novnc/core/rfb.js"
    expected = fetch(manager.url + path).content

    def get(number):
        return fetch(url + path, tls=authority.tls) if number % 4 else fetch(manager.url + path)

    with ThreadPoolExecutor(16) as threads:
        assert {answer.content for answer in threads.map(get, range(300))} == {expected}
    assert len(expected) > 1 << 16


def test_old_protocols_are_refused(url):
    """A3."""

    def connects(*flags):
        command = ["openssl", "s_client", "-connect", urlsplit(url).netloc, *flags]
        done = subprocess.run(command, input="", capture_output=True, text=True, timeout=TIMEOUT_S)
        assert done.returncode == 0 or "SSL alert number" in done.stderr
        return done.returncode == 0

    assert connects("-tls1_3") and connects("-tls1_2")
    assert not connects("-tls1_1", "-cipher", "ALL:@SECLEVEL=0")
    assert not connects("-tls1_2", "-cipher", "AES128-GCM-SHA256")


def test_slow_handshakes_are_dropped(authority, url):
    """A6."""
    with (
        dial(url) as silent,
        dial(url, HELLO_BEGUN) as dripping,
        authority.tls.wrap_socket(dial(url), server_hostname="localhost") as speechless,
    ):
        dripping.settimeout(0.5)
        with pytest.raises(ConnectionError):
            for _ in range(2 * TIMEOUT_S):
                dripping.sendall(b"\3")
                with contextlib.suppress(TimeoutError):
                    dripping.recv(1)
        assert read_to_end(silent) == read_to_end(speechless) == b""


def test_handshakes_make_way(authority):
    """A6."""
    few_files = ["prlimit", "--nofile=256"]
    with (
        Manager(*authority.issue().flags, prefix=few_files) as small,
        contextlib.ExitStack() as stack,
    ):
        for _ in range(400):
            stack.enter_context(dial(small.announced_url, HELLO_BEGUN))
        with Client(f"{small.announced_url}/v1/rpc", small.token, authority.tls) as client:
            assert client.call("session.list")["sessions"] == []
        assert "Cannot take more connections" not in small.log()


def test_backpressure_both_ways(manager, authority, url):
    with manager.create(kind="shell") as box:
        ports.start_servers(box)
        route = f"{url}/v1/sessions/{box.id}/ports"
        source = open_websocket(f"{route}/{ports.SOURCE}", manager.token, authority.tls)

        # While nothing is read from the source, a server that reads nothing stops its caller.
        deaf = open_websocket(f"{route}/{ports.DEAF}", manager.token, authority.tls)
        deaf.sock.settimeout(2)
        frame = bytes.fromhex("82ff 0000000000100000 00000000") + bytes(ports.MIB)
        with pytest.raises(TimeoutError):
            for _ in range(64):
                deaf.sock.sendall(frame)
        deaf.shutdown()

        received, expected = hashlib.sha256(), hashlib.sha256()
        while data := source.recv():
            received.update(data)
        source.shutdown()
        for number in range(ports.SOURCE_MIB):
            expected.update(bytes([number]) * ports.MIB)
        assert received.digest() == expected.digest()


def test_renewing_ends_no_session(authority, tmp_path):
    old, new = authority.issue(), authority.issue()
    with Manager(*old.flags, "--keep-sessions", state_dir=tmp_path / "state") as first:
        box = first.create(kind="shell")
        ticket = box.ticket("agent")
        box.output("echo kept >/tmp/a")
        box.client.close()

    # One file may hold both.
    new.key.write_text(new.key.read_text() + new.certificate.read_text())
    flags = "--tls-cert", new.key, "--tls-key", new.key
    with Manager(*flags, state_dir=tmp_path / "state") as second:
        route = f"{second.announced_url}/v1/sessions/{box.id}/rpc"
        with Client(route, ticket, authority.tls) as client:
            assert client.call("file.read", path="/tmp/a")["data"] == b"kept\n"
            shown = ssl.DER_cert_to_PEM_cert(client.socket.sock.getpeercert(binary_form=True))
        assert new.certificate.read_text().startswith(shown)


def test_an_expired_certificate_gets_a_warning(authority, tmp_path):
    pair, expired = authority.issue(), tmp_path / "expired"
    openssl("x509", "-in", pair.certificate, "-signkey", pair.key, "-days", "-1", "-out", expired)
    with Manager("--tls-cert", expired, "--tls-key", pair.key) as late:
        assert "has expired" in late.log()
        assert late.cli("ls").returncode == 0


def test_tls_to_a_plain_port_ends_at_once(manager, authority):
    with dial(manager.url, HELLO_BEGUN) as connection:
        assert read_to_end(connection) == b""
    with pytest.raises((ssl.SSLError, ConnectionError)):
        fetch(manager.url, tls=authority.tls)
