"""Company networks, with tinyproxy and with a scripted proxy. Every server is on loopback."""

import base64
import os
import signal
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness import host
from harness.client import TIMEOUT_S, RpcError
from harness.manager import DESKBOX, Manager, clean_environment
from harness.ports import read_all
from harness.site import Site
from harness.tinyproxy import Tinyproxy
from harness.waiting import eventually
from harness.wire import RawServer, entries, fetch, last_decision, proxy_of, read_until, talk

PASSWORD = "open-sesame"
ESTABLISHED = b"HTTP/1.1 200 Connection established\r\n\r\n"


def url_of(proxy, credentials=f"alice:{PASSWORD}@", name="127.0.0.1"):
    return f"http://{credentials}{name}:{proxy.port}"


@pytest.fixture(scope="module")
def far():
    """far.test, on ports 80 and 443 of an address that only tinyproxy knows."""
    if os.geteuid() != 0:
        pytest.skip("needs root, to listen on ports 80 and 443")
    with Site("far.test", address="127.0.3.1") as site:
        yield site


@pytest.fixture(scope="module")
def tinyproxy(far, tmp_path_factory):
    """Set up as companies do: with a password, a block list, and tunnels to port 443 only."""
    etc = tmp_path_factory.mktemp("etc")
    (etc / "hosts").write_text("127.0.3.1 far.test banned.test\n127.0.3.2 down.test\n")
    (etc / "filter").write_text("banned.test\n")
    mount = 'mount --bind "$0/hosts" /etc/hosts; exec "$@"'
    settings = [f"BasicAuth alice {PASSWORD}", "ConnectPort 443", f'Filter "{etc}/filter"']
    with Tinyproxy(*settings, prefix=["unshare", "--mount", "sh", "-ec", mount, etc]) as proxy:
        yield proxy


@pytest.fixture(scope="module")
def scripted():
    with RawServer() as server:
        yield server


@pytest.fixture(scope="module")
def company(sites, far, tinyproxy, tmp_path_factory):
    """A manager behind tinyproxy."""
    roots = tmp_path_factory.mktemp("roots") / "far.pem"
    roots.write_bytes(far.certificate)
    flags = *sites[0].flags, f"--upstream-ca={roots}"
    with Manager(*flags, env={"DESKBOX_UPSTREAM_PROXY": url_of(tinyproxy)}) as started:
        yield started
        assert PASSWORD not in started.log()


@pytest.fixture(scope="module")
def box(company):
    with company.create(kind="shell", allow=["*.test"], deny=["other.test"]) as session:
        yield session


@pytest.fixture(scope="module")
def scripted_box(manager, scripted):
    """Its upstream has a name, and credentials that need encoding."""
    url = url_of(scripted, "CORP%5Cb%C3%B6b:p%40ss:%2F@", "localhost")
    with manager.create(kind="shell", allow=["a.test", "a.test:25"], upstream_proxy=url) as session:
        yield session


def assert_fails_with(session, name, reason):
    for scheme, port in ("http", 80), ("https", 443):
        status, page = fetch(session, f"{scheme}://{name}/")
        assert status == 502 and reason in page
        assert last_decision(session)[:3] == (name, port, "allowed")
        assert reason in last_decision(session)[3]


def test_http_and_https_pass_through_tinyproxy(box, far, tinyproxy):
    far.add("/page", "hello")
    assert fetch(box, "https://far.test/page") == (200, "hello")
    assert fetch(box, "http://far.test/page?q=1", "-d body") == (200, "hello")
    assert "CONNECT far.test:443 " in tinyproxy.log()
    assert "POST http://far.test/page?q=1 " in tinyproxy.log()

    post = far.next_post()
    assert post.body == b"body" and "Proxy-Authorization" not in post.headers


