"""deskbox cp."""

import contextlib
import os
import pty
import random
import select
import socket
import socketserver
import ssl
import stat
import subprocess
import threading
from urllib.parse import urlsplit

import pytest

from harness.client import TIMEOUT_S, RpcError
from harness.manager import DESKBOX, clean_environment
from harness.site import make_certificate

MIB = 1024 * 1024
LARGE = random.Random(1).randbytes(3 * MIB)
ODD_NAME = os.fsdecode(b"-caf\xe9 \n%41+&;\x1b[2J")


@pytest.fixture
def cp(manager, shell, tmp_path):
    """Runs it in tmp_path, on an empty home, and returns its standard error."""
    shell.output("chmod -R u+rwx .; find . -mindepth 1 -delete")

    def run(source, destination, status=0, **env):
        env["DESKBOX_SESSION"] = shell.id
        done = manager.cli("cp", "--", source, destination, cwd=tmp_path, env=env)
        assert (done.returncode, done.stdout) == (status, b""), done.stderr
        assert bool(done.stderr) == bool(status)
        return done.stderr.decode()

    return run


def survey(root):
    """The mode and the contents of everything in a tree."""

    def contents(path):
        return os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()

    paths = [root, *root.rglob("*")]
    return {path.relative_to(root): (path.lstat().st_mode, contents(path)) for path in paths}


