"""The TypeScript package: calls, errors, finding the manager, and cleaning up."""

import fcntl
import json
import re
import subprocess
import sys

import pytest

from deskbox._channel import REPEATABLE
from harness.client import TIMEOUT_S
from harness.manager import ROOT, clean_environment
from harness.node import Node, NodeError
from harness.site import make_certificate


@pytest.fixture(scope="module")
def node():
    with Node() as started:
        yield started


@pytest.fixture(scope="module")
def connect(node):
    return lambda **options: node.new("deskbox", "Deskbox", options)


@pytest.fixture(scope="module")
def client(connect, manager):
    return connect(url=manager.url, token=manager.token)


@pytest.fixture(scope="module")
def box(client, shell):
    return client.session(shell.id)


def failure(name, function, *arguments):
    with pytest.raises(NodeError) as raised:
        function(*arguments)
    assert raised.value.name == name
    return raised.value.message


def ids(manager):
    return [info["id"] for info in manager.call("session.list")["sessions"]]


def test_the_types_are_current(manager):
    source = subprocess.check_output(
        [sys.executable, ROOT / "scripts/api_typescript.py"],
        input=json.dumps(manager.call("rpc.discover")),
        text=True,
    )
    assert source == (ROOT / "clients/typescript/src/api.ts").read_text(), "run make docs"


def test_every_method_has_a_function(node, client, box):
    names = [method["name"] for method in client.rpc.discover()["methods"]]
    missing = """
        const has = (owner, name) => name.split(".").reduce((at, key) => at?.[key], owner);
        const short = (name) => name.replace(/^session\\.|\\.subscribe$/, "");
        return names.filter((name) => !has(box, short(name)) && !has(client, short(name)));"""
    assert node.run(missing, names=[*names, "no.such"], box=box, client=client) == ["no.such"]


def test_it_repeats_what_the_python_client_does(node):
    module = node.load(ROOT / "clients/typescript/dist/repeat.js")
    assert set(node.run("return [...module.REPEATABLE]", module=module)) == REPEATABLE


def test_every_kind_has_a_class(node):
    kinds = re.findall(r'\[FAULT_\w+\] = "(\w+)"', (ROOT / "common/fault.c").read_text())
    assert "stale_ref" in kinds
    made = """
        const errors = kinds.map((kind) => deskbox.fromWire({message: "", data: {kind}}));
        return errors.map((error) => [error.name, error.kind]);"""
    expected = [[kind.title().replace("_", ""), kind] for kind in kinds]
    assert node.run(made, kinds=[*kinds, "newer"]) == [*expected, ["DeskboxError", "newer"]]


@pytest.mark.parametrize("data", [b"", bytes(range(256))], ids=["empty", "every byte"])
def test_data_is_bytes_both_ways(box, data):
    box.call("file.write", {"path": "/tmp/bytes", "data": data})
    assert box.file.read({"path": "/tmp/bytes"}) == {"data": data, "size": len(data)}


@pytest.mark.parametrize(
    ("call", "name"),
    [
        ("box.file.read({path: '/missing'})", "FileNotFound"),
        ("box.call('no.such')", "UnknownMethod"),
        ("box.file.read({path: '/etc/passwd', offset: NaN})", "InvalidParams"),
        ("box.file.write({path: '/tmp/a', data: [1]})", "InvalidParams"),
        ("box.file.write({path: '/tmp/a', data: new Uint8Array(64 << 20)})", "TooLarge"),
        ("box.exec.run({command: 'echo \\ud83d'})", "InvalidRequest"),
        ("box.exec.run({command: 'sleep 99'}, {signal: AbortSignal.timeout(1)})", "TimeoutError"),
    ],
)
def test_a_bad_call_fails_alone(node, box, call, name):
    failure(name, lambda: node.run(f"await {call}", box=box))
    assert box.exec.run({"command": "echo on"})["stdout"] == "on\n"


