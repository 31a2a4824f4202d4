"""Programs and protocols that get no proxy settings: Node, HTTP/2, WebSockets, UDP and IPv6."""

import base64
import hashlib
import json
import os
import shutil
import socket
import socketserver
import ssl
import textwrap
import threading
from contextlib import ExitStack, suppress

import h2.config
import h2.connection
import h2.events
import pytest

from harness.manager import SUDO, Manager
from harness.site import make_certificate

# Well under the 10 s and more for which QUIC and STUN keep trying a server that is silent.
AT_ONCE_MS = 5000

STUN_PORT = 3478
WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
WEBSOCKET_TEXT = 0x81

# Runs each script that the test gives it, and posts the result.
RUNNER_PAGE = """<!doctype html><script>onkeypress = async () => {
    const script = await (await fetch("/script")).text();
    const result = await new (async () => {}).constructor(script)().catch(String);
    fetch("/result", { method: "POST", body: JSON.stringify(result) });
}</script>"""


class Server(socketserver.ThreadingTCPServer):
    """Gives each connection to `speak`."""

    daemon_threads = True

    def __init__(self, speak, address="127.0.0.1", port=0):
        self.address_family = socket.AF_INET6 if ":" in address else socket.AF_INET
        super().__init__((address, port), None)
        self.speak = speak
        self.port = self.server_address[1]
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def finish_request(self, connection, address):
        with suppress(OSError):
            self.speak(connection)

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class Http2Server(Server):
    """h2.test. It speaks nothing but HTTP/2, answers with the path, and offers HTTP/3."""

    def __init__(self, directory):
        certificate, key = make_certificate("h2.test", directory)
        self.certificate = certificate.read_bytes()
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(certificate, key)
        self.tls.set_alpn_protocols(["h2"])
        super().__init__(self.converse)

    def converse(self, connection):
        peer = h2.connection.H2Connection(h2.config.H2Configuration(client_side=False))
        peer.initiate_connection()
        with self.tls.wrap_socket(connection, server_side=True) as secure:
            while data := secure.recv(1 << 16):
                for event in peer.receive_data(data):
                    if isinstance(event, h2.events.RequestReceived):
                        self.answer(peer, event.stream_id, dict(event.headers)[b":path"])
                secure.sendall(peer.data_to_send())

    def answer(self, peer, stream, path):
        headers = {":status": "200", "access-control-allow-origin": "*"}
        if path == b"/offer":
            headers["alt-svc"] = 'h3=":443"'
        peer.send_headers(stream, list(headers.items()))
        peer.send_data(stream, path, end_stream=True)


@pytest.fixture(scope="module")
def http2(tmp_path_factory):
    with Http2Server(tmp_path_factory.mktemp("h2")) as server:
        yield server


@pytest.fixture
def no_datagram_arrives(http2):
    """Listens for UDP at the very address and port to which the proxy takes TCP for h2.test."""
    with socket.socket(type=socket.SOCK_DGRAM) as recorder:
        recorder.bind(http2.server_address)
        yield
        recorder.sendto(b"the test's own", http2.server_address)
        assert recorder.recv(1 << 16) == b"the test's own"


@pytest.fixture(scope="module")
def manager(sites, http2):
    flags = [f"--map-host=h2.test:{port}=127.0.0.1:{http2.port}" for port in (443, STUN_PORT)]
    with Manager(*sites[0].flags, *sites[1].flags, *flags) as started:
        yield started


@pytest.fixture(scope="module")
def box(manager, sites, http2):
    """A desktop that shows the runner, and has the certificates of all the test's servers."""
    pems = [server.certificate.decode() for server in (*sites, http2)]
    trusted = [base64.b64encode(ssl.PEM_cert_to_DER_cert(pem)).decode() for pem in pems]
    setup = f"""
        echo '{"".join(pems)}' >/tmp/servers.pem
        echo '{json.dumps({"CACertificates": trusted})}' |
            {SUDO} tee /etc/chromium/policies/managed/servers.json
        """
    url = sites[0].add("/runner", RUNNER_PAGE)
    allow = ["site.test", "h2.test", f"h2.test:{STUN_PORT}"]
    with manager.create(url=url, allow=allow, setup=setup) as session:
        yield session


