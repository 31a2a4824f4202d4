"""docker/nomad's files under real Nomad and HAProxy, with every request to one address."""

import collections
import contextlib
import json
import os
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import deskbox
from deskbox import errors
from harness import ports
from harness.cdp import Cdp
from harness.client import TIMEOUT_S, Client, RpcError
from harness.fleet import BALANCER, FILES, NODES, node_of, running_fleet, status_of, what_is_missing
from harness.host import descendants
from harness.mcp_server import McpServer, reaching
from harness.node import Node
from harness.tls import Authority
from harness.vnc import Viewer
from harness.waiting import eventually
from harness.watcher import start_browser
from harness.web import fetch, request_text

pytestmark = pytest.mark.skipif(bool(what_is_missing()), reason=str(what_is_missing()))

MAX_SESSIONS = 12
COLOURS = dict(zip(NODES, [(200, 0, 0), (0, 160, 0), (0, 0, 220)], strict=True))
LISTED = {"DESKBOX_NODES": ",".join(NODES)}
CONFIG = (FILES / "haproxy.cfg").read_text()

# Above `timeout client` in haproxy.cfg.
IDLE_S = 35


@pytest.fixture(scope="module")
def whole_fleet():
    with running_fleet("--pool", "0", "--max-sessions", str(MAX_SESSIONS)) as started:
        yield started


@pytest.fixture
def fleet(whole_fleet):
    whole_fleet.await_rotation(NODES)
    yield whole_fleet
    whole_fleet.await_rotation(NODES)
    remove_all(whole_fleet)


