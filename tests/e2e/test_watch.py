"""The watch page, in a real Chromium with its sandbox on."""

import contextlib
import json
import random
from urllib.parse import quote

import pytest

from harness.browsing import failure, value_of
from harness.cdp import Cdp
from harness.client import Client
from harness.manager import Manager
from harness.waiting import becomes, eventually
from harness.watcher import ALT, CONTROL, META, SHIFT, WINDOW, Relay, start_browser

ORANGE, BLUE = (240, 120, 0), (0, 90, 220)
MARKUP = "<img src=x onerror=alert(1)>"

# One orange field, which is the whole page.
PAGE = "data:text/html," + quote(
    "<textarea id=t autofocus"
    f' style="position:fixed;inset:0;border:0;background:rgb{ORANGE}"'
    ' onclick="window.clicked=[event.screenX,event.screenY,event.shiftKey]"></textarea>'
)


@pytest.fixture(scope="module")
def manager(sites):
    host_app = f"http://127.0.0.1:{sites[0].servers[80].server_port}"
    with Manager(*sites[0].flags, *sites[1].flags, "--allow-origin", host_app) as started:
        yield started


@pytest.fixture(scope="module")
def browser():
    with start_browser() as started:
        started.call(
            "Browser.grantPermissions",
            permissions=["clipboardReadWrite", "clipboardSanitizedWrite"],
        )
        yield started


@pytest.fixture(scope="module")
def desktop(manager):
    with manager.create(url=PAGE, ttl_s=1800, labels={"task": MARKUP}) as session:
        yield session


def watch(browser, session, url="watch_url"):
    browser.open(session.info[url])
    browser.wait_for_text("Live")


def on_page(browser, x, y):
    """Where a pixel of the desktop is shown."""
    left, top, width, _ = browser.box("#screen canvas")
    return left + x * width / 1280, top + y * width / 1280


def shows_screen(browser, colour=ORANGE):
    is_live = browser.evaluate("document.body.dataset.state") == "live"
    return is_live and browser.shows(colour, on_page(browser, 400, 600))


def commands(browser):
    found = "[...document.querySelectorAll('#timeline code')].map(code => code.textContent)"
    return json.loads(browser.evaluate(f"JSON.stringify({found})"))


def inside(desktop, expression):
    """By CDP, since browser.eval is refused while a person has control."""
    with Cdp(desktop.info["cdp_url"]) as cdp:
        answer = cdp.call(
            "Runtime.evaluate", cdp.attach(), expression=expression, returnByValue=True
        )
    return answer["result"].get("value")


def expect_field(desktop, text):
    becomes(lambda: inside(desktop, "t.value"), text)


def copy(browser, text):
    assert browser.evaluate(f"navigator.clipboard.writeText({json.dumps(text)}).then(() => true)")


def take_control(browser, desktop):
    inside(desktop, "t.value = ''; t.focus(); window.clicked = null")
    watch(browser, desktop, "control_url")
    browser.click("#control-button")
    eventually(lambda: browser.evaluate("document.activeElement.id") == "keys")


@pytest.fixture
def person(browser, desktop):
    """The browser, in control, with the desktop's field empty."""
    take_control(browser, desktop)
    yield browser
    desktop.call("control.release")


def test_shows_the_screen_scaled_to_fit(browser, desktop):
    watch(browser, desktop)
    eventually(lambda: shows_screen(browser))
    text = browser.text()
    assert desktop.id.split("-")[-1][:8] in text
    assert " min left" in text
    assert MARKUP in text
    assert browser.buttons() == []
    assert [entry for entry in browser.log if entry["level"] == "error"] == []

    def fits(width):
        left, top, wide, high = browser.box("#screen canvas")
        timeline_left, timeline_top, _, timeline_height = browser.box("#feed")
        is_apart = left + wide <= timeline_left or top + high <= timeline_top
        return is_apart and left >= 0 and 0.6 * width < wide < width and timeline_height > 200

    for size in (390, 780), WINDOW:
        browser.resize(*size)
        eventually(lambda size=size: fits(size[0]))


