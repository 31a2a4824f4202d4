"""Downloads land in one folder, whoever starts them and whatever a CDP client has set."""

import threading
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import sync_playwright

from harness.browsing import await_windows, settle
from harness.cdp import Cdp, connect
from harness.client import TIMEOUT_S

FOLDER = "/home/agent/Downloads"
PAGE = [0, 100, 800, 400]
BLUE = (0, 0, 255)
LINK = "<body style='margin:0;background:blue'><a style='display:block;height:100vh' href=%s></a>"


def attachment(handler):
    """Serves its query's text, under that name."""
    name = handler.path.partition("?")[2]
    disposition = f"attachment; filename*=UTF-8''{name}"
    headers = {"Content-Disposition": disposition, "Content-Type": "application/octet-stream"}
    handler.respond(name, headers=headers)


def begin_attachment(handler, size):
    handler.close_connection = True
    handler.send_response(200)
    handler.send_header("Content-Disposition", "attachment")
    handler.send_header("Content-Length", str(size))
    handler.end_headers()
    handler.wfile.write(b"x" * 4096)


@pytest.fixture(scope="module")
def box(manager, sites):
    sites[0].add("/file", attachment)
    url = sites[0].add("/link", LINK % "/file?page.html")
    with manager.create(allow=["site.test"], url=url, width=800, height=600, disk_mb=128) as box:
        box.call("events.subscribe")
        yield box


@pytest.fixture
def cdp(box):
    with Cdp(box.info["cdp_url"]) as client:
        yield client


def start(cdp, url):
    cdp.call("Page.navigate", cdp.attach(), url=url)


def await_first_page(box):
    """Until another context's window has gone, and the first page takes input again."""
    await_windows(box, 1)
    settle(box)


def ending(box):
    """The event that ends the next download."""
    while (event := box.client.notification("event", type="download"))["state"] == "in_progress":
        pass
    return event


def fetched(box):
    """The name and the text of the next download's file."""
    event = ending(box)
    assert event["state"] == "completed", event
    data = box.call("file.read", path=event["path"])["data"]
    assert (str(Path(event["path"]).parent), event["size"]) == (FOLDER, len(data))
    return Path(event["path"]).name, data.decode()


def test_by_mouse_with_no_prompt_and_no_bubble(box):
    box.call("file.write", path=f"{FOLDER}/page.html", data=b"mine")
    for number in 1, 2:
        box.call("mouse.click", x=400, y=300)
        assert fetched(box) == (f"page ({number}).html", "page.html")
        # An arrow flies to the toolbar. The bubble would come with it, and stay.
        box.call("screen.wait", until="changed", region=PAGE, timeout_ms=300)
        box.call("screen.wait", timeout_ms=TIMEOUT_S * 1000)
        assert [colour for _, colour in box.shot(region=PAGE).getcolors(1 << 16)] == [BLUE]
    assert box.call("file.read", path=f"{FOLDER}/page.html")["data"] == b"mine"

    first, second = box.call("browser.downloads")["entries"]
    assert (first["url"], first["state"]) == ("http://site.test/file?page.html", "completed")
    assert box.call("browser.downloads", after=first["seq"])["entries"] == [second]


def test_playwright_hears_of_it_and_can_find_the_file(box, site):
    with sync_playwright() as playwright, connect(playwright, box.info["cdp_url"]) as browser:
        for context, name in (browser.contexts[0], "a.txt"), (browser.new_context(), "b.txt"):
            page = context.new_page()
            page.goto(site.add("/other", LINK % f"/file?{name}"))
            with page.expect_download() as download:
                page.click("a")
            assert download.value.suggested_filename == name

            # The name of Playwright's own, missing, file is the guid.
            guid = download.value.path().name
            paths = {e["guid"]: e["path"] for e in box.call("browser.downloads")["entries"]}
            assert paths[guid] == f"{FOLDER}/{name}"
            assert fetched(box) == (name, name)
            page.close()
    await_first_page(box)
    box.call("mouse.click", x=400, y=300)
    assert fetched(box)[1] == "page.html"


