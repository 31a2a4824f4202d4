"""Shares as root and as a user, their refusals, and the corners of --copy and `deskbox diff`."""

import contextlib
import json
import os
import pty
import random
import shutil
import socket
import stat
import subprocess
import tempfile
import threading
from pathlib import Path

import pytest
from websockets.sync.server import serve

from harness import pool
from harness.client import TIMEOUT_S, RpcError, pack_frame, unpack_frame
from harness.folders import create, fingerprint, git, give, listed, make_project, succeed, survey
from harness.images import bash_files, busybox_files, import_image
from harness.manager import DESKBOX, Manager, Session, clean_environment
from harness.mcp_server import McpServer, reaching
from harness.user import ORDINARY_UID, ordinary_user

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="makes files of other users")


@pytest.fixture(scope="module")
def manager():
    with Manager() as started:
        yield started


@pytest.fixture
def place():
    """A directory that an ordinary user can reach, which pytest's is not."""
    with tempfile.TemporaryDirectory(prefix="deskbox-test-") as name:
        os.chmod(name, 0o755)
        yield Path(name)


@contextlib.contextmanager
def sharing(directory, as_user=False):
    with (
        ordinary_user() if as_user else contextlib.nullcontext({}) as user,
        Manager("--share", f"app={directory}", **user) as manager,
    ):
        yield manager


@needs_root
@pytest.mark.parametrize("as_user", [False, True])
def test_a_share_is_agents_and_leads_to_nothing_else_of_the_host(place, as_user):
    outside = make_project(place / "outside", {"canary": b"outside"})
    links = {"absolute": outside / "canary", "relative": Path("../outside/canary")}
    app = make_project(place / "a:b, c", {"private": b"mine\n", "sub/file": b"", **links})
    (app / "private").chmod(0o600)
    os.mkfifo(app / "fifo")
    os.mknod(app / "device", stat.S_IFCHR | 0o666, os.stat("/dev/zero").st_rdev)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(app / "socket"))
    listener.listen()
    give(app, ORDINARY_UID)
    make_project(app, {"others": b"theirs\n", "others-private": b"theirs\n"})
    (app / "others-private").chmod(0o600)
    for name in "others", "others-private":
        os.chown(app / name, 1000, 1000)
    os.chmod(shutil.copy("/usr/bin/id", app), 0o4755)
    reader = os.open(app / "fifo", os.O_RDONLY | os.O_NONBLOCK)
    untouched = fingerprint(app)

    with listener, sharing(app, as_user) as manager, create(manager, "--share", "app") as session:
        for root in "/mnt/app", "/mnt/.original/app":

            def error(command, root=root):
                done = session.run(command, cwd=root)
                assert done["exit_code"] != 0
                return done["stderr"]

            assert session.output("stat -c %U:%G . private", cwd=root) == "agent:agent\n" * 2
            assert session.output("./id -u; cat others", cwd=root) == "1000\ntheirs\n"
            assert error("cat absolute relative").count("No such file") == 2
            assert "Permission denied" in error("head -c1 device")
            assert "Permission denied" in error("cat others-private")
            assert "No such device" in error("dd of=fifo oflag=nonblock")
            connect = "import socket; socket.socket(socket.AF_UNIX).connect('socket')"
            assert "Connection refused" in error(f'python3 -c "{connect}"')
        assert str(place) not in session.output("cat /proc/self/mountinfo")
        assert session.run("echo >>/mnt/app/others")["exit_code"] != 0
        if not as_user:
            assert session.run("sudo cat /mnt/app/others-private")["exit_code"] != 0
            assert session.output("stat -c %U /mnt/app/id") == "root\n"

        session.output("echo more >>/mnt/app/private")
        session.call("file.move", path="/mnt/app/sub", to="/mnt/app/moved")
        assert listed(manager, session) == [
            ("added", "/mnt/app/moved/file"),
            ("modified", "/mnt/app/private"),
            ("deleted", "/mnt/app/sub/file"),
        ]
    os.close(reader)
    assert fingerprint(app) == untouched


def refusal(place, *shares, prefix=()):
    flags = [f"--share={share}" for share in shares]
    command = [*prefix, DESKBOX, "serve", "--listen", "127.0.0.1:0", "--state-dir", "own/state"]
    done = subprocess.run(
        [*command, *flags],
        cwd=place,
        env=clean_environment(),
        capture_output=True,
        text=True,
        timeout=TIMEOUT_S,
    )
    assert done.returncode != 0 and done.stdout == "" and done.stderr.count("\n") == 1, done
    return done.stderr


