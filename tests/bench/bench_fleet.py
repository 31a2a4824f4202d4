"""Three nodes under Nomad behind HAProxy: what the balancer costs, and where creations land."""

import collections
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from urllib.parse import quote

import deskbox
from bench_step import COUNTER
from harness.fleet import NODES, node_of, running_fleet, what_is_missing
from light import LightClient
from measure import spread, time_call

ROUNDS = 200
CREATIONS = 300
AT_ONCE = 8


def compare(work, clients, call):
    """The two take turns at going first. Pairs are compared, since the machine drifts."""
    times = {client: [] for client in clients}
    for i in range(ROUNDS):
        for client in clients[:: 1 if i % 2 else -1]:
            times[client].append(time_call(lambda client=client: call(client))[0])
    direct, balanced = times.values()
    more = statistics.median(b - a for a, b in zip(direct, balanced, strict=True))
    print(f"| {work} | {spread(direct)} | {spread(balanced)} | {more:+.2f} |")


def step(client):
    click = {"method": "mouse.click", "params": {"x": 300, "y": 400}}
    result, image = client.call("step", actions=[click])
    assert result["settled"] and result["changed"] and image, result


def time_calls(fleet, page):
    print("| Work | Direct, ms: median / p99 | Through HAProxy | More, ms |\n|---|---|---|---|")
    with fleet.create(url="data:text/html," + quote(page + COUNTER)) as box:
        url = f"http://{NODES[node_of(box.id)]}:7700/v1/sessions/{box.id}"
        clients = [LightClient(SimpleNamespace(url=url, manager=fleet)), LightClient(box)]
        compare("`step`", clients, step)
        compare("`screen.shot`", clients, lambda client: client.call("screen.shot"))


def land(fleet, name, create, drained=None):
    """With `drained`, that node begins to drain a third of the way through."""

    def attempt(number):
        if drained and number == CREATIONS // 3:
            fleet.call("node.drain", drained)
        try:
            return node_of(create())
        except Exception as error:
            print(error)
            return "failed"

    fleet.await_rotation(NODES)
    start = time.perf_counter()
    with ThreadPoolExecutor(AT_ONCE) as pool:
        landed = collections.Counter(pool.map(attempt, range(CREATIONS)))
    took = time.perf_counter() - start
    counts = " / ".join(str(landed[node]) for node in NODES)
    print(f"| {name}{', one node drains' if drained else ''} | {counts} ", end="")
    print(f"| {landed['failed']} | {took:.1f} |")

    if drained:
        fleet.call("node.undrain", drained)
    assert fleet.cli("rm", "--all", env={"DESKBOX_NODES": ",".join(NODES)}).returncode == 0


def run(manager, site, urls):
    print("\n## A fleet\n")
    if missing := what_is_missing():
        print(f"Left out: {missing}.")
        return
    with running_fleet("--pool", "0") as fleet, deskbox.Deskbox(fleet.url, fleet.token) as client:
        time_calls(fleet, site.pages[f"/{next(iter(urls))}"])
        print(f"\n| {CREATIONS} shells by | On each node | Failed | Seconds |\n|---|---|---|---|")
        for drained in None, "node-2":
            land(fleet, "POST", lambda: fleet.call("session.create", kind="shell")["id"], drained)
            land(fleet, "Python", lambda: client.create(kind="shell").id, drained)
