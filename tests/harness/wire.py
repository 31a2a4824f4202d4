"""Raw connections through the proxy: scripts for inside a session, and a server to reach."""

import json
import queue
import socketserver
import textwrap
import threading
from contextlib import suppress

from harness.host import session_processes

# What every script inside a session starts with.
PRELUDE = r"""
import json, socket, ssl, struct, time
socket.setdefaulttimeout(60)

def connect(host, port):
    return socket.create_connection((host, port))

def read_all(connection):
    parts = []
    try:
        while part := connection.recv(1 << 20):
            parts.append(part)
    except ConnectionResetError:
        parts.append(b"<reset>")
    return b"".join(parts)

def hello(name):
    out = ssl.MemoryBIO()
    tls = ssl._create_unverified_context().wrap_bio(ssl.MemoryBIO(), out, server_hostname=name)
    try:
        tls.do_handshake()
    except ssl.SSLWantReadError:
        return out.read()

def result(value):
    print(json.dumps(value, default=lambda data: data.decode("latin-1")))
"""


def python(session, script):
    """Runs a script inside, and returns what it gave to result(). Bytes come back as text."""
    return json.loads(session.python(PRELUDE + textwrap.dedent(script)))


def talk(session, host, port, data):
    """Sends data, and returns all that comes until the connection closes."""
    return python(
        session,
        f"""
        try:
            connection = connect({host!r}, {port})
            connection.sendall({data!r})
        except ConnectionResetError:
            result("<reset>")
        else:
            result(read_all(connection))
        """,
    )


def fetch(session, url, options=""):
    done = session.run(f"curl -s -w '\n%{{http_code}}' {options} {url}")
    body, _, status = done["stdout"].rpartition("\n")
    return int(status), body


def proxy_of(session):
    """Its pid on the host, or None while it is being restarted."""
    return session_processes(session.manager.process.pid, session.id).get("deskbox-proxy")


def entries(session):
    return session.call("egress.log")["entries"]


def last_decision(session):
    entry = entries(session)[-1]
    return entry["host"], entry["port"], entry["verdict"], entry["reason"]


def read_until(connection, end):
    data = b""
    while not data.endswith(end) and (byte := connection.recv(1)):
        data += byte
    return data


class RawServer(socketserver.ThreadingTCPServer):
    """Gives each connection to `speak`, and queues what that returns in `heard`."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, address="127.0.0.1", port=0):
        super().__init__((address, port), None)
        self.port = self.server_address[1]
        self.script(lambda connection: connection.sendall(address.encode()))
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def script(self, speak):
        self.speak = speak
        self.connections = 0
        self.heard = queue.Queue()

    def finish_request(self, connection, address):
        self.connections += 1
        with suppress(OSError):
            self.heard.put(self.speak(connection))

    def answer_with(self, response):
        def speak(connection):
            head = read_until(connection, b"\r\n\r\n")
            connection.sendall(response)
            return head

        self.script(speak)

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()
