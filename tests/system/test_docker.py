"""docker/compose.yaml as it is, built and run by a real Docker, and used from outside."""

import io
import json
import os
import socket
import subprocess

import pytest
from PIL import Image

from deskbox import Deskbox
from harness import debian, images
from harness.client import TIMEOUT_S
from harness.docker import ADDRESS, BUILD_TIMEOUT_S, GATEWAY, copy_checkout, start_engine
from harness.installed import BUTTON, PAGE, PRESSED
from harness.lan import own_cgroups
from harness.manager import DESKBOX, ROOT, clean_environment
from harness.mcp_server import McpServer
from harness.node import Node
from harness.pixels import centre_of, find_colour
from harness.site import Server, Site
from harness.terminal import CTRL_C, Terminal
from harness.waiting import eventually
from harness.watcher import start_browser

# Not the container's own port, which would hide a URL that names the wrong one.
PORT = 7711
URL = f"http://127.0.0.1:{PORT}"
CONTAINER = "deskbox-deskbox-1"
MEMORY_MB, PIDS = 2048, 900
SETTINGS = f"""
DESKBOX_PORT={PORT}
DESKBOX_MEMORY={MEMORY_MB}m
DESKBOX_PIDS={PIDS}
DESKBOX_CPUS=1
DESKBOX_PACKAGES=hello
DESKBOX_OPTIONS=--pool 0 --share app=/srv/app --map-host app.test:80=host.docker.internal:80
"""
OVERRIDE = "services: {deskbox: {volumes: [/srv/app:/srv/app:ro]}}"

PROFILE = json.loads((ROOT / "docker/seccomp.json").read_text())
KEEPER_CALLS = [
    name for rule in PROFILE["syscalls"][:-1] if "args" not in rule for name in rule["names"]
]


class Project:
    """A checkout on the engine's machine."""

    def __init__(self, engine):
        self.engine = engine
        self.folder = engine.root / "src/docker"
        copy_checkout(self.folder.parent)
        (self.folder / ".env").write_text(f"DESKBOX_BASE={engine.make_base()}{SETTINGS}")
        (self.folder / "compose.override.yaml").write_text(OVERRIDE)
        (engine.root / "srv/app").mkdir()

    def words(self, *words):
        return ["compose", "--project-directory", "/src/docker", *words]

    def compose(self, *words, **options):
        return self.engine.run(*self.words(*words), **options).decode().strip()

    def inside(self, *words):
        return self.words("exec", "-T", "deskbox", "deskbox", *words)

    def deskbox(self, *words, **options):
        return self.engine.run(*self.inside(*words), **options).decode().strip()

    def on_terminal(self, *words, **options):
        command = self.engine.command(*self.words("exec", "deskbox", "deskbox", *words))
        return Terminal(command, **options)

    def refusal(self, *words):
        done = self.engine.attempt(*self.inside(*words))
        assert done.returncode != 0, done.stdout
        return done.stderr.decode()

    def picture(self, *words):
        return Image.open(io.BytesIO(self.engine.run(*self.inside(*words, "-o", "-")))).convert(
            "RGB"
        )

    def token(self):
        return self.compose("exec", "-T", "deskbox", "cat", "/var/lib/deskbox/token")

    def inspect(self):
        return json.loads(self.engine.run("inspect", CONTAINER))[0]

    def up(self):
        self.compose("up", "--detach", "--wait")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    if os.geteuid() != 0 or "cpuset" not in own_cgroups():
        pytest.skip("the engine needs root, and its cgroup root is made in v1 hierarchies")
    debian.repository("trixie")
    with start_engine(tmp_path_factory.mktemp("docker")) as engine:
        project = Project(engine)
        project.compose("up", "--build", "--detach", "--wait", timeout_s=BUILD_TIMEOUT_S)
        yield project


@pytest.fixture(scope="module")
def site(project):
    with Site("app.test", GATEWAY) as site:
        site.add("/", PAGE)
        site.servers[3000] = Server(site, 3000)
        yield site


@pytest.fixture
def running(project):
    yield project
    print(project.compose("logs", "--tail=30"))
    project.deskbox("rm", "--all")


def test_the_main_job_through_compose_exec(running, site):
    assert "single-user" in running.deskbox("doctor")
    session = running.deskbox("create", "--allow", "app.test", "http://app.test/")
    button = centre_of(running.picture("shot"), BUTTON)
    assert find_colour(running.picture("step", "click={x},{y}".format(**button)), PRESSED)
    assert running.deskbox("exec", "curl -s http://app.test/") == PAGE
    assert running.deskbox("exec", "hello") == "Hello, world!"

    url = running.deskbox("watch", session)
    assert url.startswith(f"{URL}/")
    with start_browser() as watcher:
        watcher.open(url)
        eventually(lambda: watcher.shows(PRESSED))
        watcher.call("Page.navigate", url=running.deskbox("watch"))
        eventually(lambda: watcher.evaluate(f"document.body.innerHTML.includes({session[:12]!r})"))

    running.deskbox("open", "chrome://sandbox")
    assert "You are adequately sandboxed." in running.deskbox("read", "--text")


