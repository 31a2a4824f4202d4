"""step and screen.wait, against pages in Chromium."""

import base64
import io
import json
import time

import pytest
from PIL import Image

from harness.client import RpcError
from harness.pixels import centre_of, find_colour
from harness.waiting import eventually
from harness.web import fetch, request_text

BUTTON, DONE, NEXT = (0, 0, 255), (0, 200, 0), (250, 200, 100)

# Far longer than any test takes: a step that is `settled` has not merely run out of things to do.
LONG_MS = 20_000

PAGE = f"""<!doctype html><title>First</title><body style="margin: 0; height: 3000px">
<style>
div {{ position: absolute; width: 100px; height: 100px }}
@keyframes pulse {{ from {{ background: red }} to {{ background: yellow }} }}
@keyframes travel {{ to {{ translate: 400px 0 }} }}
</style>
<div id=button style="left: 20px; top: 20px; background: rgb{BUTTON}"></div>
<div id=box style="left: 300px; top: 20px"></div>
<div id=mover style="left: 600px; top: 400px"></div>
<input id=field style="position: absolute; left: 20px; top: 200px; font-size: 30px">
<script>const done = "rgb{DONE}"; %s</script>"""

ENDLESS = "box.style.animation = 'pulse 1s infinite linear'"

VIDEO = """const canvas = mover.appendChild(document.createElement("canvas"));
const paint = canvas.getContext("2d");
let frames = 0;
setInterval(() => {
    paint.fillStyle = `hsl(${++frames * 37} 60% 50%)`;
    paint.fillRect(0, 0, 300, 150);
}, 33);"""

CAROUSEL = """mover.style.background = "black";
mover.style.animation = "travel 1s infinite alternate linear";"""


def action(method, **params):
    return {"method": method, "params": params}


def picture(result):
    return Image.open(io.BytesIO(result["data"])).convert("RGB")


def covers(rectangles, box):
    left, top, right, bottom = box
    return any(
        x <= left and y <= top and right <= x + width and bottom <= y + height
        for x, y, width, height in rectangles
    )


@pytest.fixture(scope="module")
def desktop(manager):
    with manager.create(allow=["site.test"]) as session:
        yield session


@pytest.fixture
def show(desktop, site, request):
    """Opens a page whose button runs `on_click`, and returns the action that clicks it."""

    def show(on_click="", on_load=""):
        page = PAGE % f"button.onclick = () => {{ {on_click} }}; {on_load}"
        url = site.add(f"/{request.node.originalname}", page)
        desktop.call("browser.navigate", url=url)
        eventually(lambda: find_colour(desktop.shot(), BUTTON))
        return action("mouse.click", **centre_of(desktop.shot(), BUTTON))

    yield show
    desktop.call("browser.navigate", url="about:blank")
    assert step(desktop, shot=False)["settled"]


def step(desktop, *actions, **params):
    return desktop.call("step", actions=actions, **{"timeout_ms": LONG_MS, **params})


def test_it_acts_waits_and_looks(desktop, show):
    click = show("box.style.background = done")
    result = step(desktop, action("mouse.move", x=500, y=500), click)

    assert result["results"] == [{"x": 500, "y": 500}, {}]
    assert (result["settled"], result["title"], result["blocked"]) == (True, "First", [])
    assert (result["format"], result["width"], result["height"]) == ("png", 1280, 800)
    assert "failed" not in result
    assert covers(result["changed"], find_colour(picture(result), DONE))
    assert not covers(result["changed"], (900, 600, 901, 601))


@pytest.mark.alone
def test_an_animation_is_waited_out(desktop, show):
    click = show("box.style.transition = 'background 600ms linear'; box.style.background = done")
    result = step(desktop, click)
    assert result["settled"]
    assert find_colour(picture(result), DONE)


@pytest.mark.slow
def test_an_x_server_that_gets_no_cpu_is_not_quiet(desktop, show):
    click = show("box.style.transition = 'background 4s linear'; box.style.background = done")
    running = desktop.client.send("step", actions=[click], timeout_ms=LONG_MS)
    desktop.output(
        "x=$(pgrep Xvfb); for _ in $(seq 10); do"
        " sleep 0.2; kill -STOP $x; sleep 0.1; kill -CONT $x; done"
    )
    assert find_colour(picture(desktop.client.wait(running)), DONE)