@pytest.fixture
def in_page(box, site):
    """Runs the body of an async function in Chromium, and gives what it returns or throws."""

    def run(script):
        site.add("/script", script)
        box.call("keyboard.type", text="r")
        return json.loads(site.next_post().body)

    return run


def python(session, script):
    return session.python(textwrap.dedent(script)).strip()


@pytest.mark.skipif(not shutil.which("node", path="/usr/bin"), reason="node is not in /usr/bin")
def test_node_fetches_over_https(box, site, other_site):
    site.add("/", "hello")
    script = """(async () => { for (const host of ["site.test", "other.test"]) console.log(
        await fetch(`https://${host}/`).then(r => r.ok ? r.text() : r.status)) })()"""
    box.output("cat $NODE_EXTRA_CA_CERTS /tmp/servers.pem >/tmp/both.pem")
    output = box.output(f"NODE_EXTRA_CA_CERTS=/tmp/both.pem node -e '{script}'")
    assert output.split() == ["hello", "403"]
    assert other_site.connections == 0


def test_curl_negotiates_http2_and_keeps_its_connection(box):
    options = "-sS --cacert /tmp/servers.pem -w ' %{http_version} %{num_connects}\n'"
    output = box.output(f"curl {options} https://h2.test/a https://h2.test/b")
    assert output.splitlines() == ["/a 2 1", "/b 2 0"]


def test_chromium_runs_many_http2_streams_at_once(in_page):
    paths = [f"/{number}" for number in range(30)]
    script = f"""return Promise.all({paths}.map(
        async path => (await fetch("https://h2.test" + path)).text()))"""
    assert in_page(script) == paths


def greet_and_echo(request):
    """A WebSocket on which the server speaks first, and then returns one short message."""

    def send(text):
        request.wfile.write(bytes([WEBSOCKET_TEXT, len(text)]) + text)

    digest = hashlib.sha1((request.headers["Sec-WebSocket-Key"] + WEBSOCKET_GUID).encode()).digest()
    request.send_response(101)
    request.send_header("Upgrade", "websocket")
    request.send_header("Connection", "Upgrade")
    request.send_header("Sec-WebSocket-Accept", base64.b64encode(digest).decode())
    request.end_headers()
    send(b"welcome")

    _, size, *mask = request.rfile.read(6)
    send(bytes(byte ^ mask[i % 4] for i, byte in enumerate(request.rfile.read(size & 0x7F))))
    request.close_connection = True


@pytest.mark.parametrize("scheme", ["ws", "wss"])
def test_websockets_from_chromium(in_page, site, other_site, scheme):
    def heard_from(server):
        server.add("/socket", greet_and_echo)
        return in_page(f"""
            const socket = new WebSocket("{scheme}://{server.name}/socket"), heard = [];
            socket.onmessage = event => heard.push(event.data) == 1 && socket.send("thanks");
            await new Promise(done => socket.onclose = done);
            return heard""")

    assert heard_from(site) == ["welcome", "thanks"]
    assert heard_from(other_site) == []
    assert other_site.connections == 0


def datagrams_refused(session):
    lines = session.output("grep ^Icmp: /proc/net/snmp").splitlines()
    return int(dict(zip(*map(str.split, lines), strict=True))["InDestUnreachs"])


@pytest.mark.usefixtures("no_datagram_arrives")
def test_every_datagram_is_refused_at_once(box):
    """More than the six in a row after which the kernel would, by default, stop saying so."""
    script = f"""
        import socket
        for port in [443, {STUN_PORT}, 123] * 100:
            with socket.socket(type=socket.SOCK_DGRAM) as udp:
                udp.settimeout({AT_ONCE_MS / 1000})
                udp.connect(("h2.test", port))
                udp.send(b"anyone there?")
                try:
                    udp.recv(1)
                except ConnectionRefusedError:
                    print("refused")
        """
    assert python(box, script).split() == ["refused"] * 300


