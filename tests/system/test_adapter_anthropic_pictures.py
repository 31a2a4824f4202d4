"""The pictures that Claude gets of screens of each size, in both languages."""

import pytest

from harness.claude import LANGUAGES, adapters, picture
from harness.manager import Manager


@pytest.fixture(scope="module")
def desktop():
    with Manager() as manager, manager.create(kind="headless") as session:
        yield session


@pytest.fixture(scope="module", params=LANGUAGES)
def make(request):
    with adapters(request.param) as maker:
        yield maker


@pytest.mark.parametrize(
    ("screen", "standard", "high"),
    [
        ((1280, 800), (1280, 800), (1280, 800)),
        ((1366, 768), (1366, 768), (1366, 768)),
        ((1440, 900), (1389, 868), (1440, 900)),
        ((1920, 1080), (1456, 819), (1920, 1080)),
        ((1080, 1920), (819, 1456), (1080, 1920)),
        ((3840, 2160), (1456, 819), (2576, 1449)),
    ],
)
def test_pictures_are_the_largest_that_the_model_takes(make, desktop, screen, standard, high):
    desktop.call("screen.resize", width=screen[0], height=screen[1])
    for size, is_high in (standard, False), (high, True):
        claude = make(desktop, computer="computer_20251124", high_resolution=is_high)
        tool = claude.tools()[0]
        assert (tool["display_width_px"], tool["display_height_px"]) == size
        assert picture(claude.use("computer", {"action": "screenshot"})).size == size


NOISE = """
const canvas = Object.assign(document.createElement("canvas"), { width: 1920, height: 1080 });
const noise = new ImageData(1920, 1080);
noise.data.forEach((_, i) => { noise.data[i] = i % 4 == 3 ? 255 : Math.random() * 256; });
canvas.getContext("2d").putImageData(noise, 0, 0);
document.body.replaceChildren(canvas);
"""


@pytest.mark.parametrize("toolset", ["computer", "browser"])
def test_a_picture_too_heavy_for_the_api_becomes_a_jpeg(make, desktop, toolset):
    desktop.call("screen.resize", width=1920, height=1080)
    desktop.call("browser.eval", expression=f"{{{NOISE}}}")
    result = make(desktop, high_resolution=True, browser=True).use("screenshot", {}, toolset)
    desktop.call("browser.eval", expression="document.body.replaceChildren()")
    source = result["content"][0]["source"]
    assert source["media_type"] == "image/jpeg" and len(source["data"]) < 5_000_000
    assert picture(result).size == (1920, 1080)


def test_points_follow_a_resize(make, desktop):
    desktop.call("screen.resize", width=1024, height=768)
    claude = make(desktop, computer="computer_20251124", fit=(1280, 720))
    assert claude.tools()[0]["display_width_px"] == 960

    desktop.call("screen.resize", width=1920, height=1080)
    result = claude.use("computer", {"action": "left_click", "coordinate": [640, 360]})
    assert desktop.call("mouse.position") == {"x": 960, "y": 540}
    assert picture(result).size == (1280, 720)
    assert claude.tools()[0]["display_width_px"] == 1280
