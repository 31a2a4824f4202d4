"""`deskbox mcp`: the protocol, the tools that need no screen, and what it starts and removes."""

import asyncio
import contextlib
import io
import json
import os
import re
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from PIL import Image

from harness import host
from harness.client import TIMEOUT_S
from harness.manager import DESKBOX, Manager, assert_no_sanitizer_report, clean_environment
from harness.mcp_server import McpServer, reaching
from harness.user import ordinary_user
from harness.waiting import eventually

VERSION = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"


@pytest.fixture(scope="module")
def server(manager, shell):
    with McpServer("--session", shell.id, "--wait", "0.2", env=reaching(manager)) as started:
        yield started


def own_sessions(manager):
    return [s for s in manager.call("session.list")["sessions"] if "mcp" in s["labels"]]


@pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
def test_official_client(manager, site, mode, version, tmp_path):
    from mcp import Client, MCPError, StdioServerParameters, stdio_client

    url = site.add("/hello", "Hello from outside")
    flags = ["mcp", "--kind", "shell", "--allow", site.name, "-e", "WHO=you", "--disk", "300"]
    command = StdioServerParameters(command=str(DESKBOX), args=flags, env=reaching(manager))

    async def converse(log):
        async with Client(stdio_client(command, errlog=log), mode=mode) as client:
            assert client.protocol_version == version
            tools = (await client.list_tools()).tools
            assert [tool.name for tool in tools] == ["shell", "files", "wait"]
            assert own_sessions(manager) == []

            script = f"echo $WHO; curl -s {url}; curl -so /dev/null other.test"
            result = await client.call_tool("shell", {"command": script})
            (session,) = own_sessions(manager)
            text = result.content[0].text
            assert not result.is_error
            assert text.startswith("you\nHello from outside\n[Exit code 0.]\n")
            assert 'blocked these hosts: ["other.test"]' in text
            assert re.findall(r"http://\S+", text) == [session["watch_url"]]

            assert (await client.call_tool("files", {"action": "eat"})).is_error
            with pytest.raises(MCPError, match="The tools are shell, files, wait"):
                await client.call_tool("computer", {"action": "screenshot"})
            return session

    with (tmp_path / "log").open("w") as log:
        session = asyncio.run(converse(log))
    eventually(lambda: own_sessions(manager) == [])
    log = (tmp_path / "log").read_text()
    assert_no_sanitizer_report(log)
    assert session["watch_url"] in log
    assert session["control_url"] in log


def test_it_has_every_flag_of_create(manager):
    def flags(command):
        return set(re.findall(rb"^ +(?:-\w, )?(--[\w-]+)", manager.cli(command, "-h").stdout, re.M))

    assert flags("create") - flags("mcp") == {b"--json"}


@pytest.mark.parametrize(
    ("flags", "status", "complaint"),
    [
        (["--session", "ab", "--allow", "a.test"], 2, "--allow is for a new session"),
        (["--session", "0123456789"], 1, "0123456789"),
        (["--setup", "-"], 2, "standard input carries the protocol"),
        (["--secret-file", "A@a.test=-"], 2, "standard input carries the protocol"),
        (["--expose", "80=x"], 2, "PORT=HOST:PORT"),
        (["--label", "mcp=mine"], 2, "give --label another name"),
        (["--wait", "0"], 2, "--wait has to be above 0"),
        (["--fit", "9x9"], 2, "--fit takes a size from"),
    ],
)
def test_bad_flags(manager, flags, status, complaint):
    done = manager.cli("mcp", *flags)
    assert (done.returncode, done.stdout) == (status, b"")
    assert complaint in done.stderr.decode()


def test_versions(manager):
    with McpServer(env=reaching(manager), initialize=False) as server:

        def call(method, **params):
            return server.answer_to(server.send(method, **params))

        assert call("tools/list")["error"]["code"] == -32602
        assert call("tools/list", _meta={VERSION: "2026-07-28"})["error"]["code"] == -32602
        error = call("server/discover", _meta={VERSION: "2099-01-01", CAPABILITIES: {}})["error"]
        assert error["code"] == -32022
        assert error["data"] == {"supported": ["2026-07-28"], "requested": "2099-01-01"}
        for asked, given in ("2024-11-05", "2024-11-05"), ("1999", "2025-11-25"):
            assert call("initialize", protocolVersion=asked)["result"]["protocolVersion"] == given
        assert call("ping")["result"] == {}
        assert call("resources/list")["error"]["code"] == -32601
        assert list(call("tools/list")["result"]) == ["tools"]


