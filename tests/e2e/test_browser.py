"""The browser's own methods: navigating, tabs, scripts, pictures and logs."""

import base64
import io
import json
import re
import threading

import pytest
from PIL import Image

from harness.browsing import failure, only_tab, value_of
from harness.client import TIMEOUT_S
from harness.pixels import centre_of, find_colour
from harness.waiting import eventually

RED, BLUE, LIME = (255, 0, 0), (0, 0, 255), (0, 255, 0)


def coloured(colour, body=""):
    return f'<!doctype html><title>{colour}</title><body style="background: {colour}">{body}'


def picture(result):
    image = Image.open(io.BytesIO(result["data"])).convert("RGB")
    assert image.size == (result["width"], result["height"])
    return image


@pytest.fixture(scope="module")
def desktop(manager, sites):
    with manager.create(allow=[site.name for site in sites], width=800, height=600) as session:
        yield session


@pytest.fixture
def box(desktop):
    only_tab(desktop)
    return desktop


def test_navigating_through_the_history(box, site):
    red = site.add("/red", coloured("red"))
    blue = site.add("/blue", coloured("blue"))
    moved = site.add("/moved", lambda request: request.respond("", 302, {"Location": "/blue"}))
    tab = box.call("browser.tabs")["tabs"][0]["tab"]

    for params, url, title, colour in [
        ({"url": red}, red, "red", RED),
        ({"url": moved}, blue, "blue", BLUE),
        ({"back": True}, red, "red", RED),
        ({"forward": True}, blue, "blue", BLUE),
        ({"reload": True}, blue, "blue", BLUE),
        ({"url": blue + "#part"}, blue + "#part", "blue", BLUE),
        ({"url": "back"}, blue, "blue", BLUE),
        ({"forward": True}, blue + "#part", "blue", BLUE),
    ]:
        expected = {"tab": tab, "url": url, "title": title, "status": 200}
        assert box.call("browser.navigate", **params) == expected | {"loaded": True, "blocked": []}
        assert box.shot().getpixel((400, 400)) == colour
    assert "no page to go forward" in failure(box, "not_found", "browser.navigate", forward=True)


def test_navigating_waits_for_the_load_and_follows_a_script(box, site):
    site.add("/last", "<title>early</title><script>onload = () => document.title = 'late'</script>")
    first = site.add("/first", "<script>location = '/last'</script>")
    assert box.call("browser.navigate", url=first)["title"] == "late"


def test_answers_that_are_no_page(box, site):
    page = box.call("browser.navigate", url=site.add("/red", coloured("red")))["url"]
    headers = {"Content-Type": "text/plain", "Content-Disposition": "attachment; filename=a.txt"}
    file = site.add("/file", lambda request: request.respond("text", 200, headers))
    result = box.call("browser.navigate", url=file)
    assert (result["download"], result["url"]) == (True, page)
    result = box.call("browser.navigate", url=site.add("/no", lambda r: r.respond("", 204)))
    assert (result["status"], result["url"]) == (204, page)
    assert box.call("browser.navigate", url=f"http://{site.name}/missing")["status"] == 404


def test_a_blocked_host_is_named(box):
    result = box.call("browser.navigate", url="blocked.test/path")
    assert result["url"] == "https://blocked.test/path"
    assert (result["status"], result["blocked"]) == (403, ["blocked.test"])


@pytest.mark.parametrize(
    "params, kind, words",
    [
        ({"url": "site.test"}, "load_failed", "certificate .*ERR_CERT_AUTHORITY_INVALID"),
        ({"url": "localhost:4567"}, "load_failed", '"http://localhost:4567/": nothing listens'),
        ({"url": "/no/such.html"}, "load_failed", "no such file"),
        ({"url": "two words"}, "invalid_params", "not a URL"),
        ({"url": "http://[bad"}, "invalid_params", "invalid URL"),
        ({"url": "javascript:alert(1)"}, "invalid_params", "cannot load"),
        ({"url": "site.test", "back": True}, "invalid_params", "exactly one"),
        ({}, "invalid_params", "exactly one"),
        ({"reload": True, "tab": "tab_999"}, "not_found", r'"tab_999" \(open: tab_\d+\)'),
    ],
)
def test_a_failed_navigation_names_its_cause(box, params, kind, words):
    assert re.search(words, failure(box, kind, "browser.navigate", **params))


