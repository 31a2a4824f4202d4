"""The TypeScript package: events, processes and ports, also while the manager dies."""

import random
import signal
import socket
from urllib.parse import urlsplit

import pytest

from harness.client import TIMEOUT_S
from harness.manager import Manager
from harness.node import Node, NodeError
from harness.waiting import eventually

ECHO_SERVER = """
import socket
server = socket.create_server(("127.0.0.1", 7000))
print("ready", flush=True)
while connection := server.accept()[0]:
    with connection, connection.makefile("rb") as stream:
        connection.sendall(stream.read()[::-1])
"""


@pytest.fixture(scope="module")
def node():
    with Node() as started:
        yield started


@pytest.fixture(scope="module")
def box(node, shell):
    return node.join(shell)


@pytest.fixture(scope="module")
def iterate(node):
    """Turns an async iterable of Node's into an iterator of Python's."""
    begin = node.function("(stream) => stream[Symbol.asyncIterator]()")

    def values(stream):
        iterator = begin(stream)
        while not (step := iterator.next())["done"]:
            yield step["value"]

    return values


def fetch(box, port):
    return box.exec.run({"command": f"curl -s localhost:{port}/page"})["stdout"]


def test_a_process_takes_input_and_streams_whole_characters(box, iterate):
    job = box.spawn({"command": r"printf 'caf\303'; read a; printf '\251'; cat >&2; exit 3"})
    output = iterate(job)
    assert next(output) == {"stream": "stdout", "data": b"caf\xc3", "text": "caf", "dropped": 0}
    job.write("\n")
    assert next(output)["text"] == "é"
    job.write(b"rest")
    job.end()
    assert [(piece["stream"], piece["text"]) for piece in output] == [("stderr", "rest")]
    assert job.wait() == 3
    assert "".join(piece["text"] for piece in iterate(box.attach(job.id))) == "caférest"


def test_lines_go_on_where_the_last_loop_left(node, box, iterate):
    job = box.spawn({"command": r"printf 'a\r\nb\nc'; cat; printf end >&2; exit 3"})
    assert node.run("for await (const line of job.lines()) return line", job=job) == "a"
    assert job.exitCode.value() is None
    job.write("d\n\n", {"eof": True})
    assert job.wait() == 3
    assert sorted(iterate(job.lines())) == ["", "b", "cd", "end"]
    assert (job.exitCode.value(), job.timedOut.value(), job.dropped.value()) == (3, False, 0)


def test_closing_a_process_ends_its_loop_and_lets_it_run(node, box, shell):
    job = box.spawn({"command": "sleep 999"})
    leave = """
        setImmediate(() => job.close());
        for await (const output of job);
        await job[Symbol.asyncDispose]();"""
    node.run(leave, job=job)
    assert shell.call("exec.wait", process=job.id.value(), timeout_s=0)["running"]


def test_next_picks_an_event_and_an_abort_loses_none(node, manager):
    give_up = """
        const control = new AbortController();
        setImmediate(() => control.abort());
        return events.next("never", {signal: control.signal}).catch((error) => error.name);"""
    with manager.create(kind="shell") as session:
        box = node.join(session)
        events = box.events()
        assert node.run(give_up, events=events) == "AbortError"
        box.exec.run({"command": ": first"})
        ran = events.next("exec")
        assert (ran["command"], ran["seq"]) == (": first", events.seq.value())
        box.destroy()
    assert events.next(["never", "ended"])["reason"] == "destroyed"
    with pytest.raises(NodeError, match="SessionEnded"):
        events.next()


def test_a_terminal_is_resized_and_signalled(box, iterate):
    job = box.spawn({"command": "stty -echo; read a; stty size; sleep 99", "pty": [80, 24]})
    job.resize(100, 30)
    job.write("\n")
    assert any("30 100" in piece["text"] for piece in iterate(job))
    job.signal()
    assert job.wait() == 128 + signal.SIGTERM


def test_disposing_of_a_process_kills_it_unless_it_was_attached(node, box, shell):
    dispose = node.function("(job) => job[Symbol.asyncDispose]()")
    job = box.spawn({"command": "yes"})
    dispose(box.attach(job.id))
    assert shell.call("exec.wait", process=job.id.value(), timeout_s=0)["running"]
    dispose(job)
    assert shell.call("exec.wait", process=job.id.value(), timeout_s=0)["exit_code"] == 137
    dispose(job)


@pytest.mark.slow
def test_output_waits_for_a_reader_but_not_for_nobody(node, box):
    count = """
        const job = await box.spawn({command: "read a; head -c 40000000 /dev/zero"});
        const sums = [0, 0];
        const going = job.write("\\n");
        if (late) await job.wait();
        for await (const {data, dropped} of job) {
            if (sums[0] === 0) await box.exec.wait({process: job.id, timeout_s: 0.3});
            sums[0] += data.length;
            sums[1] += dropped;
        }
        await going;
        return sums;"""
    assert node.run(count, box=box, late=False) == [40_000_000, 0]
    received, dropped = node.run(count, box=box, late=True)
    assert dropped > 0 and received + dropped == 40_000_000


def test_streams_end_with_the_session(node, manager, iterate):
    with manager.create(kind="shell") as session:
        box = node.join(session)
        events, job = box.events(), box.spawn({"command": "sleep 99"})
    assert list(iterate(events))[-1]["reason"] == "destroyed"
    with pytest.raises(NodeError, match="SessionEnded"):
        list(iterate(job))