@pytest.fixture
def creators(fleet):
    """Each client, as a function that creates a shell session and gives its id."""

    def by_command():
        done = fleet.cli("create", "--kind", "shell", "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["id"]

    with Node() as node, deskbox.Deskbox(fleet.url, fleet.token) as python:
        typescript = node.new("deskbox", "Deskbox", {"url": fleet.url, "token": fleet.token})
        yield {
            "POST": lambda: fleet.call("session.create", kind="shell")["id"],
            "Python": lambda: python.create(kind="shell").id,
            "TypeScript": lambda: typescript.create({"kind": "shell"}).id.value(),
            "command line": by_command,
        }


def remove_all(fleet):
    done = fleet.cli("rm", "--all", env=LISTED)
    assert done.returncode == 0, done.stderr


def shell_on_each(fleet):
    return {name: fleet.create(name, kind="shell") for name in NODES}


def fill(fleet, name):
    for _ in range(MAX_SESSIONS - fleet.call("node.get", name)["sessions"]):
        fleet.call("session.create", name, kind="shell")


def manager_of(machine):
    """Its pid and its program, or None."""
    for pid in descendants(machine.pid):
        with contextlib.suppress(OSError):
            if (program := Path(f"/proc/{pid}/exe").readlink()).name == "deskbox-manager":
                return pid, program
    return None


def test_each_client_spreads_its_creations(fleet, creators):
    for client, create in creators.items():
        landed = collections.Counter(node_of(create()) for _ in range(6))
        assert landed == dict.fromkeys(NODES, 2), client


def test_every_route_reaches_the_sessions_node(fleet):
    with start_browser() as browser:
        for name, colour in COLOURS.items():
            page = f"data:text/html,<title>{name}</title><body style='background:rgb{colour}'>"
            with fleet.create(name, kind="headless", width=640, height=400, url=page) as box:
                assert box.shot().getpixel((99, 300)) == colour
                answer = fetch(f"{box.url}/rpc", request_text("session.get"), fleet.token)
                assert json.loads(answer.content)["result"]["id"] == box.id

                with Viewer(f"{box.url}/vnc", box.ticket("view")) as viewer:
                    viewer.update()
                    assert viewer.image.getpixel((99, 300)) == colour
                with Cdp(box.info["cdp_url"], fleet.token) as cdp:
                    assert cdp.evaluate(cdp.attach(), "document.title") == name

                content, url = os.urandom(3 << 20), f"{box.url}/files?path=/tmp/file"
                assert fetch(url, content, fleet.token, "PUT").status == 200
                assert fetch(url, token=fleet.token).content == content

                ports.start_servers(box)
                with ports.Command(box, "forward", f"0:{ports.GREETER}") as forward:
                    assert ports.read_all(ports.connect(forward.ports[0])) == b"hello"

                browser.open(box.info["watch_url"])
                eventually(lambda colour=colour: browser.shows(colour))


def test_the_page_of_all_sessions_says_whose_they_are(fleet):
    boxes = shell_on_each(fleet)
    with start_browser() as browser:
        for _ in NODES:
            url = fleet.cli("watch", "--no-open").stdout.decode().strip()
            name = url.split("/")[-2]
            browser.call("Page.navigate", url=url)
            browser.wait_for_text(f"Sessions on {name}")
            browser.wait_for_text("1 running")
            assert boxes[name].id in browser.evaluate("document.body.innerHTML")


def test_ls_and_short_ids_cover_the_nodes(fleet):
    boxes = shell_on_each(fleet)
    listed = json.loads(fleet.cli("ls", "--json", *NODES).stdout)["sessions"]
    assert [session["id"] for session in listed] == [box.id for box in boxes.values()]
    for name, box in boxes.items():
        box.call("file.write", path="/tmp/where", data=name.encode())
        done = fleet.cli("exec", box.id[-32:-24], "cat", "/tmp/where", env=LISTED)
        assert done.stdout == name.encode()


def test_a_node_that_the_balancer_lacks_is_explained(fleet):
    with pytest.raises(RpcError, match='and not "node-1-b"'):
        fleet.call("session.list", "node-1-b")
    with pytest.raises(errors.NotFound, match='belongs to the node "node-1-b"'):
        deskbox.Deskbox(fleet.url, fleet.token).session("node-1-b-" + "0" * 32)


def test_mcp_removes_its_session_from_whichever_node(fleet):
    with McpServer("--kind", "shell", env=reaching(fleet)) as server:
        server.use("shell", command="true")
        assert node_of(server.session_id()) in NODES
    assert json.loads(fleet.cli("ls", "--json", *NODES).stdout)["sessions"] == []


def test_a_full_or_draining_node_is_passed_over(fleet, creators):
    """Each client meets both before the balancer's next check has, and then after it."""
    for client, create in creators.items():
        fleet.create("node-2", kind="shell")
        fill(fleet, "node-1")
        fleet.call("node.drain", "node-2")
        assert {node_of(create()) for _ in range(4)} == {"node-3"}, client
        fleet.await_rotation(["node-3"])
        assert node_of(create()) == "node-3"
        fleet.call("node.undrain", "node-2")
        remove_all(fleet)
        fleet.await_rotation(NODES)


def test_a_full_fleet_says_so_and_serves_on(fleet, creators):
    boxes = shell_on_each(fleet)
    for name in NODES:
        fill(fleet, name)
    for create in creators.values():
        with pytest.raises(Exception, match=f"limit of {MAX_SESSIONS} sessions|No node takes"):
            create()
    assert status_of(f"{fleet.url}/static/watch.js") == 200
    for box in boxes.values():
        with Client(f"{box.url}/rpc", fleet.token) as client:
            client.call("session.destroy")


def test_a_snapshot_starts_on_any_node(fleet):
    with fleet.create("node-1", kind="shell") as box:
        box.output("echo kept >note")
        box.call("snapshot.create", name="travels")
    for name in NODES:
        with fleet.create(name, kind="shell", snapshot="travels") as box:
            assert box.output("cat note") == "kept\n"


def await_return(fleet, name):
    eventually(lambda: status_of(f"{fleet.node_url(name)}/readyz") == 200, TIMEOUT_S)
    fleet.await_rotation(NODES)


def test_a_killed_node_ends_only_its_own_sessions(fleet):
    boxes = shell_on_each(fleet)
    lost = boxes.pop("node-2")
    fleet.nodes["node-2"].stop()
    assert status_of(f"{lost.url}/watch") == 503
    assert {node_of(fleet.create(kind="shell").id) for _ in range(4)} == set(boxes)

    fleet.nodes["node-2"].start()
    await_return(fleet, "node-2")
    for box in boxes.values():
        assert box.output("echo alive") == "alive\n"
    with pytest.raises(RpcError) as refusal:
        fleet.call("session.get", session=lost.id)
    assert refusal.value.kind in ("session_ended", "not_found")
    assert fleet.create("node-2", kind="shell").output("echo back") == "back\n"


def test_a_killed_manager_comes_back_to_its_sessions(fleet):
    box, machine = fleet.create("node-2", kind="shell"), fleet.nodes["node-2"]
    first = manager_of(machine)
    os.kill(first[0], signal.SIGKILL)
    eventually(lambda: manager_of(machine) not in (None, first), TIMEOUT_S)
    await_return(fleet, "node-2")
    assert fleet.call("exec.run", session=box.id, command="echo alive")["stdout"] == "alive\n"


def test_a_drained_node_is_started_again(fleet):
    done = fleet.cli("drain", env={"DESKBOX_URL": fleet.node_url("node-3")})
    assert done.stdout.endswith(b"Drained: the manager stops.\n"), done.stderr
    await_return(fleet, "node-3")


def test_reloading_the_balancer_keeps_open_connections(fleet):
    with fleet.create(kind="shell") as box, ThreadPoolExecutor() as pool:
        command = "touch begun; until [ -e go ]; do sleep .1; done; echo answered"
        posted = pool.submit(fleet.call, "exec.run", session=box.id, command=command)
        box.output("until [ -e begun ]; do sleep .1; done")
        try:
            fleet.reload_balancer(re.sub(r"\tserver node-3 .*\n", "", CONFIG))
            fleet.await_rotation(["node-1", "node-2"])
        finally:
            fleet.reload_balancer(CONFIG)
        box.output("touch go")
        assert posted.result()["stdout"] == "answered\n"


@contextlib.contextmanager
def with_tls(fleet, authority):
    """Follows the comment in haproxy.cfg, and gives the new URL."""
    pair, url = authority.issue(f"IP:{BALANCER}"), f"https://{BALANCER}"
    pem = pair.certificate.read_text() + pair.key.read_text()
    (fleet.balancer.disk / "deskbox.pem").write_text(pem)
    bind = re.search("With TLS: (.*)", CONFIG)[1].replace("/etc/haproxy", "/mnt")
    try:
        fleet.reload_balancer(CONFIG.replace("bind :7700", bind))
        fleet.run_job(public_url=url)
        yield url
    finally:
        fleet.reload_balancer(CONFIG)
        fleet.run_job()


def test_the_balancer_with_tls(fleet, tmp_path):
    authority = Authority(tmp_path)
    with with_tls(fleet, authority) as url, start_browser() as browser:
        assert status_of(f"{fleet.url}/healthz") is None
        env = {"DESKBOX_URL": url, "DESKBOX_CA": str(authority.file), **LISTED}
        page = f"data:text/html,<body style='background:rgb{COLOURS['node-1']}'>"
        done = fleet.cli("create", "--json", "--kind", "headless", page, env=env)
        assert done.returncode == 0, done.stderr
        info = json.loads(done.stdout)
        assert fleet.cli("exec", info["id"], "echo far", env=env).stdout == b"far\n"

        assert info["cdp_url"].startswith(f"wss://{BALANCER}/")
        assert info["watch_url"].startswith(f"{url}/")
        browser.call("Security.setIgnoreCertificateErrors", ignore=True)
        browser.open(info["watch_url"])
        eventually(lambda: browser.shows(COLOURS["node-1"]))
        assert fleet.cli("rm", "--all", env=env).returncode == 0


def test_stopping_the_job_drains_and_running_it_waits_for_the_nodes(fleet):
    def running():
        return [name for name, machine in fleet.nodes.items() if manager_of(machine)]

    with fleet.create("node-2", kind="shell") as box:
        fleet.nomad("job", "stop", "deskbox")
        eventually(lambda: running() == ["node-2"], TIMEOUT_S)
        assert fleet.call("node.get", "node-2")["state"] == "draining"
        assert box.output("echo alive") == "alive\n"
    eventually(lambda: running() == [], TIMEOUT_S)

    fleet.run_job()
    assert fleet.is_deployed()
    assert running() == list(NODES)


def test_a_rolling_upgrade_cuts_no_session_short(fleet):
    """The first node drains for longer than Nomad's and HAProxy's usual patience."""
    boxes = shell_on_each(fleet)
    is_over = False

    def churn():
        count = 0
        with deskbox.Deskbox(fleet.url, fleet.token) as client:
            while not is_over:
                with client.create(kind="shell") as box:
                    count += box.call("exec.run", command="sleep 0.2")["exit_code"] == 0
        return count

    def draining():
        return [name for name in boxes if fleet.call("node.get", name)["state"] == "draining"]

    with ThreadPoolExecutor() as pool:
        churning = pool.submit(churn)
        try:
            fleet.deploy("second")
            for wait_s in IDLE_S, 0, 0:
                [name] = eventually(draining, TIMEOUT_S)
                with Client(f"{boxes[name].url}/rpc", fleet.token) as late:
                    time.sleep(wait_s)
                    assert draining() == [name]
                    assert late.call("session.get")["state"] == "running"
                with boxes.pop(name) as box:
                    assert box.output("echo alive") == "alive\n"
            eventually(fleet.is_deployed, TIMEOUT_S)
        finally:
            is_over = True
    assert churning.result() > 0
    for machine in fleet.nodes.values():
        assert manager_of(machine)[1].is_relative_to(fleet.scratch / "second")
