"""The loops for OpenAI and Gemini: their real SDKs, a mock of each API, and a real desktop."""

import base64
import json
import os
import subprocess
import sys
import time

import pytest

from deskbox import Deskbox
from deskbox.adapters.gemini import GeminiAdapter
from deskbox.adapters.openai import OpenAIAdapter
from harness.manager import ROOT, Manager
from harness.site import Site
from harness.vendor import Vendor
from harness.witness import decoded, mark_in

TIMEOUT_S = 120
WARNING = "This signs a form."
CHECK = {"id": "sc_1", "code": "sensitive_domain", "message": WARNING}
DECISION = {"decision": "require_confirmation", "explanation": WARNING}
FORM = """<form method="post" action="/sign">
<input name="name" style="margin: 200px; height: 60px; border: 0; background: #ffe0c0">"""


@pytest.fixture(scope="module")
def form():
    with Site("site.test") as site:
        site.add("/", FORM)
        yield site


@pytest.fixture
def site(form):
    form.reset()
    return form


@pytest.fixture(scope="module")
def manager(form):
    with Manager(*form.flags) as started:
        yield started


@pytest.fixture
def box(manager):
    with Deskbox(manager.url, manager.token).create(allow=["site.test"]) as created:
        yield created


@pytest.fixture
def run(manager):
    def run(name, vendor, answer):
        env = {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": str(ROOT / "clients/python/src"),
            "DESKBOX_STATE_DIR": str(manager.state_dir),
            "OPENAI_API_KEY": "scripted",
            "OPENAI_BASE_URL": vendor.url,
            "GEMINI_API_KEY": "scripted",
            "GOOGLE_GEMINI_BASE_URL": vendor.url,
        }
        program = sys.executable if name.endswith(".py") else "node"
        command = [program, ROOT / "clients/examples" / name, "Sign the form.", "site.test"]
        done = subprocess.run(
            command, env=env, input=answer, capture_output=True, text=True, timeout=TIMEOUT_S
        )
        assert manager.call("session.list")["sessions"] == []
        return done

    return run


def assert_signed(done, site):
    assert (done.returncode, done.stdout) == (0, "Signed.\n"), done.stderr
    assert [line.split()[1] for line in done.stderr.splitlines()] == ["at", "warns:"], done.stderr
    assert site.next_post().body == b"name=Ada"


def assert_refused(done, site, vendor):
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("Nothing was run"), done.stderr
    assert site.posts.empty()
    assert "acknowledge" not in str(vendor.bodies)


def response(number, item):
    return {"id": f"resp_{number}", "object": "response", "status": "completed", "output": [item]}


def computer_call(number, *actions, **fields):
    call = {"type": "computer_call", "id": f"cu_{number}", "call_id": f"call_{number}"}
    return response(number, call | {"status": "completed", "actions": actions or None} | fields)


def openai_script():
    def sign(body):
        url = body["input"][0]["output"]["image_url"]
        x, y = mark_in(decoded(base64.b64decode(url.partition(",")[2])))
        click = {"type": "click", "button": "left", "x": x, "y": y}
        enter = {"type": "keypress", "keys": ["ENTER"]}
        typing = {"type": "type", "text": "Ada"}
        return computer_call(3, click, typing, enter, pending_safety_checks=[CHECK])

    address = {"type": "type", "text": "http://site.test/\n"}
    text = {"type": "output_text", "text": "Signed.", "annotations": []}
    return Vendor(
        computer_call(1, {"type": "fly"}),
        computer_call(2, {"type": "keypress", "keys": ["CTRL", "L"]}, address, {"type": "wait"}),
        sign,
        response(4, {"type": "message", "id": "msg_1", "role": "assistant", "content": [text]}),
    )


@pytest.mark.parametrize("name", ["openai_loop.py", "openai_loop.mjs"])
def test_openai_signs_a_form(run, site, name):
    with openai_script() as vendor:
        assert_signed(run(name, vendor, "y\n"), site)
    first, mistaken, _, last = vendor.bodies
    assert (first["input"], first["tools"]) == ("Sign the form.", [{"type": "computer"}])
    assert [item["type"] for item in mistaken["input"]] == ["computer_call_output", "message"]
    assert 'not "fly"' in mistaken["input"][1]["content"]
    assert last["previous_response_id"] == "resp_3"
    assert last["input"][0]["acknowledged_safety_checks"] == [CHECK]


@pytest.mark.parametrize("name", ["openai_loop.py", "openai_loop.mjs"])
def test_openai_stops_when_nobody_agrees(run, site, name):
    with openai_script() as vendor:
        assert_refused(run(name, vendor, ""), site, vendor)


