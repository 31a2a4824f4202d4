"""Nothing hangs: dialogs, busy and crashed pages, slow sites, and a browser that goes."""

import threading

import pytest

from harness.browsing import await_value, failure, value_of
from harness.cdp import Cdp
from harness.client import TIMEOUT_S, RpcError
from harness.waiting import eventually

# Longer than a test waits, so a call that ends with it has ended for another reason.
LONG = {"timeout_ms": 300_000}

BROWSER = "$(pgrep -of '[c]hromium --remote-debugging-pipe')"
RED_PAGE = '<!doctype html><title>red</title><body style="background: red">'
DRAFT_PAGE = """<script>let clicks = 0;
onclick = () => clicks++;
onbeforeunload = e => e.preventDefault()</script>"""


@pytest.fixture(scope="module")
def desktop(manager, sites):
    with manager.create(allow=[site.name for site in sites], width=800, height=600) as session:
        session.call("events.subscribe")
        yield session


@pytest.fixture
def box(desktop, site):
    """With the red page, and no events from before."""
    desktop.call("browser.navigate", url=site.add("/red", RED_PAGE))
    desktop.client.notifications.clear()
    return desktop


@pytest.fixture
def never(site):
    """A URL that gets no answer."""
    over = threading.Event()
    yield site.add("/never", lambda request: over.wait(TIMEOUT_S))
    over.set()


def event(box, **wanted):
    return box.client.notification("event", **wanted)


def start_waiting(box, site):
    """Sends a script that never settles, and returns the call's id once the script runs."""
    script = "fetch('/running', {method: 'POST'}); new Promise(() => {})"
    waiting = box.client.send("browser.eval", expression=script, **LONG)
    site.next_post()
    return waiting


def error_of(box, request_id):
    with pytest.raises(RpcError) as caught:
        box.client.wait(request_id)
    return caught.value


@pytest.mark.parametrize(
    "script, answer, value",
    [
        ("alert('Hm?')", {"accept": True}, None),
        ("confirm('Hm?')", {"accept": False}, False),
        ("prompt('Hm?', 'offered')", {"accept": True}, "offered"),
        ("prompt('Hm?', 'offered')", {"accept": True, "text": "测试"}, "测试"),
    ],
)
def test_a_dialog(box, script, answer, value):
    kind = script.partition("(")[0]
    message = failure(box, "dialog_open", "browser.eval", expression=f"got = {script}", **LONG)
    assert f'{kind} dialog, "Hm?"' in message and "browser.dialog" in message
    assert event(box, type="dialog", kind=kind, message="Hm?")["tab"] in message
    failure(box, "dialog_open", "browser.shot", **LONG)
    (tab,) = box.call("browser.tabs")["tabs"]
    assert (tab["dialog"]["type"], tab["dialog"]["message"]) == (kind, "Hm?")

    box.call("browser.dialog", **answer)
    assert value_of(box, "got") == value
    assert "dialog" not in box.call("browser.tabs")["tabs"][0]
    assert "No dialog" in failure(box, "not_found", "browser.dialog", accept=True)


def test_a_cdp_client_shares_dialogs(box):
    with Cdp(box.info["cdp_url"]) as cdp:
        page = cdp.attach()
        cdp.call("Page.enable", page)
        script = "got = [confirm('first'), confirm('second')]"
        failure(box, "dialog_open", "browser.eval", expression=script, **LONG)
        cdp.event("Page.javascriptDialogOpening", message="first")
        cdp.call("Page.handleJavaScriptDialog", page, accept=True)
        event(box, type="dialog", message="second")
        box.call("browser.dialog", accept=False)
        cdp.event("Page.javascriptDialogClosed", result=False)
        assert value_of(box, "got") == [True, False]


def test_a_dialog_while_loading_and_before_leaving(box, site):
    url = site.add("/alerts", "<script>alert('Again')</script>")
    result = box.call("browser.navigate", url=url, **LONG)
    assert (result["loaded"], result["dialog"]) == (False, {"type": "alert", "message": "Again"})

    url = site.add("/draft", DRAFT_PAGE)
    assert box.call("browser.navigate", url=url, **LONG)["loaded"]
    box.call("mouse.click", x=400, y=400)
    await_value(box, "clicks", 1)  # Only a page that has been used may ask.
    for accept, path in (False, "/draft"), (True, "/red"):
        result = box.call("browser.navigate", url="http://site.test/red", **LONG)
        assert result["dialog"]["type"] == "beforeunload"
        box.call("browser.dialog", accept=accept)
        assert value_of(box, "location.pathname") == path


