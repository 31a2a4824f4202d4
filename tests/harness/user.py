"""Running deskbox as an ordinary user, from tests that run as root."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness.manager import BUILD

IS_ROOT = os.geteuid() == 0
needs_root = pytest.mark.skipif(not IS_ROOT, reason="needs root")

# Belongs to nobody on any usual machine.
ORDINARY_UID = 54321


@contextmanager
def ordinary_user():
    """For root. Gives the prefix, program and state_dir with which another user runs deskbox."""
    with tempfile.TemporaryDirectory(prefix="deskbox-test-") as name:
        home = Path(name)
        shutil.copy(BUILD / "deskbox", home)
        for folder in "libexec", "share":
            shutil.copytree(BUILD / folder, home / folder)
        (home / "state").mkdir(mode=0o700)
        for path in home, *home.rglob("*"):
            os.chown(path, ORDINARY_UID, ORDINARY_UID)
        ids = [f"--reuid={ORDINARY_UID}", f"--regid={ORDINARY_UID}", "--clear-groups"]
        yield {
            "prefix": ["setpriv", *ids],
            "program": home / "deskbox",
            "state_dir": home / "state",
        }
