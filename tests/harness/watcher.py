"""A person at the watch page: a real Chromium with its sandbox on, and a link that can be cut."""

import base64
import contextlib
import io
import json
import re
import socket
import threading
from urllib.parse import urlsplit

from PIL import Image

from harness.chromium import chromium
from harness.client import TIMEOUT_S
from harness.waiting import eventually

WINDOW = (1000, 700)

ALT, CONTROL, META, SHIFT = 1, 2, 4, 8
KEY_CODES = {"Tab": 9, "Enter": 13, "v": 86}


class Browser:
    """Headless Chromium with one tab, driven over its debugging pipe."""

    def __init__(self, pipe):
        self.socket = pipe
        self.socket.settimeout(TIMEOUT_S)
        self.unread = b""
        self.last_id = 0
        self.log = []
        self.tab = {}

        target = self.call("Target.createTarget", url="about:blank")
        self.tab = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Log.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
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
        # Chromium drops input to a page that has not drawn its first frame.
        eventually(lambda: self.evaluate("document.readyState") == "complete")
        for _ in range(2):
            self.evaluate("new Promise(requestAnimationFrame)")

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, awaitPromise=True)
        return None if "exceptionDetails" in answer else answer["result"].get("value")

    def text(self):
        return self.evaluate("document.body?.innerText") or ""

    def wait_for_text(self, text):
        eventually(lambda: text in self.text())

    def box(self, selector):
        """Left, top, width and height."""
        rect = f"document.querySelector({json.dumps(selector)}).getBoundingClientRect()"
        return json.loads(
            self.evaluate(f"(r => JSON.stringify([r.x, r.y, r.width, r.height]))({rect})")
        )

    def buttons(self):
        """The names of those that are shown."""
        shown = "[...document.querySelectorAll('button')].filter(b => b.checkVisibility())"
        return json.loads(self.evaluate(f"JSON.stringify({shown}.map(b => b.textContent))"))

    def click_at(self, x, y, **options):
        for kind in "mousePressed", "mouseReleased":
            self.call(
                "Input.dispatchMouseEvent",
                type=kind,
                x=x,
                y=y,
                button="left",
                clickCount=1,
                **options,
            )

    def click(self, selector):
        eventually(
            lambda: self.evaluate(
                f"document.querySelector({json.dumps(selector)})?.checkVisibility()"
            )
        )
        x, y, width, height = self.box(selector)
        self.click_at(x + width / 2, y + height / 2)

    def press(self, key, modifiers=0, **fields):
        """A key that is one character types it, unless it is part of a shortcut."""
        fields = {
            "key": key,
            "modifiers": modifiers,
            "windowsVirtualKeyCode": KEY_CODES.get(key, 0),
            **fields,
        }
        text = {"Enter": "\r"}.get(key, key)
        typed = {"text": text} if len(text) == 1 and not modifiers & (CONTROL | META) else {}
        self.call("Input.dispatchKeyEvent", type="keyDown", **fields, **typed)
        self.call("Input.dispatchKeyEvent", type="keyUp", **fields)

    def shot(self):
        png = base64.b64decode(self.call("Page.captureScreenshot")["data"])
        return Image.open(io.BytesIO(png)).convert("RGB")

    def shows(self, colour, point=None):
        """Near enough, since the picture may have come as a JPEG. The pointer is in the middle."""
        image = self.shot()
        pixel = image.getpixel(point or (image.width // 3, image.height // 2))
        return all(abs(a - b) <= 4 for a, b in zip(pixel, colour, strict=True))


@contextlib.contextmanager
def start_browser():
    ours, theirs = socket.socketpair()
    with ours, theirs, chromium("--remote-debugging-pipe 3<&0 4<&0 </dev/null", theirs):
        theirs.close()
        yield Browser(ours)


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
