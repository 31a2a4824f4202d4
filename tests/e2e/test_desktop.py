"""The desktop: what is on the screen when creation answers, and what comes back when it dies."""

import os
import signal
import threading

import pytest

from harness import host
from harness.browsing import await_value, await_windows, settle
from harness.client import TIMEOUT_S
from harness.pixels import find_colour
from harness.waiting import eventually

RED = (255, 0, 0)
BLUE = (0, 0, 255)
WHITE = (255, 255, 255)
RED_PAGE = '<!doctype html><body style="background: red">'
BLUE_PAGE = '<!doctype html><body style="background: blue">'
KEYS_PAGE = f"""{RED_PAGE}<script>
    onkeypress = e => fetch("/key", {{ method: "POST", body: e.key }})</script>"""

POP_UP_MS = 700

TASKBAR_HEIGHT = 28
BROWSER_BUTTON = {"x": 35, "y": 786}
TERMINAL_BUTTON = {"x": 110, "y": 786}

# Its tabs and its toolbar. A warning bar or a row of bookmarks would add 30 pixels or more.
BROWSER_TOP_MAX = 100
TOOLBAR_ICONS = [900, 50, 380, 26]

BROWSER = "pgrep -of '[c]hromium --remote-debugging-pipe'"


def assert_page_fills_the_screen(image, colour):
    page = (0, BROWSER_TOP_MAX, image.width, image.height - TASKBAR_HEIGHT)
    assert [found for _, found in image.crop(page).getcolors(1 << 24)] == [colour]


def shows_blank_page(session):
    image = session.shot()
    corners = [(0, BROWSER_TOP_MAX), (image.width - 1, image.height - TASKBAR_HEIGHT - 1)]
    return all(image.getpixel(corner) == WHITE for corner in corners)


@pytest.mark.parametrize("way", ["data", "redirects"])
def test_the_first_screenshot_shows_the_page(manager, site, way):
    site.add("/red", RED_PAGE)
    site.add("/script", "<body>Moving<script>onload = () => location = '/red'</script>")
    moved = site.add("/moved", lambda request: request.respond("", 302, {"Location": "/script"}))
    url = moved if way == "redirects" else f"data:text/html,{RED_PAGE}"
    with manager.create(url=url, allow=[site.name], width=1000, height=700) as session:
        image = session.shot()
    assert image.size == (1000, 700)
    assert_page_fills_the_screen(image, RED)


def test_a_page_that_never_finishes_loading(manager, site):
    over = threading.Event()
    gave_up = threading.Event()
    site.add("/never", lambda request: over.wait(TIMEOUT_S / 2) or gave_up.set())
    url = site.add("/slow", RED_PAGE + "<img src=/never hidden>")
    with manager.create(url=url, allow=[site.name]) as session:
        over.set()
        assert not gave_up.is_set()
        assert_page_fills_the_screen(session.shot(), RED)


def test_a_blocked_host_shows_an_error_page(manager, site):
    with manager.create(url=site.add("/red", RED_PAGE)) as session:
        page = session.shot().crop((0, BROWSER_TOP_MAX, 1280, 800 - TASKBAR_HEIGHT))
    assert len(page.getcolors(1 << 24)) > 2 and not find_colour(page, RED)


def test_on_a_blank_page_the_address_bar_has_the_keyboard(manager, site):
    url = site.add("/red", RED_PAGE)
    with manager.create(allow=[site.name]) as session:
        assert_page_fills_the_screen(session.shot(), WHITE)
        session.call("keyboard.type", text=url)
        session.call("keyboard.press", keys="Return")
        eventually(lambda: find_colour(session.shot(), RED))


@pytest.fixture(scope="module")
def desktop(manager, sites):
    """Shared by the tests below, of which the later ones replace its page."""
    url = sites[0].add("/keys", KEYS_PAGE)
    with manager.create(url=url, allow=[sites[0].name], env={"GREETING": "hello"}) as session:
        yield session


def test_the_page_has_the_keyboard(desktop, site):
    desktop.call("keyboard.type", text="k")
    assert site.next_post().body == b"k"


def test_variables_reach_commands_but_not_the_desktop(desktop):
    assert desktop.output("echo $GREETING $DISPLAY") == "hello :0\n"

    # Chromium writes its title over its own environment, but its crash handler has a copy.
    for pattern in ("^jwm", "^[^ ]*chrome_crashpad_handler"):
        variables = desktop.output(f"cat /proc/$(pgrep -of '{pattern}')/environ")
        assert "DISPLAY=:0" in variables and "GREETING" not in variables


def test_the_browser_keeps_its_preloaded_library_to_itself(desktop):
    assert "/etc/deskbox/chromium.so" in desktop.output(f"cat /proc/$({BROWSER})/maps")
    child = desktop.output("cat /proc/$(pgrep -of '[c]hrome_crashpad_handler')/maps")
    assert "libc.so" in child
    assert "/etc/deskbox/" not in child