def test_tabs_are_opened_switched_and_closed(box, site):
    first = box.call("browser.navigate", url=site.add("/red", coloured("red")))["tab"]
    opened = box.call("browser.open", url=site.add("/blue", coloured("blue")))
    second = opened["tab"]

    def summary(result):
        return [(tab["tab"], tab["title"], tab["active"]) for tab in result["tabs"]]

    assert summary(opened) == [(first, "red", False), (second, "blue", True)]
    assert box.shot().getpixel((400, 400)) == BLUE
    assert value_of(box, "document.title", tab=first) == "red"
    for _ in range(3):
        assert picture(box.call("browser.shot", tab=first)).getpixel((9, 9)) == RED
    assert box.call("browser.navigate", tab=first, reload=True)["loaded"]
    assert value_of(box, "document.title") == "blue"

    assert summary(box.call("browser.switch", tab=first))[0] == (first, "red", True)
    assert box.shot().getpixel((400, 400)) == RED
    box.call("keyboard.press", keys="ctrl+2")
    eventually(lambda: value_of(box, "document.title") == "blue")

    assert summary(box.call("browser.close")) == [(first, "red", True)]
    assert box.shot().getpixel((400, 400)) == RED
    assert second in failure(box, "not_found", "browser.switch", tab=second)
    (last,) = box.call("browser.close")["tabs"]
    assert last["tab"] not in (first, second) and last["url"] == "about:blank"


def test_the_active_tab_is_in_the_window_in_front(box, site):
    first = box.call("browser.navigate", url=site.add("/red", coloured("red")))["tab"]
    url = site.add("/blue", coloured("blue", "<script>console.log('first words')</script>"))
    value_of(box, f"void open('{url}', '', 'width=200,height=150,left=500,top=200')")
    eventually(lambda: value_of(box, "document.title") == "blue")
    second = box.call("browser.tabs")["tabs"][1]["tab"]
    assert eventually(lambda: box.call("browser.console")["entries"])[0]["text"] == "first words"

    for tab, title in (first, "red"), (second, "blue"):
        box.call("browser.switch", tab=tab)
        assert value_of(box, "document.title") == title
    box.call("mouse.click", x=100, y=400)
    eventually(lambda: value_of(box, "document.title") == "red")
    assert box.call("step", shot=False)["title"] == "red"


def test_values_of_scripts(box, site):
    script = "<p>Hi</p><script>var own = 7; Array.prototype.toJSON = () => 'broken'</script>"
    box.call("browser.navigate", url=site.add("/own", script))
    for expression, value in {
        "own * 6": 42,
        "undefined": None,
        "'a\\0\\ud800é'": "a\0\ufffdé",
        "[1.5, 1e20, NaN, 2n ** 70n, null, , true]": [1.5, 1e20, "NaN", str(2**70)]
        + [None, None, True],
        "1e20": 1e20,
        "-Infinity": "-Infinity",
        "5n": "5",
        "0.1 + 0.2": 0.1 + 0.2,
        "[{third: 1 / 3}, 0.1, 2 ** 64]": [{"third": 1 / 3}, 0.1, 2.0**64],
        "[new Number(NaN), {toJSON: () => 1 / 0}, Object(Symbol())]": [
            *("NaN", "Infinity", "Symbol()")
        ],
        "let reads = 0; ({get count() { return ++reads }})": {"count": 1},
        "new DOMParser().parseFromString('<a/>', 'text/xml')": "<a/>",
        "{a: 1, b: [2], c: undefined}": {"a": 1, "b": [2]},
        "{ let a = 1; a + 1 }": 2,
        "new Promise(resolve => setTimeout(resolve, 10, 'later'))": "later",
        "const again = await fetch('/own'); again.status": 200,
        "const again = 3; again": 3,
        "[new Date(0), new Set([1]), new Map([[1, 2]]), new Error('e')]": [
            *("1970-01-01T00:00:00.000Z", [1], [[1, 2]], "Error: e")
        ],
        "document.querySelectorAll('p')": ["<p>Hi</p>"],
        "const loop = {window}; loop.self = loop": {"window": "[Window]", "self": "[circular]"},
        "['é'.repeat(2e6)]": ["é" * 2_000_000],
    }.items():
        assert value_of(box, expression) == value, expression
    deep = value_of(box, "let deep = []; for (let i = 0; i < 1e5; i++) deep = [deep]; deep")
    assert json.dumps(deep) == "[" * 24 + '"[too deep]"' + "]" * 24