def make_file(path, data=b"", mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    path.chmod(mode)


@contextlib.contextmanager
def relay(manager, tls=None, cut_after=None):
    """Yields a port that leads to the manager. A connection ends after `cut_after` bytes."""
    address = urlsplit(manager.url)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with (
                contextlib.suppress(OSError),
                tls.wrap_socket(self.request, server_side=True) if tls else self.request as outer,
                socket.create_connection((address.hostname, address.port)) as inner,
            ):
                moved = 0
                while not cut_after or moved < cut_after:
                    source = select.select([outer, inner], [], [])[0][0]
                    if not (data := source.recv(65536)):
                        return
                    (inner if source is outer else outer).sendall(data)
                    moved += len(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def test_a_tree_goes_in_and_comes_out_the_same(cp, shell, tmp_path):
    tree = tmp_path / "tree"
    make_file(tree / "empty")
    make_file(tree / "bin/run", b"#!/bin/sh\necho ran", 0o751)
    make_file(tree / "sealed/secret", b"x", 0o400)
    make_file(tree / ODD_NAME / ODD_NAME, LARGE, 0o640)
    for number in range(60):
        make_file(tree / f"many/{number % 7}/{number}", str(number).encode())
    (tree / "hollow").mkdir(0o710)
    (tree / "sealed").chmod(0o500)
    for name, target in {"near": "bin/run", "far": "/etc", "dangling": ODD_NAME + "!"}.items():
        (tree / name).symlink_to(target)

    cp("tree", ":")
    assert shell.output("tree/near; stat -c %a tree/{hollow,sealed}") == "ran\n710\n500\n"
    cp(":tree", "back")
    assert survey(tmp_path / "back") == survey(tree)


@pytest.mark.parametrize("data", [b"small", LARGE], ids=["small", "large"])
def test_a_file_takes_a_new_name_or_goes_into_a_directory(cp, shell, tmp_path, data):
    make_file(tmp_path / ODD_NAME, data, 0o700)
    make_file(tmp_path / "old", b"old")
    (tmp_path / "into").mkdir()

    cp(ODD_NAME, f"{shell.id.split('-')[-1][:6]}:/home/agent")
    cp(f":{ODD_NAME}", "into")
    cp(f"into/{ODD_NAME}", ":renamed")
    cp(":renamed", "old")
    assert (tmp_path / "old").read_bytes() == data
    assert stat.S_IMODE((tmp_path / "old").stat().st_mode) == 0o700


def test_a_directory_goes_into_one_that_exists_and_a_dot_merges(cp, shell, tmp_path):
    make_file(tmp_path / "a/file", b"new")
    cp("a", ":b")
    cp("a/", ":b")
    cp("a/.", ":")
    assert sorted(shell.output("find . -type f").split()) == ["./b/a/file", "./b/file", "./file"]

    make_file(tmp_path / "out/file", b"old")
    make_file(tmp_path / "out/kept")
    (tmp_path / "out").chmod(0o700)
    cp(":b/a/", "out")
    cp(":b/a/.", "out")
    assert sorted(map(str, survey(tmp_path / "out"))) == [".", "a", "a/file", "file", "kept"]
    assert (tmp_path / "out/file").read_bytes() == b"new"
    assert stat.S_IMODE((tmp_path / "out").stat().st_mode) == 0o700


def test_read_only_files_are_copied_over_again(cp, shell, tmp_path):
    for text in b"old", b"new":
        (tmp_path / "a/object").unlink(missing_ok=True)
        make_file(tmp_path / "a/object", text)
        (tmp_path / "a/object").chmod(0o444)
        cp("a/.", ":b")
        cp(":b/.", "out")
    assert shell.output("stat -c %a b/object; cat b/object") == "444\nnew"
    assert (tmp_path / "out/object").read_bytes() == b"new"


def test_a_list_that_comes_in_parts(cp, shell, tmp_path):
    shell.output(
        "mkdir long; cd long; for n in {1..300}; do ln -s $(printf %4000s | tr ' ' x) $n; done"
    )
    assert shell.call("file.list", path="/home/agent/long")["truncated"]
    cp(":long", ".")
    assert len(os.listdir(tmp_path / "long")) == 300


def test_setuid_and_setgid_stay_in_the_session(cp, shell, tmp_path):
    shell.output("mkdir -m 2755 d; install -m 6755 /dev/null d/tool")
    cp(":d", ".")
    assert [stat.S_IMODE(mode) for mode, _ in survey(tmp_path / "d").values()] == [0o755, 0o755]


def test_a_link_from_an_earlier_copy_is_not_followed(cp, shell, tmp_path):
    make_file(tmp_path / "outside/canary", b"whole")
    (tmp_path / "out").mkdir()
    before = survey(tmp_path / "outside")

    shell.output("mkdir d; ln -s ../../outside d/way; ln -s ../../outside/canary d/file")
    cp(":d", "out")
    shell.output("rm d/*; mkdir -m 777 d/way; echo x | tee d/file d/way/canary")
    assert "out/d/way: Not a directory" in cp(":d", "out", status=1)
    assert survey(tmp_path / "outside") == before
    assert (tmp_path / "out/d/file").read_bytes() == b"x\n"


def test_what_cannot_be_copied_is_named_and_the_rest_goes_on(cp, shell, tmp_path):
    shell.output("mkdir d; cd d; mkfifo $'a\\e[2J'; mkdir -m 0 b; touch c z; chmod 0 c")
    fifo, directory, file = cp(":d", ".", status=1).splitlines()
    assert "d/a\\x1b[2J: it is a FIFO" in fifo
    assert "d/b: Permission denied" in directory and "d/c: Permission denied" in file
    assert os.listdir(tmp_path / "d") == ["z"]

    os.mkfifo(tmp_path / "d/fifo")
    assert "d/fifo: it is a FIFO" in cp("d", ":e", status=1)
    assert shell.output("ls e") == "z\n"


@pytest.mark.parametrize(
    ("source", "destination", "status", "complaint"),
    [
        ("file", "other", 2, "in a session"),
        (":a", ":b", 2, "in a session"),
        ("missing", ":", 1, "missing: No such file"),
        (":missing", ".", 1, "/home/agent/missing: No such file"),
        (":file", "no/where", 1, "no/where: No such file"),
        (":file", "new/", 1, "new/: No such file"),
        ("file", ":new/", 1, "new/: Is a directory"),
        (":", "file", 1, "file: Not a directory"),
        (".", ":file", 1, "/home/agent/file"),
        ("file", ":/proc/1/environ", 1, "Permission denied"),
        ("file", "ffffffff:", 1, "ffffffff"),
    ],
)
def test_mistakes(cp, shell, tmp_path, source, destination, status, complaint):
    make_file(tmp_path / "file")
    shell.output("touch file")
    (line,) = cp(source, destination, status).splitlines()
    assert complaint in line
    assert os.listdir(tmp_path) == ["file"]


def test_a_copy_that_is_cut_off_leaves_the_old_file(cp, manager, shell, tmp_path):
    make_file(tmp_path / "large", LARGE)
    make_file(tmp_path / "old", b"old")
    shell.output("printf old >old; head -c 3M /dev/zero >large")
    with relay(manager, cut_after=MIB) as port:
        for source, destination in [(":large", "old"), ("large", ":old")]:
            assert "cut off" in cp(source, destination, 1, DESKBOX_URL=f"http://127.0.0.1:{port}")
    assert sorted(os.listdir(tmp_path)) == ["large", "old"]
    assert (tmp_path / "old").read_text() == shell.output("cat old") == "old"


def test_a_file_that_does_not_fit(cp, manager, tmp_path):
    make_file(tmp_path / "large", bytes(20 * MIB))
    with manager.create(kind="shell", disk_mb=16) as small:
        assert "disk_mb" in cp("large", f"{small.id}:", status=1)


def test_over_https_with_a_ticket(cp, manager, shell, tmp_path):
    certificate, key = make_certificate("localhost", tmp_path)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    make_file(tmp_path / "large", LARGE)

    with relay(manager, tls) as port:
        env = {"DESKBOX_URL": f"https://localhost:{port}", "SSL_CERT_FILE": str(certificate)}
        cp("large", ":", **env, DESKBOX_TOKEN=shell.ticket("agent"))
        cp(":large", "back", **env)
        assert (tmp_path / "back").read_bytes() == LARGE

        # A copy to a device makes no call first, so these are the files route's own checks.
        cp(":large", "/dev/null", **env)
        for wrong in [{"DESKBOX_URL": f"https://127.0.0.1:{port}"}, {"SSL_CERT_FILE": "/dev/null"}]:
            assert "Cannot connect" in cp(":large", "/dev/null", 1, **env | wrong)


def test_a_file_can_go_to_standard_output(manager, shell):
    shell.output("echo hello >/tmp/greeting")
    assert manager.cli("cp", f"{shell.id}:/tmp/greeting", "/dev/stdout").stdout == b"hello\n"


def test_progress_shows_on_a_terminal(manager, shell, tmp_path):
    make_file(tmp_path / "large", LARGE)
    ours, theirs = pty.openpty()
    with open(ours, "rb", 0) as screen, open(theirs, "wb", 0) as terminal:
        subprocess.run(
            [DESKBOX, "cp", tmp_path / "large", f"{shell.id}:/tmp"],
            env=clean_environment(DESKBOX_URL=manager.url, DESKBOX_TOKEN=manager.token),
            stderr=terminal,
            timeout=TIMEOUT_S,
            check=True,
        )
        terminal.write(b"$")
        shown = b""
        while not shown.endswith(b"$"):
            shown += screen.read(4096)
    assert b"% of " in shown and b"1 file, 3.0 MiB, " in shown


def test_file_symlink_replaces_anything_but_a_directory(shell):
    for target in ["first", "second"]:
        shell.call("file.symlink", path="/tmp/made/link", target=target)
    assert shell.output("ls -A /tmp/made; readlink /tmp/made/link") == "link\nsecond\n"
    with pytest.raises(RpcError, match="is_directory: .*/tmp/made"):
        shell.call("file.symlink", path="/tmp/made", target="x")


def test_the_destination_itself_never_becomes_a_link(cp, shell, tmp_path):
    """The next copy would follow it. Through /proc, even a stat that follows can end at a link."""
    script = """if True:
        import os, time
        os.symlink("nowhere", "link")
        fd = os.open("link", os.O_PATH | os.O_NOFOLLOW)
        os.symlink(f"/proc/{os.getpid()}/fd/{fd}", "report")
        time.sleep(600)
    """
    process = shell.call("exec.start", argv=["python3", "-c", script])["process"]
    shell.output("until [ -L report ]; do sleep 0.05; done")
    assert "/home/agent/report" in cp(":report", "out", status=1)
    shell.call("exec.signal", process=process, signal="KILL")
    assert not list(tmp_path.iterdir())
