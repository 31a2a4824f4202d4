"""browser.fill and browser.upload."""

import pytest

from harness.elements import Pages, frame
from harness.manager import ROOT

# Each field is controlled, so only a change that React has seen lasts, and reaches `state`.
REACT_FORM = """<div id=root></div>
<script src=/react.js></script><script src=/react-dom.js></script>
<script>
const h = React.createElement;
function Form() {
    const [state, setState] = React.useState({ Name: "old", Gift: false, Size: "s", Ship: "Sea" });
    window.state = state;
    const set = (name, read) => (event) => setState({ ...state, [name]: read(event.target) });
    const field = (tag, name, more, ...children) => h(tag, { "aria-label": name,
        value: state[name] ?? "", onChange: set(name, (t) => t.value), ...more }, ...children);
    const radio = (name) => h("input", { type: "radio", name: "ship", "aria-label": name,
        checked: state.Ship === name, onChange: set("Ship", () => name) });
    return h("form", null, field("input", "Name"), field("textarea", "Notes"),
        field("input", "Code", { onChange: set("Code", (t) => t.value.toUpperCase()) }),
        field("input", "Count", { type: "number" }), field("input", "Day", { type: "date" }),
        field("input", "Level", { type: "range" }), radio("Sea"), radio("Air"),
        field("select", "Size", {}, h("option", { value: "s" }, "Small"),
            h("option", { value: "l" }, "Large")),
        h("input", { type: "checkbox", "aria-label": "Gift", checked: state.Gift,
            onChange: set("Gift", (t) => t.checked) }));
}
ReactDOM.flushSync(() => ReactDOM.createRoot(root).render(h(Form)));
</script>"""

PICKERS = """<script>
const report = async ({ files }) =>
    tell(await Promise.all([...files].map(async (file) => [file.name, await file.text()])));
const choose = () => Object.assign(document.createElement("input"),
    { type: "file", onchange() { report(this); } }).click();
</script><input type=file aria-label=One onchange=report(this)>
<label>Many<input type=file multiple hidden onchange=report(this)></label>
<button onclick=choose()>Attach</button><button>Idle</button><input aria-label=Text>"""


@pytest.fixture(scope="module")
def session(manager):
    with manager.create(kind="headless", allow=["site.test", "other.test"]) as created:
        created.output("echo -n 1 >/tmp/a.txt; echo -n 2 >'/tmp/é b'; mkfifo /tmp/fifo")
        yield created


@pytest.fixture
def pages(session, site):
    return Pages(session, site)


def fill(pages, name, value):
    return pages.call("fill", ref=pages.ref(name), value=value).get("value")


def test_react_takes_the_values(pages, site):
    for name in ("react", "react-dom"):
        script = ROOT / f"node_modules/{name}/umd/{name}.production.min.js"
        site.add(f"/{name}.js", script.read_bytes())
    pages.show(REACT_FORM)
    texts = {"Name": "测试 😀", "Notes": "a\nb", "Day": "2030-12-31"}
    others = {"Count": 1.5, "Level": 70, "Size": "large", "Gift": True, "Air": True}
    for name, value in (texts | others).items():
        fill(pages, name, value)
    assert fill(pages, "Code", "abc") == "ABC"
    assert fill(pages, "Gift", True) == "true"
    assert pages.call("eval", expression="state")["value"] == texts | {
        "Code": "ABC",
        "Count": "1.5",
        "Level": "70",
        "Size": "l",
        "Gift": True,
        "Ship": "Air",
    }

    assert (fill(pages, "Name", ""), fill(pages, "Gift", False)) == ("", "false")
    assert pages.call("eval", expression="[state.Name, state.Gift]")["value"] == ["", False]


def test_editors_and_widgets_in_a_frame(pages, other_site):
    html = """<div contenteditable aria-label=Body oninput=tell(this.innerText)><b>old</b></div>
        <div contenteditable aria-label=Model id=model>old</div>
        <div role=switch aria-label=Dark onclick="this.ariaChecked = true">o</div>
        <select multiple aria-label=Tags><option selected>a<option>b<option>c</select>
        <input aria-label=Alarm onchange=alert(1)><script>
        model.addEventListener("beforeinput", (event) => {
            event.preventDefault();
            model.textContent = `(${event.data})`;
        });</script>"""
    pages.show(frame(other_site, html))
    assert fill(pages, "Body", "<i>new</i>") == pages.told() == "<i>new</i>"
    assert fill(pages, "Body", "one\ntwo") == "one\ntwo"
    assert fill(pages, "Body", "") == ""
    assert fill(pages, "Model", "new") == "(new)"
    assert fill(pages, "Dark", True) == "true"
    assert fill(pages, "Tags", ["b", "c"]) == "b, c"
    assert fill(pages, "Alarm", "x") is None
    pages.call("dialog", accept=True)


