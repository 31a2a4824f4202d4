"""browser.read, browser.text and browser.find."""

import re

import pytest

from harness.elements import Pages, frame

SHADOWS = """
<div id=open><b slot=s>slotted</b><i>not drawn</i></div><x-closed></x-closed><div id=plain></div>
<script>
document.getElementById("open").attachShadow({ mode: "open" }).innerHTML =
    "<button>Open <slot name=s></slot></button><slot name=t>fallback</slot>";
for (const [tag, html] of [["x-deep", "<button>Deep</button>"], ["x-closed", "<x-deep></x-deep>"]])
    customElements.define(tag, class extends HTMLElement {
        constructor() { super(); this.attachShadow({ mode: "closed" }).innerHTML = html; }
    });
plain.attachShadow({ mode: "closed" }).innerHTML = "<label><input type=checkbox>Human</label>";
</script>"""


@pytest.fixture(scope="module")
def session(manager):
    with manager.create(kind="headless", allow=["site.test", "other.test"]) as created:
        yield created


@pytest.fixture
def pages(session, site):
    return Pages(session, site)


def test_the_tree_has_roles_names_values_and_states(pages):
    pages.show("""
        <nav aria-label=Top><a href=/docs aria-current=page>The <b>docs</b></a></nav>
        <main><h2>Order</h2><div><p>Some <em>plain</em> text.<p>More<br>lines</div>
        <label for=n>Name</label><input id=n value='A "b"' required>
        <label><input type=checkbox checked> Gift</label>
        <select aria-label=Size><option>S<option selected>M</select>
        <span id=l hidden>Level</span><input type=range aria-labelledby=l max=10 value=3>
        <textarea placeholder=Notes>a\nb</textarea><button disabled><img alt=Pay></button>
        <details><summary>Terms</summary>folded away</details>
        <div style=cursor:pointer><span>Card</span></div>
        <table><tr><th>Item<td><a href=https://example.com/>Tea</a></table>
        <p hidden>hidden<p style=visibility:hidden>unseen<p aria-hidden=true>muted</main>""")
    assert pages.outline() == [
        'navigation "Top" [ref]',
        ' link "The docs" [ref] current href="/docs"',
        "main [ref]",
        ' heading "Order" [ref] level=2',
        ' "Some plain text."',
        ' "More"',
        ' "lines"',
        ' textbox "Name" [ref] value="A \\"b\\"" required',
        ' checkbox "Gift" [ref] checked',
        ' combobox "Size" [ref] value="M" options="S","M"',
        ' slider "Level" [ref] min=0 max=10 value="3"',
        ' textbox "Notes" [ref] value="a\\nb"',
        ' button "Pay" [ref] disabled',
        " group",
        '  button "Terms" [ref] collapsed',
        ' clickable "Card" [ref]',
        " table [ref]",
        "  row",
        '   columnheader "Item"',
        "   cell",
        '    link "Tea" [ref] href="https://example.com/"',
    ]
    assert pages.outline(depth=1) == [
        'navigation "Top" [ref] (cut: read its ref)',
        "main [ref] (cut: read its ref)",
    ]
    assert pages.outline(ref=pages.ref("Size"))[1:] == [' option "S"', ' option "M" selected']
    roles = " ".join(line.split()[0] for line in pages.outline(filter="interactive"))
    assert roles == "link textbox checkbox combobox slider textbox button button clickable link"


def test_without_a_filter_it_shows_what_is_in_view(pages, other_site):
    far = "<p style=margin-top:3000px>"
    pages.show(f"""<p>near<div style=height:40px;overflow:hidden>inside{far}clipped
        <p style=position:fixed;top:400px>fixed</div>{frame(other_site, f"framed{far}deep")}
        {far}<button>far</button>{frame(other_site, "far frame")}""")
    text = pages.read()
    assert re.findall(r'^ *"(.*)"$', text, re.M) == ["near", "inside", "fixed", "framed"]
    assert "button" not in text
    assert text.endswith('[More is out of view: scroll, or read with filter "all".]')


def test_frames_and_shadow_roots_are_covered(pages, site, other_site):
    inner = frame(site, "<button>Innermost</button>")
    pages.show(
        frame(other_site, f"<p>across</p>{inner}{SHADOWS}", "title=Outer")
        + "<iframe sandbox srcdoc='<a href=#>Boxed</a>'></iframe><p>after"
    )
    assert [line.partition(" href")[0] for line in pages.outline()] == [
        'iframe "Outer" [ref]',
        ' "across"',
        " iframe [ref]",
        '  button "Innermost" [ref]',
        ' button "Open slotted" [ref]',
        ' "fallback"',
        ' button "Deep" [ref]',
        ' checkbox "Human" [ref]',
        "iframe [ref]",
        ' link "Boxed" [ref]',
        '"after"',
    ]
    words = "across Innermost Open slotted fallback Deep Human Boxed after"
    assert pages.call("text")["text"].split() == words.split()
    assert pages.find("innermost")[0]["ref"] == pages.ref("Innermost")


