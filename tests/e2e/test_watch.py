"""The watch page, in a real Chromium with its sandbox on."""

import base64
import contextlib
import io
import json
import os
import re
import signal
import socket
import subprocess
import tempfile
import threading
from urllib.parse import quote, urlsplit

import pytest
from PIL import Image

from harness.client import TIMEOUT_S
from harness.waiting import eventually

NOBODY = 65534
WINDOW = (1000, 700)
ORANGE, BLUE = (240, 120, 0), (0, 90, 220)

# Orange until it is clicked.
PAGE = "data:text/html," + quote(
    f'<html style="background:rgb{ORANGE};height:100%"'
    f" onclick=\"this.style.background='rgb{BLUE}'\">"
)


class Browser:
    """Headless Chromium with one tab, driven over its debugging pipe."""

    def __init__(self, home):
        # Its sandbox refuses to run as root.
        identity = {}
        if os.geteuid() == 0:
            identity = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
            os.chown(home, NOBODY, NOBODY)

        self.socket, theirs = socket.socketpair()
        self.socket.settimeout(TIMEOUT_S)
        flags = "--headless --remote-debugging-pipe --disable-gpu --no-proxy-server"
        flags += " --password-store=basic --no-first-run --log-level=3"
        with theirs:
            self.process = subprocess.Popen(
                ["sh", "-c", f"exec chromium {flags} --user-data-dir=. 3<&0 4<&0 </dev/null"],
                stdin=theirs,
                cwd=home,
                env={"HOME": home, "TMPDIR": home, "PATH": os.defpath},
                **identity,
            )
        self.unread = b""
        self.last_id = 0
        self.log = []
        self.tab = {}

        target = self.call("Target.createTarget", url="about:blank")
        self.tab = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Log.enable")
        self.resize(*WINDOW)

    def receive(self):
        while b"\0" not in self.unread:
            data = self.socket.recv(1 << 20)
            assert data, "Chromium has exited"
            self.unread += data
        message, _, self.unread = self.unread.partition(b"\0")
        return json.loads(message)

    def call(self, method, **params):
        self.last_id += 1
        request = {"id": self.last_id, "method": method, "params": params, **self.tab}
        self.socket.sendall(json.dumps(request).encode() + b"\0")
        while (message := self.receive()).get("id") != self.last_id:
            if message.get("method") == "Log.entryAdded":
                self.log.append(message["params"]["entry"])
        assert "result" in message, message
        return message["result"]

    def resize(self, width, height):
        size = {"width": width, "height": height}
        self.call("Emulation.setDeviceMetricsOverride", deviceScaleFactor=1, mobile=False, **size)

    def open(self, url):
        """By way of a blank page, since a change of fragment alone would load nothing."""
        for step in "about:blank", url:
            self.log.clear()
            self.call("Page.navigate", url=step)
            eventually(lambda step=step: self.evaluate("location.href") == step)

    def evaluate(self, expression):
        return self.call("Runtime.evaluate", expression=expression)["result"].get("value")

    def text(self):
        return self.evaluate("document.body?.innerText") or ""

    def wait_for_text(self, text):
        eventually(lambda: text in self.text())

    def shot(self):
        png = base64.b64decode(self.call("Page.captureScreenshot")["data"])
        return Image.open(io.BytesIO(png)).convert("RGB")

    def shows(self, colour, point=None):
        """Near enough, since the picture may have come as a JPEG."""
        image = self.shot()
        pixel = image.getpixel(point or (image.width // 2, image.height // 2))
        return all(abs(a - b) <= 4 for a, b in zip(pixel, colour, strict=True))

    def close(self):
        self.process.send_signal(signal.SIGTERM)
        self.process.wait(TIMEOUT_S)
        self.socket.close()


class Relay:
    """Passes connections on to the manager, until it is told to cut them."""

    def __init__(self, url):
        self.target = urlsplit(url)
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        self.is_up = True
        self.sockets = []
        self.paths = []
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                outer = self.listener.accept()[0]
                if not self.is_up:
                    outer.close()
                    continue
                inner = socket.create_connection((self.target.hostname, self.target.port))
                self.sockets += [outer, inner]
                for pair in (outer, inner), (inner, outer):
                    threading.Thread(target=self.copy, args=pair, daemon=True).start()

    def copy(self, source, sink):
        """Takes /prefix off each request, as a reverse proxy would."""
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                self.paths += re.findall(rb"\A(?:GET|POST) (\S+)", data)
                sink.sendall(data.replace(b" /prefix/", b" /"))
            sink.shutdown(socket.SHUT_WR)

    def cut(self):
        self.is_up = False
        while self.sockets:
            with self.sockets.pop() as connection, contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.cut()
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()


@pytest.fixture(scope="module")
def browser():
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home,
        contextlib.closing(Browser(home)) as started,
    ):
        yield started


@pytest.fixture(scope="module")
def desktop(manager):
    with manager.create(url=PAGE, ttl_s=1800) as session:
        yield session


def test_shows_the_screen_scaled_to_fit(browser, desktop):
    browser.open(desktop.info["watch_url"])
    eventually(lambda: browser.shows(ORANGE))

    # 1280 pixels have to fit in 1000, with a margin on both sides.
    for x, is_screen in (5, False), (40, True), (WINDOW[0] - 40, True), (WINDOW[0] - 5, False):
        assert browser.shows(ORANGE, (x, WINDOW[1] // 2)) == is_screen

    text = browser.text()
    assert "Live" in text
    assert desktop.id.split("-")[-1][:8] in text
    assert " min left" in text
    assert [entry for entry in browser.log if entry["source"] == "security"] == []


def test_bare_shows_the_screen_alone(browser, desktop):
    browser.open(desktop.info["watch_url"] + "&bare=1")
    eventually(lambda: browser.shows(ORANGE, (5, WINDOW[1] // 2)))
    assert browser.text().strip() == ""


def test_follows_the_colour_scheme(browser, desktop):
    browser.open(desktop.info["watch_url"])
    browser.wait_for_text("Live")
    for scheme, is_light in ("dark", False), ("light", True):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        browser.call("Emulation.setEmulatedMedia", features=features)
        assert (min(browser.shot().getpixel((2, 2))) > 128) == is_light


def test_says_when_the_ticket_is_wrong(browser, desktop):
    ticket = desktop.ticket("view")
    browser.open(f"{desktop.url}/watch#ticket={ticket[:-8]}00000000")
    browser.wait_for_text("Its ticket is wrong")
    browser.open(f"{desktop.url}/watch")
    browser.wait_for_text("It has no ticket")


def test_reconnects_behind_a_prefix(browser, manager, desktop):
    with contextlib.closing(Relay(manager.url)) as relay:
        browser.open(desktop.info["watch_url"].replace(manager.url, relay.url + "/prefix"))
        eventually(lambda: browser.shows(ORANGE))
        relay.cut()
        browser.wait_for_text("does not answer")
        relay.is_up = True
        eventually(lambda: browser.shows(ORANGE))
    assert all(path.startswith(b"/prefix/") for path in relay.paths)


def test_follows_the_session_to_its_end(browser, manager):
    with manager.create(url=PAGE, width=800, height=600) as session:
        browser.open(session.info["watch_url"])
        eventually(lambda: browser.shows(ORANGE))
        session.call("mouse.click", x=400, y=300)
        eventually(lambda: browser.shows(BLUE))
    browser.wait_for_text("This session has ended")
    assert "left" not in browser.text()