def test_the_preview_with_openais_objects(box):
    import openai

    drag = {"type": "drag", "path": [{"x": 300, "y": 300}, {"x": 320, "y": 200}]}
    adapter = OpenAIAdapter(box, tool="computer_use_preview", fit=(640, 640))
    with Vendor(computer_call(1, action=drag, pending_safety_checks=[])) as vendor:
        client = openai.OpenAI(api_key="scripted", base_url=vendor.url)
        answer = client.responses.create(model="scripted", tools=adapter.tools, input="Drag.")
    assert vendor.bodies[0]["tools"][0]["display_height"] == 400
    assert [item["type"] for item in adapter.handle(answer.output)] == ["computer_call_output"]
    assert box.call("mouse.position") == {"x": 640, "y": 400}


def candidate(*parts):
    return {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]}


def function_call(name, **args):
    return {"functionCall": {"name": name, "args": args}}


def function_responses(body):
    return [part["functionResponse"] for part in body["contents"][-1]["parts"]]


def gemini_script():
    def sign(body):
        (part,) = function_responses(body)[0]["parts"]
        (blob,) = part.values()
        picture = decoded(base64.urlsafe_b64decode(blob["data"]))
        x, y = (at * 1000 // side for at, side in zip(mark_in(picture), picture.size, strict=True))
        typing = function_call("type", text="Ada", press_enter=True, safety_decision=DECISION)
        return candidate(function_call("click", x=x, y=y, intent="Focus the field."), typing)

    return Vendor(
        candidate({"text": "Trying."}, function_call("fly")),
        candidate(function_call("open_web_browser")),
        candidate(function_call("navigate", url="http://site.test/")),
        sign,
        candidate({"text": "Signed."}),
    )


def test_gemini_signs_a_form(run, site):
    with gemini_script() as vendor:
        assert_signed(run("gemini_loop.py", vendor, "y\n"), site)
    first, mistaken, *_, last = vendor.bodies
    replies = [content["parts"][0]["functionResponse"] for content in last["contents"][2::2]]
    assert ["parts" in reply for reply in replies] == [False, True, True, True]
    assert first["tools"] == [{"computerUse": {"environment": "ENVIRONMENT_BROWSER"}}]
    assert 'no action "fly"' in function_responses(mistaken)[0]["response"]["error"]
    assert [reply["response"] for reply in function_responses(last)] == [
        {"url": "http://site.test/"},
        {"url": "http://site.test/sign", "safety_acknowledgement": "true"},
    ]


def test_gemini_stops_when_nobody_agrees(run, site):
    with gemini_script() as vendor:
        assert_refused(run("gemini_loop.py", vendor, "n\n"), site, vendor)


def test_plain_contents_and_a_chat(box):
    from google import genai
    from google.genai import types

    adapter = GeminiAdapter(box)
    request = {"model": "scripted", "config": {"tools": adapter.tools}}
    with Vendor(*[candidate(function_call("take_screenshot"))] * 3) as vendor:
        client = genai.Client(api_key="scripted", http_options={"base_url": vendor.url})
        chat = client.chats.create(**request)
        answer = chat.send_message("Look.")
        parts = adapter.handle(answer.function_calls)
        chat.send_message([types.Part(**part) for part in parts])
        contents = ["Look.", answer.candidates[0].content, {"role": "user", "parts": parts}]
        client.models.generate_content(**request, contents=contents)
    assert vendor.bodies[1]["contents"] == vendor.bodies[2]["contents"]
    assert function_responses(vendor.bodies[2])[0]["response"] == {"url": "about:blank"}


def test_interactions_with_geminis_objects(box):
    from google import genai

    calls = [
        {
            "type": "function_call",
            "id": "c1",
            "name": "hover_at",
            "arguments": {"x": 500, "y": 250},
        },
        {"type": "function_call", "id": "c2", "name": "wait_5_seconds", "arguments": {}},
    ]
    adapter = GeminiAdapter(box, api="interactions")
    request = {"model": "scripted", "tools": adapter.tools}
    with Vendor(
        {"id": "i1", "status": "requires_action", "steps": calls},
        {"id": "i2", "status": "completed", "steps": []},
    ) as vendor:
        client = genai.Client(api_key="scripted", http_options={"base_url": vendor.url})
        interaction = client.interactions.create(**request, input="Hover.")
        started = time.monotonic()
        results = adapter.handle(interaction)
        assert time.monotonic() - started >= 5
        last = client.interactions.create(**request, input=results, previous_interaction_id="i1")

    assert adapter.handle(last) == []
    assert box.call("mouse.position") == {"x": 640, "y": 200}
    assert vendor.bodies[1]["tools"] == [{"type": "computer_use", "environment": "browser"}]
    assert vendor.bodies[1]["input"] == results
    assert [result["call_id"] for result in results] == ["c1", "c2"]
    assert json.loads(results[0]["result"][0]["text"]) == {"url": "about:blank"}
