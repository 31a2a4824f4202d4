"""The token, tickets, and the Host and Origin checks."""

import json

import pytest
from websocket import WebSocketBadStatusException

from harness.client import RpcError, open_websocket
from harness.manager import Manager
from harness.web import fetch, new_pass, post, request_text

APP = "https://app.example.com"
DISCOVER = request_text("rpc.discover")


@pytest.fixture(scope="module")
def manager():
    with Manager("--allow-origin", APP) as started:
        yield started


def upgrade_status(url, token=None, **options):
    try:
        open_websocket(url, token, **options).shutdown()
    except WebSocketBadStatusException as refusal:
        return refusal.status_code
    return 101


def statuses(url, token=None, host=None, origin=None):
    """Of a POST and of a WebSocket upgrade."""
    given = {name: value for name, value in {"host": host, "origin": origin}.items() if value}
    return fetch(url, DISCOVER, token, headers=given).status, upgrade_status(url, token, **given)


def test_a_credential_is_needed(manager, shell):
    for url in f"{manager.url}/v1/rpc", f"{shell.url}/rpc":
        assert statuses(url, manager.token) == (200, 101)
        assert statuses(url) == (401, 401)
        assert statuses(url, manager.token[:-1]) == (401, 401)
        assert statuses(url, manager.token + "0") == (401, 401)
    assert upgrade_status(f"{shell.url}/vnc") == 401
    assert fetch(f"{manager.url}/v1/rpc", DISCOVER).headers["WWW-Authenticate"] == "Bearer"


def test_a_ticket_may_be_in_the_url_and_the_token_may_not(manager, shell):
    assert statuses(f"{shell.url}/rpc?a=b&ticket={shell.ticket('view')}") == (200, 101)
    assert statuses(f"{shell.url}/rpc?ticket={manager.token}") == (401, 401)
    assert manager.token not in manager.log()


@pytest.mark.parametrize(
    "host", ["example.com", "localhost.example.com", "127.0.0.1.example.com", "localhost:x"]
)
def test_a_foreign_host_is_refused(manager, shell, host):
    assert statuses(f"{shell.url}/rpc", manager.token, host="LOCALHOST:9") == (200, 101)
    assert statuses(f"{shell.url}/rpc", manager.token, host=host) == (403, 403)
    assert fetch(f"{shell.url}/watch", headers={"Host": host}).status == 403


@pytest.mark.parametrize("origin", ["https://example.com", "null", "http://127.0.0.1:1", APP + "."])
def test_a_foreign_origin_is_refused(manager, shell, origin):
    for allowed in manager.url, APP:
        assert statuses(f"{shell.url}/rpc", manager.token, origin=allowed) == (200, 101)
    assert statuses(f"{shell.url}/rpc", manager.token, origin=origin) == (403, 403)
    assert upgrade_status(f"{shell.url}/vnc", manager.token, origin=origin) == 403


def test_an_allowed_origin_may_post_and_frame(manager, shell):
    preflight = fetch(f"{manager.url}/v1/rpc", method="OPTIONS", headers={"Origin": APP})
    assert preflight.headers["Access-Control-Allow-Origin"] == APP
    assert "Authorization" in preflight.headers["Access-Control-Allow-Headers"]
    policy = fetch(f"{shell.url}/watch").headers["Content-Security-Policy"]
    assert policy.endswith(f"frame-ancestors 'self' {APP}")


def test_only_known_paths_are_served(manager):
    assert fetch(f"{manager.url}/static/novnc/core/rfb.js").status == 200
    assert fetch(f"{manager.url}/readyz", method="HEAD").status == 200
    for path in "/static/../../etc/passwd", "/static/", "/v1/sessions//rpc", "/v1/rpc/":
        assert fetch(manager.url + path).status == 404
    assert fetch(f"{manager.url}/v1/rpc", token=manager.token).status == 405


def test_the_vnc_route_says_why_there_is_no_screen(manager, shell):
    with manager.create(kind="shell") as ended:
        pass
    assert upgrade_status(f"{manager.url}/v1/sessions/local-1/vnc", manager.token) == 404
    assert upgrade_status(f"{shell.url}/vnc", manager.token) == 409
    assert upgrade_status(f"{ended.url}/vnc", manager.token) == 410