@pytest.mark.parametrize(
    "expression, kind, words",
    [
        ("missing.field", "invalid_params", "ReferenceError: missing is not defined"),
        ("1 +", "invalid_params", "SyntaxError"),
        ("Promise.reject(new RangeError('no'))", "invalid_params", "RangeError: no"),
        ("throw 'plain'", "invalid_params", "plain"),
        ("'x'.repeat(9e6)", "too_large", "8 MiB"),
        ("(function* () { for (;;) yield 1 })()", "too_large", "200000 values"),
        ("location.reload(); new Promise(() => {})", "not_found", "page has gone"),
    ],
)
def test_a_script_that_fails(box, expression, kind, words):
    assert words in failure(box, kind, "browser.eval", expression=expression)


def test_pictures_of_a_page(box, site):
    mark = "position: absolute; left: 40px; top: 2900px; width: 20px; height: 10px"
    body = f'<div style="height: 3000px"></div><div style="{mark}; background: lime"></div>'
    box.call("browser.navigate", url=site.add("/tall", coloured("red; margin: 0", body)))
    width, height = value_of(box, "[innerWidth, innerHeight]")

    assert picture(box.call("browser.shot")).size == (width, height)
    whole = picture(box.call("browser.shot", full_page=True))
    assert (whole.height, find_colour(whole, LIME)) == (3000, (40, 2900, 60, 2910))
    part = picture(box.call("browser.shot", full_page=True, region=[30, 2880, 100, 50]))
    assert (part.size, find_colour(part, LIME)) == ((100, 50), (10, 20, 30, 30))
    small = box.call("browser.shot", fit=[width // 2, 9999], format="jpeg")
    assert small["data"][:2] == b"\xff\xd8" and picture(small).width == width // 2

    top = value_of(box, "scrollTo(0, 9999); scrollY")
    part = picture(box.call("browser.shot", region=[40, 2900 - top, 20, 10]))
    assert part.getcolors() == [(200, LIME)]
    assert value_of(box, "[innerWidth, innerHeight, scrollY]") == [width, height, top]
    message = failure(box, "invalid_params", "browser.shot", region=[0, 0, width + 1, 1])
    assert f"{width}x{height}" in message

    value_of(box, "document.body.style.height = '1000000px'")
    endless = box.call("browser.shot", full_page=True, region=[0, 0, 50, 1_000_000])
    assert (endless["height"], endless["truncated"]) == (16384, True)


def test_a_page_as_a_pdf(box, site, tmp_path):
    pages = "<p style='break-after: page'>One</p><p style='break-after: page'>Two</p>Three"
    box.call("browser.navigate", url=site.add("/pages", pages))
    document = box.call("browser.pdf")["data"]
    assert document.startswith(b"%PDF") and document.rstrip().endswith(b"%%EOF")
    assert document.count(b"/MediaBox [0 0 612 792]") == 3
    assert "Page range" in failure(box, "invalid_params", "browser.pdf", pages="9")

    done = box.manager.cli("pdf", box.id, "--landscape", "--pages", "2-3", cwd=tmp_path)
    assert done.stdout == b"page.pdf\n"
    assert (tmp_path / "page.pdf").read_bytes().count(b"/MediaBox [0 0 792 612]") == 2


def test_the_console(box, site, other_site):
    frame = other_site.add("/frame", "<script>console.info('from the frame')</script>")
    script = """console.log('a', 1, true, null, undefined, {b: 'c'}, [2]);
        console.warn('\\x1b[2J\\0\\ud800');
        throw new Error('oops')"""
    url = site.add("/talk", f"<link rel=icon href=data:,><script>{script}</script>")
    box.call("browser.close")
    box.call("browser.navigate", url=url)
    entries = box.call("browser.console")["entries"]
    assert [(e["level"], e["text"].split("\n")[0], e["url"], e["line"]) for e in entries] == [
        ("log", 'a 1 true null undefined {b: "c"} [2]', url, 1),
        ("warning", "\x1b[2J \ufffd", url, 2),
        ("error", "Uncaught Error: oops", url, 3),
    ]

    after = entries[-1]["seq"]
    value_of(box, f"document.write('<iframe src={frame}></iframe>')")
    (entry,) = eventually(lambda: box.call("browser.console", after=after)["entries"])
    assert (entry["level"], entry["text"]) == ("info", "from the frame")

    value_of(box, "for (let i = 0; i < 1100; i++) console.log(i); console.log('\\1'.repeat(1e5))")
    result = box.call("browser.console", after=entry["seq"])
    assert result["truncated"] and len(result["entries"]) == 1024
    assert re.fullmatch("\x01{500,4096}…", result["entries"][-1]["text"])
    assert not box.call("browser.console", after=result["entries"][0]["seq"])["truncated"]


def test_the_network_log(box, site):
    over = threading.Event()
    site.add("/slow", lambda request: over.wait(TIMEOUT_S))
    site.add("/page", "<link rel=icon href=data:,><img src=/missing>")
    moved = site.add("/moved", lambda request: request.respond("", 302, {"Location": "/page"}))
    tab = box.call("browser.open", url=moved)["tab"]
    value_of(box, "fetch('/slow'); await fetch('/post', {method: 'POST', body: 'x'}).then(() => 0)")
    value_of(box, "fetch('http://localhost:4567/').catch(() => 0)")
    eventually(lambda: len(box.call("browser.network", tab=tab)["pending"]) == 1)
    log = box.call("browser.network", tab=tab)
    over.set()

    entries = [entry for entry in log["entries"] if entry["url"].startswith("http")]
    assert [(e["method"], e["url"].split("/")[-1], e["type"], e["status"]) for e in entries] == [
        ("GET", "moved", "document", 302),
        ("GET", "page", "document", 200),
        ("GET", "missing", "image", 404),
        ("POST", "post", "fetch", 200),
        ("GET", "", "fetch", None),
    ]
    assert entries[-1]["error"].startswith("net::ERR_")
    assert log["pending"] == [{"method": "GET", "url": "http://site.test/slow", "type": "fetch"}]


def test_browser_methods_in_a_step(box, site):
    url = site.add("/lime", coloured("lime"))
    calls = [
        ("browser.navigate", {"url": url}),
        ("browser.eval", {"expression": "'x'.repeat(1e5)"}),
        ("browser.shot", {"region": [0, 0, 4, 4]}),
        ("browser.eval", {"expression": "nothing"}),
        ("browser.close", {}),
    ]
    step = box.call("step", actions=[{"method": name, "params": params} for name, params in calls])
    loaded, evaluated, shot = step["results"]
    assert (loaded["status"], evaluated, step["url"]) == (200, {"value": "x" * 100_000}, url)
    assert picture(shot | {"data": base64.b64decode(shot["data"])}).getcolors() == [(16, LIME)]
    assert (step["failed"]["index"], step["failed"]["kind"]) == (3, "invalid_params")
    assert centre_of(picture(step), LIME)


def test_open_and_read_keep_a_page_from_the_terminal(box, site):
    page = "<meta charset=utf-8><title>a\u202eb</title><button>c\x1b[2J\x9bd</button>"
    url = site.add("/hostile", page)
    opened = box.manager.cli("open", box.id, url)
    assert re.fullmatch(rf"tab_\d+ {url} \S+\n", opened.stdout.decode())
    assert opened.returncode == 0 and "\u202e" not in opened.stdout.decode()
    for flags in [], ["--text"]:
        text = box.manager.cli("read", box.id, *flags).stdout.decode()
        assert "[2J" in text and not set(text) & set("\x1b\x9b\u202e")

    blocked = box.manager.cli("open", box.id, "--new-tab", "blocked.test")
    assert blocked.returncode == 1 and b"not allowed to reach blocked.test" in blocked.stderr