@pytest.mark.parametrize(
    ("shares", "message"),
    [
        (["app"], "takes NAME=DIR"),
        (["app="], "takes NAME=DIR"),
        (["=app"], "no valid share name"),
        (["a/b=app"], "no valid share name"),
        (["a=missing\nline"], "No such file"),
        (["a=app/file"], "Not a directory"),
        (["a=app", "a=app"], 'names "a" twice'),
        (["a=own"], "overlaps deskbox's own"),
        (["a=own/state/data"], "overlaps deskbox's own"),
        (["a=/"], "overlaps deskbox's own"),
        ([f"a{n}=app" for n in range(257)], "256 times"),
    ],
)
def test_a_bad_share_stops_the_start_with_one_line(place, shares, message):
    make_project(place, {"app/file": b"", "own/file": b""})
    assert message in refusal(place, *shares)


@needs_root
def test_a_directory_with_a_mount_in_it_is_refused(place):
    make_project(place, {"my app/covered/file": b"", "own/file": b""})
    mounted = ["unshare", "-m", "sh", "-c", 'mount -t tmpfs x "my app/covered" && exec "$@"', "-"]
    assert f"within it, at {place}/my app/covered." in refusal(place, "a=my app", prefix=mounted)


@needs_root
def test_root_refuses_a_file_system_that_cannot_be_id_mapped(place):
    make_project(place, {"app/file": b"", "own/file": b""})
    mounted = ["unshare", "-m", "sh", "-c", 'mount -t ramfs x app && exec "$@"', "-"]
    assert "cannot id-map its file system" in refusal(place, "a=app", prefix=mounted)


@needs_root
def test_a_share_s_writes_count_against_a_disk_of_either_kind(place):
    with sharing(make_project(place / "app", {"file": b""})) as manager:
        for memory in "512", "128":
            with create(manager, "--share", "app", "--disk", "200", "--memory", memory) as session:
                assert "No space" in session.run("cat /dev/zero >>/mnt/app/file")["stderr"]
                assert listed(manager, session) == [("modified", "/mnt/app/file")]


@pytest.mark.parametrize("files", [bash_files, busybox_files])
def test_folders_work_in_an_image_with_no_git_and_a_link_for_mnt(place, files):
    make_project(place, {"app/file": b"", "copy/file": b""})
    with sharing(place / "app") as manager:
        import_image(manager.state_dir / "data", "bare", files() | {"mnt": Path("/etc")})
        flags = "--image", "bare", "--share", "app", "--copy", place / "copy"
        with create(manager, *flags) as session:
            session.output("rm /mnt/app/file /mnt/copy/file")
            gone = [("deleted", "/mnt/app/file"), ("deleted", "/mnt/copy/file")]
            assert listed(manager, session) == gone


@pytest.mark.parametrize("as_user", [False, pytest.param(True, marks=needs_root)])
def test_a_snapshot_holds_a_copy_and_nothing_of_a_share(place, as_user):
    copy = make_project(place / "copy", {"file": b"1\n", "sub/file": b"", ".git/HEAD": b""})
    app = make_project(place / "app", {"file": b"1\n"})
    if as_user:
        give(app, ORDINARY_UID)
    with sharing(app, as_user) as manager:
        with create(manager, "--share", "app", "--copy", copy) as session:
            session.output("echo 2 | tee /mnt/{app,copy}/{file,built}")
            session.call("snapshot.create", name="both")
        changes = [("added", "/mnt/copy/built"), ("modified", "/mnt/copy/file")]
        with create(manager, "--snapshot", "both") as session:
            assert session.output("ls /mnt; ls /mnt/.original") == "copy\ncopy\n"
            assert listed(manager, session) == changes
        with create(manager, "--snapshot", "both", "--share", "app", "--copy", copy) as session:
            assert session.output("cat /mnt/app/* /mnt/copy/{file,built}") == "1\n1\n2\n"
            assert listed(manager, session) == []


def test_a_directory_may_be_made_anew_but_not_replaced_by_a_link(place):
    app = make_project(place / "app", {"first": b""})
    with sharing(app) as manager:
        app.rename(place / "other")
        app.symlink_to("other")
        with pytest.raises(RpcError, match="a symbolic link has taken"):
            manager.create(kind="shell", shares=["app"])
        app.unlink()
        make_project(app, {"second": b""})
        with manager.create(kind="shell", shares=["app"]) as session:
            assert session.output("ls /mnt/app") == "second\n"


