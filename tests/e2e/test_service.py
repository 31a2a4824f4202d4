"""What a package and a service manager rely on: the version, readiness, the token's group."""

import grp
import json
import os
import socket
import subprocess
import tomllib

import pytest

from harness.client import TIMEOUT_S
from harness.manager import DESKBOX, ROOT, Manager, clean_environment


def test_all_parts_have_one_version():
    name, version = subprocess.check_output([DESKBOX, "--version"], text=True).split()
    api = json.loads(subprocess.check_output([DESKBOX, "serve", "--print-api"]))
    python = tomllib.loads((ROOT / "clients/python/pyproject.toml").read_text())["project"]
    node = [json.loads((ROOT / f).read_text()) for f in ("package.json", "package-lock.json")]
    assert name == "deskbox"
    assert {part["version"] for part in (api["info"], python, *node)} == {version}


@pytest.mark.parametrize("is_abstract", [False, True])
def test_systemd_is_told_when_the_manager_is_ready(tmp_path, is_abstract):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.settimeout(TIMEOUT_S)
        systemd.bind("\0" * is_abstract + f"{tmp_path}/notify")
        with Manager(env={"NOTIFY_SOCKET": "@" * is_abstract + f"{tmp_path}/notify"}):
            assert systemd.recv(100) == b"READY=1"


def test_a_group_can_be_given_the_token():
    group = next((g for g in grp.getgrall() if g.gr_gid == (os.getegid() or 1)), None)
    if not group:
        pytest.skip("this user's group has no name")
    with Manager("--token-group", group.gr_name) as manager:
        status = (manager.state_dir / "token").stat()
        assert (status.st_gid, status.st_mode & 0o777) == (group.gr_gid, 0o640)


def test_an_unknown_group_stops_the_start(tmp_path):
    command = [DESKBOX, "serve", "--state-dir", tmp_path, "--token-group", "no-such-group"]
    done = subprocess.run(
        command, capture_output=True, text=True, env=clean_environment(), timeout=TIMEOUT_S
    )
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2 and 'there is no group "no-such-group"' in line
    assert (tmp_path / "token").stat().st_mode & 0o777 == 0o600
