"""A click and a long text beside xdotool, on the same page."""

import time

from light import LightClient
from measure import heading, row, time_call, time_commands

# We and the peer take turns, so that a machine that drifts slows both alike.
CLICK_TURNS = 4
CLICK_ROUNDS = 25
TYPING_TURNS = 3

# Long enough for the CPUs to fall asleep. Waking them is about half of what a lone click costs.
REST_S = 0.02

TEXT = ("The quick brown fox jumps over 13 lazy dogs. " * 23)[:1000]

PAGE = f"""<!doctype html>
<textarea id="field" autofocus spellcheck="false" style="position: fixed; inset: 0"></textarea>
<script>
field.style.width = field.style.height = "100%";
field.oninput = () => {{
  if (field.textLength < {len(TEXT)}) return;
  fetch("/arrived", {{ method: "POST", body: field.value }});
  field.value = "";
}};
</script>
"""


def time_clicks(client, places, rest_s):
    times = []
    for x, y in places * CLICK_ROUNDS:
        time.sleep(rest_s)
        times.append(time_call(lambda x=x, y=y: client.call("mouse.click", x=x, y=y))[0])
    return times


def compare_clicks(box, client, work, places, rest_s=0, note=""):
    commands = [f"xdotool mousemove {x} {y} click --delay 0 1" for x, y in places]
    ours, peer = [], []
    for _ in range(CLICK_TURNS):
        ours += time_clicks(client, places, rest_s)
        peer += [took / len(places) for took in time_commands(box, CLICK_ROUNDS, *commands)]
    row(work, ours, "xdotool --delay 0", peer, note)


def time_arrival(site, type_text):
    """Until the page has the whole text. Also says whether it was exact."""
    took, post = time_call(lambda: (type_text(), site.next_post())[1])
    return took, post.body.decode() == TEXT


def compare_typing(box, client, site):
    xdotool = ["xdotool", "type", "--delay", "12", TEXT]
    ours, peer = [], []
    for _ in range(TYPING_TURNS):
        for _ in range(2):
            took, is_exact = time_arrival(site, lambda: client.call("keyboard.type", text=TEXT))
            assert is_exact
            ours.append(took)
        peer.append(time_arrival(site, lambda: box.call("exec.run", argv=xdotool))[0])
    row("1,000 characters, arrived in the page", ours, "xdotool at 12 ms", peer)


def run(manager, site, urls):
    heading("Input")
    site.reset()
    with manager.create(url=site.add("/input", PAGE), allow=[site.name]) as box:
        client = LightClient(box)
        places = [(300, 300), (600, 400)]
        compare_clicks(box, client, "A click, one after another", places)
        compare_clicks(box, client, "The same, all at one point", places[:1])
        compare_clicks(box, client, "A click after a rest", places, REST_S, "the peer has no rest")
        compare_typing(box, client, site)
