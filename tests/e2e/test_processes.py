"""exec.start, and the methods that name a process."""

import base64
import hashlib
import json
import random
import signal

import pytest

from harness.client import RpcError, open_websocket
from harness.manager import Manager
from harness.waiting import eventually
from harness.web import fetch, request_text

MIB = 1024 * 1024


@pytest.fixture
def client(manager, shell):
    with manager.connect(f"/v1/sessions/{shell.id}/rpc") as connected:
        yield connected


def start(client, command, **params):
    return client.call("exec.start", command=command, **params)["process"]


def follow(client, process):
    """Returns standard output, standard error and the exec.exit, which has to come last."""
    end = client.notification("exec.exit", process=process)
    streams = {"stdout": b"", "stderr": b""}
    for message, tail in client.notifications:
        if message["params"]["process"] == process:
            streams[message["params"]["stream"]] += tail
    return streams["stdout"], streams["stderr"], end


def read_until(client, process, text):
    seen = b""
    while text not in seen:
        seen += client.notification("exec.output", process=process)["data"]
    return seen


def test_the_answer_comes_first_and_the_exit_last(shell):
    socket = open_websocket(f"{shell.url}/rpc", shell.manager.token)
    for _ in range(20):
        socket.send(request_text("exec.start", command="printf 'a\\377' >&2; exit 3"))
        answer, output, end = (json.loads(socket.recv()) for _ in range(3))
        named = {"session": shell.id, "process": answer["result"]["process"]}
        assert output["params"] == named | {"stream": "stderr", "data": "Yf8="}
        assert end["params"] == named | {"exit_code": 3, "timed_out": False}
    socket.shutdown()


def test_input_and_output_are_exact(client):
    data = random.Random(1).randbytes(5 * MIB)
    process = start(client, "tee /dev/stderr")
    for at in range(0, len(data), 2 * MIB):
        client.call("exec.write", process=process, data=data[at : at + 2 * MIB])
    client.call("exec.write", process=process, eof=True)
    assert follow(client, process)[:2] == (data, data)


def test_stdin_is_all_of_the_input(client):
    process = start(client, "cat; echo ! >&2", stdin="in", merge=True)
    assert follow(client, process)[:2] == (b"in!\n", b"")
    with pytest.raises(RpcError, match="has ended"):
        client.call("exec.write", process=process, data=b"more")


def test_a_write_waits_for_its_own_process_only(client):
    deaf, cat = start(client, "sleep 60"), start(client, "cat")
    stuck = client.send("exec.write", process=deaf, data=bytes(4 * MIB))
    client.call("exec.write", process=cat, data=b"heard", eof=True)
    assert follow(client, cat)[0] == b"heard" and stuck not in client.answers
    client.call("exec.signal", process=deaf)
    with pytest.raises(RpcError, match="input is closed"):
        client.wait(stuck)


@pytest.mark.parametrize(("name", "code"), [("INT", 130), ("sigterm", 143), (10, 138)])
def test_signals(client, name, code):
    process = client.call("exec.start", argv=["sleep", "60"])["process"]
    client.call("exec.signal", process=process, signal=name)
    assert follow(client, process)[2]["exit_code"] == code
    client.call("exec.signal", process=process, signal=name)


@pytest.mark.parametrize("by_timeout", [False, True])
def test_killing_ends_all_that_it_started(shell, client, by_timeout):
    command = "setsid bash -c 'echo up; exec sleep 96' & wait"
    process = start(client, command, timeout_s=1 if by_timeout else None)
    read_until(client, process, b"up")
    if not by_timeout:
        client.call("exec.signal", process=process, signal="KILL")
    end = follow(client, process)[2]
    assert (end["exit_code"], end["timed_out"]) == (137, by_timeout)
    assert shell.run("pgrep -xf 'sleep 96'")["exit_code"] == 1


def test_a_background_child_does_not_hold_up_the_exit(shell, client):
    child = "read -r <go; head -c 1M /dev/zero && echo wrote >finished"
    assert follow(client, start(client, f"mkfifo go finished; ({child}) & echo hi"))[0] == b"hi\n"
    assert shell.output("echo >go; cat finished") == "wrote\n"


def test_a_terminal(client):
    command = "echo $TERM >/dev/tty; stty size >$(tty); read -r; stty size; cat; seq 20000"
    process = start(client, command, pty=[100, 30])
    assert read_until(client, process, b"100\r\n") == b"xterm-256color\r\n30 100\r\n"
    client.call("exec.resize", process=process, cols=50, rows=10)
    client.call("exec.write", process=process, data=b"\r", eof=True)
    numbers = b"".join(b"%d\r\n" % i for i in range(1, 20001))
    assert follow(client, process)[0] == b"\r\n10 50\r\n" + numbers


def test_a_signal_reaches_the_foreground_of_a_terminal(client):
    process = client.call("exec.start", argv=["bash"], pty=[80, 24])["process"]
    client.call("exec.write", process=process, data=b"sh -c 'echo $((6*7)); exec sleep 60'\r")
    read_until(client, process, b"42\r\n")
    client.call("exec.signal", process=process, signal="INT")
    client.call("exec.write", process=process, data=b"exit\r")
    assert follow(client, process)[2]["exit_code"] == 130


def test_attach_replays_and_follows(manager, shell, client):
    with manager.connect() as first:
        process = start(first, "seq 500000; echo ready >&2; cat", session=shell.id)
    eventually(lambda: client.call("exec.wait", process=process, timeout_s=0)["stderr"])

    dropped = client.call("exec.attach", process=process)["dropped"]
    client.call("exec.write", process=process, data=b"later", eof=True)
    stdout, stderr, _ = follow(client, process)
    everything = b"".join(b"%d\n" % i for i in range(1, 500001)) + b"later"
    assert (stdout, stderr) == (everything[dropped:], b"ready\n")
    assert MIB / 2 < len(stdout) < 2 * MIB


