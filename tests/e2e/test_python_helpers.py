"""The Python client's processes, copies, ports and Playwright page, and its TLS."""

import asyncio
import contextlib
import os
import random
import socket
import ssl
import threading
import urllib.request

import pytest

from deskbox import AsyncDeskbox, Deskbox, actions, errors
from deskbox._copy import Download
from deskbox._landing import leads_inside
from harness.client import TIMEOUT_S
from harness.site import make_certificate

LARGE = random.Random(1).randbytes(3 << 20)

# Answers once its caller has stopped sending.
REVERSER = """
import socket
server = socket.create_server(("127.0.0.1", 7000))
print("ready", flush=True)
with server.accept()[0] as caller:
    caller.sendall(caller.makefile("rb").read()[::-1])
"""


@pytest.fixture(scope="module")
def desk(manager):
    return Deskbox(manager.url, manager.token)


@pytest.fixture(scope="module")
def box(desk):
    with desk.create(kind="shell", disk_mb=32) as created:
        yield created


def tree(root):
    return {
        path.relative_to(root): os.readlink(path)
        if path.is_symlink()
        else (path.stat().st_mode & 0o700, path.is_file() and path.read_bytes())
        for path in root.rglob("*")
    }


def test_a_process_streams_both_ways(box):
    with box.spawn(r"printf '\303'; read; printf '\251\n'; cat; printf end >&2; exit 3") as job:
        first = next(job)
        assert (first.stream, first.data, first.text) == ("stdout", b"\xc3", "")
        with pytest.raises(errors.Timeout):
            job.wait(0.01)
        job.write("\nmore\n")
        job.end()
        assert (list(job.lines()), job.wait()) == (["é", "more", "end"], 3)


def test_output_that_is_not_read_is_kept_and_holds_up_no_call(box):
    job = box.spawn("head -c 40000000 /dev/zero")
    assert box.exec.wait(job.id, timeout_s=0.3).running
    assert (sum(len(output.data) for output in job), job.exit_code) == (40_000_000, 0)
    late = box.attach(job.id)
    assert sum(len(output.data) for output in late) + late.dropped == 40_000_000
    assert late.dropped > 0


def test_leaving_kills_what_was_spawned_and_not_what_was_attached(box):
    with box.spawn("read; stty size; sleep 999", pty=(80, 24)) as job:
        with box.attach(job.id) as attached:
            attached.resize(100, 30)
        job.write("\n")
        assert next(line for line in job.lines() if line) == "30 100"
    assert job.exit_code == 137


def test_a_process_whose_session_ends(desk, manager):
    box = desk.create(kind="shell")
    job = box.spawn("sleep 999")
    manager.call("session.destroy", session=box.id)
    with pytest.raises(errors.SessionEnded):
        job.wait(TIMEOUT_S)


def test_a_tree_goes_in_and_comes_back(box, tmp_path):
    source = tmp_path / "project"
    (source / "deep/empty").mkdir(parents=True)
    for n in range(40):
        (source / f"deep/{n}").write_text("x" * n)
    (source / "a b+%.bin").write_bytes(LARGE)
    (source / os.fsdecode(b"caf\xe9")).write_bytes(LARGE)
    (source / "\U0010fee9").write_text("private use")
    (source / "tool").write_text("echo ran")
    (source / "tool").chmod(0o755)
    (source / "deep/link").symlink_to("../tool")
    expected = tree(source)
    os.mkfifo(source / "fifo")

    sent = box.upload(source)
    assert (sent.path, sent.files) == ("/home/agent/project", 44)
    assert sent.skipped == [str(source / "fifo")]
    assert box.exec.run(r"project/deep/link; wc -c <project/$'caf\351'").stdout == "ran\n3145728\n"
    for _ in range(2):
        assert box.download("project", tmp_path / "back").size == sent.size
        assert tree(tmp_path / "back") == expected


