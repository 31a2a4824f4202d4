"""The codes and passes of the page of all sessions."""

import json
import time

import pytest
from websocket import WebSocketBadStatusException

from harness.client import RpcError, open_websocket
from harness.manager import Manager
from harness.waiting import eventually
from harness.web import fetch, new_pass, post, request_text

APP = "https://app.example.com"
CODES_MAX = 256


@pytest.fixture(scope="module")
def manager():
    with Manager("--allow-origin", APP) as started:
        yield started


def status(manager, credential, method="session.list", query=""):
    return fetch(f"{manager.url}/v1/rpc{query}", request_text(method), credential).status


def test_a_code_works_once(manager):
    code = manager.call("console.code")["code"]
    for wrong in code[:-1], code + "0", "0" * len(code):
        assert status(manager, wrong, "console.pass") == 401
    assert status(manager, None, "console.pass", f"?ticket={code}") == 401

    traded = post(manager.url, code, "console.pass")
    assert traded["expires_at"] == pytest.approx(time.time() + 12 * 3600, abs=600)
    assert status(manager, traded["pass"]) == 200
    assert status(manager, code, "console.pass") == 401
    with pytest.raises(RpcError, match="with a code"):
        manager.call("console.pass")


def test_a_code_and_a_pass_expire(manager):
    code = manager.call("console.code", ttl_s=0.1)["code"]
    held = new_pass(manager, pass_ttl_s=3)
    eventually(lambda: status(manager, held) == 401)
    assert status(manager, code, "console.pass") == 401


def test_a_pass_cannot_be_altered(manager):
    scope, role, expiry, nonce, signature = new_pass(manager).split(".")
    for parts in (
        [scope, role, "0", nonce, signature],
        [scope, "token", expiry, nonce, signature],
        [scope, role, expiry, nonce, ""],
    ):
        assert status(manager, ".".join(parts)) == 401


def test_another_token_refuses_a_pass_and_waiting_codes_are_limited(manager):
    with Manager() as other:
        assert status(other, new_pass(manager)) == 401
        codes = [other.call("console.code", ttl_s=600)["code"] for _ in range(CODES_MAX)]
        with pytest.raises(RpcError, match="capacity"):
            other.call("console.code")
        post(other.url, codes[0], "console.pass")
        assert status(other, new_pass(other)) == 200


def test_a_pass_is_only_for_the_header_of_a_post(manager, shell):
    held = new_pass(manager)
    assert status(manager, None, query=f"?ticket={held}") == 401
    for path in "files?path=/etc/passwd", "cdp/json/version":
        assert fetch(f"{shell.url}/{path}", token=held).status == 401
        assert fetch(f"{shell.url}/{path}", "x", held).status == 405
    for path in "rpc", "vnc", "cdp", "ports/80":
        with pytest.raises(WebSocketBadStatusException, match="401"):
            open_websocket(f"{shell.url}/{path}", held)


def test_a_pass_gets_no_setup_script_and_no_agent_ticket(manager):
    held = new_pass(manager)
    with pytest.raises(RpcError, match='forbidden.*"setup" needs the token'):
        post(manager.url, held, "session.create", kind="shell", setup="true")

    info = post(manager.url, held, "session.create", kind="headless", labels={"by": "pass"})
    (listed,) = post(manager.url, held, "session.list", labels={"by": "pass"})["sessions"]
    post(manager.url, held, "session.destroy", session=info["id"])
    for described in info, listed:
        assert [key for key in described if key.endswith("_url")] == ["control_url"]


def test_the_page_cannot_be_framed(manager):
    for path in "/", "/static/console.html":
        policy = fetch(manager.url + path).headers["Content-Security-Policy"]
        assert policy.endswith("frame-ancestors 'none'")


def test_watch_means_one_session_only_when_one_is_named(manager, shell):
    url = json.loads(manager.cli("watch", "--json").stdout)["url"]
    assert status(manager, url.removeprefix(f"{manager.url}/#code="), "console.pass") == 200
    assert shell.url in manager.cli("watch", env={"DESKBOX_SESSION": shell.id}).stdout.decode()
    assert manager.cli("watch", "").returncode != 0
