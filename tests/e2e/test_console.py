"""The page of all sessions, in a real Chromium. test_signin.py has its credentials."""

import io
import json
from urllib.parse import quote

import pytest
from PIL import Image

from harness.client import TIMEOUT_S
from harness.manager import Manager
from harness.visitor import visitor
from harness.waiting import eventually

ORANGE, BLUE = (240, 120, 0), (0, 90, 220)

# Orange until it is clicked.
PAGE = "data:text/html," + quote(
    f'<html style="background:rgb{ORANGE};height:100%"'
    f" onclick=\"this.style.background='rgb{BLUE}'\">"
)

NOTE_CALLS = """
    window.calls = [];
    const send = fetch;
    window.fetch = (url, request) => {
        calls.push(JSON.parse(request.body).method);
        return send(url, request);
    };
"""


@pytest.fixture(scope="module")
def browser():
    with visitor() as started:
        yield started


@pytest.fixture
def page(browser):
    """A new tab. A script's error, or a breach of the page's policy, fails the test."""
    tab = browser.contexts[0].new_page()
    tab.set_default_timeout(TIMEOUT_S * 1000)
    tab.set_viewport_size({"width": 1200, "height": 800})
    tab.add_init_script(NOTE_CALLS)
    faults = []
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    yield tab
    tab.close()
    assert faults == []


@pytest.fixture(scope="module")
def screen(manager):
    options = {"kind": "headless", "width": 640, "height": 400, "ttl_s": 3000}
    with manager.create(url=PAGE, labels={"name": "Orange"}, **options) as session:
        yield session


def sign_in(page, manager, **params):
    page.goto(manager.call("console.code", **params)["url"])
    see(page, "Live")


def see(where, text):
    where.get_by_text(text).filter(visible=True).first.wait_for()


def card_of(page, session_id):
    return page.locator(".card", has_text=session_id)


