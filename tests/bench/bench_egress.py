"""The proxy beside tinyproxy and a direct connection, with every server on loopback.

deskbox's client is inside a session, and so also crosses the veth pair. Neither proxy decrypts, so
all but one row send a real ClientHello and then bytes that nobody encrypts.
"""

import re
import resource
import ssl
import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from harness import host
from harness.manager import Manager
from harness.tinyproxy import Tinyproxy
from harness.waiting import eventually

TURNS = 5
LARGE = 512 << 20
ENCRYPTED = 128 << 20
SMALL = 1000
CONNECTIONS = 2000
HELD = 1000
MIB = 1 << 20
RESPONSE_HEAD = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % SMALL

# For each name: how its server ends a connection, and the size of its answer.
SERVERS = {"large": ("serve", LARGE), "small": ("serve", SMALL), "held": ("keep", SMALL)}


def hello(name):
    out = ssl.MemoryBIO()
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_bio(ssl.MemoryBIO(), out, False, name)
    with suppress(ssl.SSLWantReadError):
        tls.do_handshake()
    return out.read()


def get(target, authority):
    return f"GET {target} HTTP/1.1\r\nHost: {authority}\r\nConnection: close\r\n\r\n".encode()


def cpu_seconds(pid):
    """Of all its threads, also those that have ended. This is clock_getcpuclockid's formula."""
    return time.clock_gettime(~pid << 3 | 2) if pid else 0


def resident_mib(pid):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


@contextmanager
def running(*argv):
    """Yields the first line that the command prints."""
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


class Direct:
    """A way from a client to the servers. `pid` is that of the proxy on it."""

    pid = None

    def __init__(self, traffic, ports):
        self.traffic, self.ports = traffic, ports

    def aim(self, name, port):
        """Where to connect, what to ask a proxy there, and what to send then."""
        request = hello(name) if port == 443 else get("/", name)
        return "127.0.0.1", self.ports[name, port], b"", request

    def command(self, mode, server, port, count):
        address, first_port, connect, request = self.aim(f"{server}.test", port)
        words = mode, address, first_port, connect.hex(), request.hex(), SERVERS[server][1], count
        return [str(word) for word in (self.traffic, *words)]

    def curl_options(self, name):
        return ["--noproxy", "*", "--connect-to", f"::127.0.0.1:{self.ports[name, 443]}"]

    def output(self, argv):
        return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True).stdout


class Tiny(Direct):
    def __init__(self, traffic, ports, tinyproxy):
        super().__init__(traffic, ports)
        self.port, self.pid = tinyproxy.port, tinyproxy.process.pid

    def aim(self, name, port):
        server = f"127.0.0.1:{self.ports[name, port]}"
        if port == 443:
            return (
                "127.0.0.1",
                self.port,
                f"CONNECT {server} HTTP/1.1\r\n\r\n".encode(),
                hello(name),
            )
        return "127.0.0.1", self.port, b"", get(f"http://{server}/", server)

    def curl_options(self, name):
        return [*super().curl_options(name), "--noproxy", "", "-x", f"127.0.0.1:{self.port}"]


class Deskbox(Direct):
    def __init__(self, traffic, ports, session):
        super().__init__("/tmp/traffic", ports)
        self.session = session
        self.pid = host.session_processes(session.manager.process.pid, session.id)["deskbox-proxy"]
        session.call("file.write", path=self.traffic, data=traffic.read_bytes())
        session.output(f"chmod +x {self.traffic}")

    def aim(self, name, port):
        return name, port, *super().aim(name, port)[2:]

    def curl_options(self, name):
        return []

    def output(self, argv):
        done = self.session.call("exec.run", argv=argv)
        assert done["exit_code"] == 0, done
        return done["stdout"]


def in_turns(ways, command):
    """For each way, the median seconds that the command reports, and that its proxy computes."""
    samples = [[] for _ in ways]
    for _ in range(TURNS):
        for way, taken in zip(ways, samples, strict=True):
            before = cpu_seconds(way.pid)
            seconds = float(way.output(command(way)))
            taken.append((seconds, cpu_seconds(way.pid) - before))
    return [tuple(map(statistics.median, zip(*taken, strict=True))) for taken in samples]


