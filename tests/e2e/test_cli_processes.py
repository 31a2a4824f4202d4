"""deskbox exec, run, ps, attach, await and kill, and deskbox shell under tmux."""

import contextlib
import json
import signal
import subprocess

import pytest

from harness.client import TIMEOUT_S
from harness.manager import DESKBOX, assert_no_sanitizer_report, clean_environment
from harness.waiting import eventually


def environment(manager):
    return clean_environment(DESKBOX_URL=manager.url, DESKBOX_TOKEN=manager.token, LANG="C.UTF-8")


@contextlib.contextmanager
def running(manager, *arguments):
    # Whoever runs the tests may be ignoring these.
    command = ["env", "--default-signal=INT,QUIT,HUP", DESKBOX, *arguments]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, env=environment(manager), bufsize=0, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()
        assert_no_sanitizer_report(process.stderr.read().decode())


def session_ids(manager):
    return {each["id"] for each in manager.call("session.list")["sessions"]}


def is_running(session, command_line):
    return session.run(f"pgrep -xf '{command_line}'")["exit_code"] == 0


def test_exec_streams_both_ways(manager, shell):
    with running(manager, "exec", shell.id, "-i", "cat; exit 5") as cli:
        for line in b"one\n", b"two\n":
            cli.stdin.write(line)
            assert cli.stdout.readline() == line
        cli.stdin.close()
        assert cli.wait(TIMEOUT_S) == 5


def test_exec_takes_input_of_any_size(manager, shell, tmp_path):
    with (tmp_path / "big").open("w+b") as file:
        file.truncate(70 << 20)
        done = manager.cli("exec", shell.id, "-i", "wc -c", input=None, stdin=file)
    assert int(done.stdout) == 70 << 20
    done = manager.cli("exec", shell.id, "-i", "head -c 1", input=bytes(8 << 20))
    assert (done.returncode, done.stdout, done.stderr) == (0, b"\0", b"")


def test_ctrl_c_reaches_the_command(manager, shell):
    command = "trap 'echo caught; exit 9' INT; echo up; while :; do sleep 0.1; done"
    with running(manager, "exec", shell.id, command) as cli:
        assert cli.stdout.readline() == b"up\n"
        cli.send_signal(signal.SIGINT)
        assert (cli.stdout.read(), cli.wait(TIMEOUT_S)) == (b"caught\n", 9)


@pytest.mark.parametrize("number", [signal.SIGPIPE, signal.SIGTERM, signal.SIGQUIT])
def test_the_command_ends_with_exec_even_if_nobody_reads(manager, shell, number):
    with running(manager, "exec", shell.id, "yes flood") as cli:
        assert cli.stdout.readline() == b"flood\n"
        if number == signal.SIGPIPE:
            cli.stdout.close()
        else:
            cli.send_signal(number)
        assert cli.wait(TIMEOUT_S) == 128 + number
    eventually(lambda: not is_running(shell, "yes flood"))


def test_a_named_shell(manager, shell):
    manager.cli("exec", shell.id, "--shell", "main", "cd /tmp")
    assert manager.cli("exec", shell.id, "--shell", "main", "pwd").stdout == b"/tmp\n"


def test_a_detached_process(manager, shell):
    def cli(command, *arguments, **options):
        return manager.cli(command, shell.id, *arguments, **options)

    process = cli("exec", "-d", "echo up; cat #\x1b").stdout.decode().strip()
    row = cli("ps").stdout.decode().splitlines()[-1]
    assert row.split(None, 3) == [process, "running", "no", "echo up; cat #\\x1b"]

    with running(manager, "attach", shell.id, process) as visitor:
        assert visitor.stdout.readline() == b"up\n"
        visitor.send_signal(signal.SIGINT)
        assert visitor.wait(TIMEOUT_S) == 130
    assert cli("await", process, "--timeout", "0").returncode == 124

    with running(manager, "attach", shell.id, "-i", process) as visitor:
        visitor.stdin.write(b"in\n")
        assert [visitor.stdout.readline() for _ in range(2)] == [b"up\n", b"in\n"]
        assert cli("kill", process, "--signal", "HUP").returncode == 0
        assert visitor.wait(TIMEOUT_S) == 129
    done = cli("await", process, "--json")
    assert (done.returncode, json.loads(done.stdout)["stdout"]) == (129, "up\nin\n")
    assert cli("kill", "x").returncode == 2


def test_run(manager, site):
    before = session_ids(manager)
    url = site.add("/page", "hello")
    command = f"curl -s {url}; echo $A >&2; cat; exit 6"
    done = manager.cli("run", "--allow", site.name, "-e", "A=1", "-i", "--", command, input=b"!")
    assert (done.returncode, done.stderr) == (6, b"1\n") and done.stdout.endswith(b"hello!")
    assert manager.cli("run", "--cwd", "/no/such", "true").returncode == 1
    assert session_ids(manager) == before


