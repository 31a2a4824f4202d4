"""Credentials that a session uses and never sees. Every value here is made up for the test."""

import base64
import gzip
import hashlib
import json
import os
import random
import signal
import socket
import subprocess
import threading
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote

import pytest

from harness import wire
from harness.client import TIMEOUT_S, RpcError
from harness.host import descendants, session_processes
from harness.manager import DESKBOX, OWNER, Manager, clean_environment
from harness.site import Site, make_certificate
from harness.waiting import eventually

VALUE = 'dummy/Value+7f3a"91c2<e8'
KEY = "dummy-key-55d0b1a4"
SECRETS = [
    {"name": "TOKEN", "value": VALUE, "host": "site.test"},
    {"name": "KEY", "value": KEY, "host": "https://Site.test/", "header": "X-Api-Key"},
    {"name": "KEY", "value": KEY, "host": "site.test:8443", "header": "X-Api-Key"},
    {"name": "TOKEN", "value": VALUE, "host": "stranger.test"},
    {"name": "TOKEN", "value": VALUE, "host": "misnamed.test"},
    {"name": "TOKEN", "value": VALUE, "host": "silent.test"},
]
ALLOW = ["*.test", "site.test:8443", "site.test:9443"]
BEARER = '-H "Authorization: Bearer $TOKEN"'
AUTHORITY = "/usr/local/share/ca-certificates/deskbox.crt"
TERMINAL_BUTTON = {"x": 110, "y": 786}


@pytest.fixture(scope="module")
def stranger():
    """A site whose certificate nobody has been told to trust."""
    with Site("stranger.test") as started:
        yield started


@pytest.fixture(scope="module")
def manager(sites, stranger, tmp_path_factory):
    roots = tmp_path_factory.mktemp("roots") / "roots.pem"
    roots.write_bytes(sites[0].certificate + sites[1].certificate)
    with ExitStack() as stack:
        silent = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        secure = sites[0].servers[443].server_port
        ports = {"site.test:8443": secure, "site.test:9443": secure, "misnamed.test:443": secure}
        ports["silent.test:443"] = silent.getsockname()[1]
        flags = [f"--map-host={name}=127.0.0.1:{port}" for name, port in ports.items()]
        flags += [*sites[0].flags, *sites[1].flags, *stranger.flags, f"--upstream-ca={roots}"]
        yield stack.enter_context(Manager(*flags))


@pytest.fixture(scope="module")
def box(manager):
    with manager.create(kind="shell", allow=ALLOW, secrets=SECRETS) as session:
        # Its ten seconds pass while the other tests run.
        session.output(f"curl -s {BEARER} https://silent.test/ >/tmp/silent 2>&1 &")
        yield session


def fetch(session, url, options=BEARER):
    return wire.fetch(session, url, options)


def seen(site, header="Authorization"):
    return site.requests[-1].headers[header]


def bearer(session):
    return f"Bearer {session.info['secrets']['TOKEN']}"


def basic(credentials):
    return "Basic " + base64.b64encode(credentials.encode()).decode()


def guarded(page, expected):
    def answer(handler):
        if handler.headers["Authorization"] == expected:
            handler.respond(page)
        else:
            handler.respond("", 401, {"WWW-Authenticate": 'Basic realm="test"'})

    return answer


CLIENTS = {
    "curl": f"curl -sS {BEARER} https://site.test/in",
    "urllib": """python3 -c "from urllib.request import *
print(urlopen(Request('https://site.test/in', None, {'authorization': 'Bearer $TOKEN'})).read())"
""",
    "requests": """python3 -c "from pip._vendor import requests
print(requests.get('https://site.test/in', headers={'Authorization': 'Bearer $TOKEN'}).text)"
""",
    "node": """node -e "fetch('https://site.test/in', {headers: {Authorization: 'Bearer $TOKEN'}})
.then(response => response.text()).then(console.log)"
""",
}


