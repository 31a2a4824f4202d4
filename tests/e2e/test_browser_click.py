"""browser.click, browser.hover and browser.scroll_to, and the rectangles of browser.find."""

import pytest

from harness.elements import Pages, frame, publish
from harness.waiting import eventually

GAP = "<div style=height:2000px></div>"

# Small, so that a few pixels of error miss it.
DOT = """<button aria-label=Dot onclick="tell(event.isTrusted)"
    style="width:6px;height:6px;padding:0;border:0;margin:30px"></button>"""


@pytest.fixture(scope="module")
def desktop(manager):
    with manager.create(allow=["site.test", "other.test"]) as created:
        yield created


@pytest.fixture
def pages(desktop, site):
    return Pages(desktop, site)


def nested_dot(site, other_site):
    style = (
        "border:7px solid;padding:5px;width:400px;height:300px;transform:rotate(20deg) scale(.8)"
    )
    inner = frame(site, GAP + DOT + GAP, "style=zoom:1.25")
    return GAP + frame(other_site, GAP + inner + GAP, f'style="{style}"') + GAP


def assert_dot_is_hit(pages):
    """By browser.click, by the mouse at the point that it names, and by the mouse in the rect."""
    x, y = pages.call("click", ref=pages.ref("Dot"))["point"]
    assert pages.told() is True
    pages.session.call("mouse.click", x=x, y=y)
    assert pages.told() is True

    match = pages.find("dot")[0]
    x, y, width, height = match["rect"]
    assert match["visible"]
    pages.session.call("mouse.click", x=x + width // 2, y=y + height // 2)
    assert pages.told() is True


def test_through_scrolled_and_transformed_frames(pages, site, other_site):
    pages.show(nested_dot(site, other_site))
    (far,) = pages.find("dot")
    assert not far["visible"]
    assert far["rect"][1] > 800
    assert_dot_is_hit(pages)


def test_in_a_zoomed_page(pages, site, other_site):
    pages.show(nested_dot(site, other_site))
    pages.session.call("keyboard.press", keys="ctrl+plus", repeat=3)
    try:
        eventually(lambda: pages.call("eval", expression="devicePixelRatio")["value"] == 1.5)
        assert_dot_is_hit(pages)
    finally:
        pages.session.call("keyboard.press", keys="ctrl+0")
        eventually(lambda: pages.call("eval", expression="devicePixelRatio")["value"] == 1)


def test_in_a_pop_up_that_a_click_then_closes(pages, site):
    url = publish(
        site, DOT + "<button onclick=window.close()>Done</button><script>tell(0)</script>"
    )
    features = "left=300,top=200,width=400,height=300"
    pages.show(f"""<button onclick="window.open('{url}', '', '{features}')">Open</button>""")
    opener = pages.ref("Open")
    pages.call("click", ref=opener)
    pages.told()
    eventually(lambda: pages.find("dot"))
    pages.session.call("screen.wait")
    assert_dot_is_hit(pages)

    assert pages.read(ref=opener).startswith('button "Open"')
    done = pages.ref("Done")
    pages.call("click", ref=done)
    eventually(lambda: len(pages.call("tabs")["tabs"]) == 1)
    assert pages.failure("click", ref=done).kind == "stale_ref"


def test_in_a_headless_session(manager, site, other_site):
    with manager.create(kind="headless", allow=["site.test", "other.test"]) as session:
        pages = Pages(session, site)
        pages.show(nested_dot(site, other_site))
        assert_dot_is_hit(pages)


def test_a_ref_brings_its_tab_to_the_front(pages):
    pages.show(DOT)
    ref = pages.ref("Dot")
    pages.call("open")
    first, second = (tab["tab"] for tab in pages.call("tabs")["tabs"])
    assert first in pages.failure("click", ref=ref, tab=second).message
    pages.call("click", ref=ref)
    assert pages.told() is True
    assert [tab["active"] for tab in pages.call("tabs")["tabs"]] == [True, False]
    pages.call("close", tab=second)


def test_buttons_counts_and_modifiers(pages):
    pages.show("""<button oncontextmenu="return false" ondblclick="tell('double')"
        onmousedown="tell([event.button, event.detail, event.ctrlKey, event.shiftKey])">
        B</button>""")
    ref = pages.ref("B")
    pages.call("click", ref=ref, count=2, modifiers="Ctrl+shift")
    assert [pages.told() for _ in range(3)] == [[0, 1, True, True], [0, 2, True, True], "double"]
    pages.call("click", ref=ref, button="right")
    assert pages.told() == [2, 1, False, False]
    assert '"hyper"' in pages.failure("click", ref=ref, modifiers="ctrl+hyper").message


def test_modifiers_have_the_names_that_the_mouse_knows(pages):
    pages.show("""<button onmousedown="tell(
        ['Alt', 'Control', 'Meta', 'Shift'].filter(key => event.getModifierState(key)))">
        B</button>""")
    ref = pages.ref("B")
    chords = {"windows": ["Meta"], "OS+AltRight": ["Alt", "Meta"], "Control_L": ["Control"]}
    for chord, held in chords.items():
        pages.call("click", ref=ref, modifiers=chord)
        assert pages.told() == held
    assert '"shifty"' in pages.failure("click", ref=ref, modifiers="shifty").message


def test_what_is_in_the_way_is_named(pages, other_site):
    pages.show(f"""{frame(other_site, "<button onclick=tell('under')>Under</button>")}
        <div role=dialog aria-label=Cookies style="position:fixed;inset:0">
        <div id=veil style=height:100%></div><button onclick="this.parentNode.remove()"
        style=position:fixed;right:0;top:0>Accept</button></div><button disabled>Off</button>""")
    under = pages.ref("Under")
    error = pages.failure("click", ref=under)
    assert f'{under} is covered by <div id="veil"> in dialog "Cookies"' in error.message

    pages.call("click", ref=pages.ref("Accept"))
    assert "is disabled" in pages.failure("click", ref=pages.ref("Off")).message
    pages.call("click", ref=under)
    assert pages.told() == "under"


def test_awkward_elements_are_reached(pages):
    pages.show(f"""<body onclick="event.target.id && tell(event.target.id)">
        <p style=width:12em>Some words come first <a href=#0 id=Wrapped>Wrapped link</a></p>
        <label><input type=checkbox id=Styled hidden>Styled</label><x-y></x-y>
        <a href=#0 style=display:contents id=Contents>Contents</a>
        <iframe sandbox srcdoc="<input type=checkbox title=Boxed>"></iframe>
        <div style="position:fixed;top:30%;height:40%;width:100%"></div>
        {GAP}<button id=Barred>Barred</button>{GAP}<script>
        customElements.define("x-y", class extends HTMLElement {{}});
        document.querySelector("x-y").attachShadow({{ mode: "closed" }}).innerHTML =
            `<button onclick="tell('Closed')">Closed</button>`;</script>""")
    pages.call("click", ref=pages.ref("Boxed"))
    assert ' checkbox "Boxed" [ref] checked focused' in pages.outline()
    for name in ("Wrapped link", "Styled", "Closed", "Contents", "Barred"):
        pages.call("click", ref=pages.ref(name))
        assert pages.told() == name.split()[0]


def test_a_moving_element_is_awaited(pages):
    pages.show("""<button id=b onclick="tell(b.getAnimations().length)">Slide</button>
        <button onclick="b.animate({ translate: ['0 600px', '0 0'] }, 400)">Start</button>""")
    slide = pages.ref("Slide")
    pages.call("click", ref=pages.ref("Start"))
    pages.call("click", ref=slide)
    assert pages.told() == 0


def test_a_click_that_opens_a_dialog_or_a_page_succeeds(pages, site):
    never = site.add("/never", lambda handler: handler.rfile.read(1))
    pages.show(f"""<button onclick="tell(confirm('Sure?'))">Ask</button>
        <a href={publish(site, f"<a href={never}>Hang</a>")}>Next</a>""")
    ask = pages.ref("Ask")
    pages.call("click", ref=ask)
    assert pages.failure("click", ref=ask).kind == "dialog_open"
    pages.call("dialog", accept=True)
    assert pages.told() is True

    pages.call("click", ref=pages.ref("Next"))
    eventually(lambda: "Hang" in pages.read())
    pages.call("click", ref=pages.ref("Hang"))
    eventually(lambda: any(request.path == "/never" for request in site.requests))


def test_hover_and_scroll_to(pages):
    pages.show(f"""<style>nav:not(:hover) a {{ display: none }}</style>
        <nav><button>Menu</button><a href=#0 onclick=tell(1)>Entry</a></nav>
        {GAP}<h2>End</h2>{GAP}""")
    assert "Entry" not in pages.read()
    pages.call("hover", ref=pages.ref("Menu"))
    entry = pages.ref("Entry")
    pages.call("click", ref=entry)
    assert pages.told() == 1

    _, y = pages.call("scroll_to", ref=pages.ref("End"))["point"]
    assert 300 < y < 550
    assert pages.read().startswith('heading "End"')
    pages.call("hover", ref=pages.ref("End"))
    assert "is not visible" in pages.failure("click", ref=entry).message
