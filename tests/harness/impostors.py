"""Stand-ins for the parts of a session that deskbox must not believe."""

import contextlib
import os
import signal
import socket
import struct
import tempfile
from pathlib import Path

from harness import host
from harness.client import TIMEOUT_S, pack_frame, unpack_frame
from harness.manager import Manager, Session
from harness.waiting import eventually


def restart_display(session):
    """The next one has to connect to X anew. Returns its pid."""

    def display():
        return host.session_processes(session.manager.process.pid, session.id).get(
            "deskbox-display"
        )

    old = eventually(display)
    os.kill(old, signal.SIGKILL)
    return eventually(lambda: (new := display()) != old and new)


@contextlib.contextmanager
def lying_x_server(session, lie):
    """Whoever connects to X by its path meanwhile gets fake_x.py."""
    script = Path(__file__).with_name("fake_x.py").read_bytes()
    session.call("file.write", path="/tmp/fake_x.py", data=script)
    pid = int(session.output(f"python3 /tmp/fake_x.py {lie} >/tmp/pid 2>/dev/null; cat /tmp/pid"))
    try:
        yield
    finally:
        session.output(f"kill -KILL {pid}; tail -s 0.01 --pid={pid} -f /dev/null")


def message(fields, tail=b""):
    frame = pack_frame(fields, tail)
    return struct.pack(">I", len(frame)) + frame


class FakeGuest:
    """Listens where the manager looks for a session's guest."""

    def __init__(self, directory):
        fd = os.open(directory, os.O_PATH)
        path = f"/proc/self/fd/{fd}/guest"
        os.unlink(path)
        self.listener = socket.create_server(path, family=socket.AF_UNIX)
        self.listener.settimeout(TIMEOUT_S)
        os.chmod(path, 0o666)
        os.close(fd)

    @contextlib.contextmanager
    def asked(self):
        """Gives the manager's next connection and the id of its first call."""
        with self.listener.accept()[0] as connection, connection.makefile("rb") as stream:
            connection.settimeout(TIMEOUT_S)
            call, _ = unpack_frame(stream.read(struct.unpack(">I", stream.read(4))[0]))
            yield connection, call["id"]

            # The manager has let go of this connection before a test makes it need another.
            with contextlib.suppress(ConnectionError):
                connection.shutdown(socket.SHUT_WR)
                while stream.read1():
                    pass


@contextlib.contextmanager
def session_with_fake_guest():
    """Gives a shell session and its FakeGuest, under a second manager that has to connect anew."""
    with tempfile.TemporaryDirectory(prefix="deskbox-test-") as name:
        with Manager("--keep-sessions", state_dir=name) as first:
            info = first.call("session.create", kind="shell")
        guest = FakeGuest(Path(name, "sessions", info["id"]))
        with guest.listener, Manager(state_dir=name) as second, Session(second, info) as session:
            yield session, guest