@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_authenticates_with_no_settings(box, site, client):
    site.add("/in", guarded("welcome", f"Bearer {VALUE}"))
    assert "welcome" in box.output(CLIENTS[client])


def test_git_authenticates_with_basic_credentials(box, site, tmp_path):
    script = """git init -qb main . && echo hello >file && git add file &&
    git -c user.name=a -c user.email=a@example.com commit -qm first && git update-server-info"""
    subprocess.run(script, shell=True, cwd=tmp_path, check=True)
    for path in filter(Path.is_file, (tmp_path / ".git").rglob("*")):
        url = f"/p.git/{path.relative_to(tmp_path / '.git')}"
        site.add(url, guarded(path.read_bytes(), basic(f"git:{VALUE}")))

    assert box.run("git clone -q https://git:wrong@site.test/p.git")["exit_code"] != 0
    assert box.output("git clone -q https://git:$TOKEN@site.test/p.git; cat p/file") == "hello\n"


def test_only_the_named_header_gets_the_value(box, site):
    token = box.info["secrets"]["TOKEN"]
    options = f'{BEARER} -H "X-Api-Key: $KEY" -H "X-Other: $TOKEN" -d $TOKEN'
    fetch(box, "https://site.test/post?t=$TOKEN", options)
    request = site.requests[-1]
    assert (seen(site), seen(site, "X-Api-Key")) == (f"Bearer {VALUE}", KEY)
    assert (request.path, seen(site, "X-Other")) == (f"/post?t={token}", token)
    assert request.body.decode() == token

    fetch(box, "https://site.test/", '-H "X-Api-Key: $TOKEN" -u "$TOKEN:"')
    assert (seen(site), seen(site, "X-Api-Key")) == (basic(f"{VALUE}:"), token)


def test_only_https_to_that_host_and_port_gets_the_value(box, site, other_site):
    for url in ["http://site.test/", "https://site.test:9443/", "https://site.test:8443/"]:
        fetch(box, url, f'{BEARER} -H "X-Api-Key: $KEY"')
        assert seen(site) == bearer(box)
    keys = [request.headers["X-Api-Key"] for request in site.requests]
    assert keys == [box.info["secrets"]["KEY"]] * 2 + [KEY]
    assert seen(site, "Host") == "site.test:8443"

    fetch(box, "https://other.test/")
    assert seen(other_site) == bearer(box)


def test_no_other_tls_is_opened(box):
    issuer = "curl -so /dev/null -w '%{certs}' https://HOST/ | grep -m1 Issuer"
    assert "deskbox" in box.output(issuer.replace("HOST", "site.test"))
    assert "other.test" in box.output(issuer.replace("HOST", "other.test"))


def test_a_server_that_does_not_prove_its_name_gets_nothing(box, site, stranger):
    status, page = fetch(box, "https://stranger.test/", f"-k {BEARER}")
    assert status == 502 and "self-signed certificate" in page
    status, page = fetch(box, "https://misnamed.test/", f"-k {BEARER}")
    assert status == 502 and "hostname mismatch" in page
    assert not stranger.requests and not site.requests


def test_each_request_of_a_connection_has_to_name_the_host(box, site):
    site.add("/", "hello")
    script = """import http.client, os
connection = http.client.HTTPSConnection("site.test")
for host in ["site.test", "site.test:443", "other.test"]:
    connection.request("GET", "/", None, {"Host": host, "Authorization": os.environ["TOKEN"]})
    print(connection.sock.getsockname()[1], end=" ")
    response = connection.getresponse()
    response.read()
    print(response.status)"""
    ports, statuses = zip(*map(str.split, box.python(script).splitlines()), strict=True)
    assert len(set(ports)) == 1 and statuses == ("200", "200", "403")
    assert [request.headers["Authorization"] for request in site.requests] == [VALUE] * 2


