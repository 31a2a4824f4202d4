"""Servers and callers on both sides of a session's ports."""

import re
import socket
import subprocess

from harness.client import TIMEOUT_S
from harness.manager import DESKBOX, assert_no_sanitizer_report, clean_environment
from harness.waiting import eventually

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


def listening(session):
    return session.call("port.list")["ports"]


def call_from(session, port, host="127.0.0.1", client=None):
    """Starts a caller in the session, and returns a function that waits for its result."""
    client = client or session.client
    request = client.send("exec.run", argv=["python3", "-c", CALL, host, str(port)])
    return lambda: client.wait(request)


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
