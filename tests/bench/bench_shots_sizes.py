"""How the cost of a screenshot grows with the screen."""

from bench_shots import DRAW_S, FULL_CHANGE, SCROT, SMALL_CHANGE, time_shots
from light import LightClient
from measure import spread, time_commands

SIZES = (1280, 800), (1920, 1080), (2560, 1440), (3840, 2160)
OUR_ROUNDS = 12
PEER_ROUNDS = 3


def measure(box, name, width, height):
    box.call("screen.resize", width=width, height=height)
    client = LightClient(box)
    small, _ = time_shots(client, SMALL_CHANGE, OUR_ROUNDS)
    whole, size = time_shots(client, FULL_CHANGE, OUR_ROUNDS, DRAW_S * width / 1280)
    peer = time_commands(box, PEER_ROUNDS, SCROT)
    cells = name, f"{width}x{height}", spread(small), spread(whole), spread(peer), size // 1000
    print("|", " | ".join(map(str, cells)), "|")


def run(manager, site, urls):
    print("\n## screen.shot, PNG, by the size of the screen\n")
    print("| Page | Screen | Small change, ms: median / p99 | Full change, ms | scrot, ms | kB |")
    print("|---|---|---|---|---|---|")
    for name, url in urls.items():
        with manager.create(url=url, allow=[site.name]) as box:
            for size in SIZES:
                measure(box, name, *size)