@pytest.mark.parametrize(
    "call",
    [
        "box.mouse.click(640, 400)",
        "box.mouse.click([640, 400])",
        "box.mouse.click(new Map([['x', 640]]))",
        "box.mouse.click(null)",
        "box.mouse.click({x: 640, y: 400}, 'right')",
        "box.step([{method: 'mouse.click'}])",
        "box.exec.run('true')",
        "box.spawn('true')",
        "box.events(0)",
        "box.events().then((events) => events.next('ended', 30).finally(() => events.close()))",
        "box.forward(3000, 8080)",
        "box.expose(8000, 8080)",
        "box.download('/missing', '/missing', 100)",
        "box.spawn({command: 'true'}).then((job) => job.write('', true))",
        "box.spawn({command: 'true'}).then((job) => job.wait(30))",
        "client.list(true)",
        "client.create('shell')",
        "client.create(Promise.resolve({kind: 'shell'}))",
        "client.withBox(() => {})",
        "new deskbox.Deskbox('http://127.0.0.1:7700')",
        "import('deskbox/openai').then((m) => new m.OpenAIAdapter(box, 'computer'))",
        "import('deskbox/openai').then((m) => new m.OpenAIAdapter(box, {shot: 'jpeg'}))",
        "import('deskbox/anthropic').then((m) => new m.AnthropicAdapter(box, true))",
    ],
)
def test_parameters_and_options_have_to_be_a_plain_object(node, client, box, call):
    message = failure("InvalidParams", lambda: node.run(f"await {call}", box=box, client=client))
    assert re.search(r"have to be one plain object, as in .*\{ \w+.* \}", message)


def test_an_object_is_plain_without_a_prototype_and_from_another_realm(node, box):
    run = """
        const foreign = (await import("node:vm")).runInNewContext("({command: 'echo a'})");
        const bare = Object.assign(Object.create(null), foreign);
        return (await box.exec.run(foreign)).stdout + (await box.exec.run(bare)).stdout;"""
    assert node.run(run, box=box) == "a\na\n"


def test_calls_run_side_by_side(node, box):
    meet = """
        await box.exec.run({command: "mkfifo /tmp/meeting"});
        const commands = ["cat /tmp/meeting", "echo met >/tmp/meeting"];
        return (await Promise.all(commands.map((command) => box.exec.run({command}))))[0].stdout;"""
    assert node.run(meet, box=box) == "met\n"


def test_calls_keep_their_order_and_parameters_while_connecting(node, connect, manager, shell):
    write = """
        const params = {session, process, data: ""};
        await Promise.all([..."0123456789"].map((digit) => {
            params.data = digit;
            return client.call("exec.write", params);
        }));"""
    process = shell.call("exec.start", command="head -c 10")["process"]
    fresh = connect(url=manager.url, token=manager.token)
    node.run(write, client=fresh, session=shell.id, process=process)
    assert shell.call("exec.wait", process=process)["stdout"] == "0123456789"


def test_disposing_destroys_only_what_was_created(node, manager, client):
    dispose = node.function("(box) => box[Symbol.asyncDispose]()")
    created = client.create({"kind": "shell"})
    name = created.id.value()
    joined, watcher = client.session(name), client.session(name)

    dispose(joined)
    assert name in ids(manager)
    failure("Closed", joined.get)

    dispose(created)
    dispose(created)
    assert name not in ids(manager)
    assert node.run("return box.exec.list().catch((e) => e.reason)", box=watcher) == "destroyed"


def test_with_box_destroys_however_it_ends(node, manager, client):
    use = "return client.withBox({kind: 'shell'}, (box) => %s)"
    assert node.run(use % "box.id", client=client) not in ids(manager)
    thrown = use % "Promise.reject(new RangeError(box.id))"
    assert failure("RangeError", lambda: node.run(thrown, client=client)) not in ids(manager)


def test_a_ticket_stands_in_for_the_token(connect, manager, shell):
    holder = connect(url=manager.url.replace("http", "ws") + "/", token=shell.ticket("agent"))
    assert holder.session().exec.run({"command": "echo in"})["stdout"] == "in\n"
    failure("Forbidden", holder.create)
    failure("Forbidden", holder.session, "local-other")
    failure("Forbidden", holder.session().watchUrl.value)


def test_a_ticket_that_is_revoked_during_a_call(node, connect, manager, shell, box):
    ticket = shell.ticket("agent")
    held = connect(url=manager.url, token=ticket).session()
    revoke = """
        const outcome = held.exec.run({command: "sleep 99"}).catch((error) => error.name);
        await held.get();
        await box.revoke({ticket});
        return outcome;"""
    assert node.run(revoke, held=held, box=box, ticket=ticket) == "Forbidden"
    assert box.watchUrl.value() == shell.info["watch_url"]