@pytest.mark.alone
def test_a_bar_that_grows_a_pixel_at_a_time_is_no_caret(desktop, show):
    grow = """let width = 0;
    box.style.background = done;
    (function grow() {
        box.style.width = ++width + "px";
        if (width < 40) requestAnimationFrame(grow);
    })();"""
    left, _, right, _ = find_colour(picture(step(desktop, show(grow))), DONE)
    assert right - left == 40


@pytest.mark.alone
def test_an_endless_animation_does_not_settle(desktop, show):
    click = show(ENDLESS)
    start = time.monotonic()
    result = step(desktop, click, timeout_ms=800)
    assert time.monotonic() - start >= 0.8
    assert not result["settled"]
    assert picture(result).size == (1280, 800)


def test_a_slow_page_is_waited_for(desktop, show, site):
    def slowly(request):
        time.sleep(1.5)
        request.respond(f"<title>Next</title><body style='background: rgb{NEXT}'>")

    url = site.add("/slow", slowly)
    for script in f"location = '{url}'", f"window.open('{url}')":
        result = step(desktop, show(script))
        assert (result["settled"], result["url"], result["title"]) == (True, url, "Next")
        assert picture(result).getpixel((640, 500)) == NEXT
    assert step(desktop, action("keyboard.press", keys="ctrl+w"))["title"] == "First"


def test_a_page_that_is_busy_before_it_draws_is_waited_for(desktop, show):
    busy = "for (const end = Date.now() + 700; Date.now() < end;); box.style.background = done"
    assert find_colour(picture(step(desktop, show(busy))), DONE)


def test_a_click_that_changes_nothing_settles(desktop, show):
    click = show()
    step(desktop, click)
    result = step(desktop, action("mouse.click", x=900, y=300))
    assert (result["settled"], result["changed"]) == (True, [])


def test_a_blinking_caret_is_not_a_change(desktop, show):
    step(desktop, show("field.focus()"))
    seen = set()
    waiting = desktop.client.send("screen.wait", until="changed", timeout_ms=2000)
    while waiting not in desktop.client.answers:
        seen.add(desktop.call("screen.shot")["data"])
    assert len(seen) == 2, "the caret did not blink"
    assert not desktop.client.wait(waiting)["reached"]

    waiting = desktop.client.send("screen.wait", until="changed", timeout_ms=LONG_MS)
    desktop.call("keyboard.type", text="x")
    assert desktop.client.wait(waiting)["reached"]


@pytest.mark.alone
@pytest.mark.parametrize("mover", [VIDEO, CAROUSEL], ids=["video", "carousel"])
def test_what_was_moving_already_does_not_delay_it(desktop, show, mover):
    fade = "box.style.transition = 'background 300ms linear'; box.style.background = done"
    result = step(desktop, show(fade, mover))
    assert result["settled"]
    assert covers(result["changed"], find_colour(picture(result), DONE))
    assert not desktop.call("screen.wait", timeout_ms=300)["reached"], "it is not moving"


@pytest.mark.alone
def test_a_video_is_followed_when_the_page_scrolls(desktop, show):
    assert step(desktop, show("scrollBy(0, 300)", VIDEO))["settled"]


@pytest.mark.alone
def test_a_video_does_not_hide_an_endless_animation(desktop, show):
    assert not step(desktop, show(ENDLESS, VIDEO), timeout_ms=800)["settled"]


def test_expect_change(desktop, show):
    click = show("setTimeout(() => box.style.background = done, 700)")
    step(desktop, action("mouse.click", x=900, y=300))
    result = step(desktop, click, expect_change=True)
    assert result["settled"]
    assert find_colour(picture(result), DONE)

    result = step(desktop, expect_change=True, timeout_ms=300)
    assert (result["settled"], result["changed"], result["title"]) == (False, [], "First")


@pytest.mark.alone
def test_waiting_for_a_region_is_exact_to_the_pixel(desktop, show):
    step(desktop, show(f"{ENDLESS}; mover.style.background = done"), timeout_ms=300)
    top = find_colour(desktop.shot(), BUTTON)[1]
    beside, touching = [400, top, 200, 100], [396, top, 200, 100]

    assert desktop.call("screen.wait", region=beside, timeout_ms=LONG_MS)["reached"]
    assert not desktop.call("screen.wait", region=beside, until="changed", timeout_ms=300)[
        "reached"
    ]
    assert not desktop.call("screen.wait", region=touching, timeout_ms=300)["reached"]


