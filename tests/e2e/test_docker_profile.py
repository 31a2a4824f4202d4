"""What can be checked of docker/ with no Docker."""

import json
import re
import subprocess
import sys

import pytest

from harness.client import TIMEOUT_S
from harness.manager import ROOT, Manager, clean_environment
from harness.tls import Authority


def test_the_seccomp_profile_follows_our_filters():
    made = subprocess.check_output([sys.executable, ROOT / "scripts/seccomp_profile.py"], text=True)
    assert made == (ROOT / "docker/seccomp.json").read_text(), "Run `make docs`."


@pytest.mark.parametrize("has_tls", [False, True])
def test_the_health_check_finds_the_manager(tmp_path, has_tls):
    dockerfile = (ROOT / "docker/Dockerfile").read_text()
    command = json.loads(re.search(r"^HEALTHCHECK [^[]*(.*)", dockerfile, re.MULTILINE)[1])
    env = clean_environment(DESKBOX_STATE_DIR=str(tmp_path / "state"))

    def status():
        return subprocess.run(command, env=env, timeout=TIMEOUT_S).returncode

    flags = Authority(tmp_path).issue().flags if has_tls else []
    with Manager(*flags, state_dir=tmp_path / "state"):
        assert status() == 0
    assert status() != 0
