"""The headless kind: whatever happens, the screen is exactly the viewport of the tab in front."""

import json

import pytest
from PIL import Image, ImageOps
from playwright.sync_api import sync_playwright

from harness.browsing import await_value
from harness.cdp import Cdp, connect
from harness.manager import Session
from harness.pixels import centre_of, find_colour
from harness.vnc import Viewer
from harness.waiting import eventually

# Odd, and narrower than Chromium lets a window be.
SIZE = (481, 355)
LIME = (0, 255, 0)
WHITE = (255, 255, 255)

# How long a hint or a bubble gets to show itself. It would stay for seconds.
POP_UP_MS = 300

# Of the colour that its address names, in a black frame of one pixel. Letters make it act.
PAGE = """<!doctype html><style>
    html { position: fixed; inset: 0; border: 1px solid black }
    a, select, textarea { position: fixed; left: 20px; width: 100px; height: 20px; opacity: 0 }
    </style>
    <a href=/elsewhere style="top: 20px"></a>
    <select style="top: 60px" onchange="report(value)">
        <option>one<option style="background: lime">two</select>
    <textarea style="top: 100px" oninput="report(value)"></textarea><script>
    const colour = location.search.slice(1);
    const report = value => fetch("/report", { method: "POST", body: JSON.stringify(value) });
    const actions = {
        r: () => report([colour, innerWidth, innerHeight]),
        n: () => location = "?cyan",
        t: () => open("?blue"),
        p: () => open("?yellow", "", "width=200,height=150,left=40,top=40"),
        m: () => { resizeTo(250, 250); moveTo(30, 30); report("moved") },
        c: () => close(),
        f: () => document.documentElement.requestFullscreen(),
        x: () => document.exitFullscreen(),
        d: () => Object.assign(
            document.createElement("a"), { href: "data:,text", download: "file.txt" }).click(),
        q: () => report(prompt("Name?")),
    };
    document.documentElement.style.background = colour;
    onkeypress = event => event.ctrlKey || actions[event.key]?.();
    onauxclick = event => report([event.clientX, event.clientY]);
    document.onfullscreenchange = () => report(Boolean(document.fullscreenElement));
    </script>"""


def picture(colour, size):
    return ImageOps.expand(Image.new("RGB", (size[0] - 2, size[1] - 2), colour), 1, "black")


def report(site):
    return json.loads(site.next_post().body)


def press(session, keys):
    session.call("keyboard.press", keys=keys)


def act(session, key):
    """Presses a key that opens a page, and waits until that has loaded and takes input."""
    session.call(
        "step", actions=[{"method": "keyboard.press", "params": {"keys": key}}], shot=False
    )


def assert_shows(session, site, colour, size=SIZE):
    """That page comes to fill the screen, knows the screen's size, and has the keyboard."""
    expected = picture(colour, size)
    eventually(lambda: session.shot() == expected)
    eventually(lambda: any(top["focused"] for top in session.call("window.list")["windows"][:1]))
    session.call("step", actions=[], shot=False)  # Chromium drops keys as a page first shows.
    press(session, "r")
    assert report(site) == [colour, *size]


def assert_stays(session, site, colour):
    session.call("step", actions=[{"method": "wait", "params": {"ms": POP_UP_MS}}], shot=False)
    assert session.shot() == picture(colour, SIZE)
    assert_shows(session, site, colour)


def create(manager, site, size):
    url = site.add("/page", PAGE) + "?red"
    return manager.create(
        kind="headless", url=url, allow=[site.name], width=size[0], height=size[1]
    )


@pytest.fixture(scope="module")
def headless(manager, sites):
    """Each test leaves it with the red page alone."""
    with create(manager, sites[0], SIZE) as session:
        assert session.shot() == picture("red", SIZE)
        yield session


def test_the_pointer_is_in_page_pixels(headless, site):
    for point in [0, 0], [SIZE[0] - 1, SIZE[1] - 1], [200, 77]:
        headless.call("mouse.click", x=point[0], y=point[1], button="middle")
        assert report(site) == point


def test_nothing_shows_at_the_top_edge_or_for_a_link(headless, site):
    for y in 0, 30:
        headless.call("mouse.move", x=50, y=y)
        assert_stays(headless, site, "red")


