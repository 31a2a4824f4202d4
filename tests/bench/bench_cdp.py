"""Playwright and bare CDP through `cdp_url`, beside the same on a local Chromium."""

from statistics import median

from bench_shots_browsers import host_rule, peer_home, run_peer
from measure import heading, row

FORM = """<input id=name><select><option>a<option>b</select><input id=agree type=checkbox>
<button onclick="result.value = document.querySelector('#name').value">Send</button>
<output id=result></output>"""


def run(manager, site, urls):
    heading("CDP")
    with peer_home() as home, manager.create(allow=[site.name]) as box:
        settings = {"url": site.add("/form", FORM), "host_rule": host_rule(site)}
        works = run_peer("cdp_peers.py", settings | {"cdp_url": box.info["cdp_url"]}, home)
    for work, times in works.items():
        ours = times.pop("deskbox")
        for peer, theirs in times.items():
            note = f"{median(ours) / median(theirs):.2f} of the peer's time"
            row(work, ours, peer, theirs, note)