def test_the_hosts_own_edits_are_not_the_sessions(place):
    app = make_project(place / "app", {"saved": b"old\n", "removed": b"", "written": b"old\n"})
    with sharing(app) as manager, create(manager, "--share", "app") as session:
        session.output("cat * && ! cat made && echo >new", cwd="/mnt/app")
        make_project(app, {"draft": b"newer\n", "made": b"", "written": b"newer\n"})
        (app / "draft").rename(app / "saved")
        (app / "removed").unlink()
        assert listed(manager, session) == [("added", "/mnt/app/new")]


def test_a_pool_serves_those_who_ask_for_the_same_shares(place):
    make_project(place, {"a/file": b"a\n", "b/file": b"b\n"})
    with Manager("--share", f"a={place}/a", "--share", f"b={place}/b") as manager:
        flags = "--kind", "shell", "--share", "b", "--share", "a"
        assert b" +a+b " in succeed(manager.cli("pool", "1", *flags))
        pool.await_full(manager)
        for shares, warm in ([], False), (["a"], False), (["a", "b"], True):
            with manager.create(kind="shell", shares=shares) as session:
                assert session.info["warm"] == warm
                assert session.output("ls /mnt").split() == shares
        with manager.create(kind="shell", shares=["a", "b"]) as session:
            session.output("echo | tee /mnt/a/file /mnt/b/file")
            assert len(listed(manager, session)) == 2
            assert listed(manager, session, "/mnt/b/") == [("modified", "/mnt/b/file")]
            assert b"A patch is for one folder" in manager.cli("diff", "-p", session.id).stderr


def test_a_copy_counts_from_the_upload_or_the_last_baseline(manager, place):
    app = make_project(place / "app", {"mine": b"1\n", "theirs": b"1\n", ".git/pack": b"x"})
    os.mkfifo(app / "fifo")
    with create(manager, "--copy", ".", cwd=app) as session:
        assert session.output("stat -c %h /mnt/app/.git/pack /mnt/app/mine") == "2\n1\n"
        (app / "mine").write_text("2\n")
        session.output("echo 2 >/mnt/app/theirs")
        assert listed(manager, session) == [("modified", "/mnt/app/theirs")]
        session.call("file.baseline", path="/mnt/app")
        assert listed(manager, session) == []
        for path in "/mnt", "/mnt/.original", "/mnt/app/.git", "/home/agent":
            with pytest.raises(RpcError, match="such as /mnt/project"):
                session.call("file.baseline", path=path)
        session.output("rm -r /mnt/app")
        assert [word for word, _ in listed(manager, session)] == ["deleted", "deleted"]


def test_a_copy_that_cannot_be_made_leaves_no_session(manager, place):
    make_project(place, {"app/large": bytes(40 << 20), "other/app/file": b""})
    for flags, message in [
        (["--copy", "missing"], b"No such file"),
        (["--copy", "app/large"], b"Not a directory"),
        (["--copy", "app", "--copy", "other/app"], b"Two folders would be /mnt/app"),
        (["--copy", "app", "--share", "app"], b"Two folders would be /mnt/app"),
        (["--copy", "app", "--disk", "32"], b"twice its size"),
        (["--copy", "app", "--disk", "64"], b"twice its size"),
    ]:
        done = manager.cli("create", "--kind", "shell", *flags, cwd=place)
        assert done.returncode != 0 and done.stdout == b"" and message in done.stderr
        assert done.stderr.count(b"\n") == 1
        assert manager.call("session.list")["sessions"] == []


def test_run_mcp_and_the_first_page_have_the_copy(manager, place):
    app = make_project(place / "app", {"index.html": b"<title>Copied</title>"})
    assert b"Copied" in succeed(manager.cli("run", "--copy", app, "cat", "/mnt/app/index.html"))

    flags = "--kind", "headless", "--copy", app, "--url", "file:///mnt/app/index.html"
    made = json.loads(succeed(manager.cli("create", "--json", *flags)))
    with Session(manager, made) as session:
        assert session.call("browser.eval", expression="document.title")["value"] == "Copied"
    with McpServer(*flags, env=reaching(manager)) as server:
        server.use("shell", command="rm /mnt/app/index.html")
        session = Session(manager, {"id": server.session_id()})
        assert session.call("browser.eval", expression="document.title")["value"] == "Copied"
        assert listed(manager, session) == [("deleted", "/mnt/app/index.html")]
        session.client.close()