TAKING = {"control.take", "control.release"}
WATCHING = {
    "control.get",
    "rpc.discover",
    "session.get",
    "events.subscribe",
    "screen.shot",
    "screen.wait",
    "egress.log",
}
TOKEN_ONLY = {"session.create", "session.list", "session.destroy", "session.ticket"}
TOKEN_ONLY |= {"session.revoke", "console.code", "console.pass"}
TOKEN_ONLY |= {"session.extend", "session.pause", "session.resume", "pool.set", "pool.list"}
TOKEN_ONLY |= {"node.get", "node.drain", "node.undrain"}
TOKEN_ONLY |= {"image.list", "snapshot.create", "snapshot.list", "snapshot.delete"}


@pytest.mark.parametrize("role", ["view", "control", "agent"])
def test_each_role_may_call_just_its_methods(manager, shell, role):
    methods = {method["name"] for method in manager.call("rpc.discover")["methods"]}
    families = ("mouse.", "keyboard.", "clipboard.", "window.", "step", "screen.resize")
    by_hand = {name for name in methods if name.startswith(families)}
    expected = {
        "view": WATCHING,
        "control": WATCHING | TAKING | by_hand | {"egress.get", "egress.answer"},
        "agent": methods - TOKEN_ONLY - TAKING - {"egress.set", "egress.edit", "egress.answer"},
    }

    admitted = set()
    with manager.connect(token=shell.ticket(role)) as client:
        for method in methods:
            with pytest.raises(RpcError) as refusal:
                client.call(method, no_such_parameter=1)
            if refusal.value.kind != "forbidden":
                admitted.add(method)
    assert admitted == expected[role]


@pytest.mark.parametrize(
    "make, expected",
    [
        (new_pass, {"session.list", "session.create", "session.destroy", "screen.shot"}),
        (lambda manager: manager.call("console.code")["code"], {"console.pass"}),
    ],
    ids=["pass", "code"],
)
def test_a_pass_and_a_code_may_call_just_their_methods(manager, make, expected):
    admitted = set()
    for method in manager.call("rpc.discover")["methods"]:
        with pytest.raises(RpcError) as refusal:
            post(manager.url, make(manager), method["name"], no_such_parameter=1)
        if refusal.value.kind != "forbidden":
            admitted.add(method["name"])
    assert admitted == expected


def test_a_ticket_is_for_one_session(manager, shell):
    ticket = shell.ticket("agent")
    with manager.create(kind="shell") as other, manager.connect(token=ticket) as client:
        assert client.call("session.get")["id"] == shell.id
        with pytest.raises(RpcError, match="forbidden.*another session"):
            client.call("exec.run", session=other.id, command="true")
        assert statuses(f"{other.url}/rpc", ticket) == (403, 403)
        assert statuses(f"{other.url}/rpc", ticket.replace(shell.id, other.id)) == (401, 401)


def test_a_ticket_cannot_be_altered(shell):
    ticket = shell.ticket("view", ttl_s=600)
    session, _, expiry, nonce, signature = ticket.split(".")
    assert statuses(f"{shell.url}/rpc", ticket) == (200, 101)
    for parts in (
        [session, "agent", expiry, nonce, signature],
        [session, "view", "0", nonce, signature],
        [session, "view", expiry, nonce, ""],
    ):
        assert statuses(f"{shell.url}/rpc", ".".join(parts)) == (401, 401)


def test_an_expired_ticket_loses_its_connection(shell):
    ticket = shell.ticket("agent", ttl_s=3)
    connection = open_websocket(f"{shell.url}/rpc", ticket)
    _, closing = connection.recv_data()
    connection.shutdown()
    assert b"expired" in closing
    assert statuses(f"{shell.url}/rpc", ticket) == (401, 401)


def test_only_the_token_is_shown_the_urls(manager):
    with manager.create(width=320, height=240) as box:
        ticket = box.info["watch_url"].partition("#ticket=")[2]
        response = fetch(f"{box.url}/rpc", request_text("session.get"), ticket)
        assert box.info.keys() - json.loads(response.content)["result"].keys() == {
            "watch_url",
            "control_url",
            "cdp_url",
        }
        assert box.info["watch_url"].startswith(f"{box.url}/watch#")
        assert manager.token not in json.dumps(box.info)


def test_a_watchers_messages_are_small(manager, shell):
    for role, kind in ("view", "too_large"), ("agent", "invalid_params"):
        with (
            manager.connect(token=shell.ticket(role)) as client,
            pytest.raises(RpcError, match=kind),
        ):
            client.call("session.get", padding="x" * (1 << 20))
