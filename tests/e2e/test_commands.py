"""exec.run."""

import base64
import os
import random
import time

import pytest

from harness.client import RpcError
from harness.waiting import eventually

MIB = 1024 * 1024


def count(session, command_line):
    """How many live processes have exactly that command line."""
    return int(session.run(f"pgrep -cxf '{command_line}'")["stdout"])


def test_output_and_exit_code(shell):
    result = shell.run("echo out; echo err >&2; exit 3")
    assert (result["stdout"], result["stderr"], result["exit_code"]) == ("out\n", "err\n", 3)
    assert not result["timed_out"] and not result["truncated"]


def test_a_signal_gives_128_and_its_number(shell):
    assert shell.run("kill -TERM $$")["exit_code"] == 143


def test_merged_output_keeps_its_order(shell):
    result = shell.run("echo 1; echo 2 >&2; echo 3", merge=True)
    assert (result["stdout"], result["stderr"]) == ("1\n2\n3\n", "")


def test_the_streams_can_be_opened_by_name(shell):
    result = shell.run("cat /dev/stdin >/dev/stdout; echo err >/dev/stderr", stdin="in")
    assert (result["stdout"], result["stderr"]) == ("in", "err\n")


def test_argv_goes_through_no_shell(shell):
    result = shell.call("exec.run", argv=["printf", "%s|", "$HOME", "a b", "", "--help"])
    assert result["stdout"] == "$HOME|a b||--help|"


def test_a_command_that_starts_with_a_dash_is_no_option(shell):
    assert shell.run("--version")["exit_code"] == 127


@pytest.mark.parametrize(("program", "code"), [("no-such-program", 127), ("/etc/passwd", 126)])
def test_a_program_that_cannot_run(shell, program, code):
    result = shell.call("exec.run", argv=[program])
    assert result["exit_code"] == code
    assert program in result["stderr"]


def test_identity_and_defaults(shell):
    output = shell.output('echo $(id -u) $(id -G) $USER $HOME $PWD $LANG $(umask) "[$DISPLAY]"')
    assert output == "1000 1000 agent /home/agent /home/agent C.UTF-8 0022 []\n"


def test_variables_come_from_the_session_and_the_call_alone(manager):
    with manager.create(kind="shell", env={"A": "session", "B": "session"}) as session:
        lines = session.call("exec.run", argv=["env"], env={"B": "call"})["stdout"].splitlines()
    variables = dict(line.split("=", 1) for line in lines)
    assert (variables.pop("A"), variables.pop("B")) == ("session", "call")
    trust = {"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"}
    assert set(variables) == {"PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG"} | trust


def test_root(shell):
    if os.geteuid() == 0:
        assert shell.output("echo $(id -u) $HOME", user="root") == "0 /root\n"
    else:
        with pytest.raises(RpcError, match="unsupported: .*not started as root"):
            shell.run("true", user="root")


def test_working_directory(shell):
    assert shell.output("pwd", cwd="/usr/bin") == "/usr/bin\n"


@pytest.mark.parametrize(
    ("params", "error"),
    [
        ({"cwd": "/no/such"}, "file_not_found: .*/no/such"),
        ({"cwd": "/etc/passwd"}, "invalid_path: .*/etc/passwd"),
        ({"cwd": "usr"}, "invalid_path: .*usr"),
        ({"env": {"A=B": "c"}}, "invalid_params: .*A=B"),
        ({"env": {"A": "b\0c"}}, "invalid_params"),
    ],
)
def test_bad_parameters(shell, params, error):
    with pytest.raises(RpcError, match=error):
        shell.run("true", **params)


def test_no_input_is_end_of_file(shell):
    assert shell.output("cat; read -r line || echo end") == "end\n"


def test_output_is_exact(shell):
    data = random.Random(1).randbytes(2 * MIB)
    result = shell.run("tee /dev/stderr", data=data, encoding="base64")
    assert base64.b64decode(result["stdout"]) == data
    assert base64.b64decode(result["stderr"]) == data


def test_unread_input_holds_nothing_up(shell):
    assert shell.output("echo done", data=bytes(4 * MIB)) == "done\n"


@pytest.mark.parametrize(("limit", "truncated"), [(0, True), (4, True), (5, False)])
def test_max_output(shell, limit, truncated):
    result = shell.run("printf 12345", max_output=limit)
    assert (result["stdout"], result["truncated"]) == ("12345"[:limit], truncated)


def test_a_flood_does_not_grow_the_guest(shell):
    result = shell.run("head -c 500M /dev/zero; grep VmHWM /proc/1/status >&2", max_output=1000)
    assert result["truncated"] and len(result["stdout"]) == 1000
    assert int(result["stderr"].split()[1]) < 200 * 1024


