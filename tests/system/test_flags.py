"""Every flag of `deskbox serve` that takes a value refuses a bad one with one line."""

import json
import re
import subprocess

import pytest

from harness.client import TIMEOUT_S
from harness.manager import DESKBOX, Manager, clean_environment

ORIGINS = ["*", "example.com", "http://:", "http://[", "http://[x]", "http://a:99999"]
ORIGINS += ["https://a:b:c", "https://a:443", "http://a:080", "https://A", "https://a\r\nb"]

# "file" is a regular file of junk in the working directory.
BAD = {
    "--listen": ["127.0.0.1:99999", "[::1]", ":80"],
    "--state-dir": ["file", "file/below"],
    "--data-dir": ["file", "file/below"],
    "--share": ["app", "app=", "=.", "app=missing", "app=file", "../app=."],
    "--image": ["missing", "../up"],
    "--cgroup": ["missing", "file", "."],
    "--max-sessions": ["0", "1.5", "9" * 20],
    "--pool": ["-1", "257"],
    "--client-memory": ["1", "1G"],
    "--drain-timeout": ["0", "soon"],
    "--log-format": ["xml"],
    "--map-host": ["a.test:80=", "a.test:0=127.0.0.1:1"],
    "--allow-private": ["10.0.0.0/99"],
    "--upstream-proxy": ["socks5://a.test:1", "http://a.test:99999"],
    "--upstream-ca": ["missing", "file", "."],
    "--allow-origin": ORIGINS,
    "--public-url": ORIGINS,
}
HELP = subprocess.check_output([DESKBOX, "serve", "--help"], text=True)


def refusal(directory, *flags, status=2):
    (directory / "file").write_text("junk\n")
    command = [DESKBOX, "serve", "--listen=127.0.0.1:0", "--pool=0", "--state-dir=state", *flags]
    options = {"env": clean_environment(), "capture_output": True, "text": True}
    done = subprocess.run(command, cwd=directory, timeout=TIMEOUT_S, **options)
    assert done.returncode == status and done.stdout == ""
    (line,) = done.stderr.splitlines()
    return line


@pytest.mark.parametrize("flag", re.findall(r"^ +(--[a-z-]+) [A-Z]", HELP, re.MULTILINE))
def test_a_bad_value_stops_the_start(tmp_path, flag):
    assert flag in refusal(tmp_path, flag)
    for value in "", "--keep-sessions":
        assert flag in refusal(tmp_path, flag, value)
    for value in BAD.get(flag, []):
        line = refusal(tmp_path, flag, value, status=1 if flag == "--cgroup" else 2)
        assert re.search(flag[2:].replace("-", "."), line), value


@pytest.mark.parametrize(
    "flag, process, status",
    [
        ("--pool=-1", "manager", 2),
        ("--map-host=x", "proxy", 2),
        ("--image=missing", "launcher", 2),
        ("--cgroup=missing", "launcher", 1),
    ],
)
def test_the_refusal_is_in_the_logs_format(tmp_path, flag, process, status):
    record = json.loads(refusal(tmp_path, "--log-format=json", flag, status=status))
    assert (record["process"], record["level"]) == (process, "error")


def test_origins_as_browsers_send_them_are_taken():
    origins = "http://localhost:3000", "https://[2001:db8::1]:8443", "http://a.example.com:443"
    with Manager(*(f"--allow-origin={origin}" for origin in origins)) as manager:
        assert manager.call("node.get")["state"] == "serving"
