"""The TypeScript package: copies both ways, and Playwright with its downloads."""

import os
import random
import stat
import subprocess

import pytest

from harness.manager import ROOT
from harness.node import Node, NodeError


@pytest.fixture(scope="module")
def node():
    with Node() as started:
        yield started


@pytest.fixture
def box(node, shell):
    return node.join(shell)


def survey(root):
    def describe(path):
        mode = path.lstat().st_mode
        if stat.S_ISLNK(mode):
            return os.readlink(path)
        return mode, path.read_bytes() if stat.S_ISREG(mode) else None

    return {path.relative_to(root): describe(path) for path in [root, *root.rglob("*")]}


def test_a_tree_comes_back_as_it_went(box, shell, tmp_path):
    source = tmp_path / "source"
    large = random.Random(1).randbytes(3_000_000)
    (source / "empty").mkdir(parents=True)
    (source / "sealed").mkdir()
    (source / "sealed/inside").write_bytes(b"")
    (source / "sealed").chmod(0o550)
    (source / os.fsdecode(b"caf\xe9 +%&\n")).write_bytes(large)
    (source / "\U0010fee9").write_bytes(b"#!/bin/sh\n")
    (source / "\U0010fee9").chmod(0o755)
    (source / "links").mkdir()
    (source / "links/up").symlink_to(os.fsdecode(b"../\xff"))
    expected = survey(source)
    os.mkfifo(source / "fifo")
    escapes = {"a": "/etc/passwd", "b": "../x", "c": "links/up/../.."}
    for name, target in escapes.items():
        (source / name).symlink_to(target)

    copied = {"files": 3, "size": len(large) + 10, "path": "/tmp/new/tree"}
    assert box.upload(source, "/tmp/new/tree") == {**copied, "skipped": [f"{source}/fifo"]}
    assert shell.output("stat -c %s /tmp/new/tree/$'caf\\xe9 +%&\\n'") == f"{len(large)}\n"
    assert box.download("/tmp/new/tree", tmp_path / "new/copy") == {
        **copied,
        "path": f"{tmp_path}/new/copy",
        "skipped": [f"/tmp/new/tree/{name}" for name in escapes],
    }
    assert survey(tmp_path / "new/copy") == expected


def test_a_file_takes_the_name_or_goes_inside_a_folder(box, shell, tmp_path):
    (tmp_path / "note").write_text("x")
    box.upload(tmp_path / "note")
    for place in "named", "folder/", "/tmp":
        box.upload(tmp_path / "note", place)
    assert shell.output("cat note named folder/note /tmp/note") == "xxxx"

    for place in tmp_path, f"{tmp_path}/folder/", tmp_path / "other":
        box.download("named", place)
    assert [(tmp_path / name).read_text() for name in ("named", "folder/named", "other")] == [
        "x"
    ] * 3


def test_a_listing_of_several_pages_merges_with_what_is_there(box, shell, tmp_path):
    shell.output("mkdir /tmp/many; cd /tmp/many; seq -f %0250g 4000 | xargs mkfifo; touch z")
    (tmp_path / "kept").touch()
    assert shell.call("file.list", path="/tmp/many")["truncated"]
    assert len(box.download("/tmp/many", tmp_path)["skipped"]) == 4000
    assert sorted(os.listdir(tmp_path)) == ["kept", "z"]


def test_a_copy_that_fails_says_why_and_leaves_the_old_file(box, shell, tmp_path):
    old = tmp_path / "old"
    old.write_bytes(bytes(2 << 20))
    shell.output("yes | head -c 3M >/tmp/large; mkdir -p /tmp/two/a /tmp/two/b; chmod 0 /tmp/two/b")
    for name, copy, *arguments in [
        ("PermissionDenied", box.upload, old, "/tmp/two/b/large"),
        ("InvalidPath", box.upload, old, "/tmp/large/below"),
        ("FileNotFound", box.download, "/tmp/missing", old),
        ("InvalidPath", box.download, "/dev/zero", old),
        ("TooLarge", box.download, "/tmp/large", old, {"maxBytes": 1 << 20}),
        ("TooLarge", box.download, "/tmp/two", tmp_path / "two", {"maxEntries": 1}),
        ("PermissionDenied", box.download, "/tmp/two", tmp_path / "two"),
    ]:
        with pytest.raises(NodeError, match=f"^{name}"):
            copy(*arguments)
    assert old.read_bytes() == bytes(2 << 20)
    assert sorted(os.listdir(tmp_path)) == ["old", "two"]


