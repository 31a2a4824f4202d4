"""Each member of Anthropic's browser toolset has its effect, in both languages.

tests/system/test_toolset.py has the harder cases.
"""

import re

import pytest

from harness.browsing import only_tab, value_of
from harness.elements import Pages, publish
from harness.node import NodeError
from harness.pixels import centre_of, find_colour
from harness.toolset import LANGUAGES, OPTIONAL, adapters, at, use
from harness.waiting import eventually

RED = (255, 0, 0)
PAD = """<body style="margin:0;height:3000px;width:3000px;user-select:none">
<button style="position:absolute;left:400px;top:200px;width:80px;height:40px;background:red;
border:0" aria-label=Pad></button><a href=# style="position:absolute;top:2500px">Far away</a>
<script>log = []; oncontextmenu = () => false;
onmousedown = onmouseup = (e) => log.push([e.type, e.button, e.detail, e.x, e.y, e.shiftKey]);
onmousemove = (e) => place = [e.x, e.y];</script>"""
FORM = """<h1>Order</h1><input aria-label=Name id=who onkeyup="held = event.timeStamp - down"
onkeydown="down = event.repeat ? down : event.timeStamp">
<input type=checkbox aria-label=Gift id=gift>
<input type=file aria-label=Photo id=photo><p style="margin-top:2000px">Small print</p>"""


@pytest.fixture(scope="module")
def box(manager):
    with manager.create(kind="headless", allow=["site.test"], width=800, height=600) as box:
        yield box


@pytest.fixture(scope="module", params=LANGUAGES)
def adapt(request):
    with adapters(request.param) as adapt:
        yield adapt


@pytest.fixture
def claude(adapt, box):
    only_tab(box)
    return adapt(box, browser=dict.fromkeys(OPTIONAL, True), confirm=lambda check: True)


@pytest.fixture
def pages(box, site):
    return Pages(box, site)


def test_the_members_and_their_defaults_are_the_sdks(adapt, box):
    from anthropic._data.browser_toolset_members import BROWSER_TOOLSET_MEMBERS as members

    claude = adapt(box, browser=True)
    assert claude.tools == [{"type": "browser_toolset_20260801"}]
    offered = claude.error("fly").partition("It has ")[2].removesuffix(".").split(", ")
    assert offered == sorted(name for name in members if members[name]["enabled_by_default"])
    assert sorted(offered + OPTIONAL) == sorted(members) and len(members) == 31

    for name in OPTIONAL:
        assert "turned off" in claude.error(name, text="ran = true")
        if members[name]["confirm_required"]:
            with pytest.raises((ValueError, NodeError), match="needs a confirm callback"):
                adapt(box, browser={name: True})
    assert value_of(box, "typeof ran") == "undefined"

    claude = adapt(box, browser={"read_console": True, "zoom": False})
    configs = {"read_console": {"enabled": True}, "zoom": {"enabled": False}}
    assert claude.tools == [{"type": "browser_toolset_20260801", "configs": configs}]
    assert "turned off" in claude.error("zoom", region=[0, 0, 9, 9])


def test_the_pointer_lands_where_the_shrunk_picture_shows(adapt, box, pages):
    claude = adapt(box, browser=True, fit=(400, 400))
    pages.show(PAD)
    image = claude("screenshot").image
    assert image.size == (400, 300)
    pad = at(**centre_of(image, RED))
    assert find_colour(claude("zoom", region=[190, 90, 250, 130]).image, RED) == (20, 20, 100, 60)

    def events(name, **values):
        claude(name, **values)
        return value_of(box, "log.splice(0)")

    assert events("right_click", target=pad)[0] == ["mousedown", 2, 1, 440, 220, False]
    assert events("triple_click", target=pad)[-1] == ["mouseup", 0, 3, 440, 220, False]
    assert events("left_mouse_down", target=at(10, 20)) == [["mousedown", 0, 1, 20, 40, False]]
    assert events("left_mouse_up", target=at(10, 20)) == [["mouseup", 0, 1, 20, 40, False]]
    dragged = events("left_click_drag", **{"from": at(50, 50)}, target=pad)
    assert [event[3:5] for event in dragged] == [[100, 100], [440, 220]]
    claude("mouse_move", target=at(30, 40))
    assert value_of(box, "place") == [60, 80]

    ref = claude.ref("pad")
    claude("hover", target=ref)
    assert value_of(box, "place") == [440, 220]
    assert events("left_click", target=ref, modifiers="shift")[0][1:] == [0, 1, 440, 220, True]
    assert events("middle_click", target=ref)[0][1:3] == [1, 1]
    assert events("double_click", target=ref)[-1][1:3] == [0, 2]

    claude("scroll", target=pad, scroll_direction="down")
    eventually(lambda: value_of(box, "[scrollX, scrollY]") == [0, 360])
    claude("scroll_to", target=claude.ref("far away"))
    assert value_of(box, "scrollY") > 1900


