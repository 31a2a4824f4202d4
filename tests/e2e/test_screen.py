"""Screenshots, and what becomes of them when the X server fails."""

import io

import pytest
from PIL import Image, ImageChops, ImageStat

from harness.client import RpcError
from harness.pixels import centre_of, find_colour
from harness.waiting import eventually

RED, GREEN = (255, 0, 0), (0, 160, 0)

# The lower part of the page, which holds text and never changes.
TEXT_REGION, TEXT_BOX = [0, 500, 803, 70], (0, 500, 803, 570)

# A click turns the square green. A makes the page flash through ever new colours. B is reported.
PAGE = """<!doctype html>
<body style="margin: 0; background: #f00">
<div id="square" style="position: absolute; left: 90px; top: 70px; width: 50px; height: 40px;
  background: #00f" onclick="this.style.background = '#00a000'"></div>
<div style="position: fixed; bottom: 0; height: 66px; overflow: hidden; background: #fff;
  font: 15px sans-serif"><script>document.write("Sphinx of black quartz, judge my vow. ".repeat(20))
</script></div>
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


def test_a_region_is_those_pixels_of_the_screen(desktop):
    result = desktop.call("screen.shot", region=TEXT_REGION)
    assert (result["width"], result["height"]) == (803, 70)
    assert desktop.shot(region=TEXT_REGION) == desktop.shot().crop(TEXT_BOX)
    assert desktop.shot(region=[802, 600, 1, 1]).size == (1, 1)


@pytest.mark.parametrize(
    ("fit", "size"),
    [
        ([400, 400], (400, 299)),
        ([1000, 300], (401, 300)),
        ([2000, 2000], (803, 601)),
        ([1, 1], (1, 1)),
    ],
)
def test_fit_keeps_the_aspect_and_never_enlarges(desktop, fit, size):
    result = desktop.call("screen.shot", fit=fit)
    assert (result["width"], result["height"]) == size == desktop.shot(fit=fit).size


def test_a_region_is_enlarged_to_fit_and_never_past_the_screen(desktop):
    region = [10, 520, 80, 60]
    enlarged = desktop.shot(region=region, fit=[240, 999], enlarge=True)
    assert (
        enlarged.tobytes()
        == desktop.shot(region=region).resize((240, 180), Image.NEAREST).tobytes()
    )
    assert desktop.shot(region=region, fit=[65535, 65535], enlarge=True).size == (801, 601)

    # This has the size of the screen, and is not the screen.
    filled = desktop.shot(region=[200, 150, 402, 301], enlarge=True)
    assert filled.getcolors() == [(803 * 601, RED)]


@pytest.mark.parametrize("width", [700, 535, 402, 268])
def test_shrunk_text_loses_no_stroke(desktop, width):
    """Sampling, which does lose some, is much further from a careful resampling."""
    text = desktop.shot().crop(TEXT_BOX)
    ours = desktop.shot(region=TEXT_REGION, fit=[width, 70])
    careful = text.resize(ours.size, Image.LANCZOS)

    def error(image):
        return ImageStat.Stat(ImageChops.difference(image, careful).convert("L")).rms[0]

    assert error(ours) < error(text.resize(ours.size, Image.NEAREST)) * 0.6


def test_jpeg_is_close_and_its_quality_counts(desktop):
    exact = desktop.shot(region=TEXT_REGION)
    sizes, errors = [], []
    for quality in 20, 80, 100:
        result = desktop.call("screen.shot", format="jpeg", quality=quality, region=TEXT_REGION)
        image = Image.open(io.BytesIO(result["data"]))
        assert (result["format"], image.format, image.size) == ("jpeg", "JPEG", exact.size)
        sizes.append(len(result["data"]))
        errors.append(max(ImageStat.Stat(ImageChops.difference(image, exact)).rms))
    assert sizes[0] < sizes[1] < sizes[2]
    assert errors[0] > errors[1] > errors[2]
    assert errors[2] < 2


def test_compact_is_the_same_picture_in_fewer_bytes(desktop):
    assert desktop.shot(region=TEXT_REGION, compact=True) == desktop.shot(region=TEXT_REGION)
    for kind in "png", "jpeg":
        plain, compact = (
            len(desktop.call("screen.shot", format=kind, compact=compact)["data"])
            for compact in (False, True)
        )
        assert compact < plain


@pytest.mark.parametrize("shrink", [1, 2])
def test_the_pointer_is_drawn_where_it_points_and_leaves_no_trace(desktop, shrink):
    options = {"region": [300, 200, 400, 280], "fit": [400 // shrink, 280]}
    for x, y in (400, 300), (560, 380):
        desktop.call("mouse.move", x=x, y=y)
        drawn = desktop.shot(cursor=True, **options)
        plain = Image.new("RGB", drawn.size, RED)
        left, top, right, bottom = ImageChops.difference(drawn, plain).getbbox()
        assert left <= (x - 300) // shrink < right < left + 40
        assert top <= (y - 200) // shrink < bottom < top + 40
    assert desktop.shot(**options) == plain


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"region": [5, 5, 0, 9]}, r"\[5, 5, 0, 9\] is empty.*\[0, 0, 803, 601\]"),
        ({"region": [5, 5, 9, -1]}, "is empty"),
        ({"region": [-1, 0, 9, 9]}, "not wholly on the screen"),
        ({"region": [800, 0, 4, 9]}, r"\[800, 0, 4, 9\] is not .*\[0, 0, 803, 601\]"),
        ({"region": [0, 2**32, 9, 9]}, "not wholly on the screen"),
        ({"region": [0, 0, 9]}, '"region" needs 4'),
        ({"fit": [0, 9]}, r"fit\[0\].* from 1 to"),
        ({"quality": 101}, "from 1 to 100"),
        ({"format": "gif"}, "png, jpeg"),
    ],
)
def test_a_bad_option_is_named_with_its_range(desktop, options, message):
    with pytest.raises(RpcError, match=f"invalid_params: .*{message}"):
        desktop.shot(**options)


def test_the_command_line_passes_the_options(manager, desktop, tmp_path):
    def shot(*arguments):
        return manager.cli("shot", desktop.id, *arguments, cwd=tmp_path)

    assert shot("--region", "300,200,400,200", "--fit", "100x100", "-o", "a.JPG").returncode == 0
    image = Image.open(tmp_path / "a.JPG")
    assert (image.format, image.size) == ("JPEG", (100, 50))
    square = shot("--region", "0,0,9,9", "--enlarge", "-o", "-").stdout
    assert Image.open(io.BytesIO(square)).size == (601, 601)
    assert shot("--format", "jpeg", "--quality", "5").stdout == b"screenshot.jpg\n"

    desktop.call("mouse.move", x=400, y=300)
    png = shot("--region", "390,290,40,40", "--cursor", "--compact", "-o", "-").stdout
    assert len(Image.open(io.BytesIO(png)).getcolors(1600)) > 1

    for wrong in ("--region", "1,2,3"), ("--fit", "wide"):
        done = shot(*wrong)
        assert done.returncode == 2
        assert wrong[0].encode() in done.stderr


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
