"""The agent loops for Claude, with Anthropic's real SDKs and a scripted API."""

import subprocess
import sys

import pytest

from harness.claude import picture, tool_use, words
from harness.manager import ROOT, Manager, clean_environment
from harness.messages import message, say
from harness.pixels import find_colour
from harness.site import Site
from harness.vendor import Vendor

TIMEOUT_S = 300
GREEN = (0x00, 0xC0, 0x40)
PAGE = """<html style="height: 100%" onclick="style.background = '#00c040'">"""


def turn(*calls):
    blocks = [tool_use(*call, id=f"toolu_{number}") for number, call in enumerate(calls)]
    return message(None, "tool_use") | {"content": blocks}


SCRIPT = [
    turn(
        ("key", {"text": "ctrl+l"}, "computer"),
        ("type", {"text": "http://site.test/\n"}, "computer"),
    ),
    turn(("left_click", {"coordinate": [5000, 400]}, "computer"), ("screenshot", {}, "computer")),
    turn(("left_click", {"coordinate": [640, 400]}, "computer"), ("screenshot", {}, "computer")),
    turn(
        ("str_replace_based_edit_tool", {"command": "create", "path": "/tmp/a", "file_text": "hi"}),
        ("bash", {"command": "cat /tmp/a"}),
    ),
    say("The page is green."),
]


@pytest.mark.parametrize(("program", "suffix"), [(sys.executable, "py"), ("node", "mjs")])
def test_the_loop_does_a_task_and_cleans_up(program, suffix):
    with Site("site.test") as site, Manager(*site.flags) as manager, Vendor(*SCRIPT) as vendor:
        site.add("/", PAGE)
        env = clean_environment(
            ANTHROPIC_BASE_URL=vendor.url,
            ANTHROPIC_API_KEY="none",
            DESKBOX_STATE_DIR=str(manager.state_dir),
            PYTHONPATH=str(ROOT / "clients/python/src"),
        )
        command = [program, ROOT / f"clients/examples/anthropic_loop.{suffix}", "Go.", site.name]
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=TIMEOUT_S)
        assert (done.returncode, done.stdout) == (0, "The page is green.\n"), done.stderr
        assert manager.call("session.list")["sessions"] == []

    assert "anthropic-beta" not in vendor.requests[0].headers
    assert vendor.bodies[0]["tools"][0] == {"type": "computer_toolset_20260801"}

    turns = [entry["content"] for entry in vendor.bodies[-1]["messages"][1:]]
    assert turns[::2] == [answer["content"] for answer in SCRIPT[:-1]]
    opened, refused, clicked, ran = turns[1::2]
    assert [(r["tool_use_id"], r["toolset_name"], words(r)) for r in opened] == [
        ("toolu_0", "computer", "OK"),
        ("toolu_1", "computer", "OK"),
    ]
    assert [result["is_error"] for result in refused] == [True, True]
    assert find_colour(picture(clicked[1]), GREEN)
    assert [words(result) for result in ran] == ["Created /tmp/a.", "hi"]