def test_endless_output_ends_at_the_timeout(shell):
    result = shell.run("yes", max_output=10, timeout_s=0.5)
    assert (result["stdout"], result["truncated"], result["timed_out"]) == ("y\n" * 5, True, True)


def test_a_timeout_returns_the_output_so_far(shell):
    start = time.monotonic()
    result = shell.run("echo early; sleep 600", timeout_s=1)
    assert 1 <= time.monotonic() - start < 30
    assert (result["stdout"], result["timed_out"], result["exit_code"]) == ("early\n", True, 137)


def test_a_timeout_that_passes_before_the_command_starts_is_reported(shell):
    results = [shell.run("sleep 60", timeout_s=0.001) for _ in range(100)]
    assert {(result["timed_out"], result["exit_code"]) for result in results} == {(True, 137)}


def test_a_timeout_kills_all_that_the_command_started_and_nothing_else(shell):
    shell.output("sleep 98 &")
    script = """
        trap '' TERM
        sleep 99 &
        setsid sleep 99 &
        (setsid bash -c 'setsid sleep 99 & exit' &)
        until [ $(pgrep -cxf 'sleep 99') = 3 ]; do :; done
        echo started
        while :; do setsid sleep 99 & sleep 0.02; done
    """
    result = shell.run(script, timeout_s=3)
    assert result["timed_out"] and result["stdout"] == "started\n"
    assert count(shell, "sleep 99") == 0
    assert count(shell, "sleep 98") == 1


def test_a_background_child_lives_on_and_can_write(shell):
    child = "read -r <go; head -c 1M /dev/zero && echo error >&2 && echo wrote >finished"
    assert not shell.run(f"mkfifo go finished; ({child}) &", timeout_s=20)["timed_out"]
    assert shell.output("echo >go; cat finished", timeout_s=20) == "wrote\n"


def test_orphans_are_reaped(shell):
    pid = shell.output("sleep 97 & echo $!").strip()
    shell.output(f"kill {pid}")
    eventually(lambda: shell.run(f"test -e /proc/{pid}")["exit_code"] == 1)


def test_a_command_starts_clean(shell):
    assert shell.output("ls /proc/$$/fd; true").split() == ["0", "1", "2"]
    signals = shell.call("exec.run", argv=["grep", "-E", "Sig(Blk|Ign)", "/proc/self/status"])
    assert [int(line.split()[1], 16) for line in signals["stdout"].splitlines()] == [0, 0]
    assert shell.output("cat /proc/self/oom_score_adj") == "1000\n"


@pytest.mark.parametrize("process", ["1", "$PPID"])
@pytest.mark.parametrize("name", ["exe", "mem", "environ", "fd/3"])
def test_the_guest_is_closed_to_commands(shell, process, name):
    assert "Permission denied" in shell.run(f": </proc/{process}/{name}")["stderr"]


def test_killing_everything_does_not_end_the_session(shell):
    shell.run("kill -KILL -1 1")
    assert shell.output("echo alive") == "alive\n"


def test_commands_run_side_by_side(shell):
    shell.output("mkfifo meeting")
    reader = shell.client.send("exec.run", command="cat meeting")
    others = [shell.client.send("exec.run", command=f"echo {i}") for i in range(50)]
    assert [int(shell.client.wait(other)["stdout"]) for other in others] == list(range(50))
    shell.output("echo met >meeting")
    assert shell.client.wait(reader)["stdout"] == "met\n"


def test_a_command_that_takes_every_process_leaves_room_for_the_next(manager, shell):
    if shell.info["limits"]["pids"] is None:
        pytest.skip("this manager has no cgroup to limit processes with")
    hog = "import os, signal\ntry:\n while os.fork(): pass\nexcept OSError: print('full'); exit()\n"
    with manager.create(kind="shell", pids=128) as session:
        result = session.call("exec.run", argv=["python3", "-c", hog + "signal.pause()"])
        assert result["stdout"] == "full\n"
        assert session.output("echo room") == "room\n"


def test_the_hosts_that_were_blocked_are_named(manager, site):
    with manager.create(kind="shell", allow=[site.name]) as session:
        result = session.run(f"curl -s {site.add('/page', 'hi')} http://unlisted.test/")
        assert result["blocked"] == ["unlisted.test"]
        assert session.run("true")["blocked"] == []


def test_a_hundred_commands_at_once_are_exact(shell):
    calls = [shell.client.send("exec.run", command=f"printf %0100000d {i}") for i in range(100)]
    for i, call in enumerate(calls):
        assert shell.client.wait(call)["stdout"] == f"{i:0100000}"
