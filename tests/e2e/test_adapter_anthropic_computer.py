"""Claude's computer tools in both languages, by what a page in Chromium sees of them."""

import time

import pytest

from harness.browsing import value_of
from harness.claude import LANGUAGES, adapters, picture, tool_use, words
from harness.claude_page import PAGE
from harness.lifetime import paused
from harness.pixels import find_colour
from harness.waiting import eventually

MARK = (0xFF, 0x00, 0x80)


@pytest.fixture(scope="module")
def desktop(manager, sites):
    url = sites[0].add("/claude", PAGE)
    with manager.create(url=url, allow=["site.test"], width=1920, height=1080) as session:
        session.call("step", actions=[{"method": "mouse.move", "params": {"x": 900, "y": 900}}])
        yield session


@pytest.fixture(scope="module", params=LANGUAGES)
def make(request):
    with adapters(request.param) as maker:
        yield maker


@pytest.fixture(scope="module")
def claude(make, desktop):
    return make(desktop, fit=(1280, 720))


@pytest.fixture
def act(claude):
    return lambda name, **arguments: claude.use(name, arguments, "computer")


@pytest.fixture
def seen(desktop):
    """The page's events since the last look, once there are at least `count`."""

    def take(count):
        eventually(lambda: value_of(desktop, "seen.length") >= count)
        return value_of(desktop, "seen.splice(0)")

    take(0)
    return take


def test_a_click_in_the_shrunk_picture_lands_on_the_screen(act, seen):
    assert act("left_click", coordinate=[640, 360]) == {
        "type": "tool_result",
        "tool_use_id": "toolu_1",
        "toolset_name": "computer",
        "content": [{"type": "text", "text": "OK"}],
    }
    assert seen(2) == [["mousedown", 960, 540, 0, 1, ""], ["mouseup", 960, 540, 0, 1, ""]]


def test_typing_and_keys(act, desktop):
    value_of(desktop, "field.value = ''")
    act("left_click", coordinate=[100, 150])
    act("type", text="old")
    act("key", text="ctrl+a")
    act("type", text="<测试😀>\n--helpxyz")
    act("key", text="BACKSPACE", repeat=3)
    eventually(lambda: value_of(desktop, "field.value") == "<测试😀>\n--help")


def test_screenshots_are_shrunk_and_a_zoom_fills_their_size(act):
    whole = picture(act("screenshot"))
    assert (whole.size, find_colour(whole, MARK)) == ((1280, 720), (800, 400, 1000, 500))
    part = picture(act("zoom", region=[780, 380, 1020, 540]))
    assert (part.size, find_colour(part, MARK)) == ((1080, 720), (90, 90, 990, 540))
    assert picture(act("zoom", region=[0, 0, 640, 720])).size == (640, 720)


@pytest.mark.parametrize(
    ("version", "beta", "more"),
    [
        ("computer_20250124", "computer-use-2025-01-24", {}),
        ("computer_20251124", "computer-use-2025-11-24", {"enable_zoom": True}),
    ],
)
def test_the_single_tools(make, desktop, seen, version, beta, more):
    claude = make(desktop, computer=version, bash=None, editor=None, fit=(1280, 720))
    size = {"display_width_px": 1280, "display_height_px": 720}
    assert claude.tools() == [{"type": version, "name": "computer", **size, **more}]
    assert claude.betas() == [beta]

    result = claude.use("computer", {"action": "left_click", "coordinate": [640, 360]})
    assert "toolset_name" not in result and picture(result).size == (1280, 720)
    assert seen(2)[0][:3] == ["mousedown", 960, 540]

    zoom = tool_use("computer", {"action": "zoom", "region": [0, 0, 100, 100]})
    bad, zoomed = claude.handle([tool_use("computer", {}), zoom])
    assert words(bad).startswith('"action" is required: one of screenshot, ')
    assert ("is_error" in zoomed) == (not more)


def test_one_block_is_handled_like_a_list_of_it(claude):
    block = tool_use("cursor_position", {}, "computer")
    (result,) = claude.handle(block)
    assert [result] == claude.handle([block]) and words(result).startswith("X=")
    assert claude.handle({"type": "text", "text": "Done."}) == []


def test_a_failure_ends_its_toolsets_batch_only(claude, seen):
    calls = [
        tool_use("left_click", {"coordinate": [400, 400]}, "computer", "a"),
        tool_use("key", {"text": "nosuchkey"}, "computer", "b"),
        tool_use("left_click", {"coordinate": [500, 500]}, "computer", "c"),
        tool_use("bash", {"command": "echo ran"}, None, "d"),
        tool_use("screenshot", {}, "computer", "e"),
    ]
    results = claude.handle({"content": [{"type": "text", "text": "I will click."}, *calls]})
    assert [(r["tool_use_id"], r.get("toolset_name"), "is_error" in r) for r in results] == [
        ("a", "computer", False),
        ("b", "computer", True),
        ("c", "computer", True),
        ("d", None, False),
        ("e", "computer", True),
    ]
    assert "nosuchkey" in words(results[1])
    skipped = "Not executed: an earlier computer action in this turn failed."
    assert [words(result) for result in results[2:]] == [skipped, "ran", skipped]
    assert [event[1] for event in seen(2)] == [600, 600]


