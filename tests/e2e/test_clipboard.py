"""The clipboard, to and from Chromium."""

import json

import pytest

from harness.client import RpcError
from harness.waiting import eventually

LIMIT = 500_000

# It reports each paste and each copy. A copy takes the text that the site serves at /text.
PAGE = """<!doctype html>
<textarea autofocus>x</textarea>
<script>
const report = value => fetch("/report", { method: "POST", body: JSON.stringify(value) });
document.onpaste = e => {
  e.preventDefault();
  report(e.clipboardData.getData("text/plain"));
};
document.oncopy = e => {
  const request = new XMLHttpRequest();
  request.open("GET", "/text", false);
  request.send();
  e.preventDefault();
  e.clipboardData.setData(...JSON.parse(request.responseText));
};
</script>
"""

TEXTS = {
    "chinese": "中文",
    "mixed": 'é\tПривет 😀\n"quoted"\\\n',
    "largest": "中文 on\n" * (LIMIT // 10),
}


@pytest.fixture(scope="module")
def desktop(manager, sites):
    with manager.create(url=sites[0].add("/clipboard", PAGE), allow=["site.test"]) as session:
        yield session


def get(desktop):
    return desktop.call("clipboard.get")["text"]


def copy(desktop, site, text, kind="text/plain"):
    """Has Chromium copy it, and returns the first thing that is then read."""
    desktop.call("clipboard.set", text="before")
    site.add("/text", json.dumps([kind, text]))
    desktop.call("keyboard.press", keys="ctrl+a ctrl+c")
    return eventually(lambda: (found := get(desktop)) != "before" and [found])[0]


def test_it_starts_empty(desktop):
    assert get(desktop) == ""


@pytest.mark.parametrize("name", TEXTS)
def test_to_chromium(desktop, site, name):
    desktop.call("clipboard.set", text=TEXTS[name])
    desktop.call("keyboard.press", keys="ctrl+v")
    assert json.loads(site.next_post().body) == TEXTS[name]
    assert get(desktop) == TEXTS[name]


@pytest.mark.parametrize("name", TEXTS)
def test_from_chromium(desktop, site, name):
    assert copy(desktop, site, TEXTS[name]) == TEXTS[name]


def test_what_is_not_text_reads_as_empty(desktop, site):
    assert copy(desktop, site, "secret", kind="application/x-thing") == ""


@pytest.mark.parametrize("size", [LIMIT + 1, 4 * LIMIT])
def test_past_the_limit(desktop, site, size):
    with pytest.raises(RpcError, match=f"too_large: .*{LIMIT}"):
        desktop.call("clipboard.set", text="x" * size)
    with pytest.raises(RpcError, match=f"too_large: .*{LIMIT}"):
        copy(desktop, site, "x" * size)


def test_too_many_control_characters_do_not_cost_the_connection(desktop):
    desktop.call("clipboard.set", text="\x01" * LIMIT)
    with pytest.raises(RpcError, match="too_large: .*JSON"):
        get(desktop)


def test_an_owner_that_never_answers(desktop, site):
    copy(desktop, site, "late")
    browser = desktop.output("pgrep -o -x chromium").strip()
    desktop.output(f"kill -STOP {browser}")
    with pytest.raises(RpcError, match="timeout: The program that owns the clipboard"):
        get(desktop)
    desktop.call("clipboard.set", text="ours")
    desktop.output(f"kill -CONT {browser}")
    assert get(desktop) == "ours"


def test_the_command_line(manager, desktop):
    text = "中文\n\x1b[0m\n".encode()
    assert manager.cli("setclip", desktop.id, "-", input=text).returncode == 0
    assert manager.cli("getclip", desktop.id).stdout == text
    assert manager.cli("setclip", desktop.id, "word").returncode == 0
    assert json.loads(manager.cli("getclip", desktop.id, "--json").stdout) == {"text": "word"}


def test_a_text_that_was_set_outlives_the_x_server(desktop):
    def read():
        try:
            return get(desktop)
        except RpcError:
            return None

    desktop.call("clipboard.set", text="kept")
    server = desktop.output("pgrep -x Xvfb").strip()
    desktop.output(f"kill {server}; tail --pid={server} -s 0.02 -f /dev/null")
    assert eventually(read) == "kept"