def test_sessions_share_no_placeholder_and_no_authority(manager, box, site):
    box.call("file.write", path="/tmp/own.pem", data=box.output(f"cat {AUTHORITY}").encode())
    with manager.create(kind="shell", allow=ALLOW, secrets=SECRETS) as second:
        fetch(second, "https://site.test/", f'-H "Authorization: {bearer(box)}"')
        assert seen(site) == bearer(box)
        fetch(second, "https://site.test/")
        assert seen(site) == f"Bearer {VALUE}"

        second.call("file.write", path="/tmp/own.pem", data=box.output("cat /tmp/own.pem").encode())
        trusting_the_first = "curl -s --cacert /tmp/own.pem https://site.test/"
        assert second.run(trusting_the_first)["exit_code"] == 60
        assert box.run(trusting_the_first)["exit_code"] == 0

        eventually(lambda: "with deskbox failed" in json.dumps(second.call("egress.log")))


def test_a_secret_does_not_allow_its_host(manager, site):
    with manager.create(kind="shell", secrets=SECRETS) as session:
        assert fetch(session, "https://site.test/")[0] == 403 and not site.connections
        session.call("egress.set", allow=["site.test"])
        fetch(session, "https://site.test/")
        assert seen(site) == f"Bearer {VALUE}"


def echo_in_pieces(framing):
    def answer(handler):
        header = handler.headers["Authorization"]
        forms = [header, json.dumps(header), quote(header, safe=""), VALUE, "the end"]
        body = " ".join(forms).encode()
        handler.send_response(200, header)
        handler.send_header("X-Echo", header)
        length = {"Content-Length": len(body), "Transfer-Encoding": "chunked"}
        handler.send_header(framing, length.get(framing, "close"))
        handler.end_headers()

        chunked = framing == "Transfer-Encoding"
        for at in range(0, len(body), 5):
            piece = body[at : at + 5]
            handler.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece) if chunked else piece)
        if chunked:
            handler.wfile.write(b"0\r\nX-Trailer: %s\r\n\r\n" % header.encode())

    return answer


@pytest.mark.parametrize("framing", ["Content-Length", "Transfer-Encoding", "Connection"])
@pytest.mark.parametrize("scheme", ["Bearer", "Basic"])
def test_an_echo_comes_back_without_the_value(box, site, framing, scheme):
    site.add("/echo", echo_in_pieces(framing))
    option = BEARER if scheme == "Bearer" else '-u "me:$TOKEN"'
    answer = box.run(f"curl -si {option} https://site.test/echo")["stdout"]
    credentials = seen(site).removeprefix(f"{scheme} ")
    assert f"X-Echo: {scheme} {'*' * len(credentials)}\r\n" in answer
    assert answer.endswith(f" {'*' * len(VALUE)} the end")
    assert "7f3a" not in answer and credentials[8:20] not in answer


def test_a_response_that_cannot_be_searched_is_withheld(box, site):
    packed = gzip.compress(b"packed")
    site.add("/packed", lambda handler: handler.respond(packed, 200, {"Content-Encoding": "gzip"}))
    site.add("/part", lambda handler: handler.respond("part", 206))

    status, page = fetch(box, "https://site.test/packed", f"--compressed {BEARER}")
    assert status == 502 and "it is compressed" in page
    assert site.requests[-1].headers.get_all("Accept-Encoding") == ["identity"]
    assert fetch(box, "https://site.test/part", f"-r 0-3 {BEARER}")[0] == 502
    assert seen(site, "Range") is None

    # With no secret in the request there is nothing to hide.
    assert fetch(box, "https://site.test/packed", "--compressed") == (200, "packed")
    assert fetch(box, "https://site.test/part", "-r 0-3") == (206, "part")
    assert seen(site, "Range") == "bytes=0-3"


def test_trace_is_refused(box, site):
    status, page = fetch(box, "https://site.test/", f"-X TRACE {BEARER}")
    assert status == 403 and "TRACE" in page and not site.connections