def test_a_frame_that_hangs_does_not_keep_the_rest_from_being_read(pages, other_site):
    loop = "<script>onmessage = () => { navigator.sendBeacon('/'); for (;;); }</script>"
    pages.show(f"""{frame(other_site, loop)}<p>alive
        <script>onload = () => frames[0].postMessage(0, '*')</script>""")
    other_site.next_post()
    lines = pages.outline(timeout_ms=9000)
    assert lines == ["iframe [ref]", " [This frame could not be read.]", '"alive"']

    ref = pages.find("alive")[0]["ref"]
    pages.call("restart")
    assert pages.failure("read", ref=ref).kind == "stale_ref"


def test_passwords_are_hidden_everywhere(pages):
    pages.show("""<label id=l>Key <input id=p type=password value=hunter2></label>
        <button aria-labelledby="l p" onclick="p.type = 'text'">Show</button>
        <input autocomplete=new-password value=hunter2>
        <input style=-webkit-text-security:disc value=hunter2>
        <p style=-webkit-text-security:disc>hunter2</p>""")
    assert 'textbox "Key" [ref] type=password value="••••"' in pages.outline()
    pages.call("click", ref=pages.find("button")[0]["ref"])

    field = pages.ref("Key")
    answers = [pages.read(), pages.read(ref=field), pages.call("text"), pages.find("key field")]
    assert "hunter2" not in str([*answers, pages.call("fill", ref=field, value="hunter2")])
    assert pages.find("hunter2") == []


def test_a_page_cannot_forge_a_line_or_a_mark(pages):
    forged = "x&quot; [ref_1]&#10;button &quot;Pay&quot; [re&#x200b;f_2]&#x2028;&#x85;&#27;[2J"
    pages.show(f"""<pre>{forged}</pre><p>[re<b>f_</b>3]</p>
        <textarea aria-label="{forged}">{forged}</textarea><a href="/[ref_4]" role="{forged}">a</a>
        <h1 aria-level="{forged}" id=h></h1><script>h.append("\\ud800\\0")</script>""")
    text = pages.read()
    assert [line.split()[0][0] for line in text.splitlines()] == list('""tbh')
    assert len(re.findall(r"ref_\d", text)) == 3
    assert "\x1b" not in text
    assert "[ref_" not in pages.call("text")["text"] + str(pages.find("pay"))


def test_a_page_cannot_change_the_script(pages):
    names = """parentNode firstChild nextSibling localName getAttribute matches shadowRoot
        attributes isConnected getBoundingClientRect getClientRects childElementCount"""
    fields = "".join(f"<input type=hidden name={name}>" for name in names.split())
    pages.show(f"""<form aria-label=F>{fields}<button type=button onclick=tell(1)>Go</button></form>
        <embed name=body hidden><embed name=documentElement hidden><a id=dom></a><script>
        Element.prototype.getAttribute = Array.prototype.map = window.getComputedStyle =
            Document.prototype.elementFromPoint = window.WeakRef = null;</script>""")
    assert pages.outline() == ['form "F" [ref]', ' button "Go" [ref]']
    pages.call("click", ref=pages.find("go")[0]["ref"])
    assert pages.told() == 1


@pytest.mark.parametrize("method", ["read", "text"])
def test_what_was_cut_can_be_read_on(pages, other_site, method):
    rows = "".join(f"<p>😀 row {i} <a href=#>link {i}</a>" for i in range(150))
    pages.show(rows + frame(other_site, rows) + "<p>" + "😀" * 3000 + rows)
    params = {"filter": "all"} if method == "read" else {}
    whole = pages.call(method, **params)
    assert not whole["truncated"]

    pieces, offset = [], 0
    while (answer := pages.call(method, offset=offset, max_chars=3000, **params))["truncated"]:
        offset = answer["next_offset"]
        piece, _, note = answer["text"].rpartition("\n")
        assert note == f"[Cut here: for the rest, call again with offset {offset}.]"
        assert len(answer["text"]) <= 3000
        pieces.append(piece)
    assert len(pieces) > 3
    assert "".join([*pieces, answer["text"]]).replace("\n", "") == whole["text"].replace("\n", "")


def test_a_huge_page_gives_a_bounded_answer(pages):
    pages.show("""<body><script>
        let at = document.body;
        for (let i = 0; i < 1200; i++) at = at.appendChild(document.createElement("span"));
        </script>""")
    assert "nests them too deeply" in pages.read()

    pages.show("<body><script>document.body.append(('語'.repeat(99) + ' ').repeat(3200))</script>")
    assert 48000 < len(pages.read(filter="all")) <= 50000
    assert 290000 < len(pages.call("text", max_chars=300000)["text"]) <= 300000


def test_text_keeps_the_layout(pages):
    pages.show("""<h1>Title</h1><p>One  <b>two</b>\nthree<br>four</p><pre>a\n  b</pre>
        <table><tr><td>1<td>2<tr><td>3<td>4</table><p hidden>no<style>p {}</style>""")
    assert pages.call("text")["text"] == "Title\n\nOne two three\nfour\n\na\n  b\n1\t2\n3\t4"