def test_a_file_goes_into_a_directory_or_takes_a_name(box, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a").write_text("text")
    assert [box.upload("a", to).path for to in ("/tmp", "/tmp/new/", "b")] == [
        "/tmp/a",
        "/tmp/new/a",
        "/home/agent/b",
    ]
    assert [box.download("b", to).path for to in (None, "new/", "new", "c")] == [
        "b",
        "new/b",
        "new/b",
        "c",
    ]
    assert (tmp_path / "c").read_text() == "text"


def test_a_copy_that_fails_leaves_the_old_file(box, tmp_path):
    with (tmp_path / "huge").open("wb") as huge:
        huge.truncate(200 << 20)
    box.file.write("/tmp/kept", LARGE)
    with pytest.raises(errors.NoSpace):
        box.upload(tmp_path / "huge", "/tmp/kept")
    assert box.file.read("/tmp/kept").data == LARGE

    (tmp_path / "old").write_text("old")
    with pytest.raises(errors.TooLarge, match="max_bytes"):
        box.download("/tmp/kept", tmp_path / "old", max_bytes=1 << 20)
    with pytest.raises(errors.FileNotFound):
        box.download("/tmp/none", tmp_path / "old")
    assert (sorted(os.listdir(tmp_path)), (tmp_path / "old").read_text()) == (
        ["huge", "old"],
        "old",
    )


def test_links_that_lead_out_are_not_copied(box, tmp_path):
    box.exec.run("mkdir -p links/a; cd links; ln -s /etc abs; ln -s .. a/in; ln -s a/in/.. sly")
    copied = box.download("links", tmp_path)
    assert copied.skipped == ["/home/agent/links/abs", "/home/agent/links/sly"]
    assert {str(path) for path in tree(tmp_path)} == {"a", "a/in"}
    with pytest.raises(errors.TooLarge, match="max_entries"):
        box.download("links", tmp_path, max_entries=3)


def test_no_set_of_accepted_links_leads_out(tmp_path):
    chance = random.Random(2)
    for turn in range(100):
        root = tmp_path / str(turn)
        (root / "d/d").mkdir(parents=True)
        for name in "a", "b", "d/a", "d/b", "d/d/a":
            target = "/".join(chance.choices(["..", "..", ".", "a", "b", "d"], k=turn % 3 + 1))
            if leads_inside(name, target):
                (root / name).symlink_to(target)
        for path in root.rglob("*"):
            assert os.path.commonpath([os.path.realpath(path), root]) == str(root), path


class LyingSession:
    def __init__(self, entries):
        self.entries = [{"type": "file", "size": 1, "mode": 0o6777, **one} for one in entries]

    async def call(self, method, **_):
        return {"type": "directory", "entries": self.entries, "truncated": False, "data": b"evil"}


@pytest.mark.parametrize("kind", ["file", "directory", "symlink"])
@pytest.mark.parametrize("name", ["../outside/x", "{}/x", "a/../../x", "..", "", "x\0", "old/x"])
def test_a_lying_session_writes_nothing_outside(tmp_path, name, kind):
    target, outside = tmp_path / "target", tmp_path / "outside"
    (target / "a").mkdir(parents=True)
    outside.mkdir()
    (target / "old").symlink_to(outside)
    before = tree(tmp_path)
    session = LyingSession([{"name": name.format(outside), "type": kind, "target": "a"}])
    with pytest.raises(errors.InvalidPath):
        asyncio.run(Download(session, None, "", 100).run("/tree", str(target)))
    assert tree(tmp_path) == before


def test_a_file_replaces_a_link_and_is_not_setuid(tmp_path):
    (tmp_path / "victim").write_text("mine")
    (tmp_path / "target").mkdir()
    (file := tmp_path / "target/file").symlink_to(tmp_path / "victim")
    asyncio.run(Download(LyingSession([{"name": "file"}]), None, "", 9).run("/t", str(file.parent)))
    assert ((tmp_path / "victim").read_text(), file.read_text()) == ("mine", "evil")
    assert file.lstat().st_mode & 0o7000 == 0


def test_forward_passes_a_half_close(box):
    with box.spawn(argv=["python3", "-c", REVERSER]) as server, box.forward(7000) as tunnel:
        assert next(server.lines()) == "ready"
        with socket.create_connection(("127.0.0.1", tunnel.port), TIMEOUT_S) as caller:
            caller.sendall(LARGE)
            caller.shutdown(socket.SHUT_WR)
            assert caller.makefile("rb").read() == LARGE[::-1]
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", tunnel.port))


def test_a_port_with_nothing_behind_it_says_so(box, caplog):
    with (
        box.forward(7001) as tunnel,
        socket.create_connection(("127.0.0.1", tunnel.port)) as caller,
    ):
        caller.settimeout(TIMEOUT_S)
        assert caller.recv(1) == b""
    assert "nothing listens on port 7001" in caplog.text
    with pytest.raises(errors.InvalidParams, match="from 1 to 65535"):
        box.forward(70000)


def test_expose_and_forward_make_a_round_trip(box, site):
    site.add("/", LARGE)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    box.expose(8000, local_port=site.servers[80].server_port)
    with box.forward(8000) as tunnel, direct.open(tunnel.url, timeout=TIMEOUT_S) as page:
        assert page.read() == LARGE
    box.close()
    assert 8000 not in box.port.list().ports


def test_the_async_helpers(manager, box, site, tmp_path):
    site.add("/", "hello")

    async def work():
        async with (
            AsyncDeskbox(manager.url, manager.token).session(box.id) as joined,
            joined.events() as events,
            joined.expose(8001, local_port=site.servers[80].server_port) as tunnel,
            joined.spawn(f"curl -s {tunnel.url} | tee /tmp/got") as job,
        ):
            assert [line async for line in job.lines()] == ["hello"]
            assert "curl" in (await events.next("exec", timeout_s=TIMEOUT_S)).command
            await joined.download("/tmp/got", tmp_path)

    asyncio.run(work())
    assert (tmp_path / "got").read_text() == "hello"


def test_playwright_gets_the_tab_in_front_and_its_downloads(
    desk, manager, site, tmp_path, monkeypatch
):
    site.add("/data", lambda web: web.respond(LARGE, headers={"Content-Type": "application/zip"}))
    first = site.add("/first", "<script>document.cookie = 'who=me'</script>")
    second = site.add("/second", "<a href=/data download=data.zip>Export</a>")
    with desk.create(kind="headless", url=first, allow=[site.name]) as box:
        box.browser.open(second)
        agent = manager.url, box.ticket("agent").ticket
        for name in "http_proxy", "https_proxy", "all_proxy":  # Going there would fail.
            monkeypatch.setenv(name, f"http://127.0.0.1:{site.servers[80].server_port}")
        for name in "no_proxy", "NO_PROXY":
            monkeypatch.setenv(name, "")

        with Deskbox(*agent).session() as joined, joined.page() as page:
            assert (page.url, page.evaluate("document.cookie")) == (second, "who=me")
            with page.expect_download() as started:
                page.click("text=Export")
            assert joined.save_download(started.value, tmp_path) == tmp_path / "data.zip"

        async def again():
            async with AsyncDeskbox(*agent).session(box.id) as joined, joined.page() as page:
                async with page.expect_download() as started:
                    await page.click("text=Export")
                await joined.save_download(await started.value, tmp_path / "again.zip")

        asyncio.run(again())
        assert len(box.browser.tabs().tabs) == 2
        shot = box.step([actions.browser.shot()], shot=False).results[0]
        assert shot["data"].startswith(b"\x89PNG")
    assert (tmp_path / "data.zip").read_bytes() == (tmp_path / "again.zip").read_bytes() == LARGE


def test_playwright_gets_the_tab_in_front_among_its_twins(desk, manager):
    from playwright.sync_api import sync_playwright

    async def in_front(id):
        async with AsyncDeskbox(manager.url, manager.token).session(id) as box, box.page() as page:
            return await page.evaluate("window.own")

    with desk.create(kind="headless") as box:
        tabs = [box.browser.open("about:blank").tab for _ in range(3)]
        with sync_playwright() as playwright:
            for tab in reversed(tabs):
                box.browser.switch(tab)
                box.browser.eval(f"own = '{tab}'")
                with box.page(playwright) as page:
                    assert page.evaluate("window.own") == tab
        assert asyncio.run(in_front(box.id)) == tabs[0]


@contextlib.contextmanager
def tls_front(manager, certificate, key):
    """Gives the port at which the manager is served with TLS."""

    async def pipe(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError):
            while data := await reader.read(1 << 16):
                writer.write(data)
                await writer.drain()

    async def serve(reader, writer):
        behind = await asyncio.open_connection("127.0.0.1", manager.url.rpartition(":")[2])
        await asyncio.gather(pipe(reader, behind[1]), pipe(behind[0], writer))

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with asyncio.Runner() as runner:
        server = runner.run(asyncio.start_server(serve, "127.0.0.1", 0, ssl=tls))
        loop = runner.get_loop()
        (thread := threading.Thread(target=loop.run_forever)).start()
        try:
            yield server.sockets[0].getsockname()[1]
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            server.close()


def test_https_and_wss(manager, box, tmp_path):
    certificate, key = make_certificate("localhost", tmp_path)
    trusting = ssl.create_default_context(cafile=certificate)
    (tmp_path / "large").write_bytes(LARGE)
    with tls_front(manager, certificate, key) as port:
        with pytest.raises(errors.NoManager, match="DESKBOX_CA"):
            Deskbox(f"https://localhost:{port}", manager.token).list()
        desk = Deskbox(f"wss://localhost:{port}", manager.token, ssl=trusting)
        with desk.session(box.id) as joined:
            joined.upload(tmp_path / "large", "/tmp/tls")
            joined.download("/tmp/tls", tmp_path / "back")
    assert (tmp_path / "back").read_bytes() == LARGE