def test_the_keys_of_the_browser_do_nothing(headless, site):
    press(headless, "F11 Escape ctrl+n ctrl+shift+n ctrl+t ctrl+w F12 alt+F4")
    press(headless, "ctrl+f ctrl+l ctrl+p ctrl+s ctrl+o ctrl+u ctrl+h ctrl+shift+w F1 F6")
    assert_stays(headless, site, "red")
    assert len(headless.call("browser.tabs")["tabs"]) == 1


def test_the_keys_for_history_and_zoom_work(headless, site):
    act(headless, "n")
    assert_shows(headless, site, "cyan")
    for keys, colour in ("alt+Left", "red"), ("alt+Right", "cyan"), ("alt+Left", "red"):
        act(headless, keys)
        assert_shows(headless, site, colour)
    press(headless, "ctrl+plus")
    eventually(lambda: press(headless, "r") or report(site)[1] < SIZE[0])
    press(headless, "ctrl+0")
    # The picture is the same at either zoom, so it does not tell when this one has begun.
    await_value(headless, "innerWidth", SIZE[0])
    assert_shows(headless, site, "red")


@pytest.mark.parametrize("way_out", ["x", "Escape"])
def test_a_page_enters_and_leaves_fullscreen(headless, site, way_out):
    press(headless, "f")
    assert report(site) is True
    assert_stays(headless, site, "red")
    press(headless, way_out)
    assert report(site) is False
    assert_stays(headless, site, "red")


def test_a_download_is_not_announced(headless, site):
    press(headless, "d")
    eventually(lambda: headless.run("cat Downloads/file.txt")["stdout"] == "text")
    assert_stays(headless, site, "red")


def test_tabs_and_pop_ups_come_and_go(headless, site):
    act(headless, "t")
    assert_shows(headless, site, "blue")
    act(headless, "p")
    assert_shows(headless, site, "yellow")
    for key, answer in ("m", "moved"), ("f", True), ("x", False):
        press(headless, key)
        assert report(site) == answer
    assert_stays(headless, site, "yellow")
    for behind in "blue", "red":
        press(headless, "c")
        assert_shows(headless, site, behind)


def test_windows_are_listed_focused_and_closed(headless, site):
    act(headless, "p")
    assert_shows(headless, site, "yellow")
    pop_up, first = headless.call("window.list")["windows"]
    assert pop_up["rect"] == first["rect"] == [0, 0, *SIZE] and pop_up["focused"]
    headless.call("window.focus", id=first["id"])
    assert_shows(headless, site, "red")
    headless.call("window.close", id=pop_up["id"])
    eventually(lambda: len(headless.call("window.list")["windows"]) == 1)
    assert_shows(headless, site, "red")


def test_the_tab_that_is_switched_to_takes_the_screen(headless, site):
    headless.call("browser.open", url=f"http://{site.name}/page?blue")
    assert headless.shot() == picture("blue", SIZE)
    act(headless, "p")
    assert_shows(headless, site, "yellow")
    tabs = {t["url"].partition("?")[2]: t["tab"] for t in headless.call("browser.tabs")["tabs"]}
    for colour in "red", "yellow", "blue", "yellow":
        headless.call("browser.switch", tab=tabs[colour])
        assert headless.shot() == picture(colour, SIZE)
        assert headless.call("browser.eval", expression="colour")["value"] == colour
    for colour, behind in ("yellow", "blue"), ("blue", "red"):
        headless.call("browser.close", tab=tabs[colour])
        assert_shows(headless, site, behind)


def test_a_context_of_playwright_takes_the_screen(headless, site):
    with sync_playwright() as playwright, connect(playwright, headless.info["cdp_url"]) as browser:
        for options in {"no_viewport": True}, {"viewport": {"width": SIZE[0], "height": SIZE[1]}}:
            context = browser.new_context(**options)
            context.new_page().goto(f"http://{site.name}/page?blue")
            assert_shows(headless, site, "blue")
            context.close()
            assert_shows(headless, site, "red")


def test_a_tab_that_starts_blank_has_the_keyboard(headless, site):
    with sync_playwright() as playwright, connect(playwright, headless.info["cdp_url"]) as browser:
        page = browser.contexts[0].new_page()
        page.goto(f"http://{site.name}/page?blue")
        assert_shows(headless, site, "blue")
        page.close()
    assert_shows(headless, site, "red")