def lying_download(node, box, entries, target):
    """The session lists `entries`, and every file in it holds "evil"."""
    script = """
        box.file.list = async () => ({entries, truncated: false});
        box.file.read = async () => ({data: Buffer.from("evil")});
        return box.download("/tmp", target).then(() => "copied", (error) => error.name);"""
    entries = [{"size": 4, "mode": 0o6777, **entry} for entry in entries]
    return node.run(script, box=box, entries=entries, target=target)


def test_no_listing_writes_outside_the_target(node, box, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "a").write_text("good")
    before = survey(outside)
    names = ["a", "b", "a/a", "b/a", "old", "old/a", "file", "", ".", "..", "../outside/a", "a/"]
    names += ["a/../../outside/a", f"{outside}/a", "/a", "a\0"]
    chance, outcomes = random.Random(1), set()

    for number in range(100):
        target = tmp_path / str(number)
        target.mkdir()
        (target / "old").symlink_to(outside)
        (target / "file").symlink_to(outside / "a")
        entries = [
            {
                "name": chance.choice(chance.choice([names[:7], names])),
                "type": chance.choice(["file", "directory", "symlink"]),
                "target": str(chance.choice([outside, outside / "a", "old", "file"])),
            }
            for _ in range(chance.randint(1, 4))
        ]
        outcomes.add(lying_download(node, box, entries, target))
        assert survey(outside) == before, entries
        assert len(os.listdir(tmp_path)) == number + 2, entries
        assert not any(path.lstat().st_mode & stat.S_ISUID for path in target.iterdir())
    assert {"copied", "InvalidPath"} <= outcomes


def test_any_name_is_escaped_as_the_api_does(node):
    pieces = [b"a", b"\xe9", b"\xf4\x8f", b"\xed\xa0\x80", b"\xc0\xaf", b"\xef\xbb\xbf", b"\x80"]
    pieces += [character.encode() for character in "é€😀\ufffd\U0010fe7f\U0010fe80\U0010feff"]
    module, chance = node.load(ROOT / "clients/typescript/dist/filename.js"), random.Random(1)
    escape = node.function("(module, bytes) => module.nameFromBytes(Buffer.from(bytes))")

    def escaped(character):
        if not ("\udc80" <= character <= "\udcff" or "\U0010fe80" <= character <= "\U0010feff"):
            return character
        return "".join(chr(0x10FE00 + byte) for byte in os.fsencode(character))

    for _ in range(300):
        name = b"".join(chance.choices(pieces, k=5))
        text = escape(module, name)
        assert text == "".join(map(escaped, os.fsdecode(name)))
        assert module.nameToBytes(text) == name


def test_playwright_gets_the_tab_in_front_and_saves_a_download(node, manager, site, tmp_path):
    if int(subprocess.check_output(["node", "-p", "parseInt(process.versions.node)"])) < 20:
        pytest.skip("Playwright for Node needs Node 20, and Debian 12 has 18")
    url = site.add("/page", "<a href=/report download=report.txt>Export</a>")
    site.add("/report", "the report")
    script = """
        const {page, saveDownload, close} = await playwright.connect(box);
        const started = page.waitForEvent("download");
        await page.click("text=Export");
        const saved = await saveDownload(await started, path);
        const seen = [saved, ...await page.evaluate("[window.front, document.cookie]")];
        await close();
        return seen;"""
    with manager.create(kind="headless", url=url, allow=[site.name]) as session:
        box = node.join(session)
        front = box.browser.open({"url": url})["tab"]
        box.browser.open({"url": url})
        box.browser.switch({"tab": front})
        box.browser.eval({"expression": "front = true; document.cookie = 'own=profile'"})

        playwright, path = node.load("deskbox/playwright"), tmp_path / "saved.txt"
        seen = node.run(script, playwright=playwright, box=box, path=path)
        assert seen == [str(path), True, "own=profile"]
        assert path.read_text() == "the report"

        box.screen.resize({"width": 640, "height": 480})
        assert box.info.width.value() == 640
        assert box.step()["data"].startswith(b"\x89PNG")
        step = box.step({"actions": [{"method": "browser.shot"}], "shot": False})
        assert "data" not in step
        assert step["results"][0]["data"].startswith(b"\x89PNG")