def test_bare_shows_the_screen_alone(browser, desktop):
    browser.open(desktop.info["control_url"] + "&bare=1")
    eventually(lambda: browser.shows(ORANGE, (5, WINDOW[1] // 2)))
    assert browser.shows(ORANGE, (WINDOW[0] - 20, WINDOW[1] // 2))
    assert browser.text().strip() == ""


def test_follows_the_colour_scheme(browser, desktop):
    watch(browser, desktop)
    for scheme, is_light in ("dark", False), ("light", True):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        browser.call("Emulation.setEmulatedMedia", features=features)
        assert (min(browser.shot().getpixel((2, 2))) > 128) == is_light


def test_says_when_the_ticket_is_wrong_or_expires(browser, desktop):
    ticket = desktop.ticket("view")
    for wrong in ticket[:-8] + "00000000", "%00%E4%B8%AD", desktop.ticket("view", ttl_s=1):
        browser.open(f"{desktop.url}/watch#ticket={wrong}")
        browser.wait_for_text("Its ticket is wrong or has expired")
        assert not browser.evaluate("document.querySelector('canvas')?.checkVisibility()")
    browser.open(f"{desktop.url}/watch")
    browser.wait_for_text("It has no ticket")


def test_only_an_allowed_origin_may_frame_it(browser, desktop, site, other_site):
    source = desktop.info["watch_url"] + "&bare=1"
    frame = f'<iframe src="{source}" style="width:100%;height:95vh"></iframe>'
    for host in site, other_site:
        host.add("/app", frame)

    browser.open(f"http://127.0.0.1:{site.servers[80].server_port}/app")
    eventually(lambda: browser.shows(ORANGE))
    browser.open(f"http://127.0.0.1:{other_site.servers[80].server_port}/app")
    eventually(
        lambda: browser.evaluate("1")
        and any("frame-ancestors" in entry["text"] for entry in browser.log)
    )
    assert not browser.shows(ORANGE)


def test_marks_a_click_and_lists_actions(browser, desktop):
    watch(browser, desktop)
    browser.evaluate(
        """new MutationObserver(() => {
            const box = document.querySelector('.click').getBoundingClientRect();
            window.marked ??= JSON.stringify([box.x + box.width / 2, box.y + box.height / 2]);
        }).observe(document.getElementById('screen'), {childList: true})"""
    )
    desktop.call("mouse.click", x=900, y=300)
    marked = json.loads(eventually(lambda: browser.evaluate("window.marked")))
    assert marked == pytest.approx(on_page(browser, 900, 300), abs=1)

    desktop.call("keyboard.type", text="hunter2")
    browser.wait_for_text("Type 7 characters")
    assert "Click 900, 300" in browser.text()


def test_resumes_behind_a_prefix_with_no_gap_or_repeat(browser, manager, desktop):
    with contextlib.closing(Relay(manager.url)) as relay:
        browser.open(desktop.info["watch_url"].replace(manager.url, relay.url + "/prefix"))
        eventually(lambda: shows_screen(browser))
        desktop.run(": before")
        browser.wait_for_text(": before")
        relay.cut()
        browser.wait_for_text("does not answer")
        desktop.run(": meanwhile")
        relay.is_up = True
        eventually(lambda: shows_screen(browser))
        desktop.run(": after")
        browser.wait_for_text(": after")
    assert commands(browser)[-4:] == [": before", ": meanwhile", ": after"]
    assert all(path.startswith(b"/prefix/") for path in relay.paths)


def test_a_shell_session_shows_commands_as_text(browser, shell):
    watch(browser, shell, "control_url")
    shell.run(f"exit 3 # {MARKUP} \x1b[2J \u202egnp.exe")
    browser.wait_for_text("Command exit 3")
    assert commands(browser) == [f"exit 3 # {MARKUP} \\x1b[2J \\u202egnp.exe"]
    assert browser.evaluate("document.querySelectorAll('canvas, img').length") == 0
    assert browser.buttons() == []


def test_the_timeline_shows_a_limit(browser, manager):
    with manager.create(kind="shell", disk_mb=8) as session:
        watch(browser, session)
        session.run("head -c 9M /dev/zero >flood")
        browser.wait_for_text("The disk is full 8 MiB")


def test_the_timeline_is_bounded_and_follows_unless_scrolled_up(browser, shell):
    """Its own module is fed directly, since a session raises events too slowly."""

    def add(count):
        browser.evaluate(
            f"""(async () => {{
                window.more ??= new (await import('/static/watch-feed.js')).Feed();
                for (let i = 0; i < {count}; i++)
                    more.add({{type: 'action', method: 'mouse.click', time: 0, point: [i, 0]}});
                for (let i = 0; i < 2; i++) await new Promise(requestAnimationFrame);
            }})()"""
        )

    def is_at_end():
        return browser.evaluate("feed.scrollHeight - feed.scrollTop - feed.clientHeight < 2")

    watch(browser, shell)
    add(1100)
    assert browser.evaluate("timeline.childElementCount") == 1000
    assert "Earlier events that are not shown: 10" in browser.text()
    add(5)
    assert is_at_end()

    browser.evaluate("feed.scrollTop -= 2000")
    eventually(lambda: browser.buttons() == ["Show the newest"])
    in_view = "document.elementFromPoint(500, 300).closest('li').textContent"
    before = browser.evaluate(in_view)
    add(20)
    assert browser.evaluate(in_view) == before
    browser.click("#newest")
    add(20)
    assert is_at_end()


def test_answers_egress_questions(browser, manager, site, other_site):
    with manager.create(kind="shell", ask=True) as session:
        for host, choice, status in (site, "allow", "200"), (other_site, "deny", "403"):
            command = f"curl -so /dev/null -w '%{{http_code}}' {host.add('/', 'hello')}"
            running = session.client.send("exec.run", command=command)
            for url, buttons in ("watch_url", []), ("control_url", ["Deny", "Allow"]):
                watch(browser, session, url)
                browser.wait_for_text(f"wants to reach\n{host.name}")
                assert browser.buttons() == buttons
            browser.click(f"#questions [value={choice}]")
            assert session.client.wait(running)["stdout"] == status
            eventually(lambda: browser.buttons() == [])

        watch(browser, session)
        browser.wait_for_text("Blocked other.test")
        assert "Allowed site.test" in browser.text()
        assert "wants to reach" not in browser.text()


def test_answers_a_request_by_keyboard_alone(browser, desktop):
    with Client(f"{desktop.url}/rpc", desktop.ticket("agent")) as agent:
        watch(browser, desktop, "control_url")
        asking = agent.send("control.request", message=f"Sign in {MARKUP}")
        eventually(lambda: browser.evaluate("request.innerText") == f"Sign in {MARKUP}")
        eventually(lambda: browser.evaluate("document.title").startswith("Needs you"))

        browser.press("Tab")
        browser.press("Enter")
        eventually(lambda: browser.evaluate("document.activeElement.id") == "keys")
        failure(desktop, "human_in_control", "mouse.click", x=5, y=5)
        assert "F8" in browser.text()

        browser.press("F8")
        assert browser.evaluate("document.activeElement.textContent") == "Hand back"
        browser.press("Enter")
        assert agent.wait(asking)["reason"] == "released"
    browser.wait_for_text("The agent has control")


def test_typing_is_exact_and_raises_no_event(person, desktop):
    desktop.call("events.subscribe")
    printable = "".join(map(chr, range(32, 127)))
    for character in printable + "Привет éßx":
        person.press(character, SHIFT if character.isupper() else 0)
    person.press("Backspace")
    person.press("Enter")

    # An input method, whose Enter confirms and is not typed.
    for draft in "c", "ce", "ce shi":
        person.call("Input.imeSetComposition", text=draft, selectionStart=1, selectionEnd=1)
    person.call("Input.dispatchKeyEvent", type="rawKeyDown", key="Enter", windowsVirtualKeyCode=229)
    person.call("Input.insertText", text="测试")

    # An on-screen keyboard, which has no keys: it inserts, deletes and corrects.
    person.call("Input.insertText", text="😀👍🏽")
    person.evaluate("document.execCommand('delete')")
    person.call("Input.insertText", text=" teh")
    person.evaluate("keys.selectionStart -= 3; document.execCommand('insertText', false, 'the')")
    han = "".join(map(chr, range(0x4E00, 0x4E00 + 300)))
    person.call("Input.insertText", text=han)

    expect_field(desktop, f"{printable}Привет éß\n测试😀 the{han}")
    desktop.call("control.release")
    raised = []
    while (event := desktop.client.notification("event")).get("state") != "released":
        raised.append(event)
    assert raised == []


def test_pastes_exactly_and_in_order(person, desktop):
    text = "pässword 中文 😀\n\tsecond\nthird"
    copy(person, text)
    person.press("[")
    person.press("v", CONTROL)
    person.press("]")
    expect_field(desktop, f"[{text}]")

    # It does not compress, and is more than noVNC's buffers hold.
    large = "\n".join(random.Random(line).randbytes(50).hex() for line in range(2500))
    copy(person, large)
    person.press("ф", CONTROL, code="KeyA")
    person.press("v", CONTROL)
    expect_field(desktop, large)

    copy(person, "x" * 1_000_001)
    person.press("v", CONTROL)
    person.wait_for_text("too much to paste")


def test_clicks_and_copies_out(person, desktop):
    person.click_at(*on_page(person, 800, 500), modifiers=SHIFT)
    *point, shifted = eventually(lambda: inside(desktop, "window.clicked"))
    assert point == pytest.approx([800, 500], abs=3)
    assert shifted

    person.call("Input.insertText", text="один\ntwo\n三")
    person.press("a", CONTROL)
    person.press("c", CONTROL)
    eventually(lambda: person.evaluate("navigator.clipboard.readText()") == "один\ntwo\n三")


def test_command_is_control_on_a_mac(browser, desktop):
    browser.call("Emulation.setUserAgentOverride", userAgent="Mac", platform="MacIntel")
    try:
        take_control(browser, desktop)
        copy(browser, "pasted")
        browser.press("x")
        browser.press("a", META)
        browser.press("v", META, commands=["paste"])
        browser.press("ArrowLeft", META)
        browser.press("@", ALT)
        expect_field(desktop, "@pasted")
    finally:
        browser.call("Emulation.setUserAgentOverride", userAgent="")
        desktop.call("control.release")


def test_works_by_touch_on_a_phone(browser, desktop):
    def tap(x, y):
        browser.call("Input.dispatchTouchEvent", type="touchStart", touchPoints=[{"x": x, "y": y}])
        browser.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])

    inside(desktop, "t.value = ''; window.clicked = null")
    browser.resize(390, 780)
    browser.call("Emulation.setTouchEmulationEnabled", enabled=True)
    try:
        watch(browser, desktop, "control_url")
        browser.click("#control-button")
        eventually(lambda: browser.buttons() == ["Hand back", "Keyboard", "Paste", "Zoom"])
        browser.click("#zoom")
        left, top, *_ = browser.box("#screen canvas")
        eventually(lambda: tap(left + 200, top + 300) or inside(desktop, "window.clicked"))
        assert inside(desktop, "window.clicked")[:2] == pytest.approx([200, 300], abs=2)
        assert browser.evaluate("document.activeElement.id") != "keys"

        copy(browser, "123456")
        browser.click("#keyboard")
        browser.call("Input.insertText", text="código ")
        browser.click("#paste")
        expect_field(desktop, "código 123456")
    finally:
        browser.call("Emulation.setTouchEmulationEnabled", enabled=False)
        browser.resize(*WINDOW)
        desktop.call("control.release")


def test_follows_the_session_to_its_end(browser, manager):
    with manager.create(kind="headless", url=PAGE) as session:
        watch(browser, session, "control_url")
        eventually(lambda: shows_screen(browser))
        value_of(session, f"t.style.background = 'rgb{BLUE}'")
        eventually(lambda: shows_screen(browser, BLUE))
    browser.wait_for_text("This session has ended")
    assert "It was removed" in browser.text()
    assert " left" not in browser.text()
    assert browser.buttons() == []
