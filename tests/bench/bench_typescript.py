"""step through the TypeScript package, beside the same call on a raw WebSocket in Node."""

import json
import statistics
import subprocess
from pathlib import Path

from harness.manager import clean_environment
from measure import heading, row

CLICK = {"method": "mouse.click", "params": {"x": 900, "y": 400}}

# The first waits for nothing, so that no frame's timing hides what the client costs.
WORK = {
    "screenshot, no wait": ({"timeout_ms": 0}, 500),
    "click, settle, screenshot": ({"actions": [CLICK]}, 40),
}


def run(manager, site, urls):
    heading("step through the TypeScript client")
    env = clean_environment(DESKBOX_URL=manager.url, DESKBOX_TOKEN=manager.token)
    with manager.create(url=urls["text"], allow=[site.name]) as box:
        for name, (params, rounds) in WORK.items():
            script = Path(__file__).with_name("typescript.mjs")
            command = ["node", script, box.id, json.dumps(params), str(rounds)]
            ours, raw = json.loads(subprocess.check_output(command, env=env))
            extra = statistics.median(ours) - statistics.median(raw)
            row(name, ours, "raw WebSocket", raw, f"{extra:+.2f} ms")
