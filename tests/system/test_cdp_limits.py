"""The limits of the `cdp` route, which take hundreds of megabytes to reach."""

import hashlib
import os
import struct

import pytest
from playwright.sync_api import sync_playwright

from harness.cdp import Cdp, connect
from harness.manager import Manager

MIB = 1 << 20
DIGEST = """async input => {
    const digest = await crypto.subtle.digest('SHA-256', await input.files[0].arrayBuffer())
    return [...new Uint8Array(digest)]
}"""


@pytest.fixture(scope="module")
def box():
    with Manager() as manager, manager.create() as session:
        session.call("events.subscribe")
        yield session
        assert not session.client.logged_events(), "something crashed"


def send_padded(cdp, size):
    head, tail = b'{"id":7,"method":"Browser.getVersion","params":{"pad":"', b'"}}'
    cdp.socket.sock.sendall(struct.pack(">BBQI", 0x81, 0xFF, size, 0))
    cdp.socket.sock.sendall(head + b"x" * (size - len(head + tail)) + tail)


def test_playwrights_largest_upload(box, tmp_path):
    data = os.urandom(50 * MIB - 1)
    (tmp_path / "large").write_bytes(data)
    box.call("file.write", path="/tmp/form.html", data=b"<input type=file>")
    with sync_playwright() as playwright, connect(playwright, box.info["cdp_url"]) as browser:
        page = browser.contexts[0].pages[0]
        page.goto("file:///tmp/form.html")
        page.set_input_files("input", tmp_path / "large")
        assert bytes(page.locator("input").evaluate(DIGEST)) == hashlib.sha256(data).digest()


def test_messages_at_and_past_the_limits(box):
    with Cdp(box.info["cdp_url"]) as cdp:
        send_padded(cdp, 96 * MIB)
        assert "result" in cdp.answer()
        send_padded(cdp, 96 * MIB + 1)
        assert cdp.answer() == {
            "id": 7,
            "error": {"code": -32000, "message": "The message is too large"},
        }

        session = cdp.attach()
        assert len(cdp.evaluate(session, f"'x'.repeat({100 * MIB})")) == 100 * MIB
        cdp.send("Runtime.evaluate", session, expression=f"'x'.repeat({128 * MIB})")
        assert "larger than 128 MiB" in cdp.answer()["error"]["message"]
        assert cdp.evaluate(session, "1") == 1


def test_a_client_that_does_not_read_is_dropped_and_holds_up_nobody(box):
    with Cdp(box.info["cdp_url"]) as stalled, Cdp(box.info["cdp_url"]) as other:
        theirs, ours = stalled.attach(), other.attach()
        stalled.call("Runtime.enable", theirs)
        stalled.call("Runtime.addBinding", theirs, name="tell")
        for _ in range(36):
            assert other.evaluate(ours, f"tell('x'.repeat({8 * MIB})), 1") == 1
        assert "too far behind" in stalled.closing()[1]
        assert other.evaluate(ours, "2") == 2


def test_calls_that_wait_are_limited(box):
    with Cdp(box.info["cdp_url"]) as cdp:
        session = cdp.attach()
        cdp.evaluate(session, "void (never = new Promise(() => {}))")
        for _ in range(65536 + 1):
            cdp.send("Runtime.evaluate", session, expression="never", awaitPromise=True)
        answer = cdp.answer()
        assert answer["id"] == cdp.last_id and "Too many calls" in answer["error"]["message"]


def test_contexts_that_are_gone_do_not_use_up_the_denials():
    with Manager() as manager, manager.create() as box, Cdp(box.info["cdp_url"]) as cdp:
        for _ in range(1024):
            context = cdp.call("Target.createBrowserContext")
            cdp.call("Browser.setDownloadBehavior", behavior="deny", **context)
            cdp.call("Target.disposeBrowserContext", **context)
        cdp.call("Browser.setDownloadBehavior", behavior="deny", eventsEnabled=True)
        cdp.call("Page.navigate", cdp.attach(), url="data:application/zip,x")
        while (state := cdp.event("Browser.downloadProgress")["state"]) == "inProgress":
            pass
        assert state == "canceled"