def test_the_desktop_logs_inside_the_session(desktop):
    for name, pid in [("Xvfb", "pgrep Xvfb"), ("jwm", "pgrep -o jwm"), ("chromium", BROWSER)]:
        assert desktop.output(f"readlink /proc/$({pid})/fd/2") == f"/tmp/.deskbox/{name}.log\n"


def test_the_taskbar_opens_a_terminal_and_brings_the_browser_back(desktop):
    """These clicks have no pause between press and release, which jwm's own buttons miss."""
    desktop.call("mouse.click", **TERMINAL_BUTTON)
    eventually(lambda: desktop.shot().getpixel((640, 400)) != RED)
    await_windows(desktop, 2)
    desktop.call("keyboard.type", text="echo $GREETING >typed")
    desktop.call("keyboard.press", keys="Return")
    eventually(lambda: desktop.run("cat typed")["stdout"] == "hello\n")

    desktop.call("mouse.click", **BROWSER_BUTTON)
    page = (0, BROWSER_TOP_MAX, 1280, 800 - TASKBAR_HEIGHT)
    eventually(lambda: desktop.shot().crop(page).getcolors(1))
    # It also opens a tab, which the next tests type into.
    eventually(lambda: len(desktop.call("browser.tabs")["tabs"]) == 2)
    await_windows(desktop, 2)
    settle(desktop)


def test_the_browser_reaches_for_nothing_but_the_page(desktop, site):
    assert {entry["host"] for entry in desktop.call("egress.log")["entries"]} <= {site.name}


def await_colour(session, colour):
    eventually(lambda: session.shot().getpixel((640, 700)) == colour)


def visit(session, url, colour):
    session.call("keyboard.press", keys="ctrl+l")
    # The page is offered the chord first, and gets whatever is typed until it has declined.
    await_value(session, "document.hasFocus()", False)
    session.call("keyboard.type", text=f"{url}\n")
    await_colour(session, colour)


def assert_nothing_pops_up(session, colour):
    """Chromium's bubbles hang from the toolbar, and come a moment after their cause."""
    region = [0, BROWSER_TOP_MAX, 1280, 400]
    session.call("screen.wait", until="changed", region=region, timeout_ms=POP_UP_MS)
    assert [found for _, found in session.shot(region=region).getcolors(1 << 24)] == [colour]


def test_a_korean_page_with_emoji_that_asks_for_notifications(desktop, site):
    # No font has the first. Missing glyphs would all look like it, and so like each other.
    glyphs = "\u0378한글中文かなبعकह😀🎉"
    cells = "".join(
        f'<div style="position: fixed; left: {80 * i}px; bottom: 200px; font-size: 48px; '
        f'line-height: 80px">{glyph}</div>'
        for i, glyph in enumerate(glyphs)
    )
    page = f"""<!doctype html><html lang=ko><body style="background: blue">{cells}
        <p style="color: blue">{"안녕하세요. 이 페이지는 한국어로 쓰여 있습니다. " * 20}</p>
        <script>Notification.requestPermission().then(
            body => fetch("/answer", {{method: "POST", body}}))</script>"""
    visit(desktop, site.add("/korean", page), BLUE)
    assert site.next_post().body == b"denied"
    assert_nothing_pops_up(desktop, BLUE)

    image, top = desktop.shot(), 800 - TASKBAR_HEIGHT - 280
    drawn = [image.crop((80 * i, top, 80 * i + 80, top + 80)) for i in range(len(glyphs))]
    assert len({cell.tobytes() for cell in drawn}) == len(glyphs)
    assert all(len(cell.getcolors(1 << 24)) > 1 for cell in drawn[1:])
    has_red = [cell.getchannel("R").getextrema()[1] > 200 for cell in drawn]
    assert has_red == [glyph in "😀🎉" for glyph in glyphs]


def test_no_permission_is_asked_for(desktop):
    """The page is a file, since most of these exist only in a secure context."""
    page = """<!doctype html><body style="background: red"><script>
        onclick = () => Promise.allSettled([
            Notification.requestPermission(),
            new Promise(done => navigator.geolocation.getCurrentPosition(done, done)),
            navigator.mediaDevices.getUserMedia({ audio: true, video: true }),
            navigator.clipboard.readText(),
            navigator.requestMIDIAccess({ sysex: true }),
            IdleDetector.requestPermission(),
            getScreenDetails(),
        ]).then(() => document.body.style.background = "blue")</script>"""
    desktop.call("file.write", path="/tmp/asks.html", data=page.encode())
    visit(desktop, "file:///tmp/asks.html", RED)
    desktop.call("mouse.click", x=640, y=700)
    await_colour(desktop, BLUE)
    assert_nothing_pops_up(desktop, BLUE)