@pytest.mark.parametrize(
    ("line", "code"),
    [
        (b"{", -32700),
        (b'"\xff"', -32700),
        (b"[" * 10000, -32700),
        (b"[]", -32600),
        (b'{"jsonrpc":"2.0","id":{},"method":"ping"}', -32600),
        (b'{"jsonrpc":"2.0","id":"a","method":"ping","params":[]}', -32602),
        (b'{"jsonrpc":"2.0","id":"b","method":"tools/call"}', -32602),
        (b"x" * (17 << 20), -32600),
    ],
    ids=range(8),
)
def test_a_bad_line_gets_one_error(server, line, code):
    server.write(b" \r")
    server.write(line)
    ping = server.send("ping")
    assert server.receive()["error"]["code"] == code
    assert server.receive()["id"] == ping


@pytest.mark.parametrize(
    "arguments",
    [
        {"command": 'echo "}\\ \ud83d'},
        {"command": "true", "timeout_s": 10**20},
        {"command": "true", "timeout_s": float("nan")},
        {"command": json.loads("[" * 40 + "]" * 40)},
    ],
    ids=["surrogate", "integer", "nan", "depth"],
)
def test_arguments_that_cannot_be_parsed_are_an_error_result(server, arguments):
    assert "arguments cannot be read" in server.refusal("shell", **arguments)


@pytest.mark.parametrize(
    ("tool", "arguments", "complaint"),
    [
        ("shell", {}, "shell(command, stdin?, timeout_s?) needs `command`."),
        ("shell", {"command": 1}, "has to be a string"),
        ("shell", {"command": "id", "allow": ["*"]}, "takes no `allow`"),
        ("shell", {"command": "id", "timeout_s": -1}, "timeout_s"),
        ("files", {"path": "/"}, 'has to be one of ["read", "write"'),
        ("files", {"action": "read", "path": "/none"}, "/none"),
        ("files", {"action": "write", "path": "/proc/x", "content": ""}, "/proc/x"),
        ("wait", {"handle": 999}, "No call has that handle"),
    ],
)
def test_bad_arguments(server, tool, arguments, complaint):
    assert complaint in server.refusal(tool, **arguments)


def test_shell(server):
    server.use("shell", command="cd /tmp; export A=1; sleep 600 >/dev/null 2>&1 &", stdin=None)
    text = server.use("shell", command="echo $PWD $A $(cat) >&2; exit 3", stdin="in").text
    assert "/tmp 1 in\n" in text
    assert "[Exit code 3.]" in text
    assert "a\ufffd\0b" in server.use("shell", command=r"printf 'a\377\0b'", timeout_s=9.0).text
    assert "Killed after timeout_s" in server.use("shell", command="sleep 9", timeout_s=1).text


def test_long_output_keeps_both_ends(manager, shell):
    with McpServer("--session", shell.id, env=reaching(manager)) as server:
        text = server.use("shell", command="seq 300000").text
    whole = "".join(f"{n}\n" for n in range(1, 300001))
    head, dropped, tail = re.split(r"\n?\[(\d+) bytes are left out here.\]\n", text)
    assert head == whole[:10000].rstrip("\n")
    assert int(dropped) == len(whole) - 30000
    assert tail.startswith(whole[-20000:] + "[Exit code 0.]")


def test_files(server, shell):
    def files(action, **arguments):
        return server.use("files", action=action, **arguments)

    path, content = "/home/agent/notes/a.txt", "x" + "é" * 20000 + "\nlast\n"
    files("write", path=path, content=content)
    files("edit", path=path, old="last", new="end")
    first = files("read", path=path).text
    assert "x" + "é" * 14999 + "\n[The file has 40006 bytes. Go on with offset 29999.]" in first
    assert files("read", path=path, offset=29999).text.endswith("é" * 5001 + "\nend")
    assert '"name":"a.txt"' in files("list", path="/home/agent/notes").text
    assert path in files("glob", pattern="**/*.txt").text
    assert '"line":2' in files("grep", pattern="^END", ignore_case=True).text
    assert "more are left out" in files("list", path="/usr/bin").text

    for size, count in ((30, 20), 2), ((3000, 20), 1):
        png = io.BytesIO()
        Image.new("RGB", size, "red").save(png, "PNG")
        shell.call("file.write", path="/tmp/a.png", data=png.getvalue())
        assert len(files("read", path="/tmp/a.png").blocks) == count


