"""JSON-RPC over WebSocket and POST, and what bad input gets."""

import base64
import json
import random
import socket
import struct
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from harness.client import TIMEOUT_S, RpcError, open_websocket, pack_frame, unpack_frame
from harness.manager import ROOT
from harness.web import fetch, request_text

MIB = 1 << 20


@pytest.fixture
def websocket(manager, shell):
    """Afterwards the connection and the session must still work."""
    connection = open_websocket(f"{shell.url}/rpc", manager.token)
    yield connection
    connection.send(request_text("exec.run", command="echo alive"))
    assert json.loads(connection.recv())["result"]["stdout"] == "alive\n"
    connection.shutdown()


def post(shell, body, **options):
    return fetch(f"{shell.url}/rpc", body, shell.manager.token, **options)


def nested(depth):
    return '{"jsonrpc":"2.0","id":1,"method":"x","params":' + "[" * depth + "]" * depth + "}"


BAD_MESSAGES = [
    ("{oops", None, -32700, "invalid_request", "not valid JSON"),
    ("", None, -32700, "invalid_request", "not valid JSON"),
    ('{"jsonrpc":"2.0","id":1,"method":"x","params":{', 1, -32700, "invalid_request", "JSON"),
    ("[]", None, -32600, "invalid_request", "one object"),
    ('{"id":1,"method":"session.get"}', 1, -32600, "invalid_request", "jsonrpc"),
    ('{"jsonrpc":"2.0","id":1}', 1, -32600, "invalid_request", "method"),
    ('{"jsonrpc":"2.0","id":{},"method":"x"}', None, -32600, "invalid_request", "id"),
    ('{"jsonrpc":"2.0","id":1,"method":"x","params":[1]}', 1, -32602, "invalid_params", "name"),
    (nested(32), 1, -32005, "too_large", "32 levels"),
    (request_text("no.such"), 1, -32601, "unknown_method", "no.such"),
    (request_text("session.get", colour=1), 1, -32602, "invalid_params", "colour"),
    (request_text("exec.run", command=7), 1, -32602, "invalid_params", '"command" must be a s'),
    (request_text("exec.run", argv=["a", 1]), 1, -32602, "invalid_params", "argv[1]"),
    (request_text("exec.run", command="a\0b"), 1, -32602, "invalid_params", "NUL"),
    (request_text("exec.run"), 1, -32602, "invalid_params", "exactly one"),
    (request_text("exec.run", command="", env={"A=": ""}), 1, -32602, "invalid_params", "A="),
    (request_text("file.read"), 1, -32602, "invalid_params", '"path" is required'),
    (request_text("file.write", path="/tmp/a"), 1, -32602, "invalid_params", '"data" is req'),
    (request_text("file.write", path="/a", data="!"), 1, -32602, "invalid_params", "base64"),
    (request_text("session.get", data="AA=="), 1, -32602, "invalid_params", 'no "data"'),
    (request_text("session.get", session="other"), 1, -32602, "invalid_params", "differs"),
    (request_text("session.create", width=10), 1, -32602, "invalid_params", "320 to 3840"),
    (request_text("session.create", kind="vm"), 1, -32602, "invalid_params", "desktop, "),
    (request_text("screen.shot"), 1, -32007, "unsupported", "no screen"),
]


@pytest.mark.parametrize("text, id_, code, kind, cause", BAD_MESSAGES)
def test_bad_input_gets_its_kind_and_its_cause(websocket, shell, text, id_, code, kind, cause):
    websocket.send(text)
    as_text = json.loads(websocket.recv())
    websocket.send_binary(struct.pack(">I", len(text)) + text.encode())
    as_binary, _ = unpack_frame(websocket.recv())
    response = post(shell, text)

    assert response.status == 200
    assert as_text == json.loads(response.content)
    # An empty tail is an empty `data`, so a binary frame cannot leave that out.
    assert as_binary == as_text or '"data" is req' in cause
    error = as_text["error"]
    assert (as_text["id"], error["code"], error["data"]["kind"]) == (id_, code, kind)
    assert cause in error["message"]


