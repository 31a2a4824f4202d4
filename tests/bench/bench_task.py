"""A task of 20 steps, through the Anthropic adapter and through xdotool, scrot and a fixed sleep.

Each side gets a new desktop and the same calls, and answers each call with a picture in base64.
Both have to send the same order, and to end on the same pixels.
"""

import base64
import html
import io
import json
import statistics
from urllib.parse import parse_qsl

from PIL import Image, ImageChops

from deskbox import Deskbox
from deskbox.adapters.anthropic import AnthropicAdapter
from harness.claude import picture, tool_use
from measure import heading, row, time_call

OUR_ROUNDS = 5
SLEEP_S = 2
KEY_DELAY_MS = 12

FORM = """<!doctype html><title>Order</title>
<style>
body { margin: 0; height: 1600px; font: 20px sans-serif }
form > * { position: absolute; left: 100px; width: 500px; height: 50px; font: inherit }
</style>
<form method="post" action="/ordered" spellcheck="false" autocomplete="off">
<input name="name" style="top: 20px">
<input name="mail" style="top: 90px">
<input name="city" style="top: 160px" value="Springfield">
<select name="size" style="top: 230px"><option>small<option>medium<option>large</select>
<label style="top: 300px"><input name="gift" type="checkbox"> As a gift</label>
<input name="count" style="top: 370px" value="1">
<textarea name="note" style="top: 850px; height: 100px"></textarea>
<button style="top: 1000px">Order</button>
</form>
"""

ORDER = {
    "name": "Ada Lovelace",
    "mail": "ada@example.com",
    "city": "London",
    "size": "medium",
    "gift": "on",
    "count": "12",
    "note": "Please leave the parcel with the neighbour at number 14.",
}

SCRIPT = [
    {"action": "screenshot"},
    {"action": "left_click", "coordinate": [300, 135]},
    {"action": "type", "text": ORDER["name"]},
    {"action": "key", "text": "Tab"},
    {"action": "type", "text": ORDER["mail"]},
    {"action": "triple_click", "coordinate": [300, 275]},
    {"action": "type", "text": ORDER["city"]},
    {"action": "left_click", "coordinate": [300, 345]},
    {"action": "key", "text": "Down"},
    {"action": "key", "text": "Return"},
    {"action": "left_click", "coordinate": [180, 402]},
    {"action": "left_click", "coordinate": [300, 485]},
    {"action": "key", "text": "ctrl+a"},
    {"action": "type", "text": ORDER["count"]},
    {"action": "scroll", "coordinate": [900, 400], "scroll_direction": "down", "scroll_amount": 5},
    {"action": "left_click", "coordinate": [300, 390]},
    {"action": "type", "text": ORDER["note"]},
    {"action": "mouse_move", "coordinate": [300, 515]},
    {"action": "left_click", "coordinate": [300, 515]},
    {"action": "screenshot"},
]

# Runs inside the session, so that the peer pays nothing to reach the screen.
PEER = """
import base64, json, subprocess, sys, time
start = time.perf_counter()
for command in json.loads(sys.argv[1]):
    if command:
        subprocess.run(["xdotool", *command], check=True)
        time.sleep(float(sys.argv[2]))
    subprocess.run(["scrot", "--overwrite", "/tmp/peer.png"], check=True)
    with open("/tmp/peer.png", "rb") as file:
        picture = base64.b64encode(file.read()).decode()
print((time.perf_counter() - start) * 1000, picture)
"""


def xdotool(call):
    move = ["mousemove", *map(str, call.get("coordinate", ()))]
    return {
        "screenshot": [],
        "mouse_move": move,
        "left_click": [*move, "click", "1"],
        "triple_click": [*move, "click", "--repeat", "3", "--delay", "10", "1"],
        "scroll": [*move, "click", "--repeat", str(call.get("scroll_amount")), "5"],
        "key": ["key", "--", call.get("text")],
        "type": ["type", "--delay", str(KEY_DELAY_MS), "--", call.get("text")],
    }[call["action"]]


def through_the_adapter(box):
    adapter = AnthropicAdapter(box, computer="computer_20251124")
    took, results = time_call(lambda: [adapter.handle([tool_use("computer", c)]) for c in SCRIPT])
    pictures = [picture(result) for (result,) in results]
    return took, pictures[-1]


def through_xdotool(box):
    commands = json.dumps([xdotool(call) for call in SCRIPT])
    ran = box.call("exec.run", argv=["python3", "-c", PEER, commands, str(SLEEP_S)])
    assert ran["exit_code"] == 0, ran
    took, png = ran["stdout"].split()
    return float(took), Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB")


def replay(client, site, loop):
    """The milliseconds of the task on a new desktop, and its last picture."""
    site.reset()
    with client.create(url=site.add("/order", FORM), allow=[site.name]) as box:
        box.call("screen.wait")
        took, last = loop(box)
        assert dict(parse_qsl(site.next_post().body.decode())) == ORDER
    return took, last


def run(manager, site, urls):
    heading("A task of 20 steps")
    site.add("/ordered", lambda page: page.respond(html.escape(page.request_seen.body.decode())))
    with Deskbox(manager.url, manager.token) as client:
        rounds = [replay(client, site, through_the_adapter) for _ in range(OUR_ROUNDS)]
        peer, expected = replay(client, site, through_xdotool)
    assert not any(ImageChops.difference(last, expected).getbbox() for _, last in rounds)

    ours = [took for took, _ in rounds]
    hurried = peer - 1000 * SLEEP_S * sum(call["action"] == "type" for call in SCRIPT)
    note = f"{hurried / statistics.median(ours):.1f} without its sleeps after typing"
    row("Fill in and send a form", ours, "xdotool, scrot and sleep", [peer], note)
