"""Starting and stopping the manager."""

import os
import re
import signal
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from harness import host
from harness.client import TIMEOUT_S
from harness.manager import BUILD, DESKBOX, Manager, clean_environment
from harness.waiting import eventually


def refusal(state_dir, *flags, **env):
    """The one line with which serve refuses to start."""
    done = subprocess.run(
        [DESKBOX, "serve", "--listen=127.0.0.1:0", "--state-dir", state_dir, *flags],
        env=clean_environment(**env),
        capture_output=True,
        text=True,
        timeout=TIMEOUT_S,
    )
    assert done.returncode > 0
    assert done.stdout == ""
    assert len(done.stderr.splitlines()) == 1, done.stderr
    return done.stderr


def test_a_port_in_use(manager, tmp_path):
    address = urlsplit(manager.url).netloc
    assert re.search(f"{address}.*in use.*--listen", refusal(tmp_path, "--listen", address))


def test_a_state_directory_in_use(manager):
    assert re.search("in use by another manager.*--state-dir", refusal(manager.state_dir))
    assert (manager.state_dir / "url").read_text() == manager.url + "\n"


@pytest.mark.parametrize(
    "flag, value",
    [
        ("--listen", "7700"),
        ("--listen", "example.com:80"),
        ("--max-sessions", "many"),
        ("--max-sessions", "0"),
        ("--pool", "-1"),
        ("--pool", "257"),
        ("--allow-origin", "https://example.com/app"),
        ("--map-host", "example.com"),
        ("--allow-private", "10.0.0.0/99"),
        ("--colour", "red"),
    ],
)
def test_a_bad_flag_is_named(tmp_path, flag, value):
    assert flag in refusal(tmp_path, flag, value)


def test_a_state_directory_that_cannot_be_trusted(tmp_path):
    assert "DESKBOX_TOKEN" in refusal(tmp_path, DESKBOX_TOKEN="a b")
    (tmp_path / "version").write_text("2\n")
    assert 'format "2"' in refusal(tmp_path)
    tmp_path.chmod(0o777)
    assert "Another user can write" in refusal(tmp_path)


def test_the_manager_is_not_root(manager):
    status = Path(f"/proc/{manager.process.pid}/status").read_text()
    fields = {name: value.split() for name, value in re.findall(r"(\w+):(.*)", status)}
    assert "0" not in fields["Uid"] + fields["Gid"] + fields["Groups"]
    assert int(fields["CapPrm"][0], 16) == 0


def test_it_listens_on_loopback_alone_by_default(tmp_path):
    command = [DESKBOX, "serve", "--state-dir", tmp_path]
    with subprocess.Popen(command, env=clean_environment(), stdout=subprocess.PIPE) as serve:
        try:
            assert serve.stdout.readline() == b"deskbox: listening on http://127.0.0.1:7700\n"
            sockets = subprocess.check_output(["ss", "-Hltn", "sport = 7700"], text=True)
        finally:
            serve.terminate()
    assert [line.split()[3] for line in sockets.splitlines()] == ["127.0.0.1:7700"]
    assert serve.returncode == 0


def test_the_token_is_private_and_lasts(tmp_path):
    with Manager(state_dir=tmp_path) as first:
        assert (tmp_path / "token").stat().st_mode & 0o777 == 0o600
    assert (tmp_path / "url").read_text() == ""
    with Manager(state_dir=tmp_path) as second:
        assert second.token == first.token
    with Manager(state_dir=tmp_path, env={"DESKBOX_TOKEN": "my-own-token"}) as third:
        assert third.call("session.list") == {"sessions": []}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_under_sudo_the_token_is_the_callers(tmp_path):
    with Manager(state_dir=tmp_path, env={"SUDO_UID": "4321"}):
        assert (tmp_path / "token").stat().st_uid == 4321


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_the_manager_and_its_sessions(number):
    with Manager() as manager:
        box = manager.create(kind="shell")
        started = host.descendants(manager.process.pid)
        assert manager.stop(number) == 0
        assert not started & host.processes().keys()
        assert not list((manager.state_dir / "sessions").iterdir())
        assert not host.cgroups_named(box.id)


@pytest.mark.parametrize(
    "flags, number", [(["--keep-sessions"], signal.SIGTERM), ([], signal.SIGKILL)]
)
def test_the_next_manager_finds_the_sessions(tmp_path, flags, number):
    with Manager(*flags, state_dir=tmp_path) as first:
        own = host.daemons_of(first.process.pid)
        box = first.create(kind="shell", ttl_s=300, labels={"kept": "yes"})
        ticket = box.ticket("agent")
        pid = box.output("sleep 300 >/dev/null & echo $!").strip()
        first.stop(number)
        eventually(lambda: not own & host.processes().keys())

        with Manager(state_dir=tmp_path) as second, second.connect(token=ticket) as agent:
            assert agent.call("session.get")["labels"] == {"kept": "yes"}
            assert agent.call("exec.run", command=f"kill -0 {pid}")["exit_code"] == 0


def test_only_the_display_links_the_gpl_library():
    programs = [DESKBOX, *(BUILD / "libexec").iterdir()]
    linking = [p.name for p in programs if b"libvncserver" in subprocess.check_output(["ldd", p])]
    assert linking == ["deskbox-display"]


def test_every_program_is_hardened():
    for program in DESKBOX, *(BUILD / "libexec").iterdir():
        facts = subprocess.check_output(["readelf", "-Wdl", "--dyn-syms", program], text=True)
        for mark in "PIE", "BIND_NOW", "GNU_RELRO", "__stack_chk_fail":
            assert mark in facts, (program.name, mark)