def test_setup_sees_the_copy_and_comes_before_the_first_page(manager, place):
    app = make_project(place / "app", {"page": b"<title>Built</title>"})
    script = place / "setup.sh"
    script.write_text(
        "cd /mnt/app; cp page index.html; python3 -m http.server -b 127.0.0.1 8000 &\n"
        "until curl -s localhost:8000; do sleep 0.1; done"
    )
    flags = "--kind", "headless", "--copy", app, "--setup", script, "--url", "http://localhost:8000"
    made = json.loads(succeed(manager.cli("create", "--json", *flags)))
    with Session(manager, made) as session:
        assert session.call("browser.eval", expression="document.title")["value"] == "Built"
        assert listed(manager, session) == [("added", "/mnt/app/index.html")]

    script.write_bytes(b"cd /mnt/app\r\nrm page\r\n")
    flags = "--kind", "shell", "--copy", app, "--setup", script
    with McpServer(*flags, env=reaching(manager)) as server:
        server.use("shell", command="true")
        assert succeed(manager.cli("diff", server.session_id())) == b"deleted   /mnt/app/page\n"

    script.write_text("cat /mnt/app/page; exit 3")
    done = manager.cli("create", "--label", "test=setup", *flags)
    assert done.returncode == 1 and done.stdout == b""
    assert b"exit code 3, and its output ends: <title>Built" in done.stderr
    assert manager.call("session.list", labels={"test": "setup"})["sessions"] == []


@pytest.mark.parametrize(("version", "hash_name"), [(2, "sha1"), (4, "sha1"), (4, "sha256")])
def test_a_tracked_file_is_never_ignored(manager, place, version, hash_name):
    chance = random.Random(version)
    names = [f"out/{'d' * chance.choice([1, 2, 200])}/{n}{'é' * n}" for n in range(20)]
    app = make_project(place / "app", {".gitignore": b"out\n", **dict.fromkeys(names, b"")})
    tracked = chance.sample(names, 10)
    git(app, "init", "-q", f"--object-format={hash_name}")
    git(app, "add", "-f", *tracked[1:])
    git(app, "add", "-f", "--intent-to-add", tracked[0])  # Its entry is a longer one.
    git(app, "update-index", f"--index-version={version}")
    with create(manager, "--copy", app) as session:
        work = "echo | tee out/*/* out/new out/forced; git add -f out/forced"
        session.output(work, cwd="/mnt/app")
        expected = [("modified", f"/mnt/app/{name}") for name in tracked]
        assert set(listed(manager, session)) == {*expected, ("added", "/mnt/app/out/forced")}

        session.output("head -c 99 .git/index >cut; mv cut .git/index", cwd="/mnt/app")
        done = manager.cli("diff", session.id)
        assert len(succeed(done).splitlines()) == len(tracked)
        assert b"Cannot read /mnt/app/.git/index" in done.stderr


def test_old_files_follow_the_old_rules_and_new_ones_the_new(manager, place):
    files = {".gitignore": b".env\n", ".env": b"key\n", "main.c": b"", ".git/info/exclude": b"*~"}
    with create(manager, "--copy", make_project(place / "app", files)) as session:
        session.output(
            "echo '*.c' >.gitignore; mkdir .GIT git~1 .venv sub sub/.git; ln -s x .gitmodules;"
            "echo '*' | tee .env main.c new.c a~ {.GIT,git~1,sub/.git}/x .venv/{x,.gitignore}",
            cwd="/mnt/app",
        )
        changed = [("modified", "/mnt/app/.gitignore"), ("modified", "/mnt/app/main.c")]
        assert listed(manager, session) == changed