@pytest.mark.parametrize("frame", [b"", b"\0\0", b"\0\0\0\x09{}", b"\xff\xff\xff\xff{}"])
def test_a_short_binary_frame(websocket, frame):
    websocket.send_binary(frame)
    assert "shorter" in unpack_frame(websocket.recv())[0]["error"]["message"]


def test_a_message_past_the_limit_is_refused_and_one_at_the_limit_is_not(websocket, shell):
    request = json.loads(request_text("file.write", path="/tmp/large"))
    room = 64 * MIB - len(pack_frame(request))

    websocket.set_mask_key(bytes)
    websocket.send_binary(pack_frame(request, bytes(room + 1)))
    answer, _ = unpack_frame(websocket.recv())
    assert (answer["id"], answer["error"]["data"]["kind"]) == (1, "too_large")

    websocket.send_binary(pack_frame(request, bytes(room)))
    assert unpack_frame(websocket.recv())[0]["result"] == {"size": room}
    shell.output("rm /tmp/large")

    answer = json.loads(post(shell, request_text("exec.run", stdin="x" * 64 * MIB)).content)
    assert (answer["id"], answer["error"]["data"]["kind"]) == (1, "too_large")


def test_a_fractional_id_comes_back_exactly(websocket):
    request = {"jsonrpc": "2.0", "id": 0.8444218515250481, "method": "session.get"}
    websocket.send(json.dumps(request))
    assert json.loads(websocket.recv())["id"] == request["id"]


def test_an_unknown_session(manager):
    for method in "session.get", "session.destroy", "egress.log":
        with pytest.raises(RpcError, match="not_found.*local-123"):
            manager.call(method, session="local-123")
    with pytest.raises(RpcError, match='invalid_params.*needs "session"'):
        manager.call("session.get")


@pytest.mark.parametrize("size", [0, 1, 2, 3, 65_535, 3 * MIB + 1])
def test_data_is_the_same_in_every_form(websocket, shell, size):
    data = random.Random(size).randbytes(size)
    encoded = base64.b64encode(data).decode()

    websocket.send(request_text("file.write", path="/tmp/text", data=encoded))
    assert json.loads(websocket.recv())["result"] == {"size": size}
    assert shell.call("file.read", path="/tmp/text")["data"] == data

    shell.call("file.write", path="/tmp/binary", data=data)
    websocket.send(request_text("file.read", path="/tmp/binary"))
    assert json.loads(websocket.recv())["result"] == {"size": size, "data": encoded}

    post(shell, request_text("file.write", path="/tmp/post", data=encoded))
    response = post(shell, request_text("file.read", path="/tmp/post"))
    assert json.loads(response.content)["result"]["data"] == encoded


def test_a_large_request_is_not_overtaken(websocket):
    """The first is parsed on another thread, and each fails before it reaches a worker."""
    websocket.send(request_text("first", padding="x" * 4 * MIB))
    websocket.send(request_text("second"))
    assert "first" in websocket.recv()
    assert "second" in websocket.recv()


def test_requests_are_answered_as_they_finish(shell):
    shell.output("mkfifo /tmp/gate")
    slow = shell.client.send("exec.run", command="cat /tmp/gate")
    assert shell.output("echo quick") == "quick\n"
    assert slow not in shell.client.answers
    shell.output("echo slow >/tmp/gate")
    assert shell.client.wait(slow)["stdout"] == "slow\n"


def test_the_request_past_256_in_flight_is_refused(manager):
    with manager.create(kind="shell") as box:
        box.output("mkfifo /tmp/gate")
        for _ in range(256):
            box.client.send("exec.run", argv=["cat", "/tmp/gate"])
        with pytest.raises(RpcError, match="capacity.*256 requests"):
            box.call("session.get")
        assert manager.call("session.get", session=box.id)["id"] == box.id