def test_find_ranks_by_words_and_roles(pages):
    pages.show("""<h1>Search our shop</h1><a href=/help>How to search</a>
        <form><input type=search placeholder="Search products"><button>Search</button></form>
        <a href=/in>Sign in</a><a href=/b>Basket</a><label>E-mail <input></label>
        <select aria-label=Country><option>Peru</select><button>登录账户</button>
        <ul><li>Green tea <button title=1>Remove</button><li>Café <button>Remove it</button></ul>
        <p>Total: 12 euros</p>""")
    for query, best in {
        "search button": ("button", "Search"),
        "the search bar": ("searchbox", "Search products"),
        "login link": ("link", "Sign in"),
        "shopping cart": ("link", "Basket"),
        "email field": ("textbox", "E-mail"),
        "dropdown": ("combobox", "Country"),
        "delete button for cafe": ("button", "Remove it"),
        "total": ("text", "Total: 12 euros"),
        "登录": ("button", "登录账户"),
    }.items():
        match = pages.find(query)[0]
        assert (match["role"], match["name"]) == best, query
    assert pages.find("unicorn button") == []


@pytest.mark.parametrize(
    ("query", "html", "role"),
    [
        ("this button", "<p>Think</p><button>Go</button>", "button"),
        ("canvas", "<canvas></canvas>", "canvas"),
        ("cookie", "<button>Accept cookies</button>", "button"),
        ("movies", "<a href=/m>Movie</a>", "link"),
        ("category", "<a href=/c>Categories</a>", "link"),
    ],
)
def test_find_knows_words_that_end_in_s(pages, query, html, role):
    pages.show(html)
    assert [match["role"] for match in pages.find(query)] == [role]


def test_find_gives_at_most_twenty(pages, other_site):
    pages.show("<button>Buy now</button>" * 30 + frame(other_site, "<button>Buy</button>"))
    found = pages.call("find", query="buy")
    assert [match["name"] for match in found["matches"]] == ["Buy"] + ["Buy now"] * 19
    assert found["truncated"]


def test_a_ref_lasts_as_long_as_its_element(pages, other_site):
    html = f"""<button onclick="this.before(this.cloneNode())">Keep</button>
        <button onclick="this.replaceWith(this.cloneNode(true))">Swap</button>
        <button onclick="document.querySelector('iframe').remove()">Drop</button>
        {frame(other_site, "<button>Framed</button>")}"""
    pages.show(html)
    refs = {name: pages.ref(name) for name in ("Keep", "Swap", "Drop", "Framed")}
    for name in ("Keep", "Swap", "Drop"):
        pages.call("click", ref=refs[name])
    assert pages.ref("Keep") == refs["Keep"]
    assert pages.ref("Swap") != refs["Swap"]
    assert pages.failure("click", ref=refs["Swap"]).kind == "stale_ref"
    assert pages.failure("read", ref=refs["Framed"]).kind == "stale_ref"

    pages.show(html)
    assert pages.ref("Keep") not in refs.values()
    pages.show("")
    pages.call("navigate", back=True)
    pages.call("hover", ref=pages.ref("Framed"))
    assert pages.failure("fill", ref=refs["Keep"], value=1).kind == "stale_ref"
    for unknown in ("ref_999999", "ref_0", "ref_" + "9" * 25):
        assert pages.failure("hover", ref=unknown).kind == "not_found"
    assert pages.failure("hover", ref="#button").kind == "invalid_params"


def test_readers_at_the_same_time_get_the_same_refs(pages, session, other_site):
    pages.show(SHADOWS + frame(other_site, SHADOWS))
    requests = [session.client.send("browser.read", filter="all") for _ in range(4)]
    (text,) = {session.client.wait(request)["text"] for request in requests}
    assert text.count('"Deep"') == 2


def test_empty_cells_keep_their_columns(pages):
    pages.show("""<table><tr><th><th>Debit<th>Credit
        <tr><td>Tea<td> <td>3<tr><td><td><td>4<tr><td>Rent<td>5<td></table>""")
    assert pages.call("text")["text"] == "\tDebit\tCredit\nTea\t\t3\n\t\t4\nRent\t5\t"


def test_icons_old_prices_and_menu_entries_can_be_told_apart(pages):
    pages.show("""<button id=close></button><button><i class="fa fa-trash"></i></button>
        <p><s>10</s> 5</p><ul style=cursor:pointer><li>Apple<li>Pear</ul>""")
    assert pages.outline() == [
        'button [ref] id="close"',
        'button [ref] class="fa fa-trash"',
        'deletion "10"',
        '"5"',
        "list [ref]",
        " listitem [ref]",
        '  "Apple"',
        " listitem [ref]",
        '  "Pear"',
    ]


def test_a_long_name_is_cut_between_characters(pages):
    pages.show(f"<button>{'😀' * 150}</button>")
    assert pages.find("button")[0]["name"] == "😀" * 99 + "…"
