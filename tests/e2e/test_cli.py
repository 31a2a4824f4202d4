"""The deskbox command, against a real manager."""

import base64
import contextlib
import io
import json
import os
import pty
import random
import re
import select
import signal
import socket
import ssl
import subprocess
import threading
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from PIL import Image
from websockets.sync.server import serve

from harness.client import TIMEOUT_S, pack_frame, unpack_frame
from harness.manager import DESKBOX, Manager, assert_no_sanitizer_report, clean_environment
from harness.pixels import centre_of, find_colour
from harness.site import make_certificate
from harness.waiting import eventually

COMMANDS = ["create", "ls", "rm", "watch", "shot", "click", "type", "key", "exec", "call"]
COMMANDS += ["move", "pointer", "mousedown", "mouseup", "drag", "scroll", "keydown", "keyup"]
COMMANDS += ["getclip", "setclip", "windows", "focus", "close"]
COMMANDS += ["files", "changes", "diff"]
COMMANDS += ["egress", "policy", "allow", "deny", "answer"]
COMMANDS += ["cp", "pool", "image", "snapshot"]
COMMANDS += ["shell", "run", "ps", "attach", "await", "kill"]
GREEN = (0, 160, 80)

PAGE = """<body style="margin:0">
<textarea style="width:300px;height:200px;border:0;background:rgb(0,160,80)"></textarea>
<script>
const area = document.querySelector("textarea");
const report = (value) => fetch("/", {method: "POST", body: JSON.stringify(value)});
area.ondblclick = (event) => report({shift: event.shiftKey});
area.onkeyup = (event) => { if (event.key === "Escape") report(area.value); };
</script>"""


def deskbox(*arguments, stdout=subprocess.PIPE, **env):
    """Runs it with no DESKBOX_ variables but those given."""
    done = subprocess.run(
        [DESKBOX, *arguments],
        env=clean_environment(**{name: str(value) for name, value in env.items()}),
        stdin=subprocess.DEVNULL,
        stdout=stdout,
        stderr=subprocess.PIPE,
        timeout=TIMEOUT_S,
    )
    assert_no_sanitizer_report(done.stderr.decode(errors="replace"))
    return done


def output(done):
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def complaint(done, status=1):
    """The one line that a failed command has to print."""
    assert (done.returncode, done.stdout or b"") == (status, b""), done.stderr
    (line,) = done.stderr.decode().splitlines()
    return line


def short(session):
    return session.id.split("-")[-1][:8]


@contextlib.contextmanager
def terminal():
    ours, theirs = pty.openpty()
    yield theirs
    os.close(theirs)
    os.close(ours)


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(TIMEOUT_S)
        yield server


def url_of(server, scheme="http"):
    return f"{scheme}://127.0.0.1:{server.getsockname()[1]}"


def was_called(server):
    return bool(select.select([server], [], [], 0)[0])


@contextlib.contextmanager
def answering(server, handle):
    """Gives the server's next connection to handle, on a thread."""

    def accept():
        with server.accept()[0] as connection, contextlib.suppress(OSError):
            handle(connection)

    thread = threading.Thread(target=accept)
    thread.start()
    yield
    thread.join()


@pytest.fixture(scope="module")
def desktop(manager, sites):
    url = sites[0].add("/cli", PAGE)
    with manager.create(url=url, allow=["site.test"], width=800, height=600) as session:
        yield session


@pytest.mark.parametrize("command", ["serve", "doctor", *COMMANDS])
def test_help_has_an_example(command):
    assert re.search(rf"^  {command} ", output(deskbox("--help")), re.MULTILINE)
    text = output(deskbox(command, "--help"))
    assert f"deskbox {command}" in text.partition("Example")[2]
    assert output(deskbox("help", command)) == text


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["frobnicate"], "frobnicate"),
        (["ls", "--wide"], "--wide"),
        (["click", "1"], "X Y"),
        (["click", "1", "two"], '"two"'),
        (["create", "--size", "800"], "1280x800"),
        (["create", "--env", "A"], "NAME=VALUE"),
        (["create", "--url", "about:blank", "about:blank"], "once"),
        (["rm", "--all", "3f2a"], "not both"),
        (["exec", "--"], "COMMAND"),
        (["call", "egress.get", "{"], "not valid JSON"),
        (["call", "egress.get", "[]"], "by name"),
        (["\x1b[2J"], "\\x1b[2J"),
    ],
)
def test_usage_errors_need_no_manager(arguments, named, tmp_path):
    assert named in complaint(deskbox(*arguments, DESKBOX_STATE_DIR=tmp_path), 2)


