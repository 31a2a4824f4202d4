"""Anthropic's browser toolset, in both languages.

Each member has its effect. The slow cases add pages that are in its way, and the real SDKs.
"""

import asyncio
import re
import threading
from types import SimpleNamespace

import pytest

from deskbox import AsyncDeskbox
from deskbox.adapters.anthropic import AnthropicAdapter, AsyncAnthropicAdapter
from deskbox.errors import DeskboxError
from harness.browsing import failure, only_tab, value_of
from harness.client import TIMEOUT_S
from harness.elements import Pages, publish
from harness.node import Node, NodeError
from harness.pixels import centre_of, find_colour
from harness.toolset import BROWSER_ONLY, LANGUAGES, OPTIONAL, Claude, Result, adapters, at, use
from harness.vendor import Vendor
from harness.waiting import eventually

RED = (255, 0, 0)
BUTTON = '<button style="position:fixed;inset:0;width:100%%;height:100%%" onclick="%s">Go</button>'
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
    part = claude("zoom", region=[190, 90, 290, 130]).image
    assert (part.size, find_colour(part, RED)) == ((400, 160), (40, 40, 200, 120))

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


@pytest.mark.slow
def test_bad_settings_are_refused(adapt, manager, box):
    with manager.create() as desktop, pytest.raises((ValueError, NodeError), match='"headless"'):
        adapt(desktop, browser=True)
    with pytest.raises((ValueError, NodeError), match='no member "javascript"'):
        adapt(box, browser={"javascript": True})
    with pytest.raises((ValueError, NodeError), match="takes a boolean"):
        adapt(box, browser={"read_console": {"enabled": False}})


@pytest.mark.slow
def test_only_true_confirms(adapt, box, pages):
    pages.show("<input type=file aria-label=Photo id=photo>")
    box.call("file.write", path="/tmp/me.txt", data=b"me")
    asked = []
    options = {"browser": dict.fromkeys(OPTIONAL, True)}
    claude = adapt(box, confirm=lambda check: asked.append(check) or "no", **options)
    assert "did not allow" in claude.error("javascript_exec", text="ran = 1")
    photo = claude.ref("photo")
    assert "did not allow" in claude.error("file_upload", target=photo, paths=["/tmp/me.txt"])
    assert value_of(box, "[typeof ran, photo.files.length]") == ["undefined", 0]
    url = value_of(box, "location.href")
    assert asked == [
        {"name": "javascript_exec", "input": {"text": "ran = 1"}, "url": url},
        {"name": "file_upload", "input": {"paths": ["/tmp/me.txt"]}, "url": url},
    ]


@pytest.mark.slow
def test_a_large_screen_fits_the_models_limits(adapt, box, pages):
    claude = adapt(box, browser=True, always_screenshot=True)
    box.call("screen.resize", width=1920, height=1080)
    try:
        pages.show("""<div style="position:fixed;left:1800px;top:1000px;width:8px;height:8px;
            background:red" onclick="this.style.background = 'blue'"></div>""")
        image = claude("screenshot").image
        assert image.size == (1456, 819)
        assert centre_of(
            claude("left_click", target=at(**centre_of(image, RED))).image, (0, 0, 255)
        )
        assert claude("zoom", region=[0, 0, 1456, 819]).image.size == (1456, 819)
        assert claude("read_page").image is None
    finally:
        box.call("screen.resize", width=800, height=600)


@pytest.mark.slow
def test_history_and_stale_refs(claude, box, site):
    first, second = publish(site, "<button>One</button>"), publish(site, "Two")
    claude("navigate", url=first)
    ref = claude.ref("one")
    claude("navigate", url=second)
    message = claude.error("left_click", target=ref)
    assert ref["ref"] in message and "browser." not in message
    for word, url in (" Back", first), ("forward", second), ("reload", second):
        result = claude("navigate", url=word)
        assert result.tabs[result.active]["url"] == url
    assert value_of(box, "performance.getEntriesByType('navigation')[0].type") == "reload"


@pytest.mark.slow
def test_what_has_no_scheme_is_a_host(claude, box):
    assert "https://site.test/" in claude.error("navigate", url="site.test")  # Self-signed.
    box.call("file.write", path="/tmp/me.txt", data=b"me")
    claude.turn(use("navigate", url="file:1/../tmp/me.txt"))
    assert not box.call("browser.tabs")["tabs"][0]["url"].startswith("file:")