def test_attach_after_the_end_and_detach(client):
    process = start(client, "cat; exit 4")
    client.call("exec.detach", process=process)
    client.call("exec.write", process=process, data=b"once", eof=True)
    assert client.call("exec.wait", process=process)["exit_code"] == 4
    assert client.notifications == []
    client.call("exec.attach", process=process)
    assert follow(client, process)[0] == b"once"


def written(shell, name):
    return int(shell.output(f"awk '/wchar/ {{print $2}}' /proc/$(cat {name})/io"))


def stall(shell, client, name):
    """Starts a flood that the client does not read, and waits until it stands still."""
    process = start(client, f"echo $$ >{name}; exec seq 4000000")
    eventually(lambda: shell.run(f"test -s {name}")["exit_code"] == 0)
    eventually(lambda: MIB < written(shell, name) == written(shell, name) == written(shell, name))
    return process


def test_a_slow_reader_slows_only_its_own_process(shell, client):
    process = stall(shell, client, "slow")
    assert len(follow(shell.client, start(shell.client, "head -c 8M /dev/zero"))[0]) == 8 * MIB
    assert written(shell, "slow") < 24 * MIB

    client.notification("exec.exit", process=process)
    digest = hashlib.md5(b"".join(tail for _, tail in client.notifications)).hexdigest()
    assert digest == shell.output("seq 4000000 | md5sum").split()[0]


def test_a_reader_that_leaves_lets_go(shell, client):
    process = stall(shell, client, "left")
    client.close()
    result = shell.call("exec.wait", process=process)
    assert result["truncated"] and result["stdout"].endswith("\n4000000\n")


def test_a_process_outlives_its_manager():
    with Manager() as first:
        session = first.create(kind="shell")
        reader = first.connect(f"/v1/sessions/{session.id}/rpc")
        process = stall(session, reader, "flood")
        first.stop(signal.SIGKILL)
        with Manager(state_dir=first.state_dir) as second:
            assert second.call("exec.wait", session=session.id, process=process)["exit_code"] == 0
            second.call("exec.attach", session=session.id, process=process)
            assert follow(second.client, process)[0].endswith(b"\n4000000\n")


def test_the_end_of_the_session_is_an_exit(manager):
    with manager.create(kind="shell") as session:
        process = start(session.client, "sleep 60")
        manager.call("session.destroy", session=session.id)
        end = follow(session.client, process)[2]
    assert (end["exit_code"], end["error"]["kind"]) == (137, "session_ended")


def test_by_post(shell):
    def post(method, **params):
        body = request_text(method, **params)
        return json.loads(fetch(f"{shell.url}/rpc", body, shell.manager.token).content)

    started = post("exec.start", command="seq 1000000", max_output=8, encoding="base64")["result"]
    result = post("exec.wait", **started)["result"]
    assert (base64.b64decode(result["stdout"]), result["truncated"]) == (b"1000000\n", True)
    assert post("exec.attach", **started)["error"]["data"]["kind"] == "unsupported"


def test_the_list_and_what_it_forgets(manager):
    with manager.create(kind="shell") as session:
        running = session.call("exec.start", argv=["sleep", "60"])["process"]
        assert session.call("exec.wait", process=running, timeout_s=0.05)["running"]
        ended = []
        for _ in range(258):
            ended.append(session.call("exec.start", argv=["false"])["process"])
            session.client.notification("exec.exit", process=ended[-1])
        first, *others = session.call("exec.list")["processes"]
        assert (first["process"], first["command"], first["running"]) == (running, "sleep 60", True)
        assert [each["process"] for each in others] == ended[-256:]
        assert {each["exit_code"] for each in others} == {1}


def test_bad_calls(client):
    with pytest.raises(RpcError, match="file_not_found: .*/no/such"):
        start(client, "true", cwd="/no/such")
    for method in "attach", "wait", "write", "signal":
        with pytest.raises(RpcError, match="not_found: .*99999"):
            client.call(f"exec.{method}", process=99999)
    assert client.notifications == []

    process = client.call("exec.start", argv=["no-such-program"])["process"]
    assert follow(client, process)[2]["exit_code"] == 127
    with pytest.raises(RpcError, match="unsupported: .*pty"):
        client.call("exec.resize", process=process, cols=1, rows=1)
    for wrong in "NOSUCH", 0, 65, [2]:
        with pytest.raises(RpcError, match="invalid_params: .*signal"):
            client.call("exec.signal", process=process, signal=wrong)


def test_a_terminal_can_be_closed_and_opened_again(client):
    command = "exec <&- >&- 2>&-; sleep 0.5; echo again >/dev/tty"
    process = client.call("exec.start", command=command, pty=[80, 24])["process"]
    assert client.call("exec.wait", process=process)["stdout"] == "again\r\n"


@pytest.mark.parametrize("text", [b"abc", b"abc\n"])
def test_the_end_of_input_reaches_a_terminal_after_part_of_a_line(shell, text):
    process = shell.call("exec.start", command="cat >/tmp/typed", pty=[80, 24])["process"]
    shell.call("exec.write", process=process, data=text, eof=True)
    assert shell.call("exec.wait", process=process)["exit_code"] == 0
    assert shell.call("file.read", path="/tmp/typed")["data"] == text
