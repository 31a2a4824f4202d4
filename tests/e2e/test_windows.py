"""Windows, and input to programs other than the browser."""

import contextlib
import json
import shlex

import pytest

from harness.browsing import await_windows
from harness.client import RpcError
from harness.load import busy_cpus
from harness.waiting import eventually

TERMINAL_BUTTON = {"x": 110, "y": 786}
CJK = "".join(map(chr, range(0x4E00, 0x4E00 + 300)))


@pytest.fixture(scope="module")
def desktop(manager, sites):
    url = sites[0].add("/windows", "<title>Привет</title>")
    with manager.create(url=url, allow=["site.test"]) as session:
        eventually(lambda: find(session, "Привет"))
        yield session


def windows(desktop):
    return desktop.call("window.list")["windows"]


def find(desktop, title):
    return next((window for window in windows(desktop) if window["title"].startswith(title)), None)


@contextlib.contextmanager
def xterm(desktop, title, script="sleep 100"):
    """xterm answers no pings, and its title is Latin-1."""
    desktop.output(f"xterm -T {title} -e bash -c {shlex.quote(script)} >/dev/null 2>&1 &")
    eventually(lambda: (find(desktop, title[:100]) or {}).get("focused"))
    window = find(desktop, title[:100])
    yield window
    with contextlib.suppress(RpcError):
        desktop.call("window.close", id=window["id"])


def test_the_browser_is_listed(desktop):
    (browser,) = windows(desktop)
    assert browser["title"].startswith("Привет")
    assert browser["rect"] == [0, 0, 1280, 772]
    assert browser["focused"]


def test_focus_raises_and_close_removes(desktop):
    def stack():
        return [(window["id"], window["focused"]) for window in windows(desktop)]

    browser = find(desktop, "Привет")["id"]
    with xterm(desktop, "other") as window:
        assert stack() == [(window["id"], True), (browser, False)]
        desktop.call("window.focus", id=browser)
        assert stack() == [(browser, True), (window["id"], False)]
        desktop.call("window.close", id=window["id"])
        assert stack() == [(browser, True)]


@pytest.mark.parametrize("method", ["window.focus", "window.close"])
def test_an_unknown_window(desktop, method):
    with pytest.raises(RpcError, match=r"not_found: There is no window 12345; window\.list"):
        desktop.call(method, id=12345)


def test_a_long_title_is_cut(desktop):
    with xterm(desktop, "t" * 900) as window:
        assert window["title"] == "t" * 512


def test_dragging_moves_a_window(desktop):
    with xterm(desktop, "moved") as window:
        x, y, width, height = window["rect"]
        desktop.call("mouse.drag", path=[[x + 100, y + 12], [x + 250, y + 112]])
        assert find(desktop, "moved")["rect"] == [x + 150, y + 100, width, height]


def test_a_title_bar_tells_two_clicks_from_a_double_click(desktop):
    with xterm(desktop, "clicked") as window:
        bar = {"x": window["rect"][0] + 200, "y": window["rect"][1] + 12}
        desktop.call("mouse.click", **bar)
        desktop.call("mouse.click", **bar)
        assert find(desktop, "clicked")["rect"] == window["rect"]
        desktop.call("mouse.click", count=2, **bar)
        assert find(desktop, "clicked")["rect"][:2] == [0, 0]


def test_typing_into_a_program_that_takes_no_pings(desktop):
    text = f"naïve <Привет> {CJK[:40]}\n"
    with xterm(desktop, "blind", "head -n 1 >/tmp/part; mv /tmp/part /tmp/line"):
        desktop.call("keyboard.type", text=text)
        assert eventually(lambda: desktop.run("cat /tmp/line")["stdout"]) == text


def test_the_command_line(manager, desktop):
    browser = str(find(desktop, "Привет")["id"])
    with xterm(desktop, "listed") as window:
        assert manager.cli("focus", desktop.id, browser).returncode == 0
        _, first, second = manager.cli("windows", desktop.id).stdout.decode().splitlines()
        assert first.split()[:5] == [browser, "0,0", "1280x772", "yes", "Привет"]
        assert second.split()[3:] == ["no", "listed"]

        assert manager.cli("close", desktop.id, str(window["id"])).returncode == 0
        listed = json.loads(manager.cli("windows", desktop.id, "--json").stdout)["windows"]
        assert [str(each["id"]) for each in listed] == [browser]


def test_typing_into_the_terminal_is_exact(desktop):
    """With the CPUs busy, and with the terminal stopped for longer than any fixed wait."""
    text = "测试中文\tПривет😀 e\u0301 " + "".join(map(chr, range(0x20, 0x7F))) + f"\n{CJK}\n"
    desktop.call("mouse.click", **TERMINAL_BUTTON)
    await_windows(desktop, 2)
    desktop.call("keyboard.type", text="cat >/tmp/part; mv /tmp/part /tmp/typed\n")
    eventually(lambda: desktop.run("test -e /tmp/part")["exit_code"] == 0)

    terminal = desktop.output("pgrep -x lxterminal").strip()
    with busy_cpus():
        desktop.output(f"kill -STOP {terminal}; (sleep 1; kill -CONT {terminal}) >/dev/null 2>&1 &")
        desktop.call("keyboard.type", text=text)
    desktop.call("keyboard.press", keys="ctrl+d")
    assert eventually(lambda: desktop.run("cat /tmp/typed")["stdout"]) == text