def test_a_download_with_no_place_takes_its_own_name(shell, tmp_path):
    shell.call("file.write", path="/tmp/tree/a", data=b"a")
    with Node() as node:
        node.run("process.chdir(path)", path=tmp_path)
        box = node.join(shell)
        assert box.download("/tmp/tree/")["path"] == "tree"
        assert (tmp_path / "tree/a").read_text() == "a"
        (tmp_path / "a").symlink_to("tree")
        for remote in "/tmp/tree/a", "/":
            assert "`local`" in failure("InvalidPath", box.download, remote)


def test_a_program_finds_the_manager_and_exits_with_everything_left_open(manager, shell, tmp_path):
    program = f"""
        import {{ Deskbox }} from "deskbox";
        const box = await new Deskbox().session("{shell.id}");
        await box.events();
        await box.spawn({{command: "sleep 999"}});
        for await (const {{ text }} of await box.spawn({{command: "sleep 0.1; echo late"}}))
            console.log(text.trim());"""
    (tmp_path / "deskbox").symlink_to(manager.state_dir)
    output = subprocess.check_output(
        ["node", "--input-type=module", "-e", program],
        env=clean_environment(XDG_STATE_HOME=str(tmp_path)),
        cwd=ROOT,
        timeout=TIMEOUT_S,
    )
    assert output == b"late\n"


def test_a_url_that_no_manager_holds_gets_no_token(connect, site, tmp_path):
    (tmp_path / "token").write_text("secret\n")
    (tmp_path / "url").write_text(url := f"http://127.0.0.1:{site.servers[80].server_port}")
    with (tmp_path / "url").open() as reader:
        fcntl.flock(reader, fcntl.LOCK_EX)  # Any reader can take these two.
        fcntl.lockf(reader, fcntl.LOCK_SH)
        message = failure("NoManager", connect(stateDir=tmp_path).list)
        assert f"deskbox serve --state-dir {tmp_path}" in message
        assert "DESKBOX_TOKEN" in failure("NoManager", connect(stateDir=tmp_path, url=url).list)
    assert site.connections == 0


def test_the_local_token_goes_only_to_the_local_url(connect, manager, site):
    assert "sessions" in connect(stateDir=manager.state_dir, url=manager.url).list()
    other = f"http://127.0.0.1:{site.servers[80].server_port}"
    failure("NoManager", connect(stateDir=manager.state_dir, url=other).list)
    assert site.connections == 0


def test_errors_in_connecting_say_what_to_do(connect, manager, client):
    def fails(name, url=manager.url, token=manager.token):
        return failure(name, connect(url=url, token=token).list)

    assert "deskbox serve" in fails("NoManager", url="http://127.0.0.1:1")
    assert "DESKBOX_TOKEN" in fails("Forbidden", token="wrong")
    assert "newer" in fails("Incompatible", url=f"{manager.url}/where-v1-is-gone")
    assert "secret" not in fails("InvalidParams", url=f"{manager.url}/watch#ticket=secret")
    fails("InvalidParams", token="a\r\nb")
    failure("NotFound", client.session, "local-0")
    failure("InvalidParams", client.session, "../rpc")


def test_https_through_a_load_balancer(node, connect, manager, shell, tmp_path):
    certificate, key = (path.read_text() for path in make_certificate("localhost", tmp_path))
    balancer = """
        const [net, tls] = [await import("node:net"), await import("node:tls")];
        const paths = [];
        const server = tls.createServer({cert, key}, (outer) => {
            const inner = net.connect(new URL(url).port, "127.0.0.1").on("error", () => {});
            outer.on("error", () => {}).pipe(inner).pipe(outer);
            outer.once("data", (head) => paths.push(head.toString().split(/[ ?]/)[1]));
        });
        await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
        return {port: server.address().port, paths: () => paths};"""
    front = node.run(balancer, cert=certificate, key=key, url=manager.url)
    options = {"url": f"https://localhost:{front['port']}", "token": manager.token}
    assert "`ca`" in failure("NoManager", connect(**options).list)

    box = connect(**options, ca=certificate).session(shell.id)
    box.exec.run({"command": "truncate -s 2M /tmp/large"})
    assert box.download("/tmp/large", tmp_path / "large")["size"] == 2 << 20
    assert front["paths"]() == [f"/v1/sessions/{shell.id}/{route}" for route in ("rpc", "files")]
