"""The `cdp` route, with the real Playwright and Puppeteer and with a bare client."""

import contextlib
import json
import subprocess
from pathlib import Path

import pytest
import websocket
from playwright.sync_api import sync_playwright

from harness.browsing import settle
from harness.cdp import Cdp, as_http, connect
from harness.client import TIMEOUT_S
from harness.manager import Manager
from harness.waiting import eventually
from harness.web import fetch

MAIN = """<title>main</title><button onclick="window.open('/popup')">Open</button><input type=file>
<iframe src="http://other.test/frame"></iframe>"""


@pytest.fixture(scope="module")
def box(manager, sites):
    sites[0].add("/main", MAIN)
    sites[0].add("/popup", "<p>popped</p><script>early = window.planted</script>")
    sites[1].add("/frame", "<p>framed</p>")
    with manager.create(allow=["site.test", "other.test"], width=800, height=600) as session:
        yield session


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as started:
        yield started


@pytest.fixture
def url(box):
    return box.info["cdp_url"]


def status_of(url, token=None):
    try:
        with Cdp(url, token):
            return 101
    except websocket.WebSocketBadStatusException as refusal:
        return refusal.status_code


def test_playwright(playwright, box, url):
    with connect(playwright, url) as browser:
        context = browser.new_context(viewport={"width": 500, "height": 400})
        context.set_default_timeout(TIMEOUT_S * 1000)
        context.add_init_script("planted = 'in time'")
        context.route("**/mocked", lambda route: route.fulfill(body="mock"))
        page = context.new_page()
        page.goto("http://site.test/main")
        assert page.evaluate("fetch('/mocked').then(r => r.text())") == "mock"
        assert page.frame_locator("iframe").locator("p").text_content() == "framed"
        assert box.call("step", actions=[], shot=False)["title"] == "main"

        upload = {"name": "a.txt", "mimeType": "text/plain", "buffer": b"x" * (3 << 20)}
        page.set_input_files("input", upload)
        assert page.evaluate("document.querySelector('input').files[0].text()") == "x" * (3 << 20)

        # Our own attachment must not let a pop-up run before Playwright has set it up.
        with page.expect_popup() as popup:
            page.click("button")
        assert popup.value.text_content("p") == "popped"
        assert popup.value.evaluate("early") == "in time"
        with page.expect_popup() as popup:
            page.evaluate("void open('/mocked', '', 'noopener')")
        assert popup.value.text_content("body") == "mock"

        page.once("dialog", lambda dialog: dialog.accept("typed"))
        assert page.evaluate("prompt()") == "typed"
        assert page.screenshot().startswith(b"\x89PNG")


def test_clients_share_the_browser_with_the_mouse_and_reconnect(playwright, box, url, site):
    cover = "<body style='height:100vh' onclick='clicks++'><script>clicks = 0</script>"
    with connect(playwright, url) as first, connect(playwright, as_http(url)) as second:
        first.contexts[0].pages[0].goto(site.add("/cover", cover))
        settle(box)
        box.call("step", actions=[{"method": "mouse.click", "params": {"x": 400, "y": 300}}])
        second.contexts[0].pages[0].click("body")
    with connect(playwright, url) as third:
        assert [page.evaluate("clicks") for page in third.contexts[0].pages] == [2]


def test_puppeteer(box, url):
    box.call("file.write", path="/tmp/upload.txt", data=b"uploaded")
    script = Path(__file__).with_name("puppeteer.mjs")
    command = ["node", script, url, "http://site.test/main", "/tmp/upload.txt"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_S)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {
        "mocked": "mock",
        "frame": "framed",
        "upload": "uploaded",
        "popup": "popped",
        "large": 4 << 20,
        "pages": 2,
    }


def test_a_context_with_its_own_proxy_gains_no_network(playwright, url, site):
    """A5: The site's own port on the host would serve as a proxy, if the session could reach it."""
    on_the_host = f"http://127.0.0.1:{site.servers[80].server_port}"
    with connect(playwright, url) as browser:
        page = browser.new_context(proxy={"server": on_the_host}).new_page()
        with pytest.raises(Exception, match="ERR_PROXY_CONNECTION_FAILED"):
            page.goto("http://denied.test/")
        page = browser.new_context(proxy={"server": "http://site.test:80"}).new_page()
        assert page.goto("http://denied.test/").status >= 400
    assert site.requests == []


def test_no_debugging_port_listens(manager, box, url, sites):
    """A5."""
    with Cdp(url) as cdp:
        cdp.call("Browser.getVersion")
        assert box.call("port.list")["ports"] == []
        lines = subprocess.run(["ss", "-Hltnp"], capture_output=True, text=True, check=True).stdout
    assert manager.url.removeprefix("http://") in lines
    assert "chromium" not in lines and "deskbox-page" not in lines


def test_who_may_connect(manager, box, shell):
    """A4."""
    bare = "ws" + box.url.removeprefix("http") + "/cdp"
    roles = {None: 401, box.ticket("view"): 403, box.ticket("control"): 403}
    for token, status in (roles | {shell.ticket("agent"): 403}).items():
        assert status_of(bare, token) == status
        assert fetch(f"{box.url}/cdp/json/version", token=token).status == status
    assert status_of(bare, manager.token) == status_of(bare, box.ticket("agent")) == 101
    assert status_of(f"{bare}?ticket={manager.token}") == 401
    assert "cdp_url" not in shell.info
    assert status_of("ws" + shell.url.removeprefix("http") + "/cdp", manager.token) == 409


