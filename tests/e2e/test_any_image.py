"""Sessions on images that are nothing like the host, and the manager's default image."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.client import TIMEOUT_S, RpcError
from harness.manager import DESKBOX, Manager, clean_environment
from harness.store import Store, populate
from harness.user import IS_ROOT, ORDINARY_UID, ordinary_user
from harness.waiting import eventually

BUSYBOX = Path("/bin/busybox")
APPLETS = subprocess.check_output([BUSYBOX, "--list"], text=True).split()
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
NO_CHROMIUM = [
    *("unshare", "--mount", "sh", "-ec"),
    *('mount --bind /dev/null /usr/bin/chromium; exec "$@"', "sh"),
]


def add_busybox(root):
    """In /bin, which is no link into /usr."""
    populate(root, {f"bin/{name}": Path("busybox") for name in APPLETS if name != "busybox"})
    shutil.copy(BUSYBOX, root / "bin")


def add_musl(root):
    (loader,) = Path("/lib").glob("ld-musl-*.so.1")
    (root / "lib").mkdir()
    shutil.copy(loader, root / "lib")


def use_dash(root):
    loaded = subprocess.check_output(["ldd", "/bin/dash"], text=True).split()
    for path in "/bin/dash", *(word for word in loaded if word.startswith("/")):
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path[1:])
    (root / "bin/sh").unlink()
    (root / "bin/sh").symlink_to("dash")


def publish(store, name, files, *changes, **members):
    layer = store.layer(files, *changes)
    record = {"version": 1, "created": 1.7e9, "size": 1, "layer": layer, **members}
    store.publish("images", name, {**record, "digest": "sha256:" + layer * 2}, [layer])
    return name


ALPINE = {
    "etc/passwd": "root:x:0:0:root:/root:/bin/ash\nagent:x:7:7::/:/bin/false\n"
    "node:x:1000:1000::/home/node:/bin/sh",
    "etc/group": "root:x:0:root\nnode:x:1000:\n",
    "etc/ssl/cert.pem": "the image's authorities\n",
    "opt/own.pem": "the company's\n",
    "srv/app": None,
    # A guest that loaded the image's C library, or obeyed its loader's settings, would fail.
    "lib64/ld-linux-x86-64.so.2": "not a loader",
    "usr/lib/x86_64-linux-gnu/libc.so.6": "not a library",
}
ALPINE_ENV = {
    "PATH": "/opt/bin:/bin",
    "HOME": "/home/node",
    "LANG": "de_DE.UTF-8",
    "REQUESTS_CA_BUNDLE": "/opt/own.pem",
    **dict.fromkeys("ABC", "image"),
}


def publish_alpine(store):
    members = {"env": ALPINE_ENV, "workdir": "/srv/app"}
    return publish(store, "alpine", ALPINE, add_busybox, add_musl, **members)


@pytest.fixture(scope="module")
def store(manager):
    return Store(manager.state_dir / "data")


@pytest.fixture(scope="module")
def alpine(manager, store):
    with manager.create(kind="shell", image=publish_alpine(store), env={"B": "session"}) as box:
        assert box.call("file.changes", path="/")["changes"] == []
        yield box


@pytest.fixture(scope="module")
def dash(manager, store):
    image = publish(store, "dash", {}, add_busybox, use_dash, workdir="/new/place")
    with manager.create(kind="shell", image=image, setup="echo done >made") as box:
        yield box


def test_a_musl_image_runs_commands_with_sh(alpine):
    assert "musl libc" in alpine.run("/lib/ld-musl-*")["stderr"]
    assert alpine.output("echo $0 $SHELL") == "sh /bin/sh\n"
    assert alpine.manager.cli("shell", alpine.id, input=b"echo $((6 * 7))").stdout == b"42\n"
    alpine.output("test ! -e /etc/apt")


def test_agent_joins_the_images_users(alpine, dash):
    for box in alpine, dash:
        assert box.output("id; touch ~/mine; stat -c %U ~") == (
            "uid=1000(agent) gid=1000(agent)\nagent\n"
        )
    names = "cut -d: -f1,3 /etc/passwd"
    assert alpine.output(names).split() == ["root:0", "agent:1000", "node:1000"]
    assert dash.output(names).split() == ["root:0", "agent:1000"]


def test_env_and_workdir_reach_commands_and_the_callers_win(alpine):
    assert alpine.output("echo $A $B $C $PWD", env={"C": "call"}) == "image session call /srv/app\n"
    assert alpine.output("pwd", cwd="/tmp") == "/tmp\n"
    assert alpine.output("echo $PATH $HOME $LANG").split() == [
        "/home/agent/.local/bin:/opt/bin:/bin",
        "/home/agent",
        "de_DE.UTF-8",
    ]


def test_a_missing_workdir_is_made_and_setup_runs_there(dash):
    assert dash.output("cat /new/place/made") == "done\n"
    assert dash.output("echo $PATH") == f"/home/agent/.local/bin:{SYSTEM_PATH}\n"


def test_each_list_of_authorities_gains_the_sessions_once(alpine):
    own = alpine.output("cat $NODE_EXTRA_CA_CERTS")
    assert own.count("BEGIN CERTIFICATE") == 1
    for path in "/etc/ssl/cert.pem", "$SSL_CERT_FILE":
        assert alpine.output(f"cat {path}") == own + "the image's authorities\n"
    assert alpine.output("cat $REQUESTS_CA_BUNDLE") == own + "the company's\n"


@pytest.mark.parametrize("name", ["alpine", "dash"])
def test_a_named_shell_works_without_bash(request, name):
    box = request.getfixturevalue(name)
    odd = 'it\'s\n$odd "x=y"'

    box.output(
        'mkdir -p "/tmp/$D"; cd "/tmp/$D"; umask 077; unset LOGNAME', shell="s", env={"D": odd}
    )
    assert box.run("export E=kept; set -e; exit 3", shell="s")["exit_code"] == 3
    assert box.run("if (", shell="s")["exit_code"] == 2
    assert box.output('printf "%s|" "$PWD" "$D" $E $LOGNAME $(umask)', shell="s") == (
        f"/tmp/{odd}|{odd}|kept|0077|"
    )
    assert "deskbox_" not in box.output("env", shell="s")
    assert box.output("pwd", shell="s", cwd="/etc") == box.output("pwd", shell="s") == "/etc\n"


def test_an_image_of_one_static_program(manager, store):
    image = publish(store, "bare", {}, lambda root: shutil.copy(BUSYBOX, root))
    with manager.create(kind="shell", image=image) as box:
        box.call("file.write", path="/home/agent/note", data=b"text")
        assert box.call("exec.run", argv=["/busybox", "cat", "note"])["stdout"] == "text"
        with pytest.raises(RpcError, match='unsupported.*neither bash nor /bin/sh: give "argv"'):
            box.run("true")
    with pytest.raises(RpcError, match="setup_failed.*/bin/sh: command not found"):
        manager.create(kind="shell", image=image, setup="true")


@pytest.mark.usefixtures("alpine")
def test_a_screen_is_refused_with_the_list(manager):
    with pytest.raises(RpcError, match='unsupported.*"alpine" lacks.*: Xvfb, .*jwm, lxterminal\\.'):
        manager.create(image="alpine")
    with pytest.raises(RpcError, match=r"headless.* xvfb x11-xkb-utils xkb-data chromium\."):
        manager.create(image="alpine", kind="headless")


@pytest.mark.parametrize("program", ["bin/sh", "server"])
def test_an_image_for_another_cpu_is_refused(manager, store, program):
    def add_program(root):
        header = bytearray(BUSYBOX.read_bytes()[:4096])
        header[18:20] = (243).to_bytes(2, "little")
        (root / program).write_bytes(header)

    image = publish(store, "far", {"bin": None}, add_program)
    with pytest.raises(RpcError, match=r"unsupported.*another CPU \(riscv\)"):
        manager.create(kind="shell", image=image)


@pytest.mark.parametrize("kind", ["link", "file"])
def test_odd_top_directories_work_or_are_refused(manager, store, tmp_path, kind):
    """I1: nothing is written or mounted where an image's link leads on the host."""
    (tmp_path / "canary").touch()
    odd = tmp_path if kind == "link" else "a file"
    places = dict.fromkeys(["dev", "home", "mnt", "proc", "run", "sys", "tmp", "var"], odd)
    with manager.create(kind="shell", image=publish(store, "odd", places, add_busybox)) as box:
        box.output("touch ~/a /tmp/a /dev/shm/a && test -e /proc/1")
        assert str(tmp_path) not in box.output("cat /proc/self/mountinfo")
    with pytest.raises(RpcError, match="unsupported.*/etc is a link or a file"):
        manager.create(kind="shell", image=publish(store, "odd", {"etc": odd}, add_busybox))
    assert [path.name for path in tmp_path.iterdir()] == ["canary"]


