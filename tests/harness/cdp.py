"""Clients of a session's `cdp_url`: the real Playwright, and a bare one."""

import contextlib
import json

from harness.client import TIMEOUT_S, open_websocket


@contextlib.contextmanager
def connect(playwright, url, **options):
    browser = playwright.chromium.connect_over_cdp(url, timeout=TIMEOUT_S * 1000, **options)
    try:
        browser.contexts[0].set_default_timeout(TIMEOUT_S * 1000)
        yield browser
    finally:
        browser.close()


def as_http(url):
    return "http" + url.removeprefix("ws")


class Cdp:
    """Use it in `with`. `events` holds those that have come and were not yet asked for."""

    def __init__(self, url, token=None, **options):
        self.socket = open_websocket(as_http(url), token, **options)
        self.last_id = 0
        self.events = []

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.socket.shutdown()

    def send(self, method, session=None, /, **params):
        self.last_id += 1
        message = {"id": self.last_id, "method": method, "params": params}
        self.socket.send(json.dumps(message | ({"sessionId": session} if session else {})))

    def answer(self):
        """The next message that is not an event."""
        while "method" in (message := json.loads(self.socket.recv())):
            self.events.append(message)
        return message

    def call(self, method, session=None, /, **params):
        self.send(method, session, **params)
        answer = self.answer()
        assert (answer["id"], answer.get("sessionId")) == (self.last_id, session), answer
        assert "result" in answer, answer
        return answer["result"]

    def event(self, method, /, **wanted):
        """Waits for one whose parameters include `wanted`, and drops those before it."""
        while True:
            event = self.events.pop(0) if self.events else json.loads(self.socket.recv())
            if event.get("method") == method and wanted.items() <= event["params"].items():
                return event["params"]

    def attach(self):
        """Returns a session on the first page."""
        targets = self.call("Target.getTargets", filter=[{"type": "page"}])["targetInfos"]
        target = targets[0]["targetId"]
        return self.call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]

    def evaluate(self, session, expression):
        answer = self.call("Runtime.evaluate", session, expression=expression, awaitPromise=True)
        return answer["result"].get("value")

    def closing(self):
        """Reads to the end, and returns the status and the reason of the close frame."""
        while (frame := self.socket.recv_frame()).opcode != 8:
            pass
        return int.from_bytes(frame.data[:2], "big"), frame.data[2:].decode()
