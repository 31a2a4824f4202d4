"""Screenshots, and what becomes of them when the X server fails."""

import pytest
from PIL import ImageChops

from harness.client import RpcError
from harness.pixels import centre_of, find_colour
from harness.waiting import eventually

RED, GREEN = (255, 0, 0), (0, 160, 0)

# A click turns the square green. A makes the page flash through ever new colours. B is reported.
PAGE = """<!doctype html>
<body style="margin: 0; background: #f00">
<div id="square" style="position: absolute; left: 90px; top: 70px; width: 50px; height: 40px;
  background: #00f" onclick="this.style.background = '#00a000'"></div>
<script>
let frame = 0;
function flash() {
  document.body.style.background = `rgb(${frame++ % 200}, 77, 99)`;
  requestAnimationFrame(flash);
}
onkeydown = e => e.key == "a" ? flash() : e.code == "KeyB" && fetch("/key", {
  method: "POST", body: e.key });
</script>
"""


@pytest.fixture(scope="module")
def url(sites):
    return sites[0].add("/screen", PAGE)


@pytest.fixture(scope="module")
def desktop(manager, url):
    """The tests share it in the order below, each leaving it in a worse state."""
    with manager.create(url=url, allow=["site.test"], width=803, height=601) as session:
        yield session


def test_the_first_shot_shows_the_page(desktop):
    result = desktop.call("screen.shot")
    assert (result["format"], result["width"], result["height"]) == ("png", 803, 601)

    image = desktop.shot()
    assert image.size == (803, 601)
    assert image.getpixel((400, 400)) == RED


def test_the_pointer_is_not_in_the_picture(desktop):
    desktop.call("mouse.move", x=400, y=400)
    assert desktop.shot().crop((350, 350, 450, 450)).getcolors() == [(100 * 100, RED)]


def test_a_small_change_shows_and_the_rest_stays(desktop):
    before = desktop.shot()
    page = find_colour(before.crop((0, 0, 803, 500)), RED)
    desktop.call("mouse.click", **centre_of(before, (0, 0, 255)))
    eventually(lambda: find_colour(desktop.shot().crop(page), GREEN))

    changed = ImageChops.difference(before, desktop.shot()).crop(page).getbbox()
    assert changed == find_colour(before.crop(page), (0, 0, 255))


def test_a_page_that_never_rests_is_never_torn(desktop):
    desktop.call("keyboard.press", keys="a")
    seen = set()

    def has_seen_many_frames():
        colours = desktop.shot().crop((300, 200, 500, 500)).getcolors()
        assert len(colours) == 1
        seen.add(colours[0][1])
        return len(seen) >= 20

    eventually(has_seen_many_frames)


def test_a_silent_x_server_is_a_timeout_and_no_key_stays_down(desktop, site):
    held = desktop.client.send("keyboard.press", keys="shift", hold_ms=300_000)
    desktop.shot()
    desktop.output("kill -STOP $(pgrep -x Xvfb)")
    try:
        with pytest.raises(RpcError, match="timeout: .*X server"):
            desktop.shot()
        with pytest.raises(RpcError, match="X server was lost"):
            desktop.client.wait(held)
    finally:
        desktop.output("kill -CONT $(pgrep -x Xvfb)")

    desktop.call("keyboard.type", text="b")
    assert site.next_post().body == b"b"


def test_shots_go_on_with_a_new_x_server(desktop):
    desktop.output("pid=$(pgrep -x Xvfb); kill -KILL $pid; tail -s 0.02 --pid=$pid -f /dev/null")
    assert desktop.shot().size == (803, 601)
    assert desktop.call("mouse.move", x=1, y=2) == {"x": 1, "y": 2}


def test_a_shell_session_has_no_screen(shell):
    with pytest.raises(RpcError, match="unsupported"):
        shell.shot()