def test_a_long_call_gives_a_handle_while_others_go_on(server):
    command = "mkfifo /tmp/gate; echo before; read </tmp/gate; echo after"
    result = server.ask("shell", command=command)
    while "before" not in result.text:
        result = server.ask("wait", handle=result.handle)

    server.cancel(server.begin("wait", handle=result.handle))
    server.use("shell", command="echo >/tmp/gate")
    assert "after\n" in server.use("wait", handle=result.handle).text
    assert "given only once" in server.refusal("wait", handle=result.handle)

    handle = server.ask("shell", command="sleep 600").handle
    assert "Stopped." in server.use("wait", handle=handle, stop=True).text


def test_cancelling_kills_the_command_and_calls_are_bounded(manager, shell):
    def running():
        processes = shell.call("exec.list")["processes"]
        return sum(p["running"] for p in processes if "sleep 601" in p["command"])

    with McpServer("--session", shell.id, env=reaching(manager)) as server:
        requests = [server.begin("shell", command="sleep 601") for _ in range(32)]
        assert "32 calls are running" in server.refusal("shell", command="true")
        eventually(lambda: running() == 32)
        for request in requests:
            server.cancel(request)
        eventually(lambda: running() == 0)
        eventually(lambda: not server.ask("shell", command="true").is_error)
        assert not any(map(server.answers, requests))
    assert shell.call("session.get")["state"] == "running"


def test_the_model_has_only_an_agents_rights(manager):
    with manager.create(kind="shell") as box:
        with McpServer("--session", box.id, env=reaching(manager)) as server:
            server.use("shell", command="true")
            box.call("session.revoke", all=True)
            assert "refused" in server.refusal("shell", command="true")
            new_url = manager.call("session.get", session=box.id)["watch_url"]
            assert new_url in server.log()
            assert new_url not in str(server.heard)
        with McpServer(env=reaching(manager) | {"DESKBOX_TOKEN": box.ticket("agent")}) as server:
            assert server.use("shell", command="whoami").text == "agent\n[Exit code 0.]"
        done = manager.cli("mcp", env={"DESKBOX_TOKEN": box.ticket("control")})
        assert (done.returncode, b"`agent` ticket" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("flags", "env", "complaint"),
    [
        ([], {"DESKBOX_TOKEN": "wrong" * 8}, "refused DESKBOX_TOKEN"),
        (["--allow", "not a rule"], {}, "not a rule"),
    ],
)
def test_a_session_that_cannot_start(manager, flags, env, complaint):
    with McpServer("--kind", "shell", *flags, env=reaching(manager) | env) as server:
        assert complaint in server.refusal("shell", command="true")


@pytest.mark.parametrize(
    ("method", "params", "reason"),
    [("session.destroy", {}, "destroyed"), ("session.extend", {"ttl_s": 1}, "expired")],
)
def test_an_ended_session_stays_ended(manager, method, params, reason):
    with McpServer("--kind", "shell", env=reaching(manager)) as server:
        server.use("shell", command="true")
        manager.call(method, session=server.session_id(), **params)
        eventually(lambda: own_sessions(manager) == [])
        for _ in range(2):
            text = server.refusal("shell", command="true")
            assert reason in text
            assert "restarting this MCP server" in text
        assert own_sessions(manager) == []


