"""step beside xdotool and scrot, which click and look without waiting for anything."""

import statistics
import zlib

from light import LightClient
from measure import heading, row, time_call, time_commands

TURNS = 4
OUR_ROUNDS = 25
PEER_ROUNDS = 5

# Each click recolours the box.
COUNTER = """<script>
onmousedown = event => {
    event.preventDefault();
    box.style.background = `hsl(${++presses * 47}, 80%, 50%)`;
};
</script>"""


def time_steps(client):
    times, last = [], None
    for i in range(OUR_ROUNDS):
        click = {"method": "mouse.click", "params": {"x": 300 + 20 * i, "y": 400}}
        took, (result, image) = time_call(lambda click=click: client.call("step", actions=[click]))
        assert result["settled"] and result["changed"] and zlib.crc32(image) != last, result
        times.append(took)
        last = zlib.crc32(image)
    return times


def run(manager, site, urls):
    heading("step: click, settle, screenshot")
    commands = "xdotool mousemove 900 400 click 1", "scrot --overwrite /tmp/peer.png"
    for name in urls:
        url = site.add(f"/{name}-counter", site.pages[f"/{name}"] + COUNTER)
        with manager.create(url=url, allow=[site.name]) as box:
            client = LightClient(box)
            ours, peer = [], []
            for _ in range(TURNS):
                ours += time_steps(client)
                peer += time_commands(box, PEER_ROUNDS, *commands)
            share = statistics.median(ours) / statistics.median(peer)
            row(name, ours, "xdotool and scrot", peer, f"{share:.2f} of the peer's time")