def test_serve_runs_under_its_own_name(manager):
    assert Path(f"/proc/{manager.process.pid}/comm").read_text() == "deskbox-manager\n"


def test_finds_the_manager_by_its_state_directory(manager, tmp_path):
    (tmp_path / "deskbox").symlink_to(manager.state_dir)
    output(deskbox("ls", XDG_STATE_HOME=tmp_path))
    output(deskbox("ls", "--state-dir", manager.state_dir, DESKBOX_STATE_DIR=tmp_path))
    output(deskbox("ls", DESKBOX_STATE_DIR=manager.state_dir, DESKBOX_URL=manager.url + "/"))
    output(deskbox("ls", DESKBOX_STATE_DIR=manager.state_dir, DESKBOX_TOKEN=manager.token))


def test_says_why_it_cannot_reach_the_manager(manager, listener, tmp_path):
    assert "deskbox serve" in complaint(deskbox("ls", "--state-dir", tmp_path))

    closed = url_of(listener)
    listener.close()
    assert f"No manager answers at {closed}" in complaint(
        manager.cli("ls", env={"DESKBOX_URL": closed})
    )

    line = complaint(manager.cli("ls", env={"DESKBOX_TOKEN": "not-the-token"}))
    assert "refused DESKBOX_TOKEN" in line
    assert "not-the-token" not in line
    assert "one word" in complaint(manager.cli("ls", env={"DESKBOX_TOKEN": "a\r\nOrigin: b"}))

    (tmp_path / "url").symlink_to(manager.state_dir / "url")
    (tmp_path / "token").mkdir()
    assert f"Cannot read {tmp_path}/token" in complaint(deskbox("ls", "--state-dir", tmp_path))


def test_a_stored_token_goes_only_to_its_own_url(manager, listener):
    done = deskbox("ls", DESKBOX_STATE_DIR=manager.state_dir, DESKBOX_URL=url_of(listener))
    assert "set DESKBOX_TOKEN" in complaint(done)
    assert not was_called(listener)


def test_the_url_of_a_crashed_manager_is_not_believed(listener, tmp_path):
    (tmp_path / "url").write_text(url_of(listener))
    (tmp_path / "token").write_text("a-token-that-lasts")
    assert "No manager is running" in complaint(deskbox("ls", "--state-dir", tmp_path))
    assert not was_called(listener)


def test_proxy_variables_are_ignored(manager, listener):
    names = ["http_proxy", "https_proxy", "all_proxy"]
    for proxy in url_of(listener), url_of(listener).removeprefix("http://"):
        output(manager.cli("ls", env=dict.fromkeys(names, proxy)))
    assert not was_called(listener)