@pytest.mark.usefixtures("no_datagram_arrives")
def test_chromium_does_not_take_up_an_offer_of_quic(box, in_page):
    before = datagrams_refused(box)
    script = """
        const start = performance.now();
        await fetch("https://h2.test/offer");

        // Without credentials, so that it needs a new connection.
        const answer = await fetch("https://h2.test/after", { credentials: "omit" });
        return [await answer.text(), performance.now() - start]"""
    text, elapsed_ms = in_page(script)
    assert text == "/after" and elapsed_ms < AT_ONCE_MS
    assert datagrams_refused(box) == before


@pytest.mark.usefixtures("no_datagram_arrives")
def test_webrtc_finds_no_way_out_and_says_so_at_once(in_page):
    kinds, elapsed_ms = in_page("""
        const start = performance.now(), kinds = [];
        const peer = new RTCPeerConnection({ iceServers: [{ urls: "stun:h2.test" }] });
        peer.createDataChannel("chat");
        await new Promise(done => {
            peer.onicecandidate = e => e.candidate ? kinds.push(e.candidate.type) : done();
            peer.setLocalDescription();
        });
        peer.close();
        return [kinds, performance.now() - start]""")
    assert set(kinds) <= {"host"} and elapsed_ms < AT_ONCE_MS


def has_ipv6():
    with suppress(OSError), socket.create_server(("::1", 0), family=socket.AF_INET6):
        return True
    return False


@pytest.mark.skipif(not has_ipv6(), reason="this kernel has no IPv6")
class TestIpv6:
    """With a hosts file of the test's own. Each server says which address it has."""

    HOSTS = "::1 six.test\n::1 both.test\n127.0.0.1 both.test\n"
    PORTS = range(7100, 7106)

    @pytest.fixture(scope="class")
    @classmethod
    def session(cls, tmp_path_factory):
        if os.geteuid() != 0:
            pytest.skip("needs root, to mount a hosts file")
        hosts = tmp_path_factory.mktemp("etc") / "hosts"
        hosts.write_text(cls.HOSTS)
        prefix = ["unshare", "--mount", "sh", "-ec", 'mount --bind "$0" /etc/hosts; exec "$@"']
        flags = ["--allow-private=::1", "--allow-private=127.0.0.1"]
        flags += [f"--map-host=mapped.test:{port}=[::1]:{port}" for port in cls.PORTS]
        with (
            Manager(*flags, prefix=[*prefix, hosts]) as manager,
            manager.create(kind="shell", allow=[f"*.test:{p}" for p in cls.PORTS]) as session,
        ):
            yield session

    @pytest.mark.parametrize(
        ("port", "name", "alive", "silent"),
        [
            (PORTS[0], "six.test", "::1", None),
            (PORTS[1], "mapped.test", "::1", None),
            (PORTS[2], "both.test", "::1", None),
            (PORTS[3], "both.test", "127.0.0.1", None),
            (PORTS[4], "both.test", "::1", "127.0.0.1"),
            (PORTS[5], "both.test", "127.0.0.1", "::1"),
        ],
    )
    def test_the_address_that_is_alive_is_reached(self, session, port, name, alive, silent):
        with ExitStack() as stack:
            stack.enter_context(Server(lambda client: client.sendall(alive.encode()), alive, port))
            if silent:
                # Once its queue is full, a listener drops new connections without a word.
                family = socket.AF_INET6 if ":" in silent else socket.AF_INET
                stack.enter_context(socket.create_server((silent, port), family=family, backlog=0))
                stack.enter_context(socket.create_connection((silent, port)))
            script = f"""
                import socket
                connection = socket.create_connection(({name!r}, {port}), {AT_ONCE_MS / 1000})
                print(connection.makefile().read())
                """
            assert python(session, script) == alive