def shows(element, colour):
    image = Image.open(io.BytesIO(element.screenshot())).convert("RGB")
    pixel = image.getpixel((image.width // 2, image.height // 2))
    return all(abs(a - b) <= 4 for a, b in zip(pixel, colour, strict=True))


def calls(page, method):
    return page.evaluate("calls").count(method)


def wait_for_lists(page, count):
    before = calls(page, "session.list")
    eventually(lambda: calls(page, "session.list") >= before + count)


def test_watch_signs_one_tab_in(page, manager):
    url = manager.cli("watch").stdout.decode().strip()
    code = url.removeprefix(f"{manager.url}/#code=")
    requests = []
    page.on("request", lambda request: requests.append(request))
    page.goto(url)
    see(page, "Live")

    history = page.context.new_cdp_session(page).send("Page.getNavigationHistory")["entries"]
    assert [entry["url"] for entry in history] == ["about:blank", f"{manager.url}/"]
    page.reload()
    see(page, "Live")

    (held,) = page.evaluate("Object.values(sessionStorage)")
    assert page.evaluate("localStorage.length") == 0
    assert page.context.cookies() == []
    public = json.dumps([(request.url, request.post_data) for request in requests])
    for secret in manager.token, code, held:
        assert secret not in public + page.content()
    assert all(request.url.startswith((manager.url, "data:")) for request in requests)
    sent = {request.headers.get("authorization") for request in requests}
    assert sent == {None, f"Bearer {code}", f"Bearer {held}"}

    page.get_by_role("button", name="Sign out").click()
    see(page, "Sign in from a terminal")
    assert page.evaluate("sessionStorage.length") == 0
    page.goto(url)
    see(page, "This link no longer works")


def test_says_why_it_is_not_signed_in(page, manager):
    for fragment, text in ("", "Sign in from"), ("#code=%F0%9F%99%82", "no longer works"):
        page.goto(f"{manager.url}/{fragment}")
        see(page, text)
        see(page, "deskbox watch")

    with manager.create(kind="shell") as session:
        page.goto(manager.call("console.code", pass_ttl_s=3)["url"])
        see(page, "You have been signed out")
        see(page, "deskbox watch")
        assert session.id not in page.content()


def test_a_card_shows_its_session_live_and_opens_it(page, manager, screen):
    sign_in(page, manager)
    card = card_of(page, screen.id)
    eventually(lambda: shows(card.locator("img"), ORANGE))
    screen.call("mouse.click", x=10, y=10)
    eventually(lambda: shows(card.locator("img"), BLUE))
    assert card.locator("img").evaluate("(image) => image.naturalWidth") < 640

    for text in "Orange", "headless", " min left":
        see(card, text)
    assert card.locator("[data-resource=disk_mb] dd").inner_text().endswith(" MiB / 2 GiB")

    with page.context.expect_page() as opened:
        card.get_by_role("link", name="Open Orange").click()
    assert opened.value.evaluate("[opener, sessionStorage.length]") == [None, 0]
    link = card.get_by_role("link").evaluate("(link) => link.href")
    assert link == screen.info["control_url"]
    opened.value.close()


def test_only_what_is_looked_at_costs_anything(page, manager, screen):
    page.set_viewport_size({"width": 360, "height": 100})
    sign_in(page, manager)
    wait_for_lists(page, 1)
    assert calls(page, "screen.shot") == 0
    card_of(page, screen.id).scroll_into_view_if_needed()
    eventually(lambda: calls(page, "screen.shot"))

    # Playwright keeps every tab visible, so the page is told otherwise, and its clock is moved on.
    hide = """(value) => {
        Object.defineProperty(document, "hidden", {value, configurable: true});
        document.dispatchEvent(new Event("visibilitychange"));
        calls.length = 0;
    }"""
    with page.context.browser.new_context() as context:
        tab = context.new_page()
        tab.clock.install()
        tab.add_init_script(NOTE_CALLS)
        sign_in(tab, manager)
        card_of(tab, screen.id).locator("img").wait_for()
        tab.evaluate(hide, True)
        tab.clock.run_for(4000)
        assert tab.evaluate("calls") == []
        tab.evaluate(hide, False)
        eventually(lambda: calls(tab, "session.list") and calls(tab, "screen.shot"))


def test_labels_stay_text_and_fit_a_phone(page, manager):
    labels = {"name": "<img src=x>\x1b[2J\u202e", "<b>": "a\nb", "__proto__": "w" * 1024}
    page.set_viewport_size({"width": 320, "height": 640})
    with manager.create(kind="shell", labels=labels) as session:
        sign_in(page, manager)
        card = card_of(page, session.id)
        assert card.locator("h3").inner_text() == r"<img src=x>\x1b[2J\u202e"
        assert card.locator(".labels li").all_inner_texts() == [
            r"<b> a\nb",
            "__proto__ " + "w" * 1024,
        ]
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

        page.get_by_role("searchbox").fill("SHELL <b>=a")
        assert page.locator(".card:visible .id").all_inner_texts() == [session.id]
        page.get_by_role("searchbox").fill("nothing")
        see(page, "No session matches")


def test_creates_and_destroys_by_keyboard(page, manager):
    def listed():
        return manager.call("session.list", labels={"name": "Typed"})["sessions"]

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    sign_in(page, manager)
    page.get_by_role("button", name="New session").press("Enter")
    press("Tab")
    page.keyboard.type("example.com:8080/a")
    assert page.get_by_label("Allowed hosts").input_value() == "example.com:8080"
    press("Shift+Tab", "ArrowLeft", "Tab")
    page.keyboard.type("example.com, no/rule")
    press("Tab")
    page.keyboard.type("name")
    press("Tab", "Tab", "Enter")
    see(page, 'A label is key=value, unlike "name"')
    page.get_by_role("textbox", name="Labels").fill("name=Typed\n\nquery = a=b")
    page.get_by_label("Allowed hosts").press("Enter")
    see(page.get_by_role("alert"), "no/rule")
    page.get_by_label("Allowed hosts").fill("example.com, *.example.org")
    press("Enter")

    page.locator(".card:focus", has_text="Typed").wait_for()
    (session,) = listed()
    assert (session["kind"], session["labels"]) == ("shell", {"name": "Typed", "query": "a=b"})
    policy = manager.call("egress.get", session=session["id"])
    assert sorted(policy["allow"]) == ["*.example.org", "example.com"]

    press("Tab", "Enter")
    see(page, "Destroy Typed?")
    press("Enter")
    assert listed()
    press("Enter", "Tab", "Enter")
    card_of(page, session["id"]).wait_for(state="detached")
    assert not listed()


def test_outlasts_the_manager(page, tmp_path):
    with Manager("--keep-sessions", state_dir=tmp_path) as first:
        sign_in(page, first)
        see(page, "No sessions yet")
        session_id = first.call("session.create", kind="shell", ttl_s=300)["id"]
        card_of(page, session_id).wait_for()
    see(page, "The manager does not answer")

    with Manager("--listen", first.url.removeprefix("http://"), state_dir=tmp_path) as second:
        see(page, "Live")
        assert card_of(page, session_id).is_visible()
        second.call("session.destroy", session=session_id)
        see(page, "No sessions yet")