def test_a_clients_own_path_changes_nothing(box, cdp):
    wish = {"behavior": "allow", "downloadPath": "/tmp/theirs"}
    cdp.call("Browser.setDownloadBehavior", **wish, eventsEnabled=True)
    cdp.call("Page.setDownloadBehavior", cdp.attach(), **wish)
    start(cdp, "http://site.test/file?c.exe")
    assert fetched(box) == ("c.exe", "c.exe")
    assert cdp.event("Browser.downloadProgress", state="completed")["filePath"] == f"{FOLDER}/c.exe"
    assert box.run("test -e /tmp/theirs")["exit_code"] == 1


def test_a_new_context_needs_no_setting(box, cdp):
    context = cdp.call("Target.createBrowserContext", disposeOnDetach=True)
    cdp.call("Target.createTarget", url="http://site.test/file?d.tar.gz", **context)
    assert fetched(box) == ("d.tar.gz", "d.tar.gz")


def test_in_an_incognito_window(box, cdp):
    await_first_page(box)
    cdp.call("Target.setDiscoverTargets", discover=True, filter=[{"type": "page"}])
    cdp.events.clear()
    box.call("keyboard.press", keys="ctrl+shift+n")
    target = cdp.event("Target.targetCreated")["targetInfo"]["targetId"]
    session = cdp.call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]
    cdp.call("Page.navigate", session, url="http://site.test/link")

    # The context forgets what it was told through a tab that closes.
    cdp.call("Runtime.evaluate", session, expression="void (other = open())", userGesture=True)
    settle(box)
    cdp.evaluate(session, "other.close()")
    cdp.event("Target.targetDestroyed")
    cdp.call("Page.navigate", session, url="http://site.test/file?secret.html")
    assert fetched(box) == ("secret.html", "secret.html")
    cdp.call("Target.closeTarget", targetId=target)
    cdp.event("Target.targetDestroyed", targetId=target)


def test_a_denial_lasts_as_long_as_its_client(box):
    with Cdp(box.info["cdp_url"]) as denier:
        denier.call("Page.setDownloadBehavior", denier.attach(), behavior="deny")
        start(denier, "http://site.test/file?e.txt")
        assert "denied" in ending(box)["error"]
    with Cdp(box.info["cdp_url"]) as cdp:
        start(cdp, "http://site.test/file?e.txt")
        assert fetched(box) == ("e.txt", "e.txt")


def test_hostile_names_stay_in_the_folder(box, cdp):
    box.output(f"rm -r {FOLDER}")
    for name in "../../.bashrc", "-rf", "a\x1b[2J\n.txt", "文" * 200 + ".txt":
        start(cdp, f"http://site.test/file?{quote(name, safe='')}")
        saved, text = fetched(box)
        assert text == quote(name, safe="")
        assert saved.isprintable() and saved[0] not in ".-", saved
    assert saved.endswith("文.txt")


def test_one_that_breaks_off_or_is_cancelled_says_so(box, cdp, site):
    before = box.call("file.list", path=FOLDER)["entries"]
    start(cdp, site.add("/short", lambda handler: begin_attachment(handler, 8192)))
    assert "broke off" in ending(box)["error"]

    done = threading.Event()
    start(cdp, site.add("/slow", lambda h: (begin_attachment(h, 8192), done.wait(TIMEOUT_S))))
    guid = box.client.notification("event", type="download", state="in_progress")["guid"]
    cdp.call("Browser.cancelDownload", guid=guid)
    assert "cancelled" in ending(box)["error"]
    done.set()
    assert box.call("file.list", path=FOLDER)["entries"] == before


def test_a_full_disk_says_so(box, cdp, site):
    def huge(handler):
        begin_attachment(handler, 1 << 30)
        while True:
            handler.wfile.write(b"x" * (1 << 20))

    start(cdp, site.add("/huge", huge))
    assert "disk has no room" in ending(box)["error"]
    start(cdp, "http://site.test/file?f.txt")
    assert fetched(box) == ("f.txt", "f.txt")


def test_a_crash_ends_a_download_and_later_ones_land(box, cdp, site):
    done = threading.Event()
    start(cdp, site.add("/slow", lambda h: (begin_attachment(h, 8192), done.wait(TIMEOUT_S))))
    box.client.notification("event", type="download", state="in_progress")
    cdp.send("Browser.crash")
    assert "browser ended" in ending(box)["error"]
    done.set()
    with Cdp(box.info["cdp_url"]) as again:
        again.call("Target.createTarget", url="http://site.test/file?g.txt")
        assert fetched(box) == ("g.txt", "g.txt")