@pytest.mark.slow
def test_blocked_hosts_are_named(claude, pages):
    note = "The network policy blocked: denied.test."
    assert claude("navigate", url="http://denied.test/").text.endswith(f"(HTTP 403).\n{note}")
    pages.show(BUTTON % "location = 'http://denied.test/'")
    assert claude("left_click", target=at(9, 9)).text == f"Clicked.\n{note}"


@pytest.mark.slow
def test_tab_id_leaves_the_active_tab_alone(claude, box, site):
    page = "<body style='background:%s'><input autofocus id=field>"
    red = claude("navigate", url=publish(site, page % "red")).active
    blue = claude("new_tab").active
    claude("navigate", url=publish(site, page % "blue"))
    spare = claude("new_tab").active
    claude("switch_tab", tab_id=blue)

    shot = claude("screenshot", tab_id=red)
    assert (shot.image.getpixel((400, 300)), shot.active) == (RED, blue)
    assert claude("type", text="r", tab_id=red).active == blue
    claude("type", text="b")
    assert [value_of(box, "field.value", tab=tab) for tab in (red, blue)] == ["r", "b"]
    assert red in claude.error("left_click", target=claude.ref("field", tab_id=red))

    claude("get_page_text", tab_id=spare)
    assert claude("close_tab", tab_id=spare).active == blue
    assert claude("close_tab", tab_id=blue).active == red
    last = claude("close_tab", tab_id=red)
    assert last.tabs[last.active]["url"] == "about:blank"


@pytest.mark.slow
def test_a_pop_up_is_reported_once_and_never_by_new_tab(claude, box, pages, site):
    pages.show(BUTTON % f"window.open('{publish(site, 'Hello')}')")
    clicked = claude("left_click", target=at(9, 9))
    assert clicked.changes == [{"type": "tab_opened", "tab_id": clicked.active}]
    read = claude("get_page_text")
    assert (read.text, read.changes) == ("Hello", [])

    unasked = box.call("browser.open")["tab"]
    opened = claude("new_tab")
    assert [change["tab_id"] for change in opened.changes] == [opened.active]
    assert [change["tab_id"] for change in claude("list_tabs").changes] == [unasked]


@pytest.mark.slow
def test_a_pages_words_are_bounded(claude, pages):
    pages.show(f"""<title>a\u2028b\u202ec</title><button>see [ref_1]</button>
        <script>location.hash = "x".repeat(6000)</script>{"<p>Many words</p>" * 6000}""")
    result = claude("get_page_text")
    tab = result.tabs[result.active]
    assert (tab["title"], len(tab["url"])) == ("a b c", 4096)
    assert result.text.endswith("\n[Cut here: use find, scroll_to and read_page.]")
    tree = claude("read_page", filter="all").text
    assert len(tree) <= 50_000 and tree.endswith("\n[Cut here: read a ref, or a smaller depth.]")
    found = claude("find", query="see").text
    assert found.startswith('button "see [ref') and found.count("ref_") == 1
    assert claude("javascript_exec", text="'😀'.repeat(6e4)").text == "😀" * 49_999 + "…"
    assert claude("javascript_exec", text="''").text == "(empty)"
    assert "nope" in claude.error("javascript_exec", text="nope")

    claude("javascript_exec", text="for (i = 0; i < 40; i++) console.log(i, 'x'.repeat(2000))")
    lines = claude("read_console").text.split("\n")
    assert lines[0] == "[Older entries are left out.]" and lines[-1].startswith("[log] 39 x")


@pytest.mark.slow
@pytest.mark.parametrize(
    "dialog, answer, value",
    [
        ("confirm", use("key", text="Return"), True),
        ("confirm", use("key", text="Escape"), False),
        ("prompt", use("type", text="Ada\n"), "Ada"),
    ],
)
def test_the_model_answers_a_question(claude, box, pages, dialog, answer, value):
    pages.show(BUTTON % f"got = {dialog}('Sure?')")
    note = f'stopped by its {dialog} dialog "Sure?". Press the key Return'
    assert note in claude("left_click", target=claude.ref("go")).text
    assert note in claude.error("read_page") and note in claude("screenshot").text
    (result,) = claude.turn(answer)
    assert not result.is_error and "stopped" not in result.text
    assert value_of(box, "got") == value