@pytest.mark.parametrize("closed", ["events", "box"])
def test_closing_ends_a_loop_that_waits(node, shell, closed):
    wait = f"""
        const events = await box.events();
        setImmediate(() => {closed}.close());
        for await (const event of events);
        return "ended";"""
    assert node.run(wait, box=node.join(shell)) == "ended"


def test_forward_carries_a_half_close_and_reports_failures(node, box, iterate):
    errors = node.run("const all = []; return {add: (e) => all.push(e.message), get: () => all}")
    port = box.forward(7000, {"onError": errors["add"]})
    address = ("127.0.0.1", urlsplit(port["url"]).port)
    with socket.create_connection(address, TIMEOUT_S) as early, pytest.raises(ConnectionResetError):
        early.recv(1)
    assert "nothing listens on port 7000" in eventually(errors["get"])[0]

    next(iterate(box.spawn({"argv": ["python3", "-c", ECHO_SERVER]})))
    for data in b"", random.Random(1).randbytes(8 << 20):
        with socket.create_connection(address, TIMEOUT_S) as connection:
            connection.sendall(data)
            connection.shutdown(socket.SHUT_WR)
            assert connection.makefile("rb").read() == data[::-1]

    with socket.create_connection(address, TIMEOUT_S):
        port["close"]()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(address)


def test_expose_lasts_until_it_is_closed(box, site):
    site.add("/page", "from here")
    port = box.expose(8000, {"localPort": site.servers[80].server_port})
    assert fetch(box, 8000) == "from here"
    port["close"]()
    assert 8000 not in box.port.list()["ports"]

    box.expose(8000, {"localPort": 1})
    assert fetch(box, 8000) == ""
    with pytest.raises(NodeError, match="InvalidParams"):
        box.expose(8001, {"localPort": 70000})


def test_after_kill_9_all_goes_on_and_nothing_is_repeated(node, site, iterate, tmp_path):
    site.add("/page", "from here")
    with Manager(state_dir=tmp_path) as first:
        box = node.new("deskbox", "Deskbox", {"stateDir": tmp_path}).create({"kind": "shell"})
        impatient = node.new("deskbox", "Deskbox", {"stateDir": tmp_path, "reconnectMs": 0})
        impatient.list()
        box.expose(8000, {"localPort": site.servers[80].server_port})
        events = iterate(box.events({"after": 0}))
        job = box.spawn({"command": "echo one; read a; echo two"})
        output = iterate(job)
        assert next(output)["text"] == "one\n"

        begin = "const outcome = box.exec.run({command}).catch((e) => e.name); return () => outcome"
        look = "const outcome = box.exec.wait({process: job.id}); return () => outcome"
        looking = node.run(look, box=box, job=job)
        run = node.run(begin, box=box, command="echo ran >>/tmp/count; sleep 99")
        eventually(lambda: box.exec.run({"command": "cat /tmp/count"})["stdout"])
        seen = [next(events)]
        first.stop(signal.SIGKILL)
        assert run() == "ConnectionLost"
        with pytest.raises(NodeError, match="NoManager|ConnectionLost"):
            impatient.list()
        waiting = node.run(begin, box=box, command="cat /tmp/count")

        with Manager(state_dir=tmp_path):
            assert waiting()["stdout"] == "ran\n"
            job.write("\n")
            assert [piece["text"] for piece in output] == ["two\n"]
            assert looking()["exit_code"] == 0
            assert eventually(lambda: fetch(box, 8000)) == "from here"

            box.exec.run({"command": ": last"})
            while seen[-1].get("command") != ": last":
                seen.append(next(events))
            assert [event["seq"] for event in seen] == list(range(1, len(seen) + 1))
            box.destroy()


@pytest.mark.parametrize("first_call", ["destroy", "run", "spawn"])
def test_events_that_are_not_being_read_go_on_with_a_new_manager(
    node, iterate, tmp_path, first_call
):
    commands = [f": {number}" for number in range(50)]
    with Manager(state_dir=tmp_path) as first:
        box = node.new("deskbox", "Deskbox", {"stateDir": tmp_path}).create({"kind": "shell"})
        unread, begun, logged = (box.events({"after": 0}) for _ in range(3))
        for command in commands:
            box.exec.run({"command": command})
        while logged.next("exec")["command"] != commands[-1]:
            pass
        logged.close()
        taken = begun.next()
        begin = "const outcome = box.exec.run({command}).catch((e) => e.name); return () => outcome"
        cut_off = node.run(begin, box=box, command="touch /tmp/sent; sleep 999")
        eventually(lambda: box.exec.run({"command": "test -e /tmp/sent"})["exit_code"] == 0)
        first.stop(signal.SIGKILL)
        assert cut_off() == "ConnectionLost"

        with Manager(state_dir=tmp_path) as second:
            if first_call == "destroy":
                box.destroy()
            else:
                {"run": box.exec.run, "spawn": box.spawn}[first_call]({"command": "true"})
                second.call("session.destroy", session=box.id.value())
            seen = list(iterate(unread))
            assert [taken, *iterate(begun)] == seen
    assert [event["seq"] for event in seen] == list(range(1, len(seen) + 1))
    assert set(commands) <= {event.get("command") for event in seen}
    assert seen[-1]["type"] == "ended"