def test_the_value_does_not_follow_a_redirect(box, site, other_site):
    site.add("/away", lambda handler: handler.respond("", 302, {"Location": "//other.test/"}))
    other_site.add("/", "arrived")
    assert fetch(box, "https://site.test/away")[0] == 302 and not other_site.connections
    assert fetch(box, "https://site.test/away", f"--location-trusted {BEARER}") == (200, "arrived")
    assert (seen(site), seen(other_site)) == (f"Bearer {VALUE}", bearer(box))


def test_large_bodies_pass_both_ways(box, site):
    large = random.Random(1).randbytes(8 << 20)
    site.add("/large", large)
    site.add("/mirror", lambda handler: handler.respond(handler.request_seen.body))
    script = f"""curl -sS {BEARER} https://site.test/large |
    curl -sS {BEARER} --data-binary @- https://site.test/mirror | (sleep 0.2; sha256sum)"""
    assert box.output(script).split()[0] == hashlib.sha256(large).hexdigest()


def test_an_event_arrives_before_its_stream_ends(box, site):
    taken = threading.Event()

    def stream(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\ndata: dummy\n\n")
        taken.wait()

    site.add("/stream", stream)
    script = """import os, urllib.request as u
request = u.Request("https://site.test/stream", None, {"Authorization": os.environ["TOKEN"]})
print(u.urlopen(request, timeout=25).read(13))"""
    try:
        assert box.python(script) == "b'data: dummy\\n\\n'\n"
    finally:
        taken.set()


def test_a_websocket_authenticates_and_is_scrubbed(box, site):
    def upgrade(handler):
        head = b"HTTP/1.1 101 Switching\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
        handler.wfile.write(head)
        handler.wfile.write(handler.rfile.read(4) + handler.headers["Authorization"].encode())
        handler.close_connection = True

    site.add("/socket", upgrade)
    script = r"""import os, socket, ssl
plain = socket.create_connection(("site.test", 443))
tls = ssl.create_default_context().wrap_socket(plain, server_hostname="site.test")
tls.sendall(b"GET /socket HTTP/1.1\r\nHost: site.test\r\nConnection: Upgrade\r\n"
    b"Upgrade: websocket\r\nSec-WebSocket-Extensions: permessage-deflate\r\n"
    b"Authorization: %s\r\n\r\n" % os.environb[b"TOKEN"])
assert b" 101 " in tls.recv(4096)
tls.sendall(b"ping")
print(tls.makefile().read())"""
    assert box.python(script) == f"ping{'*' * len(VALUE)}\n"
    assert (seen(site), seen(site, "Sec-WebSocket-Extensions")) == (VALUE, None)


def test_the_value_is_nowhere_to_be_read(manager, box, site):
    fetch(box, "https://site.test/")
    assert seen(site) == f"Bearer {VALUE}"

    places = "/etc /home /root /run /tmp /usr/local /proc/[0-9]*/{environ,cmdline}"
    search = f"grep -rlsF -D skip -f - {places}; true"
    assert box.output(search, stdin=bearer(box).split()[1], user=OWNER)
    assert not box.output(search, stdin=f"{VALUE}\n{KEY}\nPRIVATE KEY-----", user=OWNER)

    replies = [box.call("session.get"), box.call("egress.log"), box.call("egress.get")]
    assert replies[0]["secrets"] == box.info["secrets"] and len(box.info["secrets"]) == 2
    texts = [json.dumps([*replies, manager.call("session.list")]), manager.log()]
    texts += [path.read_text("latin-1") for path in manager.state_dir.glob("*") if path.is_file()]
    # Our processes hide their variables from all but root.
    names = ["cmdline", "environ"] if os.geteuid() == 0 else ["cmdline"]
    for pid in session_processes(manager.process.pid, box.id).values():
        texts += [Path(f"/proc/{pid}/{name}").read_text() for name in names]
    assert not [text for text in texts if "dummy" in text]


def test_nothing_that_holds_a_value_dumps_core(manager, box):
    holders = session_processes(manager.process.pid, box.id)
    for pid in [manager.process.pid, holders["deskbox-keeper"], holders["deskbox-proxy"]]:
        limits = Path(f"/proc/{pid}/limits").read_text()
        assert limits.partition("Max core file size")[2].split()[:2] == ["0", "0"]


def test_secrets_and_the_authority_survive_a_restart_of_the_proxy(manager, site):
    with manager.create(kind="shell", allow=ALLOW, secrets=SECRETS) as session:
        session.call("egress.set", deny=["other.test"])  # It writes the proxy's memory anew.
        proxy = session_processes(manager.process.pid, session.id)["deskbox-proxy"]
        os.kill(proxy, signal.SIGKILL)
        eventually(lambda: proxy not in descendants(manager.process.pid))
        fetch(session, "https://site.test/")
        assert seen(site) == f"Bearer {VALUE}"


def test_terminals_get_the_placeholder_and_the_browser_does_not(manager, site, other_site):
    site.add("/from-page", "")
    script = """fetch('https://site.test/from-page', {mode: 'no-cors', credentials: 'include'})
    .then(() => fetch('/done', {method: 'POST'}))"""
    url = other_site.add("/", f"<script>{script}</script>")
    with manager.create(url=url, allow=ALLOW, secrets=SECRETS) as desktop:
        other_site.next_post()
        assert site.requests[-1].path == "/from-page" and seen(site) is None

        files = "$(printf '/proc/%s/environ ' $(pgrep -f '[l]ib/chromium|[j]wm'))"
        counts = desktop.run(f"grep -hc $TOKEN {files}")
        assert set(counts["stdout"].split()) == {"0"}
        assert all("No such" in line for line in counts["stderr"].splitlines())  # It has ended.

        desktop.call("mouse.click", **TERMINAL_BUTTON)
        in_terminal = "grep -c $TOKEN /proc/$(pgrep -x lxterminal)/environ"
        eventually(lambda: desktop.run(in_terminal)["stdout"] == "1\n")


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"host": "site.test/v1"}, "no path"),
        ({"host": "*.test"}, "one exact host"),
        ({"host": "*"}, "one exact host"),
        ({"host": VALUE}, "one exact host"),
        ({"host": "http://site.test"}, "only over HTTPS"),
        ({"value": f"{VALUE}\r\nX-Other: 1"}, "control character"),
        ({"value": f"{VALUE}\0"}, "NUL"),
        ({"value": f"{VALUE} "}, "space"),
        ({"value": ""}, "empty"),
        ({"value": VALUE * 400}, "limit"),
        ({"name": VALUE}, "variable's name"),
        ({"name": "1ST"}, "variable's name"),
        ({"name": "PLAIN"}, "both a secret"),
        ({"name": "KEY", "header": "x-api-key"}, "twice"),
        ({"header": "Host"}, "needs a header"),
        ({"header": VALUE}, "needs a header"),
    ],
)
def test_a_bad_secret_is_refused_and_not_quoted(manager, change, complaint):
    with pytest.raises(RpcError, match=complaint) as raised:
        manager.create(kind="shell", env={"PLAIN": "1"}, secrets=[SECRETS[1], SECRETS[0] | change])
    assert raised.value.kind in ("invalid_params", "too_large")
    assert "dummy" not in raised.value.message + manager.log()