def row(*cells):
    print("|", " | ".join(cells), "|")


def compare(work, ways, command, amount):
    results = (ours, our_cpu), (theirs, their_cpu), _ = in_turns(ways, command)
    rates = [f"{amount / seconds:,.0f}" for seconds, _ in results]
    cpu = f"{our_cpu / amount * 1e6:.0f} against {their_cpu / amount * 1e6:.0f}"
    row(work, *rates, f"{theirs / ours:.2f}", cpu)


def rates(ways, site):
    def fetch(*arguments):
        return lambda way: way.command("fetch", *arguments)

    def curl(way):
        options = ["-fsSk", "-o", "/dev/null", "-w", "%{time_total}", *way.curl_options(site.name)]
        return ["curl", *options, f"https://{site.name}/large"]

    site.add("/large", bytes(ENCRYPTED))
    compare("One download on port 443, MiB/s", ways, fetch("large", 443, 1), LARGE / MIB)
    compare("The same, with curl and Python doing TLS", ways, curl, ENCRYPTED / MIB)
    del site.pages["/large"]
    for port in (443, 80):
        work = f"New connections a second, port {port}"
        compare(work, ways, fetch("small", port, CONNECTIONS), CONNECTIONS)


def held(ours, theirs):
    def is_holding():
        log = ours.session.call("egress.log")["entries"]
        return sum(entry["host"] == "held.test" and entry["received"] > 0 for entry in log) == HELD

    ours.session.client.send("exec.run", argv=ours.command("hold", "held", 443, HELD))
    eventually(is_holding)
    with running(*theirs.command("hold", "held", 443, HELD)) as seconds:
        assert seconds
        sizes = [f"{resident_mib(way.pid):.1f}" for way in (ours, theirs)]
    row(f"{HELD:,} open connections, MiB resident", *sizes, "", "", "")


def rule_counts(manager, traffic, ports):
    """The rule that matches comes last, and is a wildcard."""
    with ExitStack() as stack:
        ways = []
        for count in (10, 10000):
            allow = [f"{'*.' * (i % 2)}host{i}.test" for i in range(count - 1)] + ["*.test"]
            session = stack.enter_context(manager.create(kind="shell", allow=allow))
            ways.append(Deskbox(traffic, ports, session))
        results = in_turns(ways, lambda way: way.command("fetch", "small", 443, CONNECTIONS))
    few, many = (cpu / CONNECTIONS * 1e6 for _, cpu in results)
    print(f"\nA connection takes {many:.0f} µs of the proxy's CPU with 10,000 rules,", end=" ")
    print(f"and {few:.0f} with 10: {many / few:.2f} times as much.")


def run(manager, site, urls):
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with ExitStack() as stack:
        enter = stack.enter_context
        traffic = Path(enter(tempfile.TemporaryDirectory())) / "traffic"
        source = Path(__file__).with_name("traffic.c")
        subprocess.run(["cc", "-O2", "-D_GNU_SOURCE", "-o", traffic, source], check=True)

        ports = {(site.name, 443): site.servers[443].server_port}
        for server, (mode, size) in SERVERS.items():
            port = int(enter(running(traffic, mode, RESPONSE_HEAD.hex(), str(size))))
            ports[f"{server}.test", 80] = ports[f"{server}.test", 443] = port

        flags = [f"--map-host={name}:{port}=127.0.0.1:{to}" for (name, port), to in ports.items()]
        mapped = enter(Manager(*flags))
        settings = "LogLevel Critical", f"MaxClients {2 * HELD}", "Timeout 600"
        tinyproxy = enter(Tinyproxy(*settings, prefix=["prlimit", f"--nofile={most_files}"]))
        ours = Deskbox(traffic, ports, enter(mapped.create(kind="shell", allow=["*.test"])))
        theirs = Tiny(traffic, ports, tinyproxy)

        print("\n## Egress\n")
        row("Work", "deskbox", "tinyproxy", "Direct", "Times tinyproxy", "Proxy's CPU for each, µs")
        print("|---|---|---|---|---|---|")
        rates([ours, theirs, Direct(traffic, ports)], site)
        held(ours, theirs)
        rule_counts(mapped, traffic, ports)