def test_a_session_reaches_only_what_is_mapped_and_allowed(running, site):
    site.reset()
    for rule, host in ("other.test", "app.test"), ("*", "host.docker.internal"):
        fetch = ["curl", "-so", "/dev/null", "-w", "%{http_code}", f"http://{host}/"]
        assert running.deskbox("run", "--allow", rule, "--", *fetch) == "403"
    assert site.connections == 0


def test_a_shell_on_a_terminal(running):
    running.deskbox("create", "--kind=shell")
    with running.on_terminal("shell", size=(31, 97)) as terminal:
        terminal.wait_for("$ ")
        terminal.type("echo $USER has $(stty size)\r")
        terminal.wait_for("agent has 31 97")
        terminal.type("sh -c 'echo $((6 * 7)) winks; exec sleep 9999'\r")
        terminal.wait_for("42 winks")
        terminal.type(CTRL_C)
        terminal.wait_for("$ ")
        terminal.type("exit 3\r")
        assert terminal.status() == 3


def test_expose_in_the_container_lasts_until_ctrl_c(running, site):
    running.deskbox("create", "--kind=shell")
    with running.on_terminal("expose", "3000:host.docker.internal:3000") as terminal:
        terminal.wait_for("localhost:3000")
        assert running.deskbox("exec", "curl -s localhost:3000") == PAGE
        terminal.type(CTRL_C)
        assert terminal.status() == 0
    assert "Failed to connect" in running.refusal("exec", "curl -sS localhost:3000")


def test_an_image_comes_through_a_pipe_from_docker_save(running):
    save = running.engine.command("save", running.engine.make_base())
    with subprocess.Popen(save, stdout=subprocess.PIPE) as saving:
        running.deskbox("image", "import", "base", "-", stdin=saving.stdout)
    assert saving.returncode == 0
    script = "cat /etc/debian_version; echo /usr/bin/chrom*"
    version, browser = running.deskbox("run", "--image", "base", "--", script).split()
    assert (version[:3], browser) == ("12.", "/usr/bin/chrom*")


def test_clients_outside(running):
    token = running.token()
    with Site("local.test") as local, Deskbox(URL, token=token).create(kind="shell") as box:
        local.add("/", "on the loopback")
        with box.expose(8000, local_port=local.servers[80].server_port):
            assert box.exec.run("curl -s localhost:8000").stdout == "on the loopback"

        env = clean_environment(DESKBOX_URL=URL, DESKBOX_TOKEN=token)
        subprocess.run([DESKBOX, "exec", "echo outside >note"], env=env, check=True)
        with Node() as node:
            joined = node.new("deskbox", "Deskbox", {"url": URL, "token": token}).session(box.id)
            assert joined.exec.run({"command": "cat note"})["stdout"] == "outside\n"


def test_mcp_through_compose_exec(running, site):
    *prefix, program = running.engine.command(*running.inside())
    flags = ["--expose", "3000=host.docker.internal:80", "--url", "http://localhost:3000/"]
    with McpServer(*flags, env={}, prefix=prefix, program=program) as server:
        assert find_colour(server.use("computer", action="screenshot").image, BUTTON)
        assert f"Watch the session at {URL}/" in server.log()
    assert json.loads(running.deskbox("ls", "--json")) == {"sessions": []}


def test_the_port_is_on_the_loopback_alone(running):
    socket.create_connection(("127.0.0.1", PORT), TIMEOUT_S).close()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((ADDRESS, PORT), TIMEOUT_S)


def test_the_container_has_no_privilege_and_no_compiler(running):
    status = running.compose("exec", "-T", "deskbox", "cat", "/proc/1/status").splitlines()
    wanted = {
        "Uid:" + "\t1000" * 4,
        "Gid:" + "\t1000" * 4,
        "CapBnd:\t" + "0" * 16,
        "NoNewPrivs:\t1",
        "Seccomp:\t2",
    }
    assert wanted <= set(status)
    running.compose("exec", "-T", "deskbox", "sh", "-c", "! command -v cc && test ! -e /src")


def test_what_a_session_cannot_have(running):
    for flag in "--memory=512", "--cpus=1", "--pids=200":
        assert "cgroup" in running.refusal("create", "--kind=shell", flag)
    running.deskbox("create", "--kind=shell", "--disk=20")
    assert "No space left" in running.refusal("exec", "head -c 30M /dev/zero >big")
    assert "cgroup" in running.refusal("pause")
    assert "no new privileges" in running.refusal("exec", "sudo true")