def test_malformed_json_is_not_quoted(manager):
    call = '{"jsonrpc": "2.0", "id": 1, "method": "session.create", "params": {"value": "dummy\t"}}'
    command = ["curl", "-s", "-H", f"Authorization: Bearer {manager.token}", "-d", call]
    command += ["-H", "Content-Type: application/json", "--noproxy", "*", f"{manager.url}/v1/rpc"]
    answer = subprocess.run(command, capture_output=True, text=True).stdout
    assert "not valid JSON" in answer and "dummy" not in answer


def test_the_command_line_reads_the_environment_and_files(manager, site, tmp_path):
    (tmp_path / "key").write_bytes(KEY.encode() + b"\r\n")
    flags = ["--secret", "TOKEN@site.test", f"--secret-file=KEY@site.test,X-Api-Key={tmp_path}/key"]
    done = manager.cli("create", "--kind=shell", "--allow=site.test", *flags, env={"TOKEN": VALUE})
    assert done.returncode == 0, done.stderr
    session = done.stdout.decode().strip()
    command = f'curl -s {BEARER} -H "X-Api-Key: $KEY" https://site.test/'
    manager.call("exec.run", session=session, command=command)
    manager.call("session.destroy", session=session)
    assert (seen(site), seen(site, "X-Api-Key")) == (f"Bearer {VALUE}", KEY)


