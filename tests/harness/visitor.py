"""A person's own browser: the host's Chromium with its sandbox on, driven by Playwright."""

import contextlib
import os
import subprocess
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from harness.cdp import connect
from harness.client import TIMEOUT_S
from harness.waiting import eventually

NOBODY = 65534
FLAGS = "--headless --remote-debugging-port=0 --disable-gpu --no-proxy-server --no-first-run"
FLAGS += " --password-store=basic --log-level=3 --user-data-dir=."


@contextlib.contextmanager
def visitor():
    """Gives a Playwright browser."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        # Its sandbox refuses to run as root.
        identity = {}
        if os.geteuid() == 0:
            identity = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
            os.chown(home, NOBODY, NOBODY)

        env = {"HOME": home, "TMPDIR": home, "PATH": os.defpath}
        process = subprocess.Popen(["chromium", *FLAGS.split()], cwd=home, env=env, **identity)
        try:
            announced = Path(home, "DevToolsActivePort")
            port = eventually(lambda: announced.exists() and announced.read_text().split())[0]
            with (
                sync_playwright() as playwright,
                connect(playwright, f"http://127.0.0.1:{port}") as browser,
            ):
                yield browser
        finally:
            process.terminate()
            process.wait(TIMEOUT_S)
