"""A person's own browser: the host's Chromium, headless and with its sandbox on."""

import contextlib
import os
import subprocess
import tempfile
from pathlib import Path

from harness.client import TIMEOUT_S

NOBODY = 65534
COMMAND = "exec chromium --headless --disable-gpu --no-proxy-server --no-first-run"
COMMAND += " --password-store=basic --log-level=3 --user-data-dir=."


@contextlib.contextmanager
def chromium(words, stdin=subprocess.DEVNULL):
    """Gives its profile's directory. `words` end its command line in the shell."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        # Its sandbox refuses to run as root.
        identity = {}
        if os.geteuid() == 0:
            identity = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
            os.chown(home, NOBODY, NOBODY)

        env = {"HOME": home, "TMPDIR": home, "PATH": os.defpath}
        command = ["sh", "-c", f"{COMMAND} {words}"]
        process = subprocess.Popen(command, stdin=stdin, cwd=home, env=env, **identity)
        try:
            yield Path(home)
        finally:
            process.terminate()
            process.wait(TIMEOUT_S)