def test_a_restart_of_the_manager_is_survived(site, tmp_path):
    site.add("/", "exposed")
    state = tmp_path / "state"
    flags = ["--kind", "shell", "--expose", f"3000=127.0.0.1:{site.servers[80].server_port}"]
    with contextlib.ExitStack() as stack:
        first = stack.enter_context(Manager("--keep-sessions", state_dir=state))
        server = stack.enter_context(McpServer(*flags, "--state-dir", state, env={}))
        assert "exposed" in server.use("shell", command="curl -s localhost:3000 | tee new").text

        cut = server.begin("shell", command="sleep 600")
        eventually(
            lambda: any(
                process["running"]
                for process in first.call("exec.list", session=server.session_id())["processes"]
            )
        )
        first.stop()
        assert "may or may not have run" in server.result_of(cut).text
        assert "No manager is running" in server.refusal("shell", command="true")

        with Manager(state_dir=state) as second:
            text = server.use("shell", command="cat new; curl -s localhost:3000").text
            assert text.startswith("exposedexposed")
            server.process.stdin.close()
            assert server.process.wait(TIMEOUT_S) == 0
            assert own_sessions(second) == []


def test_a_kill_during_setup_leaves_no_session(manager, site, tmp_path):
    (tmp_path / "setup").write_text(f"curl -d begun {site.name}; sleep 600")
    flags = ["--kind", "shell", "--allow", site.name, "--setup", tmp_path / "setup", "--wait=0.1"]
    sessions = manager.state_dir / "sessions"
    before = set(sessions.iterdir())
    with McpServer(*flags, env=reaching(manager)) as server:
        assert "still starting" in server.ask("shell", command="true").text
        site.next_post()
        assert set(sessions.iterdir()) > before
        os.killpg(server.process.pid, signal.SIGKILL)
        server.process.wait(TIMEOUT_S)
        eventually(lambda: set(sessions.iterdir()) == before)


def is_alive(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


@pytest.fixture
def stranger():
    """The arguments of McpServer for a user who runs no manager, and that user's two folders."""
    with contextlib.ExitStack() as stack:
        if os.geteuid() == 0:
            user = stack.enter_context(ordinary_user())
        else:
            user = {"state_dir": Path(stack.enter_context(tempfile.TemporaryDirectory()))}
        home = user.pop("state_dir")
        yield user | {"env": {"TMPDIR": str(home), "DESKBOX_STATE_DIR": str(home / "usual")}}, home


@pytest.mark.parametrize("ending", [None, signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_a_private_manager_goes_with_the_server(stranger, ending):
    arguments, home = stranger
    with McpServer("--kind", "shell", "--record", **arguments) as server:
        assert list(home.iterdir()) == []
        assert "agent" in server.use("shell", command="whoami").text
        processes = host.descendants(server.process.pid)
        (directory,) = home.glob("deskbox-mcp-*/sessions/*")
        assert f"--state-dir {directory.parents[1]}\n" in server.log()
        if ending:
            os.killpg(server.process.pid, ending)
        else:
            server.process.stdin.close()
        assert server.process.wait(TIMEOUT_S) == (-9 if ending == signal.SIGKILL else 0)
        eventually(lambda: not any(map(is_alive, processes)))
        assert [path.name for path in home.iterdir()] == ["usual"]
        assert (home / "usual/data/recordings" / server.session_id()).is_dir()


def test_a_private_manager_that_crashes_is_started_again(tmp_path):
    env = {"TMPDIR": str(tmp_path), "DESKBOX_STATE_DIR": str(tmp_path / "usual")}
    with McpServer("--kind", "shell", env=env) as server:
        server.use("shell", command="echo kept >note")
        (pid,) = [
            pid
            for pid in host.descendants(server.process.pid)
            if host.name_of(pid) == "deskbox-manager"
        ]
        os.kill(pid, signal.SIGKILL)
        eventually(lambda: not is_alive(pid) and len(os.listdir(f"/proc/{pid}/task")) == 1)
        assert server.use("shell", command="cat note").text.startswith("kept\n")
    assert [path.name for path in tmp_path.iterdir()] == ["usual"]


def test_input_from_a_file(tmp_path):
    (tmp_path / "input").write_text('{"jsonrpc": "2.0", "id": 1, "method": "ping"}')
    with (tmp_path / "input").open() as requests:
        output = subprocess.check_output(
            [DESKBOX, "mcp"], stdin=requests, env=clean_environment(), timeout=TIMEOUT_S
        )
    assert output == b'{"jsonrpc":"2.0","id":1,"result":{}}\n'