def test_a_secret_goes_through_the_tunnel(company, far):
    far.add("/", "hello")
    secrets = [{"name": "TOKEN", "value": "not-for-the-session", "host": "far.test"}]
    with company.create(kind="shell", allow=["far.test"], secrets=secrets) as session:
        bearer = '-H "Authorization: Bearer $TOKEN"'
        assert fetch(session, "https://far.test/", bearer) == (200, "hello")
    assert far.requests[-1].headers["Authorization"] == "Bearer not-for-the-session"


def test_the_errors_of_a_site_stay_its_own(box, far):
    far.add("/private", lambda handler: handler.respond("sign in", 401))
    assert fetch(box, "http://far.test/private") == (401, "sign in")


def test_denied_and_mapped_names_never_reach_the_upstream(box, site, tinyproxy):
    assert fetch(box, "http://other.test/")[0] == 403
    assert fetch(box, site.add("/", "hello")) == (200, "hello")
    assert fetch(box, "https://site.test/", "-k") == (200, "hello")
    assert "other.test" not in tinyproxy.log() and "site.test" not in tinyproxy.log()


def test_a_refusal_and_a_dead_host_read_differently(box):
    assert_fails_with(box, "banned.test", "the upstream proxy refused the request (status 403)")
    assert_fails_with(box, "down.test", "the upstream proxy could not reach it (status 500)")


@pytest.mark.parametrize(
    ("credentials", "reason"),
    [
        ("alice:wrong@", "the upstream proxy did not accept the user name and password"),
        ("", "the upstream proxy wants a user name and password"),
    ],
)
def test_a_session_has_its_own_upstream_and_password(company, tinyproxy, credentials, reason):
    url = url_of(tinyproxy, credentials)
    with company.create(kind="shell", allow=["far.test"], upstream_proxy=url) as session:
        assert_fails_with(session, "far.test", reason)


def test_a_dead_upstream_named_by_the_flag():
    with ExitStack() as stack:
        deaf = stack.enter_context(socket.socket())
        deaf.bind(("127.0.0.1", 0))
        flag = f"--upstream-proxy=http://127.0.0.1:{deaf.getsockname()[1]}"
        manager = stack.enter_context(Manager(flag, env={"DESKBOX_UPSTREAM_PROXY": "unused"}))
        session = stack.enter_context(manager.create(kind="shell", allow=["a.test"]))
        reason = "the upstream proxy is unreachable: connecting to it failed (Connection refused)"
        assert_fails_with(session, "a.test", reason)


def test_a_greeting_in_the_same_packet_as_the_tunnel_arrives(scripted_box, scripted):
    scripted.answer_with(b"HTTP/1.1 100 Continue\r\n\r\n" + ESTABLISHED + b"220 ready\r\n")
    assert talk(scripted_box, "a.test", 25, b"") == "220 ready\r\n"
    assert scripted.heard.get(timeout=TIMEOUT_S) == (
        b"CONNECT a.test:25 HTTP/1.1\r\nHost: a.test:25\r\nProxy-Authorization: Basic %s\r\n\r\n"
        % base64.b64encode("CORP\\böb:p@ss:/".encode())
    )


@pytest.mark.parametrize(
    ("answer", "reason"),
    [(b"HTTP/1.1 200", "closed the connection"), (b"SSH-2.0\r\n\r\n", "did not answer in HTTP")],
)
def test_an_upstream_that_makes_no_sense(scripted_box, scripted, answer, reason):
    scripted.answer_with(answer)
    assert talk(scripted_box, "a.test", 25, b"") == "<reset>"
    assert f"the upstream proxy {reason}" in last_decision(scripted_box)[3]


@pytest.mark.parametrize(
    "request_head",
    [
        b"TRACE / HTTP/1.1\r\nHost: a.test\r\nConnection: close\r\n\r\n",
        b"GET / HTTP/1.1\r\nHost: a.test\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n",
    ],
)
def test_what_a_proxy_would_echo_or_drop_takes_a_tunnel(scripted_box, scripted, request_head):
    def speak(connection):
        connect = read_until(connection, b"\r\n\r\n")
        connection.sendall(ESTABLISHED)
        inner = read_until(connection, b"\r\n\r\n")
        connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        return connect.split()[:2], inner

    scripted.script(speak)
    assert talk(scripted_box, "a.test", 80, request_head).startswith("HTTP/1.1 200 OK")
    assert scripted.heard.get(timeout=TIMEOUT_S) == ([b"CONNECT", b"a.test:80"], request_head)