def test_a_script_that_never_ends(box):
    for script in "kept = 1; for (;;);", "await 0; for (;;);":
        message = failure(box, "timeout", "browser.eval", expression=script, timeout_ms=1000)
        assert "has been ended" in message
        assert value_of(box, "kept") == 1
    script = "new Promise(() => {})"
    assert "promise" in failure(box, "timeout", "browser.eval", expression=script, timeout_ms=500)
    assert value_of(box, "kept") == 1


def test_a_page_that_never_finishes_loading(box, site, never):
    url = site.add("/partial", f"<title>partial</title>Text<img src={never}>")
    result = box.call("browser.navigate", url=url, timeout_ms=6000)
    assert (result["title"], result["status"], result["loaded"]) == ("partial", 200, False)
    assert value_of(box, "document.body.innerText") == "Text"
    assert box.call("browser.navigate", stop=True)["loaded"]


def test_a_site_that_never_answers(box, site, never):
    assert "No answer" in failure(box, "timeout", "browser.navigate", url=never, timeout_ms=500)
    assert value_of(box, "document.title") == "red"

    value_of(box, f"void setTimeout(() => location = '{never}?again', 50)")
    eventually(lambda: "/never?again" in [request.path for request in site.requests])
    assert '"stop"' in failure(box, "timeout", "browser.eval", expression="1", timeout_ms=300)
    box.call("browser.navigate", stop=True)
    assert value_of(box, "document.title") == "red"


def test_a_heavy_page(box, site):
    script = "kept = new Uint8Array(3e8).fill(1); document.title = 'é'.repeat(1e6)"
    rows = "<p>Row <a href=#>link</a>" * 10_000
    result = box.call(
        "browser.navigate", url=site.add("/heavy", f"{rows}<script>{script}</script>")
    )
    assert result["title"] == "é" * 510 + "…"
    assert value_of(box, "[document.links.length, kept.length]") == [10_000, 300_000_000]
    assert box.call("browser.shot")["width"] == 800


def test_a_killed_renderer(box, site):
    waiting = start_waiting(box, site)
    box.output("kill -KILL $(pgrep -f '[t]ype=renderer')")
    error = error_of(box, waiting)
    assert error.kind == "page_crashed" and "reload" in error.message
    assert event(box, type="crashed", process="renderer")["tab"] in error.message
    failure(box, "page_crashed", "browser.pdf", **LONG)

    assert box.call("browser.navigate", reload=True)["status"] == 200
    assert value_of(box, "document.title") == "red"


def test_a_tab_that_closes_under_a_call(box, site):
    box.call("browser.open")
    script = "setTimeout(() => close()); new Promise(() => {})"
    failure(box, "not_found", "browser.eval", expression=script, **LONG)
    eventually(lambda: len(box.call("browser.tabs")["tabs"]) == 1)


def test_a_killed_browser_paints_again_and_keeps_its_saved_cookies(box, site):
    value_of(box, "document.cookie = 'user=ada; max-age=999'")
    seen = [box.call("browser.tabs")["tabs"][0]["tab"]]
    (tab,) = box.call("browser.restart")["tabs"]
    seen.append(tab["tab"])
    event(box, type="restarted", process="browser")
    eventually(lambda: value_of(box, "document.title") == "red")

    for victim in BROWSER, "$(pgrep deskbox-page)":
        waiting = start_waiting(box, site)
        box.output(f"kill -KILL {victim}")
        error = error_of(box, waiting)
        assert victim != BROWSER or "browser has crashed" in error.message
        event(box, type="restarted", process="browser")
        eventually(lambda: box.shot().getpixel((400, 400)) == (255, 0, 0))
        assert value_of(box, "document.cookie") == "user=ada"
        seen.append(box.call("browser.tabs")["tabs"][0]["tab"])
    assert len(set(seen)) == 4


def test_the_last_tab_is_closed_by_hand(box):
    box.call("keyboard.press", keys="ctrl+w")
    event(box, type="restarted", process="browser")
    assert value_of(box, "location.href") == "about:blank"