def test_a_password_is_not_offered_for_saving(desktop, site):
    site.add("/welcome", BLUE_PAGE)
    form = """<form method=post action=/welcome><input name=user autofocus>
        <input name=password type=password><button>Sign in</button></form>"""
    visit(desktop, site.add("/form", RED_PAGE + form), RED)
    desktop.call("screen.wait")
    icons = desktop.shot(region=TOOLBAR_ICONS)
    desktop.call("keyboard.type", text="ada\tlovelace\n")
    assert site.next_post().body == b"user=ada&password=lovelace"
    await_colour(desktop, BLUE)
    assert_nothing_pops_up(desktop, BLUE)
    assert desktop.shot(region=TOOLBAR_ICONS) == icons  # An offer starts as a key there.


def test_a_page_may_download_several_files(desktop, site):
    script = """<script>for (const i of [1, 2, 3]) setTimeout(() => Object.assign(
        document.createElement("a"), { href: "/file", download: i + ".txt" }).click(), 100 * i)
        </script>"""
    site.add("/file", lambda request: request.respond("text", 200, {"Content-Type": "text/plain"}))
    visit(desktop, site.add("/downloads", RED_PAGE + script), RED)
    eventually(lambda: desktop.run("cat Downloads/?.txt")["stdout"] == "text" * 3)


def test_a_closed_browser_comes_back_blank_with_its_cookies(desktop, site):
    script = "<script>document.cookie = 'user=ada; max-age=999'</script>"
    visit(desktop, site.add("/login", BLUE_PAGE + script), BLUE)
    with desktop.manager.connect() as client:
        client.call("events.subscribe", session=desktop.id)
        desktop.call("keyboard.press", keys="ctrl+shift+w")
        client.notification("event", type="restarted", process="browser")
        assert "crashed" not in [message["params"]["type"] for message, _ in client.notifications]
    eventually(lambda: shows_blank_page(desktop))

    site.reset()
    visit(desktop, site.add("/account", BLUE_PAGE), BLUE)
    assert site.requests[0].headers["Cookie"] == "user=ada"


@pytest.fixture(scope="module")
def two_tabs(manager, sites):
    """A desktop whose first tab is red, takes keys and is in front, and whose second is blue."""
    url = sites[0].add("/keys", KEYS_PAGE)
    with manager.create(url=url, allow=[sites[0].name]) as session:
        session.call("keyboard.press", keys="ctrl+t")
        settle(session)
        visit(session, sites[0].add("/blue", BLUE_PAGE), BLUE)
        session.call("step", actions=[{"method": "keyboard.press", "params": {"keys": "ctrl+1"}}])
        yield session


@pytest.mark.parametrize(
    "process, find, last_back",
    [
        ("browser", BROWSER, "browser"),
        ("page_worker", "pgrep deskbox-page", "browser"),
        ("xvfb", "pgrep Xvfb", "browser"),
        ("window_manager", "pgrep -o jwm", "window_manager"),
        ("display", None, "display"),
    ],
)
def test_what_is_killed_comes_back(two_tabs, site, process, find, last_back):
    box, browser = two_tabs, two_tabs.output(BROWSER)
    with box.manager.connect() as client:
        client.call("events.subscribe", session=box.id)
        if find:
            box.output(f"kill -KILL $({find})")
        else:
            workers = host.session_processes(box.manager.process.pid, box.id)
            os.kill(workers["deskbox-display"], signal.SIGKILL)
        assert client.notification("event", type="crashed", process=process)["exit_code"] == 137
        for name in {process, last_back}:
            client.notification("event", type="restarted", process=name)

    assert (box.output(BROWSER) != browser) == (last_back == "browser")
    await_colour(box, RED)
    box.call("screen.wait")
    assert_page_fills_the_screen(box.shot(), RED)
    box.call("keyboard.type", text="é")
    assert site.next_post().body.decode() == "é"

    for key, colour in ("ctrl+9", BLUE), ("ctrl+1", RED):
        box.call("step", actions=[{"method": "keyboard.press", "params": {"keys": key}}])
        await_colour(box, colour)


def test_a_starting_browser_waits_while_the_desktop_is_locked(two_tabs):
    """As it does at the first start, where the guest has the lock until jwm is ready."""
    script = f"""
        kill -KILL $({BROWSER}) || exit
        until grep -q -- "-> FLOCK .* READ $({BROWSER}) " /proc/locks; do sleep 0.02; done"""
    argv = ["flock", "/etc/deskbox/chromium.so", "bash", "-c", script]
    assert two_tabs.call("exec.run", argv=argv)["exit_code"] == 0
    assert two_tabs.call("browser.eval", expression="1 + 1")["value"] == 2


def test_a_browser_that_keeps_dying_comes_back_blank(two_tabs):
    two_tabs.call("events.subscribe")

    def url_after_a_crash():
        two_tabs.output(f"kill -KILL $({BROWSER})")
        two_tabs.client.notification("event", type="restarted", process="browser")
        return two_tabs.call("step", actions=[{"method": "wait", "params": {"ms": 1}}])["url"]

    assert "about:blank" in (url_after_a_crash() for _ in range(4))
