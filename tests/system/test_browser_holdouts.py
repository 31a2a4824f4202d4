"""Pages and browsers that will not let go, which takes seconds to find out."""

import pytest

from harness.browsing import failure, value_of
from harness.client import RpcError
from harness.manager import Manager
from harness.site import Site
from harness.waiting import eventually


@pytest.fixture(scope="module")
def site():
    with Site("site.test") as started:
        yield started


@pytest.fixture(scope="module")
def desktop(site):
    with Manager(*site.flags) as manager, manager.create(allow=[site.name]) as session:
        yield session


@pytest.fixture
def box(desktop, site):
    desktop.call("browser.navigate", url=site.add("/start", "<title>start</title>"))
    site.reset()
    return desktop


def test_a_page_that_loops(box, site):
    script = "setInterval(() => { navigator.sendBeacon('/looping'); for (;;); })"
    value_of(box, script)
    site.next_post()
    assert "too busy" in failure(box, "timeout", "browser.shot", timeout_ms=300)
    assert "too busy" in failure(box, "timeout", "browser.eval", expression="1")
    assert box.call("browser.navigate", url=site.add("/next", "<title>next</title>"))["loaded"]
    assert value_of(box, "document.title") == "next"


def test_a_page_that_floods_its_console(box):
    def texts():
        return [entry["text"] for entry in box.call("browser.console")["entries"]]

    value_of(box, "for (let i = 0; i < 2100; i++) console.log(i)")
    eventually(lambda: texts()[-1:] == ["2099"])
    value_of(box, "for (const _ of 'ab') console.log('x'.repeat(9e6)); console.log('last')")
    eventually(lambda: texts()[-1] == "last")
    assert "too fast" in texts()[-2] and texts().count("2099") == 1


def test_the_print_preview(box):
    value_of(box, "void setTimeout(print)")

    def is_stopped():
        try:
            value_of(box, "1", timeout_ms=500)
        except RpcError as error:
            return error.kind == "dialog_open" and "print preview" in error.message

    eventually(is_stopped)
    assert len(box.call("browser.tabs")["tabs"]) == 1


def test_a_loop_is_stopped_and_the_page_kept(box, site):
    value_of(box, "kept = 1; setTimeout(() => { navigator.sendBeacon('/looping'); for (;;); })")
    site.next_post()
    box.call("browser.navigate", stop=True)
    assert value_of(box, "kept") == 1


def test_a_tab_that_loops_is_closed(box, site):
    box.call("browser.open", url=site.add("/other", "Other"))
    value_of(box, "setTimeout(() => { navigator.sendBeacon('/looping'); for (;;); })")
    site.next_post()
    assert [tab["title"] for tab in box.call("browser.close")["tabs"]] == ["start"]


def test_dialogs_without_end(box, site):
    url = site.add("/alerts", "<script>for (;;) alert('Again')</script>")
    assert box.call("browser.navigate", url=url)["dialog"]["message"] == "Again"
    assert box.call("browser.navigate", back=True)["title"] == "start"


def test_a_browser_that_hangs_is_restarted(box):
    box.output("kill -STOP $(pgrep -of '[c]hromium --remote-debugging-pipe')")
    assert "browser.restart" in failure(box, "timeout", "browser.tabs", timeout_ms=500)
    box.call("browser.restart")
    eventually(lambda: value_of(box, "document.title") == "start")


def test_the_results_of_a_step_are_bounded(box):
    action = {"method": "browser.eval", "params": {"expression": "'x'.repeat(6e6)"}}
    step = box.call("step", actions=[action] * 3, shot=False)
    assert [len(result["value"]) for result in step["results"]] == [6_000_000] * 2
    assert (step["failed"]["index"], step["failed"]["kind"]) == (2, "too_large")
