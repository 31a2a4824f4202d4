"""Hosts that are not Debian, made up in a private mount namespace. The real one never changes."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from harness.client import TIMEOUT_S
from harness.host import in_mount_namespace
from harness.manager import DESKBOX, ROOT, assert_no_sanitizer_report, clean_environment
from harness.user import ordinary_user

SNAP_WRAPPER = '#!/bin/sh\nexec /snap/bin/chromium "$@"\n'


class Host:
    """`prefix`, `program` and `state_dir` say how its user runs deskbox, as for a Manager."""

    def __init__(self, directory, prefix=(), program=DESKBOX, state_dir=None):
        self.directory = directory
        self.user_prefix = list(prefix)
        self.program = program
        self.state_dir = state_dir or directory / "state"
        self.store = self.state_dir / "data/store"
        self.mounts = {}
        self.tools = directory / "tools"
        self.tools.mkdir()
        self.log = directory / "log"
        self.log.touch()
        self.log.chmod(0o666)
        self.env = {"PATH": f"{self.tools}:{os.environ['PATH']}"}

    @property
    def prefix(self):
        return [*in_mount_namespace("; ".join(self.mounts.values()) or ":"), *self.user_prefix]

    def put(self, path, text, mode=0o644):
        """Adds or replaces a file below /etc or /usr."""
        top = Path(path).parts[1]
        file = self.directory / path[1:]
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        file.chmod(mode)
        self.mounts[top] = f"mount -t overlay -o lowerdir={self.directory}/{top}:/{top} none /{top}"

    def with_snap(self):
        self.put("/usr/bin/chromium", SNAP_WRAPPER, 0o755)
        return self

    def limit_user_namespaces(self, label="unconfined", value=1):
        """As AppArmor would show it. label is that of the command. Returns /etc/apparmor.d."""
        self.put("/etc/apparmor.d/README", "")
        profiles = self.directory / "profiles"
        profiles.mkdir(exist_ok=True)
        profiles.chmod(0o777)
        self.mounts["apparmor"] = (
            f"mount --bind {profiles} /etc/apparmor.d; mount -t tmpfs none /proc/sys/kernel; "
            f"echo {value} >/proc/sys/kernel/apparmor_restrict_unprivileged_userns; "
            "mount -t tmpfs none /proc/$$/attr; mkdir /proc/$$/attr/apparmor; "
            f"echo {shlex.quote(label)} >/proc/$$/attr/apparmor/current"
        )
        return profiles

    def tool(self, name, script=""):
        """Stands in for a program in PATH, and logs its calls."""
        (self.tools / name).write_text(f'#!/bin/sh\necho {name} "$@" >>{self.log}\n{script}\n')
        (self.tools / name).chmod(0o755)

    def calls(self):
        return self.log.read_text().splitlines()

    def start(self, *words, env=None, **options):
        options = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, **options}
        return subprocess.Popen(
            [*self.prefix, self.program, *words, "--state-dir", self.state_dir],
            env=clean_environment(**self.env, **(env or {})),
            stdout=subprocess.PIPE,
            text=True,
            **options,
        )

    def run(self, *words, timeout_s=TIMEOUT_S, input=None, **options):
        options |= {} if input is None else {"stdin": subprocess.PIPE}
        with self.start(*words, **options) as process:
            try:
                stdout, stderr = process.communicate(input, timeout_s)
            finally:
                process.kill()
        assert_no_sanitizer_report(stderr)
        return subprocess.CompletedProcess(words, process.returncode, stdout, stderr)

    def start_make_run(self, setup=""):
        """In a copy of the checkout that its user can read, with nothing to install or compile."""
        checkout = self.directory / "checkout"
        for folder in "scripts", "clients/examples", "clients/typescript/src":
            shutil.copytree(ROOT / folder, checkout / folder, dirs_exist_ok=True)
        shutil.copy(ROOT / "Makefile", checkout)
        subprocess.run(["chmod", "-R", "a+rX", checkout], check=True)
        words = ["run", "-o", "deps", "MAKE=true", f"BUILD={self.program.parent}", f"SETUP={setup}"]
        return subprocess.Popen(
            [*self.prefix, "make", *words],
            cwd=checkout,
            env=clean_environment(**self.env, DESKBOX_STATE_DIR=str(self.state_dir)),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            process_group=0,
        )

    def try_make_run(self, setup=""):
        """Waits for its desktop, presses Ctrl-C, and gives all that it printed."""
        printed = ""
        with self.start_make_run(setup) as process:
            for line in process.stdout:
                printed += line
                if line.startswith("Ctrl-C"):
                    os.killpg(process.pid, signal.SIGINT)
        assert_no_sanitizer_report(printed)
        assert "A desktop is running" in printed, printed
        return printed

    def stored(self):
        """The names of the images, and of all the layers."""
        places = "images", "layers", "trash"
        return [path.name for place in places for path in self.store.glob(f"{place}/*")]


@contextlib.contextmanager
def made_up_host(ordinary=False):
    """With `ordinary`, its user is not root even if this one is."""
    with contextlib.ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="deskbox-test-")))
        directory.chmod(0o755)
        user = stack.enter_context(ordinary_user()) if ordinary and os.geteuid() == 0 else {}
        yield Host(directory, **user)