MISTAKES = [
    ("fly", {}, 'There is no action "fly". Use one of screenshot, '),
    ("constructor", {}, 'There is no action "constructor".'),
    (None, {}, "There is no action null."),
    ("left_click", "here", 'The arguments must be an object, not "here".'),
    ("left_click", {"coordinate": [1280, 5]}, "The point [1280,5] is outside the 1280x720 screen."),
    ("left_click", {"coordinate": [5, -1]}, "The point [5,-1] is outside"),
    ("left_click", {"coordinate": "5, 5"}, '"coordinate" must be 2 numbers, [x, y], not "5, 5".'),
    ("left_click", {"coordinate": [True, 5]}, '"coordinate" must be 2 numbers'),
    ("left_click", {"text": "nosuchkey"}, "nosuchkey"),
    ("mouse_move", {}, '"coordinate" is required'),
    ("left_click_drag", {"start_coordinate": [1, 1]}, '"coordinate" is required'),
    ("scroll", {"scroll_direction": "in", "scroll_amount": 1}, "one of up, down, left, right"),
    ("scroll", {"scroll_direction": "up", "scroll_amount": 1.5}, "a whole number from 0 to 1000"),
    ("type", {"text": 5}, '"text" must be a string, not 5.'),
    ("type", {"text": "a\ud800"}, '"text" must be valid Unicode, not "a\\ud800".'),
    ("type", {"text": "a" * 100_001}, "100000"),
    ("key", {"text": "a", "repeat": 101}, "from 1 to 100, not 101."),
    ("wait", {"duration": 301}, '"duration" must be a number from 0 to 300, not 301.'),
    ("zoom", {"region": [50, 50, 10, 90]}, "within the 1280x720 screen."),
]


def test_mistakes_are_explained_and_do_nothing(claude, seen):
    for name, arguments, explanation in MISTAKES:
        assert explanation in claude.refusal(name, arguments, "computer")
    assert claude.refusal("computer", {"action": "screenshot"}) == (
        'There is no tool "computer". '
        "Use one of: the computer toolset, bash, str_replace_based_edit_tool."
    )
    assert claude.refusal("bash", {}, "phone").startswith('There is no toolset "phone".')
    assert seen(0) == []


def test_a_paused_session_is_an_error_result(claude, desktop):
    with paused(desktop):
        assert "paused" in claude.refusal("left_click", {}, "computer")


def test_blocked_hosts_are_named(act, desktop):
    value_of(desktop, "onclick = () => { onclick = null; location = 'http://other.test/' }; 0")
    try:
        answer = words(act("left_click", coordinate=[600, 600]))
        assert answer == "OK\nThe network policy blocked: other.test."
    finally:
        desktop.call("browser.navigate", url="http://site.test/claude")
        desktop.call("step", actions=[{"method": "mouse.move", "params": {"x": 800, "y": 800}}])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "arguments", "button", "count", "held"),
    [
        ("right_click", {}, 2, 1, ""),
        ("middle_click", {"key": "shift"}, 1, 1, "shift"),
        ("double_click", {"text": "ctrl+shift"}, 0, 2, "ctrl+shift"),
        ("triple_click", {"text": None}, 0, 3, ""),
    ],
)
def test_clicks(act, seen, name, arguments, button, count, held):
    act(name, coordinate=[400, 400], **arguments)
    presses = [["mousedown", 600, 600, button, n + 1, held] for n in range(count)]
    assert seen(2 * count)[::2] == presses


@pytest.mark.slow
def test_the_pointer_and_its_button_last_between_calls(act, seen):
    act("mouse_move", coordinate=[500, 300])
    assert words(act("cursor_position")) == "X=500,Y=300"
    act("left_mouse_down")
    act("mouse_move", coordinate=[600, 400])
    act("left_mouse_up")
    act("left_click")
    places = [tuple(event[:3]) for event in seen(4)]
    assert places[:3] == [("mousedown", 750, 450), ("mouseup", 900, 600), ("mousedown", 900, 600)]


@pytest.mark.slow
def test_drags(act, seen):
    act("left_click_drag", start_coordinate=[600, 500], coordinate=[400, 300], text="shift")
    act("left_click_drag", coordinate=[500, 400])
    assert [(*event[:3], event[5]) for event in seen(4)] == [
        ("mousedown", 900, 750, "shift"),
        ("mouseup", 600, 450, "shift"),
        ("mousedown", 600, 450, ""),
        ("mouseup", 750, 600, ""),
    ]


@pytest.mark.slow
def test_scrolling(act, desktop, seen):
    def turned():
        return [sum(event[axis] for event in value_of(desktop, "seen")) for axis in (3, 4)]

    for direction, amount, total in [
        ("down", 3, [0, -360]),
        ("right", 2, [-240, -360]),
        ("up", 1, [-240, -240]),
        ("left", 1, [-120, -240]),
    ]:
        turn = {"scroll_direction": direction, "scroll_amount": amount}
        act("scroll", coordinate=[600, 400], text="ctrl", **turn)
        eventually(lambda total=total: turned() == total)
    assert {(x, y, held) for _, x, y, _, _, held in seen(4)} == {(900, 600, "ctrl")}


@pytest.mark.slow
def test_holding_and_waiting(act, desktop):
    value_of(desktop, "keys = []")
    act("hold_key", text="shift", duration=0.25)
    down, up = eventually(lambda: value_of(desktop, "keys.length == 2 && keys"))
    assert (down[:2], up[:2]) == (["keydown", "Shift"], ["keyup", "Shift"])
    assert up[2] - down[2] >= 240

    started = time.monotonic()
    act("wait", duration=0.3)
    assert time.monotonic() - started >= 0.3