def test_a_notification_runs_and_gets_no_answer(websocket, shell):
    shell.output("mkfifo /tmp/noted")
    note = {"jsonrpc": "2.0", "method": "exec.run", "params": {"command": "echo 1 >/tmp/noted"}}
    websocket.send(json.dumps(note))
    assert shell.output("cat /tmp/noted") == "1\n"

    note["params"]["command"] = "echo 2 >/tmp/posted"
    assert post(shell, json.dumps(note)).status == 204
    assert shell.output("cat /tmp/posted") == "2\n"


def test_null_is_the_default_and_a_whole_fraction_is_an_integer(shell):
    result = shell.run("echo 12345", cwd=None, timeout_s=None, max_output=3.0)
    assert (result["stdout"], result["truncated"]) == ("123", True)


def test_curl_can_post_a_large_request(shell):
    """curl asks before it sends a large body."""
    command = ["curl", "-sS", "--noproxy", "*", "--expect100-timeout", "600", "-m", "60"]
    command += ["-H", f"Authorization: Bearer {shell.manager.token}", "-d@-", f"{shell.url}/rpc"]
    body = request_text("exec.run", command="wc -c", stdin="x" * 2 * MIB)
    answer = subprocess.run(command, input=body, capture_output=True, text=True, check=True)
    assert json.loads(answer.stdout)["result"]["stdout"] == f"{2 * MIB}\n"


@pytest.mark.parametrize("method, size", [("GET", 2), ("PUT", 2), ("PUT", MIB)])
def test_another_verb_with_a_body_is_told_what_to_do(shell, method, size):
    response = post(shell, b" " * size, method=method)
    assert response.status == 405
    assert b"takes POST" in response.content


def test_a_chunked_post_is_told_what_to_do(shell):
    assert post(shell, None, method="POST", headers={"Transfer-Encoding": "chunked"}).status == 411


@pytest.mark.parametrize(
    "sent",
    [
        "POST /v1/rpc HTTP/1.1\r\n{head}Content-Length: 2\r\n\r\n{{}}GET /healthz HTTP/1.1\r\n\r\n",
        "POST /v1/rpc HTTP/1.1\r\n{head}Content-Length: -1\r\n\r\n",
        "GET /healthz HTTP/1.1\r\n{head}Content-Length: 1\r\n\r\nxx",
        "GET /healthz HTTP/1.1\r\n{head}\r\nGET /healthz HTTP/1.1\r\n{head}\r\n",
        "GET /healthz HTTP/1.1\r\n{head}Upgrade: other\r\n\r\n",
        "GET /v1/rpc HTTP/1.1\r\n{head}Upgrade: h2c\r\nHTTP2-Settings: AA\r\n\r\n",
        "GET /healthz HTTP/1.1\r\n{head}Cookie: " + "x" * 20_000 + "\r\n\r\n",
        "CONNECT localhost:80 HTTP/1.1\r\n{head}\r\n",
        "\x16\x03\x01 not HTTP\r\n\r\n",
    ],
    ids=lambda sent: repr(sent.replace("{head}", "")[:60]),
)
def test_odd_http_ends_its_own_connection(manager, sent):
    head = f"Host: localhost\r\nAuthorization: Bearer {manager.token}\r\n"
    parts = urlsplit(manager.url)
    with socket.create_connection((parts.hostname, parts.port), TIMEOUT_S) as connection:
        connection.sendall(sent.format(head=head).encode())
        try:
            while data := connection.recv(65536):
                assert b" 101 " not in data
        except ConnectionResetError:
            pass
    assert fetch(f"{manager.url}/healthz").status == 200


def test_the_reference_page_is_current(manager):
    page = subprocess.run(
        [sys.executable, ROOT / "scripts/api_reference.py"],
        input=json.dumps(manager.call("rpc.discover")),
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    assert "### session.create" in page
    assert page == (ROOT / "docs/api.md").read_text(), "run make docs"
