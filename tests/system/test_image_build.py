"""`deskbox image build` and `deskbox setup`, with the real mmdebstrap and a mirror on loopback."""

import ctypes
import json
import os
import shlex
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from harness.debian import Mirror, repository, unpack
from harness.host import descendants, processes
from harness.images import busybox_files, import_image, root_of
from harness.made_up import made_up_host
from harness.manager import Manager
from harness.pixels import find_colour
from harness.user import IS_ROOT
from harness.waiting import eventually

BUILD_TIMEOUT_S = 1200
USERS = [pytest.param(False, id="self")] + [pytest.param(True, id="ordinary")] * IS_ROOT

# What the host lends to a build, or has and should not lend. Each has this word in it.
MARK = "zq7private"

SCRIPT = r"""
hello >/opt/greeting
apt-get install -y -qq procps >/dev/null
echo mine >/home/agent/file && chown agent: /home/agent/file
printf 'clear\033[2J %s\n' "$http_proxy"

refused() { if "$@" 2>/dev/null; then echo "allowed: $*"; exit 1; fi; }
refused test -e "$HOST_DIRECTORY"
refused test -e "/proc/1/root/$HOST_DIRECTORY"
refused mount -t tmpfs none /mnt
refused mknod /tmp/disk b 8 0
refused sh -c 'echo other >/proc/sys/kernel/core_pattern'
refused sh -c ': </dev/tty'
refused pgrep deskbox
refused printenv HOST_TOKEN
perl -MSocket -e 'socket S, AF_UNIX, SOCK_STREAM, 0;
    print "reached\n" if connect S, pack_sockaddr_un "\0$ARGV[0]"' "$HOST_DIRECTORY"

# A daemon does not hold up the build.
setsid sleep 100000 &
"""


def build(host, *words, **options):
    return host.run("image", "build", *words, timeout_s=BUILD_TIMEOUT_S, **options)


def record_of(host, name):
    return json.loads((host.store / "images" / name).read_text())


def manager_of(host):
    return Manager(prefix=host.prefix, program=host.program, state_dir=host.state_dir)


def has_socket_scopes():
    """Landlock has them from its version 6, which landlock_create_ruleset tells."""
    return ctypes.CDLL(None).syscall(444, None, 0, 1) >= 6


@pytest.fixture
def host():
    with made_up_host() as host:
        yield host


@pytest.fixture
def mirror():
    with Mirror() as mirror:
        yield mirror


@pytest.mark.parametrize("ordinary", USERS)
def test_build_runs_its_script_apart_from_the_host_and_keeps_nothing_of_it(ordinary):
    login = f"user:{MARK}"
    with (
        made_up_host(ordinary) as host,
        Mirror(login=login) as mirror,
        socket.socket(socket.AF_UNIX) as listener,
    ):
        listener.bind(f"\0{host.directory}")
        listener.listen()
        proxy = f"http://{login}@{mirror.address}"
        host.put("/etc/apt/apt.conf.d/00proxy", f'Acquire::http::Proxy "{proxy}";\n')
        host.put("/etc/apt/auth.conf", f"machine example.com login user password {MARK}\n")
        host.put("/etc/resolv.conf", f"search {MARK}.example.com\n")
        host.put("/etc/hostname", f"{MARK}\n")

        # Only the proxy in apt's settings leads to the mirror.
        done = build(
            host,
            *("tools", "--packages", "hello,", "tzdata", "--setup", "-", "--mirror"),
            f"deb [trusted=yes] http://{login}@mirror.example.com ./",
            input=f"HOST_DIRECTORY={host.directory}\n{SCRIPT}",
            env={"http_proxy": f"http://{login}@127.0.0.1:1", "HOST_TOKEN": MARK},
        )
        assert done.returncode == 0, done.stderr
        assert "  installing essential packages...\n" in done.stderr
        assert "  clear\\x1b[2J http://127.0.0.1:1\n" in done.stderr
        assert MARK not in done.stderr
        assert "reached" not in done.stderr or not has_socket_scopes()

        record = record_of(host, "tools")
        assert done.stdout == record["digest"] + "\n"
        assert host.stored() == ["tools", record["layer"]]
        root = root_of(host.store.parent, record)
        found = subprocess.run(["grep", "-rlF", MARK, root], capture_output=True, text=True)
        assert (found.returncode, found.stdout) == (1, "")
        assert "http://mirror.example.com" in (root / "etc/apt/sources.list").read_text()

        with manager_of(host) as manager, manager.create(kind="shell", image="tools") as box:
            assert box.output("cat /opt/greeting; hello") == "Hello, world!\n" * 2
            assert box.output("stat -c %U file; pgrep -c sleep; true") == "agent\n0\n"
            if IS_ROOT and not ordinary:
                assert box.output("sudo stat -c %U:%G /etc/shadow") == "root:shadow\n"


