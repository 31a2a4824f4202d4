"""--tls-cert, --tls-key and --public-url. tests/system has every route and client over TLS."""

import contextlib
import json
import os
import socket
import ssl
import subprocess
from urllib.parse import quote, urlsplit

import pytest
from websocket import ABNF

from harness.client import TIMEOUT_S, Client, open_websocket
from harness.doors import knock, read_to_end
from harness.manager import DESKBOX, Manager, clean_environment
from harness.tls import Authority, openssl
from harness.web import fetch, request_text

# The type of every encrypted record in TLS 1.3, an alert included.
APPLICATION_DATA = b"\x17"


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def pair(authority):
    return authority.issue()


@pytest.fixture(scope="module")
def manager(pair):
    with Manager(*pair.flags) as started:
        yield started


@pytest.fixture
def url(manager):
    return manager.announced_url


def console_url(url, token, **options):
    answer = fetch(f"{url}/v1/rpc", request_text("console.code"), token, **options)
    return json.loads(answer.content)["result"]["url"].partition("/#")[0]


def test_calls_and_files(manager, shell, authority, url):
    route, data = f"{url}/v1/sessions/{shell.id}", bytes(range(256)) * 20000
    name = "/tmp/a;b\nc"
    files = f"{route}/files?path={quote(name, safe=';')}"
    assert fetch(files, data, manager.token, "PUT", tls=authority.tls).status == 200
    assert fetch(files, token=manager.token, tls=authority.tls).content == data
    with Client(f"{route}/rpc", manager.token, authority.tls) as client:
        assert client.call("file.read", path=name)["data"] == data


@pytest.mark.parametrize("record_size", [1, 7, 23, 200, 1 << 20])
def test_a_request_in_any_records(manager, authority, url, record_size):
    body = request_text("pool.list") + " " * (40000 if record_size > 100 else 0)
    request = (
        f"POST /v1/rpc HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {manager.token}\r\n"
        f"Content-Length: {len(body)}\r\n\r\n{body}"
    ).encode()
    plain = socket.create_connection(("127.0.0.1", urlsplit(url).port), TIMEOUT_S)
    with authority.tls.wrap_socket(
        plain, server_hostname="localhost", suppress_ragged_eofs=False
    ) as connection:
        for start in range(0, len(request), record_size):
            connection.sendall(request[start : start + record_size])
        assert "result" in json.loads(read_to_end(connection).partition(b"\r\n\r\n")[2])


def test_an_unmasked_frame_is_not_served(manager, authority, url):
    """A6."""
    frame = ABNF.create_frame(request_text("pool.list"), ABNF.OPCODE_TEXT)
    with contextlib.closing(open_websocket(f"{url}/v1/rpc", manager.token, authority.tls)) as peer:
        peer.sock.sendall(frame.format())
        assert "result" in json.loads(peer.recv())
        frame = ABNF(1, 0, 0, 0, ABNF.OPCODE_TEXT, 0, frame.data)
        peer.sock.sendall(frame.format())
        assert read_to_end(peer.sock) == b""
        peer.shutdown()


@pytest.mark.parametrize("verb", ["GET", "POST", "WebSocket"])
def test_plain_http_is_told_what_to_do(manager, url, verb):
    """A3."""
    status, text = knock(url.replace("https:", "http:") + "/v1/rpc", verb, manager.token)
    assert status == 400
    assert verb == "WebSocket" or "begin the URL with https://" in text


def test_hosts_and_origins(manager, authority, url):
    name = "boxes.example.com:7700"
    for headers, status in [
        ({"Host": name, "Origin": f"https://{name}"}, 200),
        ({"Origin": url}, 200),
        ({"Host": name, "Origin": f"http://{name}"}, 403),
        ({"Host": name, "Origin": "https://boxes.example.com"}, 403),
        ({"Host": "other.example.com"}, 403),
        ({"Host": ".example.com"}, 403),
        ({"Host": f"{name}/path"}, 403),
    ]:
        assert fetch(f"{url}/healthz", headers=headers, tls=authority.tls).status == status, headers
    assert fetch(f"{manager.url}/healthz", headers={"Host": name}).status == 403

    given = console_url(url, manager.token, headers={"Host": name}, tls=authority.tls)
    assert given == f"https://{name}"
    assert console_url(manager.url, manager.token) == url