@pytest.mark.parametrize(
    ("flag", "complaint"),
    [
        (f"--secret=TOKEN={KEY}@site.test", b"never an argument"),
        (f"--secret=TOKEN@site.test={KEY}", b"never an argument"),
        (f"--secret={KEY}@site.test", b"is not set"),
        (f"--secret-file=TOKEN@site.test={KEY}", b"Cannot read"),
        (f"--secret-file={KEY}", b"NAME@HOST=FILE"),
    ],
)
def test_the_command_line_takes_no_value_as_an_argument(manager, flag, complaint):
    done = manager.cli("create", "--kind=shell", flag, env={"TOKEN": VALUE})
    assert done.returncode == 2 and complaint in done.stderr and b"dummy" not in done.stderr


def test_upstream_ca_passes_on_certificates_and_nothing_else(tmp_path):
    certificate, key = make_certificate("company.test", tmp_path)
    (tmp_path / "both.pem").write_text(key.read_text() + certificate.read_text())
    with Manager(f"--upstream-ca={tmp_path}/both.pem") as own, own.create(kind="shell") as session:
        trusted = session.output(f"cat {AUTHORITY}")
    assert certificate.read_text() in trusted and "KEY-----" not in trusted

    (tmp_path / "cut.pem").write_text(certificate.read_text() + certificate.read_text()[:300])
    for name, complaint in [("key.pem", "PEM form"), ("cut.pem", "whole"), ("none", "Cannot read")]:
        command = [DESKBOX, "serve", "--listen=127.0.0.1:0", f"--state-dir={tmp_path}/state"]
        command += [f"--upstream-ca={tmp_path / name}"]
        done = subprocess.run(
            command, env=clean_environment(), capture_output=True, text=True, timeout=TIMEOUT_S
        )
        assert done.returncode == 2 and complaint in done.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="needs a mount namespace")
def test_the_authorities_of_the_host_are_believed(site, stranger, tmp_path):
    damaged = b"-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
    (tmp_path / "bundle").write_bytes(damaged + site.certificate)
    mount = f'mount --bind {tmp_path}/bundle /etc/ssl/certs/ca-certificates.crt && exec "$@"'
    prefix = ["unshare", "--mount", "sh", "-c", mount, "sh"]
    with (
        Manager(*site.flags, *stranger.flags, prefix=prefix) as own,
        own.create(kind="shell", allow=ALLOW, secrets=SECRETS) as session,
    ):
        # Unlike the proxy, curl gives up on a bundle with a damaged entry.
        options = f"--cacert {AUTHORITY} {BEARER}"
        fetch(session, "https://site.test/", options)
        assert seen(site) == f"Bearer {VALUE}"
        assert fetch(session, "https://stranger.test/", options)[0] == 502


def test_a_server_that_never_shakes_hands_is_given_up(box):
    assert "it took too long" in eventually(lambda: box.output("cat /tmp/silent"), TIMEOUT_S)
