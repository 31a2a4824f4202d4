"""Times Playwright's screenshots and plain CDP's, each in a headless Chromium with its sandbox on.

bench_shots_browsers.py runs it as a program, with its settings as JSON in the first argument.
"""

import base64
import json
import socket
import subprocess
import sys
import time

from playwright.sync_api import sync_playwright

CHROMIUM = "/usr/lib/chromium/chromium"
WIDTH, HEIGHT = 1280, 800

SETTINGS = json.loads(sys.argv[1])
FLAGS = [f"--host-resolver-rules={SETTINGS['host_rule']}", "--disable-gpu"]
CHANGE = f"dispatchEvent(new KeyboardEvent('keydown', {{ key: '{SETTINGS['key']}' }}))"
IS_LOADED = f"location.href == '{SETTINGS['url']}' && document.readyState == 'complete'"


def time_shots(evaluate, shoot):
    times, image = [], shoot()
    for _ in range(SETTINGS["rounds"]):
        evaluate(CHANGE)
        time.sleep(SETTINGS["draw_s"])
        start = time.perf_counter()
        image = shoot()
        times.append((time.perf_counter() - start) * 1000)
    return times, len(image)


def time_playwright():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, chromium_sandbox=True, args=FLAGS
        )
        page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
        page.goto(SETTINGS["url"])
        return time_shots(page.evaluate, page.screenshot)


class Cdp:
    """On the debugging pipe, so that no library stands between."""

    def __init__(self, pipe):
        self.pipe = pipe
        self.unread = bytearray()
        self.session = {}

    def receive(self):
        searched = 0
        while (end := self.unread.find(0, searched)) < 0:
            searched = len(self.unread)
            self.unread += self.pipe.recv(1 << 20) or sys.exit("Chromium has ended.")
        message = json.loads(self.unread[:end])
        del self.unread[: end + 1]
        return message

    def call(self, method, **params):
        request = {"id": 1, "method": method, "params": params, **self.session}
        self.pipe.sendall(json.dumps(request).encode() + b"\0")
        while "id" not in (message := self.receive()):
            pass
        return message["result"]

    def evaluate(self, expression):
        return self.call("Runtime.evaluate", expression=expression)["result"].get("value")

    def shoot(self):
        return base64.b64decode(self.call("Page.captureScreenshot", optimizeForSpeed=True)["data"])

    def open(self, url):
        tab = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.call("Target.attachToTarget", targetId=tab, flatten=True)
        metrics = {"width": WIDTH, "height": HEIGHT, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **metrics)
        self.call("Page.navigate", url=url)
        while not self.evaluate(IS_LOADED):
            time.sleep(0.05)


def time_cdp():
    ours, theirs = socket.socketpair()
    command = ["sh", "-c", 'exec "$@" 3<&0 4<&0 </dev/null >/dev/null 2>&1', "sh", CHROMIUM]
    command += ["--headless", "--remote-debugging-pipe", *FLAGS]

    # Chromium exits when the pipe closes.
    with subprocess.Popen(command, stdin=theirs), ours:
        theirs.close()
        cdp = Cdp(ours)
        cdp.open(SETTINGS["url"])
        return time_shots(cdp.evaluate, cdp.shoot)


print(json.dumps({"Playwright": time_playwright(), "CDP, `optimizeForSpeed`": time_cdp()}))
