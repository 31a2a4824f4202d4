"""Debian's tinyproxy on loopback, as a company's proxy and as a peer to measure against."""

import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from harness.client import TIMEOUT_S
from harness.waiting import eventually


class Tinyproxy:
    """Use it in `with`. A setting is a line of tinyproxy.conf. `prefix` is as for Manager."""

    def __init__(self, *settings, prefix=()):
        self.scratch = Path(tempfile.mkdtemp(prefix="deskbox-tinyproxy-"))
        # Bound and not listening, it keeps the port from everyone who does not ask for it.
        with socket.socket() as reserved:
            reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            reserved.bind(("127.0.0.1", 0))
            self.port = reserved.getsockname()[1]
            self.start(settings, prefix)

    def start(self, settings, prefix):
        config = self.scratch / "tinyproxy.conf"
        config.write_text("\n".join([f"Port {self.port}", "Listen 127.0.0.1", *settings, ""]))
        with (self.scratch / "log").open("w") as log:
            command = [*prefix, "tinyproxy", "-d", "-c", config]
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        eventually(self.is_listening)

    def is_listening(self):
        assert self.process.poll() is None, self.log()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def log(self):
        return (self.scratch / "log").read_text(errors="replace")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait(TIMEOUT_S)
        shutil.rmtree(self.scratch)
