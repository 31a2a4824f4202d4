"""screen.shot beside the screenshots of Playwright and of the DevTools protocol."""

import contextlib
import importlib.util
import json
import os
import subprocess
import tempfile
from pathlib import Path

from bench_shots import DRAW_S, FULL_CHANGE, size_note, time_shots
from light import LightClient
from measure import heading, row

OUR_ROUNDS = 50
PEER_ROUNDS = 15

NOBODY = 65534


@contextlib.contextmanager
def peer_home():
    """With a copy of Playwright, since the peers' user may be unable to enter the checkout."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        for name in "playwright", "greenlet":
            module = Path(importlib.util.find_spec(name).origin)
            subprocess.check_call(
                ["cp", "-r", module.parent if module.stem != name else module, home]
            )
        yield home


def run_peer(program, settings, home):
    """Returns the JSON that a program beside this one prints. Chromium has no sandbox as root."""
    as_user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.getuid() == 0 else {}
    os.chown(home, as_user.get("user", -1), -1)
    output = subprocess.check_output(
        ["/usr/bin/python3", "-", json.dumps(settings)],
        input=(Path(__file__).parent / program).read_bytes(),
        cwd=home,
        env={"HOME": home, "TMPDIR": home, "PYTHONPATH": home, "PATH": "/usr/bin"},
        **as_user,
    )
    return json.loads(output)


def host_rule(site):
    return f"MAP {site.name} 127.0.0.1:{site.servers[80].server_port}"


def time_peers(site, url, home):
    """Maps each peer's name to its times and its size."""
    settings = {
        "url": url,
        "host_rule": host_rule(site),
        "rounds": PEER_ROUNDS,
        "key": FULL_CHANGE,
        "draw_s": DRAW_S,
    }
    return run_peer("browser_peers.py", settings, home)


def run(manager, site, urls):
    heading("screen.shot beside a headless browser's own, PNG, 1280x800, after a full change")
    with peer_home() as home:
        for name, url in urls.items():
            with manager.create(url=url, allow=[site.name]) as box:
                ours, size = time_shots(LightClient(box), FULL_CHANGE, OUR_ROUNDS)
            for peer, (theirs, peer_size) in time_peers(site, url, home).items():
                row(name, ours, peer, theirs, size_note(size, peer_size))
