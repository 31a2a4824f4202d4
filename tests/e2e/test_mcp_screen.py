"""`deskbox mcp`: the tools that need a screen, on one that is too large for a model."""

import asyncio
import json
import re
import shlex

import pytest

from harness.manager import DESKBOX, Session
from harness.mcp_server import McpServer, Result, reaching
from harness.waiting import eventually

SHOWN = (1456, 819)
PAGE = """<!doctype html><title>Form</title><body style="margin: 0; height: 3000px">
<label>Name <input id=field></label> <label><input type=checkbox id=box> Agree</label>
<input type=file id=file aria-label=Papers> <a href="/next">Onward</a>
<button style="position: absolute; left: 1500px; top: 700px; width: 40px; height: 40px;
  border: 0; background: #f00" aria-label="Target" onclick="hits++"></button>
<script>
  var hits = 0, seen = [];
  for (const type of ["mousedown", "mouseup"])
    addEventListener(type, (event) => seen.push([event.screenX, event.screenY]));
  console.log("Ready");
</script>"""


@pytest.fixture(scope="module")
def server(manager, sites):
    sites[0].add("/", PAGE)
    sites[0].add("/next", "<title>Next</title>Arrived <img src='http://other.test/a.png'>")
    flags = [
        "--size",
        "1920x1080",
        "--expose",
        f"3000=127.0.0.1:{sites[0].servers[80].server_port}",
    ]
    with McpServer(*flags, "--url", "http://localhost:3000", env=reaching(manager)) as started:
        assert '"title":"Form"' in started.use("browser", action="tabs").text
        yield started


@pytest.fixture
def page(server):
    server.use("browser", action="navigate", url="http://localhost:3000/")
    return server


@pytest.fixture(scope="module")
def box(manager, server):
    session = Session(manager, manager.call("session.get", session=server.session_id()))
    yield session
    session.client.close()


def value_of(server, expression):
    text = server.use("browser", action="eval", expression=expression).text
    return json.loads(text.removeprefix("value: "))


def find(server, query):
    return json.loads(server.use("browser", action="find", query=query).text.splitlines()[1])


def test_the_official_client_gets_a_fitted_picture(manager, box):
    import jsonschema
    from mcp import Client, StdioServerParameters

    flags = ["mcp", "--session", box.id, "--fit", "800x800"]
    command = StdioServerParameters(command=str(DESKBOX), args=flags, env=reaching(manager))

    async def converse():
        async with Client(command) as client:
            tools = (await client.list_tools()).tools
            return tools, await client.call_tool("computer", {"action": "screenshot"})

    tools, result = asyncio.run(converse())
    assert " ".join(tool.name for tool in tools) == "computer browser shell files ask_person wait"
    for tool in tools:
        jsonschema.Draft202012Validator.check_schema(tool.input_schema)
    assert Result(result.model_dump(by_alias=True)).image.size == (800, 450)


def test_points_are_those_of_the_picture(page):
    x, y, width, height = find(page, "Target button")["rect"]
    middle = {"x": x + width // 2, "y": y + height // 2}
    image = page.use("computer", action="click", **middle).image
    assert image.size == SHOWN
    assert image.getpixel((x + 4, y + 4)) == (255, 0, 0)
    assert value_of(page, "seen = [], hits") == 1

    detail = page.use("computer", action="zoom", region=[x + 3, y + 3, 24, 24]).image
    assert detail.getcolors() == [(819 * 819, (255, 0, 0))]
    page.use("computer", action="drag", path=[[364, 364], [728, 546]])
    page.use("computer", action="mouse_down", x=91, y=455)
    page.use("computer", action="mouse_up", x=182, y=455)
    assert value_of(page, "seen") == [[480, 480], [960, 720], [120, 600], [240, 600]]
    page.use("computer", action="scroll", x=500, y=500, dy=2)
    assert value_of(page, "scrollY") > 0


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"action": "click", "x": 1456, "y": 0}, "outside the screenshot, which is 1456x819"),
        ({"action": "move", "x": 2**63 - 1, "y": 0}, "outside the screenshot"),
        ({"action": "click", "coordinate": [1, 1]}, "click(x, y, button?, count?, modifiers?)"),
        ({"action": "drag", "path": [[1], [2]]}, "[x, y] pairs"),
        ({"action": "zoom", "region": [1, 1, 2**63 - 1, 1]}, "within the screenshot"),
        ({"action": "key", "keys": "nonesuch"}, "nonesuch"),
    ],
)
def test_bad_input(server, arguments, complaint):
    assert complaint in server.refusal("computer", **arguments)


