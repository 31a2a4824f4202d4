"""A paused session on the two web pages, and `deskbox top` on a terminal."""

import os
import pty
import signal
import subprocess

import pytest

from harness.client import TIMEOUT_S
from harness.lifetime import pause
from harness.manager import DESKBOX, Manager, clean_environment
from harness.visitor import visitor

PAGE = "data:text/html,<body bgcolor=orange><h1>At work</h1>"


@pytest.fixture(scope="module")
def manager():
    with Manager() as started:
        yield started


def test_both_pages_show_a_pause_and_its_end(manager):
    with manager.create(kind="headless", url=PAGE) as box, visitor() as browser:
        browser.contexts[0].set_default_timeout(TIMEOUT_S * 1000)
        watch, late, console = (browser.contexts[0].new_page() for _ in range(3))
        watch.goto(box.info["control_url"])
        watch.locator("body[data-state=live]").wait_for()
        console.goto(manager.call("console.code")["url"])
        console.locator(".card img").wait_for()

        pause(box)
        late.goto(box.info["watch_url"])
        for page in watch, late:
            page.get_by_text("This session is paused").wait_for()
            page.locator("#timeline [data-type=paused]").wait_for()
        console.locator(".card .paused").wait_for()
        console.get_by_text("None running · 1 paused").wait_for()
        assert watch.locator("#screen canvas").is_visible()
        assert console.locator(".card img").is_visible()

        box.call("session.resume")
        for page in watch, late:
            page.locator("body[data-state=live] #timeline [data-type=resumed]").wait_for()
            assert page.locator("#notice").is_hidden()
        console.locator(".card .paused").wait_for(state="hidden")


def test_top_refreshes_on_a_terminal(manager):
    ours, theirs = pty.openpty()
    env = clean_environment(DESKBOX_URL=manager.url, DESKBOX_TOKEN=manager.token)
    top = subprocess.Popen([DESKBOX, "top", "-n", "0.5"], stdout=theirs, env=env)
    os.close(theirs)
    try:
        with open(ours, "rb", closefd=False) as lines:
            assert b"Sessions: 0 of 0" in next(lines)
            with manager.create(kind="shell") as box:
                assert any(box.id.encode() in next(lines) for _ in range(100))
    finally:
        top.send_signal(signal.SIGINT)
        top.wait(TIMEOUT_S)
        os.close(ours)