@pytest.mark.parametrize("left, width", [(350, 1), (398, 100), (202, 100)])
def test_a_sliver_of_a_change_in_a_region_is_no_caret(desktop, show, left, width):
    click = show("box.style.background = done")
    region = [left, click["params"]["y"], width, 1]
    waiting = desktop.client.send("screen.wait", until="changed", region=region)
    step(desktop, click)
    assert desktop.client.wait(waiting)["reached"]


def test_a_dialog_does_not_hang_it(desktop, show):
    result = step(desktop, show("alert('hello'); box.style.background = done"))
    assert result["settled"]
    assert not find_colour(picture(result), DONE)
    result = step(desktop, action("wait", ms=600), action("keyboard.press", keys="Escape"))
    assert find_colour(picture(result), DONE)


def test_it_names_the_hosts_that_were_blocked(desktop, show):
    tries = """const urls = ["http://other.test/", "https://other.test/", "/"];
    Promise.allSettled(urls.map(url => fetch(url))).then(() => box.style.background = done)"""
    click = show(tries)
    step(desktop, action("mouse.click", x=900, y=300))
    assert step(desktop, click, expect_change=True)["blocked"] == ["other.test"]
    assert step(desktop)["blocked"] == []


@pytest.mark.parametrize(
    "bad, cause",
    [
        (action("keyboard.press", keys="ctrl+nosuchkey"), r"actions\[1\].*nosuchkey"),
        (action("mouse.click", x=1280, y=0), r"actions\[1\].*0 to 1279"),
        (action("mouse.click", x=1), r"actions\[1\].*both"),
        (action("mouse.move", x=1, y=1, z=1), r'actions\[1\].*"z"'),
        (action("wait"), r'actions\[1\].*"ms" is required'),
        (action("exec.run", command="true"), r"actions\[1\].*not an action"),
        (action("step"), r"actions\[1\].*not an action"),
        ({"params": {}}, r"actions\[1\]\.method"),
    ],
)
def test_one_invalid_action_runs_none(desktop, bad, cause):
    desktop.call("mouse.move", x=7, y=7)
    with pytest.raises(RpcError, match=f"invalid_params.*{cause}"):
        step(desktop, action("mouse.move", x=99, y=99), bad)
    assert desktop.call("mouse.position") == {"x": 7, "y": 7}


def test_a_bad_picture_or_too_many_actions_run_none(desktop):
    desktop.call("mouse.move", x=7, y=7)
    move = action("mouse.move", x=99, y=99)
    with pytest.raises(RpcError, match="invalid_params.*1280"):
        step(desktop, move, shot={"region": [1000, 0, 500, 10]})
    with pytest.raises(RpcError, match="too_large.*100"):
        step(desktop, *[move] * 101)
    assert desktop.call("mouse.position") == {"x": 7, "y": 7}
    assert len(step(desktop, *[move] * 100)["results"]) == 100


def test_it_stops_at_an_action_that_fails_and_still_looks(desktop):
    moves = action("mouse.move", x=1, y=2), action("mouse.move", x=3, y=4)
    result = step(desktop, moves[0], action("window.focus", id=12345), moves[1])
    assert (result["failed"]["index"], result["failed"]["kind"]) == (1, "not_found")
    assert "12345" in result["failed"]["message"]
    assert result["results"] == [desktop.call("mouse.position")] == [{"x": 1, "y": 2}]
    assert picture(result).size == (1280, 800)


def test_later_input_waits_for_the_whole_step(desktop):
    actions = [action("wait", ms=200), action("mouse.move", x=1, y=1)]
    first = desktop.client.send("step", actions=actions, shot=False)
    desktop.call("mouse.move", x=2, y=2)
    assert first in desktop.client.answers
    assert desktop.call("mouse.position") == {"x": 2, "y": 2}


def test_the_picture_has_the_options_of_a_shot_or_is_left_out(desktop):
    def posted(shot):
        body = request_text("step", shot=shot)
        response = fetch(f"{desktop.url}/rpc", body, desktop.manager.token)
        return json.loads(response.content)["result"]

    image = Image.open(
        io.BytesIO(base64.b64decode(posted({"format": "jpeg", "fit": [640, 640]})["data"]))
    )
    assert (image.format, image.size) == ("JPEG", (640, 400))
    assert not posted(False).keys() & {"data", "format", "width", "height"}


def test_a_watcher_that_waits_cannot_keep_the_agent_from_acting(manager):
    with manager.create(width=320, height=240) as box:
        with manager.connect(token=box.ticket("view")) as watcher:
            for _ in range(64):
                watcher.send("screen.wait", until="changed", region=[0, 239, 1, 1])
            with pytest.raises(RpcError, match="capacity"):
                watcher.call("screen.wait")
        assert step(box, action("mouse.move", x=1, y=1))["settled"]