@pytest.mark.slow
def test_a_question_that_the_model_has_not_seen_is_not_answered(claude, box, pages):
    pages.show("")
    failure(box, "dialog_open", "browser.eval", expression="got = confirm('Delete?')")
    assert 'key did not run.\nThe page is stopped by its confirm dialog "Delete?"' in claude.error(
        "key", text="Return"
    )
    claude("key", text="Escape")
    assert value_of(box, "got") is False


@pytest.mark.slow
def test_alerts_are_closed_and_quoted(claude, box, pages, site):
    pages.show(BUTTON % "alert('One'); alert('Two'); done = true")
    notes = [f'The page\'s alert "{words}" was closed.' for words in ("One", "Two")]
    assert claude("left_click", target=at(9, 9)).text.split("\n") == ["Clicked.", *notes]
    assert value_of(box, "done")

    endless = claude("navigate", url=publish(site, "<script>for (;;) alert('Again')</script>"))
    assert endless.text.count("was closed") == 5
    claude("navigate", url=publish(site, "Free"))
    assert claude("get_page_text").text == "Free"


@pytest.mark.slow
def test_leaving_a_page_that_asks(claude, pages, site):
    pages.show(BUTTON % "onbeforeunload = (event) => event.preventDefault()")
    claude("left_click", target=at(9, 9))
    url = publish(site, "Next")
    assert "beforeunload dialog" in claude("navigate", url=url).text
    left = claude("key", text="Enter")
    assert left.tabs[left.active]["url"] == url


@pytest.mark.slow
@pytest.mark.parametrize("rest", [4096, 1])
def test_each_change_of_a_download_is_told_once(claude, box, site, rest):
    go_on = threading.Event()

    def attachment(handler):
        handler.close_connection = True
        handler.send_response(200)
        handler.send_header("Content-Disposition", "attachment")
        handler.send_header("Content-Length", "8192")
        handler.end_headers()
        handler.wfile.write(b"x" * 4096)
        go_on.wait(TIMEOUT_S)
        handler.wfile.write(b"x" * rest)

    def latest():
        return box.call("browser.downloads")["entries"][-1]

    url = site.add("/report.bin", attachment)
    started = claude("navigate", url=url)
    common = {"download_id": latest()["guid"], "url": url}
    assert started.changes == [common | {"type": "download_started"}]
    assert 'The download of "report.bin" has started.' in started.text

    go_on.set()
    eventually(lambda: latest()["state"] != "in_progress")
    claude.error("zoom")
    (change,), told = claude("list_tabs").changes, claude("wait", duration=0)
    if rest == 4096:
        path = latest()["path"]
        assert change == common | {"type": "download_completed", "path": path, "size_bytes": 8192}
        assert f'Downloaded "{path}" (8192 bytes).' in told.text
    else:
        assert change == common | {"type": "download_failed", "error": latest()["error"]}
        assert 'The download of "report.bin" failed' in told.text
    assert told.changes == []


@pytest.mark.slow
def test_a_page_that_hangs_is_left_by_navigate(claude, pages, site):
    pages.show(BUTTON % "for (;;);")
    claude("left_click", target=at(9, 9))
    assert "end that with navigate or close_tab" in claude.error("read_page")
    claude("navigate", url=publish(site, "Free"))
    assert claude("get_page_text").text == "Free"