def test_an_error_page_that_quotes_the_request_is_withheld(scripted_box, scripted):
    def speak(connection):
        head = read_until(connection, b"\r\n\r\n")
        connection.sendall(b"HTTP/1.1 503 No\r\nX-Squid-Error: ERR_DNS_FAIL 0\r\n\r\n" + head)
        connection.shutdown(socket.SHUT_WR)
        read_all(connection)

    scripted.script(speak)
    status, page = fetch(scripted_box, "http://a.test/")
    assert status == 502 and "(status 503)" in page and "Basic" not in page


def test_the_page_of_an_unknown_proxy_comes_without_the_credentials(scripted_box, scripted):
    def speak(connection):
        head = read_until(connection, b"\r\n\r\n")
        connection.sendall(b"HTTP/1.1 400 No\r\nContent-Length: %d\r\n\r\n" % len(head) + head)

    scripted.script(speak)
    status, page = fetch(scripted_box, "http://a.test/")
    assert status == 400 and page.startswith("GET http://a.test/ ")
    assert page.endswith(f"Proxy-Authorization: Basic {'*' * 24}\r\n\r\n")


def test_the_password_is_not_shown_again(company, box):
    assert PASSWORD not in repr([box.info, company.call("session.list"), box.call("egress.get")])
    assert PASSWORD not in repr(entries(box))
    for pid in host.descendants(company.process.pid):
        for name in ("environ", "cmdline"):
            assert PASSWORD.encode() not in Path(f"/proc/{pid}/{name}").read_bytes()
    for path in filter(Path.is_file, company.state_dir.rglob("*")):
        assert PASSWORD.encode() not in path.read_bytes()


def test_a_bad_url_is_refused_without_being_quoted(manager, tmp_path):
    url = f"socks5://alice:{PASSWORD}@proxy.test:1080"
    with pytest.raises(RpcError, match="does not start with http://") as raised:
        manager.create(kind="shell", upstream_proxy=url)
    assert raised.value.kind == "invalid_params"
    assert PASSWORD not in raised.value.message + manager.log()

    for flag, problem in ("--upstream-proxy", "does not start"), ("--upstream_proxy", "no option"):
        command = [DESKBOX, "serve", "--state-dir", tmp_path / "state", f"{flag}={url}"]
        done = subprocess.run(
            command, env=clean_environment(), capture_output=True, text=True, timeout=TIMEOUT_S
        )
        (line,) = done.stderr.splitlines()
        assert done.returncode != 0 and problem in line and PASSWORD not in line


@pytest.mark.parametrize("by_variable", [False, True])
def test_the_command_line(manager, far, tinyproxy, by_variable):
    url = url_of(tinyproxy)
    options = [] if by_variable else ["--upstream-proxy", url]
    env = {"DESKBOX_UPSTREAM_PROXY": url if by_variable else "unused"}
    created = manager.cli("create", "--kind=shell", "--allow=far.test", *options, env=env)
    session_id = created.stdout.decode().strip()
    done = manager.cli("exec", session_id, "--", "curl", "-s", far.add("/", "hello"))
    manager.call("session.destroy", session=session_id)
    assert done.stdout == b"hello"


def test_the_upstream_outlasts_new_rules_and_a_restart(box, far):
    box.call("egress.set", allow=["far.test"])
    first = proxy_of(box)
    os.kill(first, signal.SIGKILL)
    eventually(lambda: proxy_of(box) not in (None, first))
    assert fetch(box, far.add("/", "hello")) == (200, "hello")
