"""A person's own browser, driven by Playwright."""

import contextlib

from playwright.sync_api import sync_playwright

from harness.cdp import connect
from harness.chromium import chromium
from harness.waiting import eventually


@contextlib.contextmanager
def visitor():
    """Gives a Playwright browser."""
    with chromium("--remote-debugging-port=0") as profile:
        announced = profile / "DevToolsActivePort"
        port = eventually(lambda: announced.exists() and announced.read_text().split())[0]
        with (
            sync_playwright() as playwright,
            connect(playwright, f"http://127.0.0.1:{port}") as browser,
        ):
            yield browser