def test_destroying_the_session_ends_a_step(manager):
    with manager.create(width=320, height=240) as box:
        running = box.client.send("step", actions=[action("wait", ms=300_000)])
        queued = box.client.send("mouse.move", x=1, y=1)
        waiting = box.client.send(
            "screen.wait", until="changed", timeout_ms=300_000, region=[0, 239, 1, 1]
        )
        box.call("screen.shot")
        manager.call("session.destroy", session=box.id)
        for request in running, queued, waiting:
            with pytest.raises(RpcError, match="session_ended"):
                box.client.wait(request)


@pytest.mark.parametrize("find", ["-of '[c]hromium --remote-debugging-pipe'", "Xvfb"])
def test_a_desktop_that_is_coming_back_has_not_settled(manager, site, find):
    url = site.add("/endless", PAGE % f"onkeydown = () => {{ {ENDLESS} }}")
    with manager.create(url=url, allow=[site.name]) as box:
        keys = [action("keyboard.press", keys="a")]
        running = box.client.send("step", actions=keys, timeout_ms=LONG_MS)
        box.call("screen.wait", until="changed", timeout_ms=LONG_MS)
        box.output(f"kill -KILL $(pgrep {find})")
        result = box.client.wait(running)
    assert (result["settled"], result["url"]) == (True, url)
    assert find_colour(picture(result), BUTTON)


def test_the_command_line(desktop, show, tmp_path):
    def cli(command, *arguments):
        return desktop.manager.cli(command, desktop.id, *arguments, cwd=tmp_path)

    point = show("box.style.background = done; field.focus()")["params"]
    actions = "click={x},{y}".format(**point), "type=a=b", "key=ctrl+a ctrl+c", "wait=1"
    done = cli(
        "step", *actions, 'mouse.move={"x": 5, "y": 6}', "mouse.position", "--json", "-t", "20"
    )
    result = json.loads(done.stdout)
    assert (done.returncode, result["settled"], result["results"][-1]) == (
        0,
        True,
        {"x": 5, "y": 6},
    )
    assert find_colour(Image.open(tmp_path / result["path"]).convert("RGB"), DONE)
    assert desktop.call("clipboard.get")["text"] == "a=b"

    assert cli("wait", "--timeout", "20").returncode == 0
    assert cli("wait", "--until=changed", "--region=900,300,9,9", "--timeout=0.1").returncode == 124
    assert cli("step", "click=1").returncode == 2
    failed = cli("step", 'window.focus={"id": 1}', "-o", "failed.jpg")
    assert (failed.returncode, Image.open(tmp_path / "failed.jpg").format) == (1, "JPEG")
    assert b"Action 1 failed" in failed.stderr


@pytest.mark.alone
def test_a_slow_animation_is_not_the_change_that_was_expected(desktop, show):
    """Its frames are too far apart for an ordinary step to take it as moving."""
    show(on_load=VIDEO.replace("33", "130"))
    assert desktop.call("screen.wait", until="changed", timeout_ms=LONG_MS)["reached"]
    result = step(desktop, action("mouse.click", x=900, y=300), expect_change=True, timeout_ms=700)
    assert not result["settled"]


def test_a_step_whose_caller_has_gone_gives_up_its_turn(manager, desktop):
    desktop.call("mouse.move", x=7, y=7)
    with manager.connect() as leaver:
        actions = [action("wait", ms=300_000), action("mouse.move", x=99, y=99)]
        leaver.send("step", session=desktop.id, actions=actions)
        leaver.call("session.get", session=desktop.id)
    assert desktop.call("mouse.position") == {"x": 7, "y": 7}


@pytest.mark.parametrize("script", ["print()", "for (;;);"])
def test_a_page_that_is_stopped_does_not_hold_up_every_step(manager, script):
    page = f"data:text/html,<title>Stopped</title><body onclick='{script}' style='height: 100vh'>"
    with manager.create(url=page) as box:
        step(box, action("mouse.click", x=20, y=400), timeout_ms=500)
        eventually(lambda: step(box, timeout_ms=1000, shot=False)["settled"])
        result = step(box, action("mouse.move", x=5, y=5))
        assert (result["settled"], result["title"]) == (True, "Stopped")
        assert result["url"].startswith("data:")
