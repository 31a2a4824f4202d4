"""What a user on another machine does with a manager, whatever ends TLS on the way."""

import json
import os
import random
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

from deskbox import Deskbox
from harness import ports
from harness.client import TIMEOUT_S, Client
from harness.mcp_server import McpServer
from harness.node import Node
from harness.waiting import eventually
from harness.watcher import start_browser
from harness.web import fetch, request_text

ORANGE = (240, 120, 0)
PAGE = "data:text/html," + quote(f"<title>far</title><body style='background:rgb{ORANGE}'>")
LARGE = random.Random(1).randbytes(24 << 20)

PLAYWRIGHT = """
import sys
from playwright.sync_api import sync_playwright
with sync_playwright() as playwright:
    for url in sys.argv[1], "http" + sys.argv[1].removeprefix("ws"):
        page = playwright.chromium.connect_over_cdp(url).contexts[0].pages[0]
        print(page.title(), page.evaluate("text => text + text", "x" * 2**20) == "x" * 2**21)
"""


class EveryRoute:
    """Tests to inherit. They need the fixtures `manager`, `authority` and `url`."""

    def environment(self, manager, authority, url):
        return {
            "DESKBOX_URL": url,
            "DESKBOX_TOKEN": manager.token,
            "DESKBOX_CA": str(authority.file),
        }

    def test_a_desktop(self, manager, authority, url):
        body = request_text("session.create", url=PAGE)
        answer = fetch(f"{url}/v1/rpc", body, manager.token, tls=authority.tls)
        info = json.loads(answer.content)["result"]
        for name in "watch_url", "control_url", "cdp_url":
            assert info[name].replace("wss:", "https:").startswith(f"{url}/v1/sessions/")
        assert info["cdp_url"].startswith("wss://")

        done = subprocess.run(
            [sys.executable, "-c", PLAYWRIGHT, info["cdp_url"]],
            env=os.environ | {"NODE_EXTRA_CA_CERTS": str(authority.file)},
            capture_output=True,
            text=True,
            timeout=TIMEOUT_S,
        )
        assert done.stdout == "far True\n" * 2, done.stderr

        with start_browser() as browser:
            browser.call("Security.setIgnoreCertificateErrors", ignore=True)
            browser.open(info["watch_url"])
            browser.wait_for_text("Live")
            eventually(lambda: browser.shows(ORANGE))

            console = manager.cli("watch").stdout.decode().strip()
            assert console.startswith(f"{url}/#code=")
            browser.call("Page.navigate", url=console)
            eventually(lambda: browser.evaluate("document.querySelector('.screen[href]')?.href"))
            link = browser.evaluate("document.querySelector('.screen[href]').href")
            assert link.startswith(f"{url}/v1/sessions/{info['id']}/watch#")
        manager.call("session.destroy", session=info["id"])

    def test_large_messages(self, manager, authority, url):
        with manager.create(kind="shell") as box:
            route = f"{url}/v1/sessions/{box.id}/rpc"
            with Client(route, manager.token, authority.tls) as client:
                client.call("file.write", path="/tmp/a", data=LARGE)
                assert client.call("file.read", path="/tmp/a")["data"] == LARGE

    def test_the_command_line(self, manager, authority, url, tmp_path):
        env = self.environment(manager, authority, url)
        (tmp_path / "a").write_bytes(LARGE)
        with manager.create(kind="shell") as box:
            inside = f"{box.id}:/tmp/a b;%0A"
            for pair in (tmp_path / "a", inside), (inside, tmp_path / "b"):
                done = manager.cli("cp", *pair, env=env)
                assert done.returncode == 0, done.stderr
            assert manager.cli("exec", "-i", box.id, "cat", input=LARGE, env=env).stdout == LARGE
        assert (tmp_path / "b").read_bytes() == LARGE

    def test_mcp(self, manager, authority, url):
        with McpServer("--kind", "shell", env=self.environment(manager, authority, url)) as server:
            assert "42" in server.finish(server.ask("shell", command="echo $((6 * 7))")).text

    def test_python_and_ports(self, manager, authority, url, tmp_path, monkeypatch):
        monkeypatch.setenv("DESKBOX_CA", str(authority.file))
        (tmp_path / "a").write_bytes(LARGE)
        with (
            manager.create(kind="shell") as box,
            Deskbox(url, manager.token).session(box.id) as far,
        ):
            far.upload(tmp_path / "a", "/tmp/a")
            far.download("/tmp/a", tmp_path / "b")
            assert (tmp_path / "b").read_bytes() == LARGE

            ports.start_servers(box)
            with (
                far.forward(ports.ECHO) as forward,
                ports.connect(forward.port) as caller,
                ThreadPoolExecutor() as threads,
            ):
                echo = threads.submit(ports.read_all, caller)
                caller.sendall(LARGE)
                caller.shutdown(socket.SHUT_WR)
                assert echo.result() == LARGE

    def test_typescript(self, manager, authority, url, tmp_path):
        (tmp_path / "a").write_bytes(LARGE)
        env = self.environment(manager, authority, url)
        with manager.create(kind="shell") as box, Node(env) as node:
            far = node.new("deskbox", "Deskbox").session(box.id)
            far.upload(tmp_path / "a", "/tmp/a")
            far.download("/tmp/a", tmp_path / "b")
        assert (tmp_path / "b").read_bytes() == LARGE
