"""The desktop: what is on the screen when creation answers, and what comes back when it dies."""

import threading

import pytest

from harness.client import TIMEOUT_S, RpcError
from harness.pixels import find_colour
from harness.waiting import eventually

RED = (255, 0, 0)
BLUE = (0, 0, 255)
WHITE = (255, 255, 255)
RED_PAGE = '<!doctype html><body style="background: red">'
BLUE_PAGE = '<!doctype html><body style="background: blue">'

TASKBAR_HEIGHT = 28
BROWSER_BUTTON = {"x": 35, "y": 786}
TERMINAL_BUTTON = {"x": 110, "y": 786}

# Its tabs and its toolbar. A warning bar or a row of bookmarks would add 30 pixels or more.
BROWSER_TOP_MAX = 100

BROWSER = "pgrep -of '[c]hromium --remote-debugging-pipe'"


def assert_page_fills_the_screen(image, colour):
    page = (0, BROWSER_TOP_MAX, image.width, image.height - TASKBAR_HEIGHT)
    assert [found for _, found in image.crop(page).getcolors(1 << 24)] == [colour]


def shows_blank_page(session):
    try:
        image = session.shot()
    except RpcError:
        return False  # X is not back yet.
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
    site.add("/never", lambda request: over.wait(TIMEOUT_S / 6) or gave_up.set())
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
    page = "<script>onkeydown = e => fetch('/key', {method: 'POST', body: e.key})</script>"
    url = sites[0].add("/keys", RED_PAGE + page)
    with manager.create(url=url, allow=[sites[0].name], env={"GREETING": "hello"}) as session:
        yield session


def test_the_page_has_the_keyboard(desktop, site):
    desktop.call("keyboard.type", text="k")
    assert site.next_post().body == b"k"


def test_the_browser_is_sandboxed(desktop):
    renderer = desktop.output("pgrep -nf 'chromium --type=[r]enderer'").strip()
    status = desktop.output(f"cat /proc/{renderer}/status")
    fields = dict(line.split(":", 1) for line in status.splitlines())
    assert len(fields["NSpid"].split()) > 1
    assert int(fields["Seccomp_filters"]) > int(
        desktop.output("grep Seccomp_filters /proc/self/status").split()[1]
    )


def test_variables_reach_commands_but_not_the_desktop(desktop):
    assert desktop.output("echo $GREETING $DISPLAY") == "hello :0\n"

    # Chromium writes its title over its own environment, but its crash handler has a copy.
    for pattern in ("^jwm", "^[^ ]*chrome_crashpad_handler"):
        variables = desktop.output(f"cat /proc/$(pgrep -of '{pattern}')/environ")
        assert "DISPLAY=:0" in variables and "GREETING" not in variables


def test_the_desktop_logs_inside_the_session(desktop):
    for name, pid in [("Xvfb", "pgrep Xvfb"), ("jwm", "pgrep -o jwm"), ("chromium", BROWSER)]:
        assert desktop.output(f"readlink /proc/$({pid})/fd/2") == f"/tmp/.deskbox/{name}.log\n"


def test_the_taskbar_opens_a_terminal_and_brings_the_browser_back(desktop):
    """These clicks have no pause between press and release, which jwm's own buttons miss."""
    desktop.call("mouse.click", **TERMINAL_BUTTON)
    eventually(lambda: desktop.shot().getpixel((640, 400)) != RED)
    desktop.call("keyboard.type", text="echo $GREETING >typed")
    desktop.call("keyboard.press", keys="Return")
    eventually(lambda: desktop.run("cat typed")["stdout"] == "hello\n")

    desktop.call("mouse.click", **BROWSER_BUTTON)
    page = (0, BROWSER_TOP_MAX, 1280, 800 - TASKBAR_HEIGHT)
    eventually(lambda: desktop.shot().crop(page).getcolors(1))


def test_the_browser_reaches_for_nothing_but_the_page(desktop, site):
    assert {entry["host"] for entry in desktop.call("egress.log")["entries"]} <= {site.name}


def test_a_closed_browser_comes_back_with_its_cookies(desktop, site):
    def visit(path, page):
        site.reset()
        desktop.call("keyboard.press", keys="ctrl+l")
        desktop.call("keyboard.type", text=site.add(path, page))
        desktop.call("keyboard.press", keys="Return")
        eventually(lambda: desktop.shot().getpixel((640, 700)) == BLUE)
        return site.requests[0]

    visit("/login", BLUE_PAGE + "<script>document.cookie = 'user=ada; max-age=999'</script>")
    before = desktop.output(BROWSER)
    desktop.call("keyboard.press", keys="ctrl+shift+w")
    eventually(lambda: desktop.run(f"test -e /proc/{before}")["exit_code"] == 1)
    eventually(lambda: shows_blank_page(desktop))
    assert visit("/account", BLUE_PAGE).headers["Cookie"] == "user=ada"


@pytest.mark.parametrize("find", [BROWSER, "pgrep deskbox-page", "pgrep -o jwm", "pgrep Xvfb"])
def test_what_is_killed_comes_back(desktop, find):
    before, browser = desktop.output(find), desktop.output(BROWSER)
    desktop.output(f"kill -KILL {before}")
    eventually(lambda: desktop.run(find)["stdout"] not in ("", before))
    if "jwm" in find:
        assert desktop.output(BROWSER) == browser
    else:
        eventually(lambda: desktop.run(BROWSER)["stdout"] not in ("", browser))
    eventually(lambda: shows_blank_page(desktop))