def test_reading_and_filling_a_form(claude, box, site):
    url = publish(site, FORM)
    assert claude("navigate", url=url).text == f"Loaded {url} (HTTP 200)."
    tree = claude("read_page").text
    assert 'heading "Order"' in tree and "Small print" not in tree
    assert "Small print" in claude("read_page", filter="all").text
    assert "Order" not in claude("read_page", filter="interactive").text
    assert "Small print" in claude("get_page_text").text
    assert claude("find", query="name").text.split("\n")[0] in tree

    claude("left_click", target=claude.ref("name"))
    claude("type", text="old")
    claude("key", text="cmd+a x End y", repeat=2)
    claude("hold_key", text="shift", duration=0.2)
    claude("form_input", target=claude.ref("gift"), value=True)
    box.call("file.write", path="/tmp/me.txt", data=b"me")
    claude("file_upload", target=claude.ref("photo"), paths=["/tmp/me.txt"])
    script = "[who.value, held >= 190, gift.checked, await photo.files[0].text()]"
    assert claude("javascript_exec", text=script).text == '["xy",true,true,"me"]'


def test_logs_are_read_once(claude, pages):
    pages.show("<script>console.warn('two\\nlines')</script><img src=/missing.png>")
    claude("wait", duration=0.01)
    assert "\n[warning] two lines (http://site.test/" in "\n" + claude("read_console").text
    line = r"^GET http://site\.test/missing\.png 404 text/html \d+ ms$"
    assert re.search(line, claude("read_network").text, re.MULTILINE)
    assert "two lines" not in claude("read_console").text
    assert "missing.png" not in claude("read_network").text


def test_tabs(claude, box, pages):
    pages.show("<title>First</title>")
    listed = claude("list_tabs")
    first = listed.active
    assert listed.tabs[first]["title"] == "First" and not listed.changes

    opened = claude("new_tab")
    second = opened.active
    assert second != first and opened.changes == [{"type": "tab_opened", "tab_id": second}]
    assert claude("switch_tab", tab_id=first).active == first
    assert value_of(box, "document.title") == "First"
    assert list(claude("close_tab", tab_id=second).tabs) == [first]
    assert "list_tabs" in claude.error("switch_tab", tab_id=second)


def test_bad_calls_are_error_results_and_end_the_turn(claude, box, pages):
    pages.show(PAD)
    ref = {"type": "ref", "ref": "ref_999999"}
    for name, values, words in [
        ("left_click", {}, '"target" is required'),
        ("left_click", {"target": [1, 2]}, '{"type":"coordinate","x":X,"y":Y} or {"type":"ref"'),
        ("left_click", {"target": at(800, 0)}, "outside the 800x600"),
        ("left_click", {"target": at("1", 2)}, '"target" must be'),
        ("left_click", {"target": at(1, 2), "tab_id": "tab\n1"}, 'no tab "tab\\n1"'),
        ("left_click", {"target": at(1, 2), "modifiers": "hyperspace"}, "hyperspace"),
        ("left_click_drag", {"target": at(1, 2)}, '"from" is required'),
        ("mouse_move", {"target": ref}, '"target" must be {"type":"coordinate"'),
        ("scroll_to", {"target": at(1, 2)}, '"target" must be {"type":"ref"'),
        ("scroll", {"target": at(1, 2), "scroll_direction": "in"}, "one of up, down, left, right"),
        ("zoom", {"region": [9, 9, 1, 1]}, "top left"),
        ("wait", {"duration": 31}, "from 0 to 30"),
        ("read_page", {"ref": ref["ref"]}, "ref_999999"),
        ("form_input", {"target": ref}, '"value" is required'),
        ("file_upload", {"target": ref, "document_ids": ["a"]}, 'give "paths"'),
        ("file_upload", {"target": ref, "paths": "/tmp/a"}, "a list of absolute paths"),
        ("close_tab", {}, '"tab_id" is required'),
        ("navigate", {"url": "file:///tmp/me.txt"}, "an http or https URL"),
        ("navigate", {"url": " /tmp/me.txt"}, "an http or https URL"),
        ("navigate", {"url": "CHROME://version"}, "an http or https URL"),
    ]:
        failed, skipped = claude.turn(use(name, **values), use("left_click", target=at(5, 5)))
        assert failed.is_error and words in failed.text and "browser." not in failed.text
        assert skipped.text == "Not executed: an earlier action in this turn failed."
    assert value_of(box, "log") == []