def test_ls_shows_no_time_for_a_session_that_does_not_answer(manager):
    """The manager is a stand-in, since a real one first waits for that answer."""
    stuck = {"id": "local-1", "kind": "shell", "state": "running", "expires_at": None}

    def answer(client):
        for frame in client:
            request, _ = unpack_frame(frame)
            result = {"sessions": [stuck]}
            client.send(pack_frame({"jsonrpc": "2.0", "id": request["id"], "result": result}, b""))

    with serve(answer, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        done = manager.cli("ls", env={"DESKBOX_URL": url_of(server.socket)})
    assert output(done).splitlines()[1].split()[:5] == ["local-1", "shell", "running", "-", "-"]


def test_a_redirect_is_not_followed(manager, listener):
    requests = []

    def redirect(connection):
        requests.append(connection.recv(4096).decode().lower())
        connection.sendall(f"HTTP/1.1 302 Found\r\nLocation: {manager.url}/v1/rpc\r\n\r\n".encode())

    with answering(listener, redirect):
        done = manager.cli("ls", env={"DESKBOX_URL": url_of(listener) + "/prefix"})
    assert "302" in complaint(done)
    assert requests[0].startswith("get /prefix/v1/rpc ")
    assert "origin:" not in requests[0]


def test_https_checks_the_certificate(manager, listener, tmp_path):
    certificate, key = make_certificate("localhost", tmp_path)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    port = listener.getsockname()[1]
    address = urlsplit(manager.url)

    def relay(connection):
        with (
            tls.wrap_socket(connection, server_side=True) as outer,
            socket.create_connection((address.hostname, address.port)) as inner,
        ):
            while True:
                source = select.select([outer, inner], [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                (inner if source is outer else outer).sendall(data)

    def ls(host, **env):
        with answering(listener, relay):
            return manager.cli("ls", env={"DESKBOX_URL": f"https://{host}:{port}", **env})

    output(ls("localhost", SSL_CERT_FILE=str(certificate)))
    assert "Cannot connect" in complaint(ls("localhost"))
    assert "Cannot connect" in complaint(ls("127.0.0.1", SSL_CERT_FILE=str(certificate)))


def test_create_list_and_remove():
    with Manager() as manager:
        cli = manager.cli
        assert "deskbox create" in complaint(cli("exec", "true"))

        flags = ["--kind", "shell", "--ttl", "630", "--disk", "64", "--env", "WORD=a=b"]
        rules = ["--allow", "a.test", "--allow", "*.b.test", "--deny", "c.b.test"]
        first = output(cli("create", *flags, *rules, "--label", "note=\x1b[2J\n")).rstrip("\n")
        assert re.fullmatch("local-[0-9a-f]{32}", first)
        assert output(cli("exec", "echo $WORD")) == "a=b\n"
        policy = json.loads(output(cli("call", "egress.get")))
        assert (policy["allow"], policy["deny"]) == (["a.test", "*.b.test"], ["c.b.test"])
        header, row = output(cli("ls")).splitlines()
        assert header.split() == ["ID", "KIND", "STATE", "SCREEN", "LEFT", "LABELS"]
        assert row.split() == [first, "shell", "running", "-", "10m", "note=\\x1b[2J\\x0a"]

        def ids():
            return {entry["id"] for entry in json.loads(output(cli("ls", "--json")))["sessions"]}

        def create():
            return json.loads(output(cli("create", "--kind", "shell", "--json")))["id"]

        second, third = create(), create()
        assert "There are 3 sessions" in complaint(cli("rm"))
        assert "more of the id" in complaint(cli("rm", "local"))
        assert '"nothing"' in complaint(cli("rm", second, "nothing"))
        complaint(cli("rm", ""))
        assert ids() == {first, second, third}

        assert output(cli("exec", "echo $WORD", env={"DESKBOX_SESSION": first[:14]})) == "a=b\n"
        assert output(cli("rm", first[6:14], second[:14])) == ""
        assert ids() == {third}
        complaint(cli("exec", first, "true"))
        output(cli("rm", "--all"))
        assert ids() == set()

        manager.stop()
        assert "No manager is running" in complaint(deskbox("ls", "--state-dir", manager.state_dir))


def test_exec_is_byte_exact(manager, shell):
    data = random.Random(1).randbytes(2 << 20)
    done = manager.cli(
        "exec", shell.id, "-i", "--", r"cat; printf '\377\0' >&2; exit 7", input=data
    )
    assert (done.returncode, done.stderr) == (7, b"\xff\0")
    assert done.stdout == data


def test_input_past_the_limit_is_refused(manager, shell):
    for size in 64 << 20, 65 << 20:
        done = manager.cli("exec", shell.id, "--json", "-i", "cat", input=bytes(size))
        assert "64 MiB" in complaint(done)


def test_exec_arguments_and_options(manager, shell):
    def run(*arguments, **options):
        return manager.cli("exec", short(shell), *arguments, **options)

    assert output(run("--", "printf", "%s|", "$HOME", "", "--help")) == "$HOME||--help|"
    assert output(run("--cwd", "/tmp", "-e", "A=1", "--", "echo $PWD $A")) == "/tmp 1\n"
    assert output(run("--", "cat", input=b"not without -i")) == ""
    assert run("--", "kill -9 $$").returncode == 137

    done = run("--json", "-i", "--", "cat; exit 3", input="é\n".encode())
    assert (done.returncode, json.loads(done.stdout)["stdout"]) == (3, "é\n")

    done = run("--timeout", "1", "--", "echo so far; sleep 60")
    assert (done.returncode, done.stdout) == (124, b"so far\n")
    assert b"timed out" in done.stderr

    result = json.loads(output(run("--json", "--max-output", "4", "--", "echo too much")))
    assert (result["stdout"], result["truncated"]) == ("too ", True)


def test_a_reader_that_leaves_ends_it_quietly(manager):
    reader, writer = os.pipe()
    os.close(reader)
    done = deskbox("ls", stdout=writer, DESKBOX_STATE_DIR=manager.state_dir)
    os.close(writer)
    assert (done.returncode, done.stderr) == (-signal.SIGPIPE, b"")


def test_call_fills_in_the_session_and_speaks_base64(manager, shell):
    def call(*arguments, **options):
        return json.loads(output(manager.cli("call", *arguments, **options)))

    for data in bytes(range(256)) * 1000, b"":
        encoded = base64.b64encode(data).decode()
        params = json.dumps({"path": "/tmp/called", "data": encoded}).encode()
        call(short(shell), "file.write", "-", input=params)
        assert shell.call("file.read", path="/tmp/called")["data"] == data
        params = json.dumps({"session": short(shell), "path": "/tmp/called"})
        assert call("file.read", params)["data"] == encoded

    assert "sessions" in call("session.list", env={"DESKBOX_SESSION": shell.id})
    assert "no.such" in complaint(manager.cli("call", "no.such"))


def test_a_ticket_names_its_own_session(manager, shell, desktop):
    agent = {"DESKBOX_TOKEN": shell.ticket("agent")}
    assert output(manager.cli("exec", "echo hi", env=agent)) == "hi\n"
    assert json.loads(output(manager.cli("call", "session.get", env=agent)))["id"] == shell.id
    assert len(output(manager.cli("ls", env=agent)).splitlines()) == 2
    assert "is for" in complaint(manager.cli("exec", desktop.id, "true", env=agent))

    view = desktop.ticket("view")
    watch_url = output(manager.cli("watch", env={"DESKBOX_TOKEN": view}))
    assert watch_url == f"{desktop.url}/watch#ticket={view}\n"
    complaint(manager.cli("click", "1", "1", env={"DESKBOX_TOKEN": view}))
    complaint(manager.cli("watch", env={"DESKBOX_TOKEN": desktop.ticket("agent")}))


def test_a_ticket_that_cannot_be_written_is_a_failure(manager, shell):
    env = {"DESKBOX_URL": manager.url, "DESKBOX_TOKEN": manager.token}
    with open("/dev/full", "wb") as full:
        done = deskbox("ticket", shell.id, "view", stdout=full, **env)
    assert done.returncode == 1
    assert b"No space left" in done.stderr


def test_shot(manager, desktop, tmp_path):
    def shot(*arguments):
        return manager.cli("shot", desktop.id, *arguments, cwd=tmp_path)

    assert output(shot()) == "screenshot.png\n"
    assert find_colour(Image.open(tmp_path / "screenshot.png").convert("RGB"), GREEN)
    assert Image.open(io.BytesIO(shot("-o", "-").stdout)).size == (800, 600)
    described = json.loads(output(shot("-o", "a.png", "--json")))
    assert (described["path"], described["width"]) == ("a.png", 800)
    assert "missing/a.png" in complaint(shot("-o", "missing/a.png"))

    with terminal() as screen:
        done = deskbox("shot", "-o", "-", stdout=screen, DESKBOX_STATE_DIR=manager.state_dir)
    assert "terminal" in complaint(done, 2)


def test_click_type_and_key(manager, desktop, site):
    def run(command, *arguments, **options):
        return manager.cli(command, short(desktop), *arguments, **options)

    point = [str(value) for value in centre_of(desktop.shot(), GREEN).values()]
    output(run("click", *point, "--count", "2", "--modifiers", "shift"))
    assert json.loads(site.next_post().body) == {"shift": True}

    output(run("type", "a b "))
    output(run("type", "--", "--help"))
    output(run("type", "--", "-"))
    output(run("type", "-", input=b"\nline"))
    output(manager.cli("type", "-s", desktop.id, input=b"!?"))
    output(run("key", "BackSpace", "shift+a", "Escape"))
    assert json.loads(site.next_post().body) == "a b --help-\nline!A"

    assert "nosuchkey" in complaint(run("key", "nosuchkey"))
    assert "UTF-8" in complaint(run("type", "-", input=b"\xff"))
    complaint(run("click", "5000", "1"))


def test_watch_keeps_the_ticket_off_command_lines(manager, desktop, shell, tmp_path):
    opener, opened = tmp_path / "xdg-open", tmp_path / "opened"
    opener.write_text(
        f'#!/bin/sh\necho "$* $DESKBOX_TOKEN" >{opened}.new; mv {opened}.new {opened}'
    )
    opener.chmod(0o755)
    tmp_path.chmod(0o700)
    env = {
        "DESKBOX_URL": manager.url,
        "DESKBOX_TOKEN": manager.token,
        "PATH": f"{tmp_path}:{os.environ['PATH']}",
        "XDG_RUNTIME_DIR": tmp_path,
        "DISPLAY": ":77",
    }

    assert output(deskbox("watch", desktop.id, **env)).startswith(f"{desktop.url}/watch#ticket=")
    assert not list(tmp_path.glob("*.html"))

    with terminal() as screen:
        assert deskbox("watch", desktop.id, stdout=screen, **env).returncode == 0
    eventually(opened.exists)
    (page,) = map(Path, opened.read_text().split())
    assert page.stat().st_mode & 0o777 == 0o600
    assert f"{desktop.url}/watch#ticket=" in page.read_text()

    assert f"{shell.url}/watch#ticket=" in manager.cli("watch", shell.id).stdout.decode()
