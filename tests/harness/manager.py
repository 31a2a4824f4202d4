"""A real manager on a port and a state directory of its own, and its sessions."""

import io
import json
import os
import re
import select
import signal
import subprocess
import tempfile
from pathlib import Path

from PIL import Image

from harness.client import TIMEOUT_S, Client

ROOT = Path(__file__).resolve().parents[2]
BUILD = (ROOT / os.environ.get("DESKBOX_BUILD", "build")).resolve()
DESKBOX = BUILD / "deskbox"

# Who owns a session's /etc. Under an ordinary user's manager there is no root inside.
OWNER, SUDO = ("root", "sudo") if os.geteuid() == 0 else ("agent", "env")

SANITIZER_REPORT = re.compile(r"(Address|Leak|UndefinedBehavior)Sanitizer|runtime error:")


def clean_environment(**extra):
    """Without what would point deskbox at someone's own manager, or make at its parent."""
    dropped = "DESKBOX_", "MAKE", "MFLAGS"
    kept = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    return {**kept, "UBSAN_OPTIONS": "print_stacktrace=1", **extra}


def assert_no_sanitizer_report(text):
    report = SANITIZER_REPORT.search(text)
    assert not report, text[max(0, report.start() - 500) :][:8000]


class Manager:
    """Use it in `with`. Leaving it fails if any of its processes wrote a sanitizer report.

    `prefix` goes before the command, to run it as another user, for example. `pool` is the
    value of --pool, or None for its default. `stderr` takes the log in place of a file.
    With TLS, `url` is the plain one that local clients use, and `announced_url` the other.
    """

    def __init__(
        self, *flags, state_dir=None, env=None, prefix=(), program=DESKBOX, pool=0, stderr=None
    ):
        self.scratch = Path(tempfile.mkdtemp(prefix="deskbox-test-"))
        self.state_dir = Path(state_dir or self.scratch / "state")
        self.log_path = self.scratch / "log"
        command = [*prefix, program, "serve", "--listen", "127.0.0.1:0"]
        command += [] if pool is None else ["--pool", str(pool)]
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen(
                [*command, "--state-dir", self.state_dir, *flags],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log if stderr is None else stderr,
                env=clean_environment(**(env or {})),
                text=True,
            )
        ready = select.select([self.process.stdout], [], [], TIMEOUT_S)[0]
        line = self.process.stdout.readline() if ready else ""
        line = f"deskbox: {json.loads(line)['message']}" if line.startswith("{") else line
        assert line.startswith("deskbox: listening on "), self.log()
        self.url = self.announced_url = line.split()[-1]
        if self.url.startswith("https:"):
            self.url = (self.state_dir / "url").read_text().strip()
        self.token = (env or {}).get("DESKBOX_TOKEN")
        self.token = self.token or (self.state_dir / "token").read_text().strip()
        self.client = self.connect()

    def log(self):
        return self.log_path.read_text(errors="replace")

    def connect(self, path="/v1/rpc", token=None):
        return Client(self.url + path, token or self.token)

    def call(self, method, /, **params):
        return self.client.call(method, **params)

    def create(self, **params):
        return Session(self, self.call("session.create", **params))

    def cli(self, *arguments, env=None, **options):
        """Runs the command line against this manager. Its output is bytes."""
        env = clean_environment(DESKBOX_URL=self.url, DESKBOX_TOKEN=self.token) | (env or {})
        options.setdefault("input", b"")
        done = subprocess.run(
            [DESKBOX, *arguments], env=env, capture_output=True, timeout=TIMEOUT_S, **options
        )
        assert_no_sanitizer_report(done.stderr.decode(errors="replace"))
        return done

    def stop(self, number=signal.SIGTERM):
        self.client.close()
        self.process.send_signal(number)
        self.process.stdout.close()
        return self.process.wait(TIMEOUT_S)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        was_running = self.process.returncode is None
        status = self.stop()
        log = self.log()
        if exception[0] or "PYTEST_CURRENT_TEST" in os.environ:
            print(log, end="")
        # A store outlasts the manager, and may be removing layers there too.
        subprocess.run(["rm", "-rf", self.scratch], stderr=subprocess.DEVNULL)
        assert_no_sanitizer_report(log)
        assert f"ended with status {128 + signal.SIGSYS}" not in log, "a filter killed a worker"
        assert status == 0 or not was_running, log


class Session:
    """Use it in `with`, which destroys it."""

    def __init__(self, manager, info):
        self.manager = manager
        self.info = info
        self.id = info["id"]
        self.url = f"{manager.url}/v1/sessions/{self.id}"
        self.client = Client(f"{self.url}/rpc", manager.token)

    def call(self, method, /, **params):
        return self.client.call(method, **params)

    def run(self, command, **params):
        return self.call("exec.run", command=command, **params)

    def output(self, command, **params):
        """The standard output of a command that has to succeed."""
        result = self.run(command, **params)
        assert result["exit_code"] == 0, result
        return result["stdout"]

    def python(self, script):
        """The standard output of a Python script that has to succeed."""
        done = self.call("exec.run", argv=["python3", "-c", script])
        assert done["exit_code"] == 0, done["stderr"]
        return done["stdout"]

    def shot(self, **params):
        png = self.call("screen.shot", **params)["data"]
        return Image.open(io.BytesIO(png)).convert("RGB")

    def ticket(self, role, **params):
        return self.call("session.ticket", role=role, **params)["ticket"]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.client.close()
        self.manager.call("session.destroy", session=self.id)