def test_run_removes_its_session_on_ctrl_c(manager):
    before = session_ids(manager)
    with running(manager, "run", "--", "trap '' INT; echo up; sleep 60") as cli:
        assert cli.stdout.readline() == b"up\n"
        cli.send_signal(signal.SIGINT)
        assert cli.wait(TIMEOUT_S) == 130
    assert session_ids(manager) == before


def test_shell_reads_a_script(manager, shell):
    done = manager.cli("shell", shell.id, input=b"echo $USER\nexit 3\n")
    assert (done.returncode, done.stdout) == (3, b"agent\n")


class Tmux:
    def __init__(self, manager, directory):
        self.command = ["tmux", "-u", "-f", "/dev/null", "-S", directory / "tmux"]
        self.env = environment(manager)
        self.pid_path = directory / "pid"

    def __call__(self, *arguments):
        return subprocess.check_output([*self.command, *arguments], env=self.env, text=True)

    def enter(self, line):
        self("send-keys", "-l", line, ";", "send-keys", "Enter")

    def expect(self, text):
        try:
            eventually(lambda: text in self("capture-pane", "-peJ"))
        except AssertionError:
            pytest.fail(f"no {text!r} in:\n{self('capture-pane', '-peJ')}")

    def open(self, arguments):
        """Afterwards it prints the exit status, and whether the terminal is as it was."""
        deskbox = f"sh -c 'echo $$ >{self.pid_path}; exec {DESKBOX} {arguments}'"
        same = '[ "$(stty -g; grep flags /proc/self/fdinfo/0)" = "$was" ] && echo restored'
        script = f"was=$(stty -g; grep flags /proc/self/fdinfo/0); {deskbox}; s=$?; "
        script += f"echo status $s $({same}); sleep {TIMEOUT_S}"
        self("new-session", "-d", "-x", "100", "-y", "30", "sh", "-c", script)
        self.expect("agent@")


@pytest.fixture
def tmux(manager, tmp_path):
    started = Tmux(manager, tmp_path)
    yield started
    started("kill-server")


def test_shell_is_a_full_terminal(shell, tmux):
    tmux.open(f"shell {shell.id}")
    tmux.enter("stty size; tput setaf 196; echo r''ed; tput sgr0")
    tmux.expect("30 100")
    tmux.expect("\x1b[38;5;196mred")

    tmux.enter("sh -c 'trap \"stty size\" WINCH; echo u''p\"\"!; while :; do sleep 0.1; done'")
    tmux.expect("up!")
    tmux("resize-window", "-x", "90", "-y", "25")
    tmux.expect("25 90")
    tmux("send-keys", "C-c")
    tmux.enter("echo code $?")
    tmux.expect("code 130")

    tmux.enter("vim -u NONE -N note")
    tmux.expect("[New]")
    assert tmux("display", "-p", "#{alternate_on}") == "1\n"
    tmux("send-keys", "i", "naïve", "Left", "X", "Escape")
    tmux.enter(":wq")
    eventually(
        lambda: shell.run("cat note")["stdout"] == "naïvXe\n" and not is_running(shell, "vim.*")
    )
    tmux.enter("exit 7")
    tmux.expect("status 7 restored")


def test_shell_restores_the_terminal_when_it_is_told_to_end(shell, tmux):
    tmux.open(f"shell {shell.id}")
    subprocess.run(["sh", "-c", f"kill $(cat {tmux.pid_path})"], check=True)
    tmux.expect("status 143 restored")
    assert not shell.call("exec.list")["processes"][-1]["running"]


def test_shell_restores_the_terminal_when_the_session_ends(manager, tmux):
    with manager.create(kind="shell") as session:
        tmux.open(f"shell {session.id}")
        tmux.enter("vim -u NONE -N note")
        tmux.expect("[New]")
    tmux.expect("has ended (destroyed)")
    tmux.expect("status 1 restored")
    assert tmux("display", "-p", "#{alternate_on}") == "0\n"


def test_leaving_a_shell_and_coming_back(shell, tmux):
    tmux.open(f"shell {shell.id}")
    tmux.enter("A=kept; echo $((6*7))")
    tmux.expect("42")
    tmux("send-keys", "-l", "~.")
    tmux.expect("status 0 restored")

    tmux.open(f"attach -i {shell.id} {shell.call('exec.list')['processes'][-1]['process']}")
    tmux.enter("~/$A")
    tmux.expect("/home/agent/kept")
    tmux.enter("exit 0")
    tmux.expect("status 0 restored")