def test_the_plain_local_port_has_every_check(manager, url):
    rpc, call = f"{manager.url}/v1/rpc", request_text("pool.list")
    assert urlsplit(rpc).hostname == "127.0.0.1"
    assert fetch(rpc, call, manager.token).status == 200
    assert fetch(rpc, call).status == 401
    assert fetch(f"{manager.url}/metrics").status == 401
    for origin in url, "http://boxes.example.com":
        assert fetch(rpc, call, manager.token, headers={"Origin": origin}).status == 403


@pytest.mark.parametrize("says_goodbye", [True, False])
def test_an_end_right_behind_the_last_record_is_seen(manager, authority, url, says_goodbye):
    """A WebSocket has no timeout that would close it otherwise."""
    frame = ABNF.create_frame(request_text("pool.list"), ABNF.OPCODE_TEXT).format()
    with contextlib.closing(open_websocket(f"{url}/v1/rpc", manager.token, authority.tls)) as peer:
        with socket.socket(fileno=os.dup(peer.sock.fileno())) as plain:
            plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 1)
            peer.sock.sendall(frame[:-1])
            if says_goodbye:
                peer.sock.setblocking(False)
                with contextlib.suppress(ssl.SSLWantReadError):
                    peer.sock.unwrap()
            else:
                plain.shutdown(socket.SHUT_WR)
            plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 0)
            plain.settimeout(TIMEOUT_S)
            assert read_to_end(plain)[:1] in (b"", APPLICATION_DATA)
        peer.shutdown()


def test_a_public_url_with_a_path():
    public = "https://example.com:8443/team/boxes"
    with Manager("--public-url", f"{public}/", "--listen", "0.0.0.0:0") as manager:
        headers = {"Host": "example.com", "Origin": "https://example.com:8443"}
        for base in manager.url, f"{manager.url}/team/boxes":
            assert console_url(base, manager.token, headers=headers) == public
        assert fetch(f"{manager.url}/team/boxesv1/rpc").status == 404
        assert fetch(manager.url, headers={"Origin": public}).status == 403
        assert "0.0.0.0:0 is beyond loopback and has no TLS" in manager.log()


def test_bad_input_stops_the_start(authority, pair, tmp_path):
    certificate, key = pair.certificate, pair.key
    encrypted, cut = tmp_path / "encrypted", tmp_path / "cut"
    openssl("pkey", "-in", key, "-aes128", "-passout", "pass:secret", "-out", encrypted)
    cut.write_text(certificate.read_text()[:-100])

    def files(certificate, key):
        return "--tls-cert", certificate, "--tls-key", key

    for flags, complaint in [
        (["--tls-cert", certificate], "give --tls-key too"),
        (["--tls-key", key], "give --tls-cert too"),
        (files(tmp_path / "none", key), "Cannot read --tls-cert"),
        (files(certificate, tmp_path), "Cannot read --tls-key"),
        (files("/dev/null", key), "whole certificates in PEM form"),
        (files(key, certificate), "whole certificates in PEM form"),
        (files(cut, key), "whole certificates in PEM form"),
        (files(certificate, certificate), "a private key in PEM form"),
        (files(certificate, encrypted), "is encrypted"),
        (files(certificate, authority.intermediate.key), "does not match"),
        (files(certificate, authority.issue(kind="rsa").key), "does not match"),
        (["--public-url", "https://example.com/a/../b"], "The path of --public-url"),
        (["--public-url", "https://example.com/a?b"], "The path of --public-url"),
        (["--public-url", "https://example.com/v1"], "cannot begin with /v1"),
    ]:
        done = subprocess.run(
            [DESKBOX, "serve", "--listen", "127.0.0.1:0", "--state-dir", tmp_path / "s", *flags],
            env=clean_environment(),
            capture_output=True,
            text=True,
            timeout=TIMEOUT_S,
        )
        assert done.returncode == 2 and done.stdout == ""
        assert complaint in done.stderr and done.stderr.count("\n") == 1, done.stderr
