"""Times the same CDP work on a session's browser and on local ones, by turns.

bench_cdp.py runs it as a program, with its settings as JSON in the first argument.
"""

import contextlib
import json
import os
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import sync_playwright

CHROMIUM = "/usr/lib/chromium/chromium"
SCRIPT_ROUNDS = 5
TRIP_ROUNDS, TRIPS = 20, 200

SETTINGS = json.loads(sys.argv[1])
FLAGS = [f"--host-resolver-rules={SETTINGS['host_rule']}", "--disable-gpu"]


def by_turns(rounds, works):
    """Maps each name to the milliseconds that its work reports, without a first round."""
    times = {name: [] for name in works}
    for index in range(rounds + 1):
        for name, work in works.items():
            times[name] += work() if index else work()[:0]
    return times


def run_script(page):
    start = time.perf_counter()
    for index in range(200 // 8):
        page.goto(SETTINGS["url"])
        page.fill("#name", f"Name {index}")
        page.press("#name", "End")
        page.select_option("select", "b")
        page.check("#agree")
        page.click("button")
        assert page.text_content("output") == f"Name {index}"
        assert page.evaluate("agree.checked")
    return [(time.perf_counter() - start) * 1000]


@contextlib.contextmanager
def x_server():
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x800x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as xvfb:
        try:
            yield f":{int(xvfb.stdout.readline())}"
        finally:
            xvfb.terminate()


def time_scripts():
    options = {"executable_path": CHROMIUM, "chromium_sandbox": True, "args": FLAGS}
    with x_server() as display, sync_playwright() as playwright:
        chromium = playwright.chromium
        browsers = {
            "deskbox": chromium.connect_over_cdp(SETTINGS["cdp_url"]),
            "`launch()` on Xvfb": chromium.launch(
                **options, headless=False, env=os.environ | {"DISPLAY": display}
            ),
            "`launch()`, headless": chromium.launch(**options),
        }
        pages = {name: browser.new_page() for name, browser in browsers.items()}
        return by_turns(SCRIPT_ROUNDS, {n: lambda p=p: run_script(p) for n, p in pages.items()})


class Bare:
    """A WebSocket that does next to nothing, so that the client's share is small."""

    def __init__(self, url):
        parts = urlsplit(url)
        self.socket = socket.create_connection((parts.hostname, parts.port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.input = self.socket.makefile("rb")
        self.socket.sendall(
            f"GET {url.partition(parts.netloc)[2]} HTTP/1.1\r\nHost: {parts.netloc}\r\n"
            "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
            f"Sec-WebSocket-Key: {'A' * 22}==\r\n\r\n".encode()
        )
        while self.input.readline().strip():
            pass
        self.session = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)

    def frame(self, method, **params):
        text = json.dumps({"id": 1, "method": method, "params": params, **self.session})
        return struct.pack(">BBHI", 0x81, 0xFE, 200, 0) + text.ljust(200).encode()

    def exchange(self, frame):
        self.socket.sendall(frame)
        while True:
            size = self.input.read(2)[1]
            text = self.input.read(size if size < 126 else int.from_bytes(self.input.read(2)))
            if text.startswith(b'{"id"'):
                return text

    def call(self, method, **params):
        return json.loads(self.exchange(self.frame(method, **params)))["result"]

    def time_trips(self):
        frame, times = self.frame("Runtime.evaluate", expression="6 * 7"), []
        for _ in range(TRIPS):
            start = time.perf_counter()
            answer = self.exchange(frame)
            times.append((time.perf_counter() - start) * 1000)
            assert b'"value":42' in answer
        return times


def time_trips():
    command = [CHROMIUM, "--headless", "--remote-debugging-port=0", *FLAGS]
    command += [f"--user-data-dir={Path('profile').resolve()}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as chromium:
        try:
            direct = next(line for line in chromium.stderr if "ws://" in line).split()[-1]
            urls = {"deskbox": SETTINGS["cdp_url"], "Chromium's own port": direct}
            return by_turns(TRIP_ROUNDS, {n: Bare(url).time_trips for n, url in urls.items()})
        finally:
            chromium.terminate()


print(json.dumps({"200 Playwright actions": time_scripts(), "One round trip": time_trips()}))