def test_a_value_that_does_not_fit_changes_nothing(pages):
    pages.show("""<input title=Short maxlength=3 value=abc>
        <input title=Day type=date value=2030-01-01>
        <input title=Count type=number value=1><input title=Level type=range max=10>
        <input title=Fixed readonly><input title=Off disabled><input title=File type=file>
        <select title=Size><option>S<option disabled>M</select><button>Go</button>
        <input title=Radio type=radio checked><input title=Box type=checkbox>""")
    before = pages.read()
    for name, value, reason in [
        ("Short", "abcd", "at most 3 characters"),
        ("Short", "a\nb", "one line"),
        ("Short", ["a"], "not a list"),
        ("Short", {"a": 1}, "must be a string"),
        ("Day", "31/12/2030", "such as 2030-12-31"),
        ("Count", "many", "takes a number"),
        ("Level", 11, "from 0 to 10"),
        ("Fixed", "x", "read-only"),
        ("Off", "x", "disabled"),
        ("File", "/tmp/a.txt", "browser.upload"),
        ("Size", "XL", 'no option "XL", only "S","M"'),
        ("Size", "M", "disabled"),
        ("Go", "x", "browser.click"),
        ("Radio", False, "another of its group"),
        ("Box", "maybe", "true or false"),
    ]:
        error = pages.failure("fill", ref=pages.ref(name), value=value)
        assert error.kind == "invalid_params"
        assert reason in error.message
    assert pages.read() == before


@pytest.mark.parametrize("is_framed", [False, True])
def test_upload(pages, other_site, is_framed):
    pages.show(frame(other_site, PICKERS) if is_framed else PICKERS)
    pages.call("upload", ref=pages.ref("One"), paths=["/tmp/a.txt"])
    assert pages.told() == [["a.txt", "1"]]
    assert 'type=file value="a.txt"' in pages.read()
    pages.call("upload", ref=pages.ref("Many"), paths=["/tmp/a.txt", "/tmp/é b"])
    assert pages.told() == [["a.txt", "1"], ["é b", "2"]]
    pages.call("upload", ref=pages.ref("Attach"), paths=["/tmp/é b"])
    assert pages.told() == [["é b", "2"]]


def test_an_upload_that_cannot_work_says_why(pages):
    pages.show(PICKERS)
    for name, paths, kind, reason in [
        ("One", ["/tmp/none"], "file_not_found", "/tmp/none"),
        ("One", ["a.txt"], "invalid_path", "not absolute"),
        ("One", ["/tmp"], "is_directory", "/tmp"),
        ("One", ["/tmp/fifo"], "invalid_path", "regular file"),
        ("One", ["/tmp/a.txt"] * 2, "invalid_params", "takes one path"),
        ("Attach", ["/tmp/a.txt"] * 2, "invalid_params", "takes one path"),
        ("Text", ["/tmp/a.txt"], "invalid_params", "not a file input"),
        ("Idle", ["/tmp/a.txt"], "invalid_params", "asked for no file"),
    ]:
        error = pages.failure("upload", ref=pages.ref(name), paths=paths)
        assert (error.kind, reason in error.message) == (kind, True), error


def test_a_field_behind_a_modal_dialog_is_refused(pages):
    pages.show("""<input aria-label=Name id=behind value=old>
        <dialog aria-label=Sure id=sure><input aria-label=Reason></dialog>""")
    ref = pages.ref("Name")
    pages.call("eval", expression="sure.showModal()")
    assert 'is behind dialog "Sure"' in str(pages.failure("fill", ref=ref, value="new"))
    assert pages.call("eval", expression="behind.value")["value"] == "old"
    assert fill(pages, "Reason", "none") == "none"


def test_an_editor_answers_with_all_of_its_lines(pages):
    pages.show("<div contenteditable aria-label=Body></div>")
    text = "\n".join(["x" * 110] * 4)
    assert fill(pages, "Body", text) == text
