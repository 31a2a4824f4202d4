"""`deskbox doctor`, and `deskbox serve` on a machine that lacks something."""

import json
import subprocess

import pytest

from harness.client import TIMEOUT_S
from harness.host import in_mount_namespace
from harness.manager import DESKBOX, assert_no_sanitizer_report, clean_environment
from harness.user import IS_ROOT, ordinary_user

NO_CHROMIUM = in_mount_namespace("mount --bind /dev/null /usr/bin/chromium")
NO_USER_NAMESPACES = [
    *("unshare", "--map-root-user", "sh", "-ec"),
    'echo 0 >/proc/sys/user/max_user_namespaces; exec "$@"',
    "sh",
]

LACKS = [
    pytest.param(NO_CHROMIUM, "chromium", "`deskbox setup`", id="chromium"),
    pytest.param(NO_USER_NAMESPACES, "user namespaces", "max_user_namespaces", id="namespaces"),
    pytest.param(["unshare", "--map-root-user"], "host ids", "an ordinary user", id="ids"),
]


def deskbox(*arguments, prefix=(), program=DESKBOX):
    done = subprocess.run(
        [*prefix, program, *arguments],
        env=clean_environment(),
        capture_output=True,
        text=True,
        timeout=TIMEOUT_S,
    )
    assert_no_sanitizer_report(done.stderr)
    return done


def test_doctor_passes_here_and_leaves_nothing(tmp_path):
    done = deskbox("doctor", "--state-dir", tmp_path)
    assert done.returncode == 0, done.stdout
    assert "ok       chromium\n" in done.stdout
    assert "Sessions can start here" in done.stdout
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(not IS_ROOT, reason="every other test already runs as an ordinary user")
def test_doctor_tells_an_ordinary_user_what_is_not_writable():
    with ordinary_user() as user:
        done = deskbox("doctor", "--json", "--state-dir", user.pop("state_dir"), **user)
    report = json.loads(done.stdout)
    assert (done.returncode, report["ok"], report["mode"]) == (0, True, "single-user")
    assert "/usr" in report["not_writable"]
    assert {check["status"] for check in report["checks"] if check["required"]} == {"ok"}


@pytest.mark.parametrize(("prefix", "name", "fix"), LACKS)
def test_doctor_names_what_is_missing_and_the_fix(prefix, name, fix, tmp_path):
    done = deskbox("doctor", "--json", "--state-dir", tmp_path, prefix=prefix)
    report = json.loads(done.stdout)
    assert (done.returncode, report["ok"]) == (1, False)
    failed = [check for check in report["checks"] if check["status"] == "failed"]
    assert any(check["name"] == name and fix in check["fix"] for check in failed), failed


@pytest.mark.parametrize(("prefix", "name", "fix"), LACKS[1:])
def test_serve_refuses_with_one_line(prefix, name, fix, tmp_path):
    done = deskbox("serve", "--listen", "127.0.0.1:0", "--state-dir", tmp_path, prefix=prefix)
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert fix in line


def test_serve_refuses_a_cgroup_that_does_not_exist(tmp_path):
    flags = ["--listen", "127.0.0.1:0", "--state-dir", tmp_path, "--cgroup", "/no/such/cgroup"]
    done = deskbox("serve", *flags)
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert "--cgroup /no/such/cgroup cannot be used" in line


def test_help_has_an_example_and_a_wrong_option_is_named():
    assert "Example:" in deskbox("doctor", "--help").stdout
    done = deskbox("doctor", "--nonsense")
    assert done.returncode == 2
    assert "--nonsense" in done.stderr