def test_calls_sent_together_run_in_order(page):
    page.use("computer", action="set_clipboard", text="ü")
    assert page.use("computer", action="get_clipboard").text == 'text: "ü"'
    page.begin("browser", action="click", ref=find(page, "Name field")["ref"])
    page.begin("computer", action="type", text="a")
    page.begin("computer", action="key", keys="ctrl+v")
    page.begin("computer", action="type", text="b")
    page.begin("computer", action="wait", ms=1)
    assert value_of(page, "field.value") == "aüb"


def test_browser(page):
    def browser(action, **arguments):
        return page.use("browser", action=action, **arguments).text

    tree = browser("read", filter="interactive")
    refs = dict(re.findall(r'"(\w+)".*\[(ref_\d+)\]', tree))
    browser("fill", ref=refs["Name"], value="Ada")
    browser("fill", ref=refs["Agree"], value="true")
    browser("upload", ref=refs["Papers"], paths=["/etc/passwd"])
    assert value_of(page, "[field.value, box.checked, file.files.length]") == ["Ada", True, 1]
    assert '"text":"Ready"' in browser("console")

    text = browser("click", ref=refs["Onward"])
    assert 'title: "Next"' in text
    assert 'blocked these hosts: ["other.test"]' in text
    assert "Arrived" in browser("text")
    assert refs["Name"] in page.refusal("browser", action="click", ref=refs["Name"])
    assert 'title: "Form"' in browser("back")
    assert page.use("browser", action="open", screenshot=True).image.size == SHOWN
    assert 'title: "Form"' in browser("close")


def test_a_photograph_comes_as_a_jpeg(page):
    noise = """{
      const canvas = document.createElement("canvas"), image = new ImageData(1900, 900);
      Object.assign(canvas, { width: 1900, height: 900 });
      for (let i = 0; i < image.data.length; i++) image.data[i] = Math.random() * 256;
      canvas.getContext("2d").putImageData(image, 0, 0);
      document.body.replaceChildren(canvas);
    }"""
    page.use("browser", action="eval", expression=noise)
    result = page.use("computer", action="wait", ms=1)
    assert (result.blocks[1]["mimeType"], result.image.size) == ("image/jpeg", SHOWN)
    assert len(json.dumps(result.blocks)) < 1_000_000


def test_the_command_for_a_person_survives_a_shell(manager, box, tmp_path):
    program, state = tmp_path / "my programs" / "deskbox", tmp_path / "it's $HOME"
    program.parent.mkdir()
    program.symlink_to(DESKBOX.resolve())
    state.symlink_to(manager.state_dir)
    with McpServer("--session", box.id, "--state-dir", state, env={}, program=program) as server:
        asked = server.ask("ask_person", message="Please sign in.")
    eventually(lambda: box.call("control.get")["request"] is None)
    words = shlex.split(re.search(r"terminal: (.*)", asked.text)[1])
    assert words == [str(program), "watch", "--control", box.id, "--state-dir", str(state)]


@pytest.mark.parametrize(
    ("flags", "env"), [(("--state-dir", "state"), {}), ((), {"DESKBOX_STATE_DIR": "state"})]
)
def test_the_command_for_a_person_works_in_any_directory(manager, box, tmp_path, flags, env):
    program, state = tmp_path / "bin" / "deskbox", tmp_path / "state"
    program.parent.mkdir()
    program.symlink_to(DESKBOX.resolve())
    state.symlink_to(manager.state_dir)
    there = {"prefix": ("env", "-C", tmp_path), "program": "bin/deskbox"}
    with McpServer("--session", box.id, *flags, env=env, **there) as server:
        asked = server.ask("ask_person", message="Please sign in.")
    eventually(lambda: box.call("control.get")["request"] is None)
    words = shlex.split(re.search(r"terminal: (.*)", asked.text)[1])
    assert words == [str(program), "watch", "--control", box.id, "--state-dir", str(state)]


def test_asking_a_person(manager, server, box):
    assert server.ask("ask_person", message="x" * 2000).is_error
    asked = server.ask("ask_person", message="Please sign in.")
    assert eventually(lambda: box.call("control.get")["request"])["message"] == "Please sign in."
    command = re.search(r"terminal: \S+ (.*)", asked.text)[1].split()
    url = manager.cli(*command).stdout.decode().strip()
    assert url == box.info["control_url"]

    ticket = url.partition("ticket=")[2]
    with manager.connect(token=ticket) as person:
        person.call("control.take")
        assert "ask_person" in server.refusal("computer", action="key", keys="a")
        person.call("control.release")
    done = server.use("wait", handle=asked.handle)
    assert done.text.startswith("The person has handed control back.")
    assert done.image.size == SHOWN

    asked = server.ask("ask_person", message="Never mind.")
    eventually(lambda: box.call("control.get")["request"])
    server.use("wait", handle=asked.handle, stop=True)
    eventually(lambda: box.call("control.get")["request"] is None)

    shown = set(re.findall(re.escape(box.id) + r"\.(\w+)\.", json.dumps(server.heard)))
    assert shown == {"view"}