def test_a_failed_script_leaves_the_earlier_image_and_nothing_else(host, mirror, tmp_path):
    before = import_image(host.store.parent, "tools", busybox_files())
    taken = build(host, "tools", "--mirror", mirror.line)
    assert (taken.returncode, "exists already" in taken.stderr, mirror.requests) == (1, True, [])

    script = tmp_path / "script"
    lines = "#!/usr/bin/perl\nmkdir '/locked', 0; warn \"no luck\\n\"; exit 7;\n"
    script.write_text(lines, encoding="utf-8-sig", newline="\r\n")  # As Windows saves it.
    done = build(host, "tools", "--replace", "--setup", script, "--mirror", mirror.line)
    assert done.returncode == 1
    assert done.stderr.endswith(
        "  no luck\ndeskbox: No image was made: the setup script failed with status 7.\n"
    )
    assert (record_of(host, "tools"), host.stored()) == (before, ["tools", before["layer"]])


def test_a_newer_mmdebstrap_and_another_suite_replace_an_image(host, tmp_path):
    unpack("trixie", tmp_path, "mmdebstrap")
    host.put("/usr/bin/mmdebstrap", (tmp_path / "usr/bin/mmdebstrap").read_text(), 0o755)
    import_image(host.store.parent, "tools", busybox_files())
    with Mirror("trixie") as mirror:
        done = build(host, "tools", "--replace", "--suite", "trixie", "--mirror", mirror.line)
    assert done.returncode == 0, done.stderr
    assert host.stored() == ["tools", record_of(host, "tools")["layer"]]
    with manager_of(host) as manager, manager.create(kind="shell", image="tools") as box:
        assert box.output("cat /etc/debian_version").startswith("13.")


def test_an_unknown_package_is_named_before_any_is_installed(host):
    # A name is no pattern, though this one would match hello.
    host.mounts["mirror"] = f"mount --bind {repository()} {host.tools}"
    line = f"deb [trusted=yes] file:{host.tools} ./"
    done = build(host, "tools", "--packages", "hell.", "--mirror", line)
    assert done.returncode == 1
    assert done.stderr.endswith("Unable to locate package hell.\n"), done.stderr
    assert "installing essential" not in done.stderr
    assert host.stored() == []


def test_debians_servers_are_the_default_and_a_failure_to_fetch_is_told(host, mirror):
    done = build(host, "tools", env={"http_proxy": f"http://{mirror.address}"})
    assert (done.returncode, host.stored()) == (1, [])
    assert "does not have a Release file" in done.stderr.splitlines()[-1]
    assert {url.rpartition(".org/")[2] for url in mirror.requests if "InRelease" in url} == {
        "debian/dists/bookworm/InRelease",
        "debian/dists/bookworm-updates/InRelease",
        "debian-security/dists/bookworm-security/InRelease",
    }


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_build_leaves_nothing(host, mirror, number):
    with host.start("image", "build", "tools", "--mirror", mirror.line, process_group=0) as process:
        assert any("extracting archives" in line for line in process.stderr)
        family = descendants(process.pid)
        os.killpg(process.pid, number)
        rest = process.stderr.read()
    assert family
    eventually(lambda: not family & processes().keys())
    assert str(host.store) not in Path("/proc/self/mountinfo").read_text()

    if number == signal.SIGKILL:
        record = import_image(host.store.parent, "next", busybox_files())
        assert host.stored() == ["next", record["layer"]]
    else:
        assert rest.endswith("deskbox: Interrupted: no image was made.\n")
        assert (process.returncode, host.stored()) == (1, [])


def test_make_run_gives_a_host_with_a_snap_its_desktops(mirror):
    with made_up_host(ordinary=True) as host:
        host.with_snap().tool("sudo", "exit 1")
        host.try_make_run(shlex.join(["--yes", "--mirror", mirror.line]))
        assert host.calls() == []
        assert "Nothing needs setting up" in host.run("setup").stdout

        report = json.loads(host.run("doctor", "--json", timeout_s=BUILD_TIMEOUT_S).stdout)
        assert (report["ok"], report["image"]) == (True, "default"), report

        page = "data:text/html,<body style='background:%23123456'>"
        with manager_of(host) as manager, manager.create(url=page) as box:
            assert box.info["image"] == "default"
            assert find_colour(box.shot(), (0x12, 0x34, 0x56))