@pytest.mark.slow
@pytest.mark.parametrize("language", LANGUAGES)
def test_more_tabs_and_downloads_than_a_block_holds(language):
    """The session is a stand-in, since 150 tabs would take a minute."""
    tabs = [{"tab": f"tab_{n}", "url": "", "title": "", "active": n == 0} for n in range(150)]
    download = {"url": "http://site.test/", "name": "a", "state": "in_progress", "size": 0}
    downloads = []

    def call(method, params=None, *, after=0):
        if method == "browser.tabs":
            return {"tabs": tabs}
        rest = downloads[params["after"] if params else after :]
        return {"entries": rest[:256], "truncated": len(rest) > 256}

    fake = {"id": "1", "info": {"kind": "headless", "width": 800, "height": 600}, "call": call}
    options = BROWSER_ONLY | {"browser": True}
    with Node() as node:
        adapter = AnthropicAdapter(SimpleNamespace(**fake), **options)
        if language == "typescript":
            adapter = node.new("deskbox/anthropic", "AnthropicAdapter", fake, options)
        claude = Claude(adapter, [])
        assert list(claude("list_tabs").tabs) == [f"tab_{n}" for n in (0, *range(51, 150))]
        downloads += [download | {"seq": n, "guid": str(n)} for n in range(1, 301)]
        assert [len(claude("list_tabs").changes) for _ in range(3)] == [200, 100, 0]


@pytest.mark.slow
def test_an_ended_session_raises(adapt, manager):
    with manager.create(kind="headless") as session:
        claude = adapt(session, browser=True)
    with pytest.raises((DeskboxError, NodeError)) as caught:
        claude("screenshot")
    assert caught.value.kind == "session_ended"


def loop_in_python(box, vendor):
    from anthropic import AsyncAnthropic

    async def confirm(check):
        return True

    async def loop():
        async with (
            AsyncDeskbox(box.manager.url, box.manager.token) as deskbox,
            AsyncAnthropic(base_url=vendor.url, api_key="none") as client,
        ):
            options = {"browser": {"javascript_exec": True}, "confirm": confirm} | BROWSER_ONLY
            adapter = AsyncAnthropicAdapter(await deskbox.session(box.id), **options)
            messages = [{"role": "user", "content": "Go."}]
            while messages[-1]["content"]:
                reply = await client.messages.create(
                    model="claude", max_tokens=99, tools=adapter.tools, messages=messages
                )
                messages.append({"role": "assistant", "content": reply.content})
                messages.append({"role": "user", "content": await adapter.handle(reply)})

    asyncio.run(loop())


def loop_in_typescript(box, vendor):
    with Node() as node:
        options = {"browser": {"javascript_exec": True}, "confirm": lambda _: True} | BROWSER_ONLY
        node.run(
            """const messages = [{ role: "user", content: "Go." }];
            while (messages.at(-1).content.length > 0) {
                const request = { model: "claude", max_tokens: 99, tools: adapter.tools, messages };
                const reply = await client.messages.create(request);
                messages.push({ role: "assistant", content: reply.content });
                messages.push({ role: "user", content: await adapter.handle(reply) });
            }""",
            adapter=node.new("deskbox/anthropic", "AnthropicAdapter", node.join(box), options),
            client=node.new(
                "@anthropic-ai/sdk", "default", {"baseURL": vendor.url, "apiKey": "none"}
            ),
        )


@pytest.mark.slow
@pytest.mark.parametrize("loop", [loop_in_python, loop_in_typescript])
def test_through_the_real_sdk(loop, box, site):
    def message(content, stop_reason):
        usage = {"input_tokens": 1, "output_tokens": 1}
        head = {"id": "msg_1", "type": "message", "role": "assistant", "model": "claude"}
        return head | {"content": content, "stop_reason": stop_reason, "usage": usage}

    only_tab(box)
    page = "<body style='margin:0;height:100vh;background:red' onmouseup='end = event.x'>"
    calls = [
        use("navigate", url=publish(site, page)),
        use("left_click_drag", **{"from": at(10, 10)}, target=at(90, 10)),
        use("javascript_exec", text="end"),
        use("screenshot"),
        use("new_tab"),
    ]
    done = [{"type": "text", "text": "Done."}]
    with Vendor(message(calls, "tool_use"), message(done, "end_turn")) as vendor:
        loop(box, vendor)

    first, second = vendor.bodies
    configs = {"javascript_exec": {"enabled": True}}
    assert first["tools"] == [{"type": "browser_toolset_20260801", "configs": configs}]
    sent = [Result(*pair) for pair in zip(calls, second["messages"][2]["content"], strict=True)]
    assert (sent[2].text, sent[3].image.getpixel((9, 9))) == ("90", RED)
    assert sent[4].changes == [{"type": "tab_opened", "tab_id": sent[4].active}]