def test_discovery_gives_the_callers_ticket_and_never_the_token(manager, box, url):
    ticket = box.ticket("agent", ttl_s=600)
    version = json.loads(fetch(f"{box.url}/cdp/json/version/?ticket={ticket}").content)
    assert version["webSocketDebuggerUrl"] == f"{url.partition('=')[0]}={ticket}"
    assert version["Browser"].startswith("Chrome/")
    version = json.loads(fetch(f"{box.url}/cdp/json/version", token=manager.token).content)
    assert version["webSocketDebuggerUrl"] == url


def test_through_a_public_host_name():
    name = "boxes.example.com"
    with Manager(f"--public-url=https://{name}") as manager, manager.create() as box:
        public = box.info["cdp_url"]
        assert public.startswith(f"wss://{name}/v1/sessions/{box.id}/cdp?ticket=")

        # As a proxy that ends TLS passes them on.
        query = public.partition("?")[2]
        version = fetch(f"{box.url}/cdp/json/version?{query}", headers={"Host": name})
        assert json.loads(version.content)["webSocketDebuggerUrl"] == public
        inner = "ws" + box.url.removeprefix("http") + f"/cdp?{query}"
        with Cdp(inner, host=name, origin=f"https://{name}") as cdp:
            assert cdp.evaluate(cdp.attach(), "6 * 7") == 42

        for headers, status in [
            ({"Host": f"{name}.example.org"}, 403),
            ({"Host": name, "Origin": f"http://{name}"}, 403),
            ({"Origin": manager.url}, 200),
        ]:
            assert fetch(f"{manager.url}/healthz", headers=headers).status == status


def test_a_client_has_only_its_own_sessions(url):
    with Cdp(url) as first, Cdp(url) as second:
        session = first.attach()
        second.send("Runtime.evaluate", session, expression="1")
        assert second.answer()["error"]["code"] == -32001
        second.send("Target.detachFromTarget", sessionId=session)
        assert "error" in second.answer()
        assert first.evaluate(session, "'\\ud800 still here'") == "\ud800 still here"
        assert second.events == []


def test_calls_end_with_their_session(url):
    with Cdp(url) as cdp:
        session = cdp.attach()
        cdp.send("Runtime.evaluate", session, expression="new Promise(() => {})", awaitPromise=True)
        cdp.send("Target.detachFromTarget", sessionId=session)
        cdp.send("Runtime.evaluate", session, expression="1")
        answers = {answer["id"]: "result" in answer for answer in (cdp.answer() for _ in "abc")}
        assert answers == {cdp.last_id - 2: False, cdp.last_id - 1: True, cdp.last_id: False}


def test_a_malformed_message_gets_an_error(url):
    def call(params):
        return '{"id":7,"method":"Browser.getVersion","params":{"a":' + params + "}}"

    with Cdp(url) as cdp:
        for text in "", "[]", "{}", '{"id":"7"}', '{"id":1.5}', "{\0}":
            cdp.socket.send(text)
            assert cdp.answer().keys() == {"error"}, text
        for text in (
            '{"id":7}',
            '{"id":7,"method":5}',
            '{"id":7,"method":"No.such"}',
            '{"id":7,"method":"Browser.getVersion","sessionId":5}',
            '{"id":7,"method":"Browser.setDownloadBehavior"}',
            '{"id":7,"method":"Browser.setDownloadBehavior","params":{"behavior":"denied"}}',
            '{"id":7,"method":"Browser.setDownloadBehavior",'
            '"params":{"behavior":"deny","browserContextId":5}}',
            *map(call, ["1e999", '"\0"', '"\\x"', "[" * 300 + "]" * 300, "[" * 10**6]),
        ):
            cdp.socket.send(text)
            answer = cdp.answer()
            assert answer["id"] == 7 and "error" in answer, text[:80]
        cdp.socket.send(call("[" * 299 + "]" * 299))
        assert cdp.answer()["id"] == 7
        cdp.call("Browser.getVersion")


def test_a_client_that_hangs_up_leaves_nothing_paused(box, url, site):
    page = site.add("/runs", "<script>fetch('/ran', {method: 'POST'})</script>")
    with Cdp(url) as cdp:
        cdp.call("Target.setAutoAttach", autoAttach=True, waitForDebuggerOnStart=True, flatten=True)
        cdp.call("Fetch.enable")
        target = cdp.call("Target.createTarget", url=page)["targetId"]
        cdp.event("Target.attachedToTarget", waitingForDebugger=True)
        assert site.posts.empty()
    assert site.next_post().path == "/ran"
    with Cdp(url) as cdp:
        cdp.call("Target.closeTarget", targetId=target)


def test_clients_are_limited(url):
    def try_connect():
        with contextlib.suppress(websocket.WebSocketBadStatusException):
            return Cdp(url)

    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(eventually(try_connect)) for _ in range(32)]
        assert status_of(url) == 503
        for cdp in clients:
            cdp.call("Browser.getVersion")
    eventually(lambda: status_of(url) == 101)


@pytest.mark.parametrize("method", ["Browser.close", "Browser.crash"])
def test_clients_are_closed_with_the_browser_and_can_come_back(box, url, method):
    with Cdp(url) as closer, Cdp(url) as other:
        other.attach()
        closer.send(method)
        assert closer.closing()[0] == 1001
        assert "the browser has ended" in other.closing()[1]
    with Cdp(url) as cdp:
        assert cdp.call("Browser.getVersion")["product"].startswith("Chrome/")


def test_whoever_comes_while_the_browser_closes_gets_the_next_one(url):
    with Cdp(url) as closer:
        old = closer.call("Target.getTargets")["targetInfos"][0]["targetId"]
        closer.call("Browser.close")
        with Cdp(url) as cdp:
            assert cdp.evaluate(cdp.attach(), "location.href") == "about:blank"
            assert old not in json.dumps(cdp.call("Target.getTargets"))