def test_the_limits_of_the_container_hold_and_end_no_session(running):
    forks = """
import os, time
count = 0
try:
    while True:
        if os.fork() == 0:
            os.closerange(0, 3)
            time.sleep(600)
        count += 1
except BlockingIOError:
    print(count)
"""
    with Deskbox(URL, token=running.token()).create(kind="shell") as box:
        assert box.exec.run(f"python3 -c 'b\"x\" * ({MEMORY_MB + 100} << 20)'").exit_code == 137
        assert PIDS - 100 < int(box.exec.run(f"python3 -c '{forks}'").stdout) < PIDS
    assert running.inspect()["RestartCount"] == 0
    quota = "/sys/fs/cgroup/cpu/cpu.cfs_quota_us"
    assert running.compose("exec", "-T", "deskbox", "cat", quota) == "100000"


def test_a_shared_folder(running):
    file = running.engine.root / "srv/app/file"
    file.write_text("old\n")
    for path in file, file.parent:
        os.chown(path, 1000, 1000)
    running.deskbox("create", "--kind=shell", "--share=app")
    running.deskbox("exec", "echo newer >/mnt/app/file")
    assert "-old\n+newer" in running.deskbox("diff", "--patch")
    assert file.read_text() == "old\n"


def test_stopping_is_clean_and_the_volume_keeps_the_token_and_the_store(running, tmp_path):
    (tmp_path / "image").write_bytes(images.tar(images.bash_files()))
    with (tmp_path / "image").open("rb") as archive:
        running.deskbox("image", "import", "small", "-", stdin=archive)
    session = running.deskbox("create", "--record")
    running.deskbox("exec", "echo kept >note")
    running.deskbox("snapshot", "create", "mine")
    token = running.token()

    running.compose("stop")
    assert running.inspect()["State"]["ExitCode"] == 0
    running.compose("down")
    running.up()
    assert running.token() == token
    assert "shutdown" in running.refusal("exec", session, "--", "true")
    assert session in running.deskbox("recordings")
    assert running.deskbox("run", "--snapshot", "mine", "--", "cat", "note") == "kept"
    assert (
        running.deskbox("run", "--image", "small", "--", "echo /usr/bin/chrom*")
        == "/usr/bin/chrom*"
    )


def test_it_starts_again_after_being_killed(running):
    session = running.deskbox("create", "--kind=shell")
    running.compose("kill")
    running.up()
    assert session not in running.deskbox("ls")
    assert running.deskbox("run", "--", "id", "-un") == "agent"


def test_down_with_volumes_leaves_nothing(running):
    running.deskbox("create", "--kind=shell")
    running.deskbox("snapshot", "create", "doomed")
    token = running.token()
    assert running.engine.run("volume", "ls", "--quiet") == b"deskbox_state\n"

    running.compose("down", "--volumes")
    assert running.engine.run("volume", "ls", "--quiet") == b""
    running.up()
    assert running.token() != token
    assert "doomed" not in running.deskbox("snapshot", "ls")


class TestEachRightIsNeeded:
    """AppArmor's is not among them: a test may load no profile into this machine's kernel."""

    JOB = """
        deskbox serve --pool 0 &
        until deskbox ls; do kill -0 $!; sleep .1; done
        deskbox create --kind shell
        deskbox snapshot create mine
        """

    def attempt(self, project, replace=("", ""), call=None):
        """What a changed compose file prints if it fails at a small job, or None."""
        rules = [
            rule | {"names": [name for name in rule["names"] if name != call]}
            for rule in PROFILE["syscalls"]
        ]
        profile = PROFILE | {"syscalls": [rule for rule in rules if rule["names"]]}
        (project.folder / "less.json").write_text(json.dumps(profile))
        text = (project.folder / "compose.yaml").read_text()
        assert replace[0] in text
        text = text.replace(*replace).replace("seccomp.json", "less.json")
        (project.folder / "less.yaml").write_text(text)

        run = [
            "--file=/src/docker/less.yaml",
            "run",
            "--rm",
            "-T",
            "-e",
            "DESKBOX_STATE_DIR=/tmp/state",
            "--entrypoint=sh",
        ]
        done = project.engine.attempt(*project.words(*run, "deskbox", "-ec", self.JOB))
        print(output := (done.stdout + done.stderr).decode())
        return output if done.returncode != 0 else None

    def test_with_all_it_works(self, project):
        assert self.attempt(project) is None

    @pytest.mark.parametrize(
        ("option", "complaint"),
        [("seccomp=seccomp.json", "namespace"), ("systempaths=unconfined", "/proc")],
    )
    def test_an_option(self, project, option, complaint):
        assert complaint in self.attempt(project, replace=(f"- {option}", ""))

    @pytest.mark.parametrize("call", KEEPER_CALLS)
    def test_a_system_call(self, project, call):
        complaints = {"mount_setattr": "no system call", "ptrace": "may not trace"}
        assert complaints.get(call, "Function not implemented") in self.attempt(project, call=call)