@pytest.mark.parametrize(
    "make",
    [
        os.mkfifo,
        os.mkdir,
        *(lambda p, to=to: p.symlink_to(to) for to in ("/proc/1/exe", "/proc/1/maps")),
    ],
    ids=["fifo", "directory", "exe", "maps"],
)
def test_the_list_of_users_has_to_be_a_file(manager, store, make):
    image = publish(store, "odd", {"etc": None}, lambda root: make(root / "etc/passwd"))
    with pytest.raises(RpcError, match="unsupported.*/etc/passwd has to be a regular file"):
        manager.create(kind="shell", image=image)


@pytest.mark.skipif(not IS_ROOT, reason="the other tests are an ordinary user's already")
def test_an_ordinary_users_image():
    with ordinary_user() as user:
        image = publish_alpine(Store(user["state_dir"] / "data", ORDINARY_UID))
        os.chown(user["state_dir"] / "data", ORDINARY_UID, ORDINARY_UID)
        with Manager("--image", image, **user) as manager, manager.create(kind="shell") as box:
            assert box.output("echo $(id -un) $A $PWD") == "agent image /srv/app\n"


def test_the_default_image_serves_sessions_and_pools(tmp_path):
    store = Store(tmp_path)
    store.snapshot("on-host", store.layer({"opt/saved": ""}))
    flags = "--data-dir", tmp_path, "--image", publish(store, "small", {}, add_busybox)
    with Manager(*flags, pool=1) as manager:
        eventually(lambda: manager.call("pool.list")["pools"] == [])
        eventually(lambda: 'Cannot keep sessions warm: The image "small" lacks' in manager.log())
        manager.call("pool.set", size=1, like={"kind": "shell"})
        eventually(lambda: manager.call("pool.list")["pools"][0]["ready"])
        for params in {"image": "/usr"}, {"snapshot": "on-host"}:
            with manager.create(kind="shell", **params) as box:
                assert (box.info["image"], box.info["warm"]) == (None, False)
        with manager.create(kind="shell") as box:
            assert (box.info["image"], box.info["warm"]) == ("small", True)


def test_a_default_image_that_is_missing_is_one_line(tmp_path):
    command = [DESKBOX, "serve", "--listen=127.0.0.1:0", "--state-dir", tmp_path, "--image=gone"]
    done = subprocess.run(
        command, env=clean_environment(), capture_output=True, text=True, timeout=TIMEOUT_S
    )
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert "--image" in line and json.dumps("gone") in line


@pytest.mark.skipif(not IS_ROOT, reason="needs root, to hide Chromium")
def test_a_host_without_chromium_falls_back(tmp_path):
    store = Store(tmp_path)
    with Manager("--data-dir", tmp_path, prefix=NO_CHROMIUM, pool=1) as manager:
        assert "warning: " in manager.log() and "deskbox setup" in manager.log()
        assert manager.call("pool.list")["pools"] == []
        with manager.create(kind="shell") as box:
            assert box.output("echo works") == "works\n"
        with pytest.raises(RpcError, match="unsupported.*deskbox setup"):
            manager.create()

    publish(store, "default", {}, add_busybox)
    for prefix, image in (NO_CHROMIUM, "default"), ((), None):
        with Manager("--data-dir", tmp_path, prefix=prefix) as m, m.create(kind="shell") as box:
            assert box.info["image"] == image