def test_a_client_cannot_move_the_window(headless, site):
    """Asking takes it out of fullscreen for a moment, which is when downloads would be listed."""
    before = len(headless.call("browser.downloads")["entries"])
    press(headless, "d")
    eventually(lambda: len(headless.call("browser.downloads")["entries"]) > before)
    with Cdp(headless.info["cdp_url"]) as cdp:
        window = cdp.call("Browser.getWindowForTarget", cdp.attach())["windowId"]
        for bounds in {"windowState": "normal"}, {"left": 50, "width": 600, "height": 200}:
            cdp.call("Browser.setWindowBounds", windowId=window, bounds=bounds)
            assert_stays(headless, site, "red")


def test_every_window_follows_a_resize(headless, site):
    act(headless, "p")
    assert_shows(headless, site, "yellow")
    for size in (320, 240), (3840, 2160), (1001, 703):
        headless.call("screen.resize", width=size[0], height=size[1])
        assert_shows(headless, site, "yellow", size)
    press(headless, "c")
    assert_shows(headless, site, "red", size)
    headless.call("screen.resize", width=SIZE[0], height=SIZE[1])
    assert_shows(headless, site, "red")


def test_a_select_menu_takes_a_click(headless, site):
    headless.call("mouse.click", x=50, y=70)
    eventually(lambda: find_colour(headless.shot(), LIME))
    headless.call("mouse.click", **centre_of(headless.shot(), LIME))
    assert report(site) == "two"
    headless.call("mouse.click", x=200, y=200)
    assert_shows(headless, site, "red")


def test_a_dialog_takes_the_keyboard(headless, site):
    press(headless, "q")
    eventually(lambda: find_colour(headless.shot(), WHITE))
    headless.call("screen.wait")
    headless.call("keyboard.type", text="Ada\n")
    assert report(site) == "Ada"
    assert_shows(headless, site, "red")


def test_a_step_pastes_and_copies(headless, site):
    actions = [
        ("clipboard.set", {"text": "中文"}),
        ("mouse.click", {"x": 50, "y": 110}),
        ("keyboard.press", {"keys": "ctrl+v"}),
        ("clipboard.set", {"text": "other"}),
        ("keyboard.press", {"keys": "ctrl+a ctrl+c"}),
        ("mouse.click", {"x": 200, "y": 200}),
    ]
    done = headless.call("step", actions=[{"method": m, "params": p} for m, p in actions])
    assert (done["settled"], done["width"], done["height"]) == (True, *SIZE)
    assert report(site) == headless.call("clipboard.get")["text"] == "中文"


def test_a_viewer_sees_the_page(headless):
    with Viewer(f"{headless.url}/vnc", headless.ticket("view")) as viewer:
        assert headless.shot() == picture("red", SIZE)
        eventually(lambda: viewer.update() == headless.shot(cursor=True))


@pytest.mark.parametrize(
    "find, last_back",
    [
        ("pgrep deskbox-kiosk", "window_manager"),
        ("pgrep -of '[c]hromium --remote-debugging-pipe'", "browser"),
        ("pgrep Xvfb", "browser"),
    ],
    ids=["window_manager", "browser", "xvfb"],
)
def test_what_is_killed_comes_back(headless, site, find, last_back):
    with headless.manager.connect() as client:
        client.call("events.subscribe", session=headless.id)
        headless.output(f"kill -KILL $({find})")
        client.notification("event", type="restarted", process=last_back)
    assert_shows(headless, site, "red")
    for key, colour in ("p", "yellow"), ("c", "red"):
        act(headless, key)
        assert_shows(headless, site, colour)


def test_a_page_that_replaces_the_blank_one_has_the_keyboard(manager, site):
    with manager.create(kind="headless", allow=[site.name], width=320, height=240) as session:
        assert session.shot() == Image.new("RGB", (320, 240), WHITE)
        with Cdp(session.info["cdp_url"]) as cdp:
            cdp.call("Page.navigate", cdp.attach(), url=site.add("/page", PAGE) + "?red")
        assert_shows(session, site, "red", (320, 240))


def test_the_command_line_creates_one(manager):
    size = "--size", "320x240"
    done = manager.cli("create", "--kind", "headless", *size, "data:text/html,<body bgcolor=red>")
    with Session(manager, manager.call("session.get", session=done.stdout.decode().strip())) as box:
        assert box.info["kind"] == "headless"
        assert box.shot() == Image.new("RGB", (320, 240), "red")


def test_the_first_screenshot_of_the_largest_screen_is_the_page(manager, site):
    size = 3840, 2160
    with create(manager, site, size) as session:
        assert session.shot() == picture("red", size)
        assert_shows(session, site, "red", size)