@pytest.mark.parametrize("seed", range(12))
def test_what_is_ignored_is_what_git_ignores(manager, place, seed):
    chance = random.Random(seed)
    folders = ["", "a/", "b/", "a/a/", "a/b/", "b/a/b/", "a/b/a/b/"]
    names = ["x", "x.c", "X.o", ".x", "x ", "#x", "!x", "*", "é"]
    parts = ["a", "b", "x", "*", "**", "*.c", "?.?", "[a-b]", "[!a]", "[[:upper:]]*", "x\\ ", "\\*"]
    parts += ["#x", "\\#x", "\\!x", "??", "x*", ".*"]

    def rule():
        middle = "/".join(chance.choices(parts, k=chance.choice([1, 1, 2, 2, 3])))
        start = chance.choice(["", "", "", "!", "!", "/", "!/", "**/"])
        return start + middle + chance.choice(["\n", "\n", "/\n", "  \n", "\r\n", "/**\n"])

    files = {folder + name: b"" for folder in folders for name in names}
    for folder in chance.sample(folders, 4):
        text = chance.choice(["", "\ufeff"]) + "".join(rule() for _ in range(6))
        files[folder + ".gitignore"] = text.encode()
    full, empty = make_project(place / "full", files), make_project(place / "app", {})
    with create(manager, "--copy", empty) as session:
        succeed(manager.cli("cp", f"{full}/.", f"{session.id}:/mnt/app"))
        patch = succeed(manager.cli("diff", session.id, "--patch"))
    git(empty, "apply", "--allow-empty", stdin=patch)
    git(full, "init", "-q")
    kept = git(full, "ls-files", "-z", "--others", "--exclude-standard").decode().split("\0")
    assert set(survey(empty)) == set(kept) - {""}


def test_many_changes_and_large_files_come_back(manager, place):
    work = "mkdir many; (cd many; seq 6000 | xargs touch); seq 5000000 >>text; seq 9 >>small"
    app = make_project(place / "app", {"text": b"0\n", "small": b""})
    with create(manager, "--copy", app) as session:
        session.output(work, cwd="/mnt/app")
        assert len(listed(manager, session)) == 6002
        session.output("rm -r /mnt/app/many")
        git(app, "apply", stdin=succeed(manager.cli("diff", session.id, "--patch")))
        assert (app / "text").read_bytes() == subprocess.check_output(["seq", "0", "5000000"])

        session.output("truncate -s 257M /mnt/app/vast")
        done = manager.cli("diff", session.id, "--patch")
        assert (done.returncode, done.stdout) == (1, b"") and b"larger than 256 MiB" in done.stderr
        session.output("mkdir -m0 /mnt/app/closed")
        done = manager.cli("diff", session.id)
        assert done.returncode == 1 and b"vast" in done.stdout and b"missing" in done.stderr


def test_a_patch_is_escaped_for_a_terminal(manager, place):
    with create(manager, "--copy", make_project(place / "app", {})) as session:
        session.output(r"printf '\t\e[2J\n' >/mnt/app/file")
        ours, theirs = pty.openpty()
        command = [DESKBOX, "diff", session.id, "--patch"]
        subprocess.run(command, stdout=theirs, env=clean_environment(**reaching(manager)))
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
            while piece := terminal.read(4096):
                shown += piece
    assert b"+\t\\x1b[2J\r\n" in shown and b"\x1b" not in shown


@contextlib.contextmanager
def stand_in(changes):
    """In the place of a manager, with a session that reports those changes, all new links."""
    results = {
        "file.list": {"entries": [{"name": "app"}]},
        "file.stat": {"type": "directory"},
        "file.changes": {
            "changes": [{"path": p, "now": {"type": "symlink", "target": "x"}} for p in changes]
        },
    }

    def answer(connection):
        with contextlib.suppress(Exception):
            for frame in connection:
                call = json.loads(frame) if isinstance(frame, str) else unpack_frame(frame)[0]
                reply = {"jsonrpc": "2.0", "id": call["id"], "result": results[call["method"]]}
                connection.send(pack_frame(reply, b""))

    with serve(answer, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield {"DESKBOX_URL": f"http://127.0.0.1:{server.socket.getsockname()[1]}"}


@pytest.mark.parametrize(
    "changes",
    [
        ["/mnt/app/../other"],
        ["/mnt/app//etc/passwd"],
        ["/mnt/app/./.git/config"],
        ["/mnt/apple"],
        ["file"],
        ["/mnt/app/link", "/mnt/app/link/file"],
        ["/mnt/app/link/file", "/mnt/app/link"],
        ["/mnt/app/twice", "/mnt/app/twice"],
    ],
)
def test_a_change_that_cannot_be_true_gives_no_patch(manager, changes):
    with stand_in(["/mnt/app/fine", *changes]) as env:
        done = manager.cli("diff", "local-" + "0" * 32, "--patch", env=env)
    assert (done.returncode, done.stdout) == (1, b"")
    assert b"cannot be one of /mnt/app" in done.stderr
