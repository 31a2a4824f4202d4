"""A command on a terminal of its own, with a person at the keys."""

import os
import select
import subprocess
import termios

from harness.client import TIMEOUT_S

CTRL_C = "\x03"


class Terminal:
    """Use it in `with`. `size` is in rows and columns."""

    def __init__(self, command, size=(24, 80)):
        self.fd, theirs = os.openpty()
        termios.tcsetwinsize(self.fd, size)
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command], stdin=theirs, stdout=theirs, stderr=theirs
        )
        os.close(theirs)
        self.unread = b""

    def type(self, text):
        os.write(self.fd, text.encode())

    def wait_for(self, text):
        """Reads up to the end of that text."""
        while text.encode() not in self.unread:
            assert select.select([self.fd], [], [], TIMEOUT_S)[0], self.unread
            try:
                self.unread += os.read(self.fd, 4096)
            except OSError:
                raise AssertionError(f"it ended after {self.unread!r}") from None
        self.unread = self.unread.partition(text.encode())[2]

    def status(self):
        return self.process.wait(TIMEOUT_S)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        os.close(self.fd)
        self.process.kill()
        self.process.wait()
