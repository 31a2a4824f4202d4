"""Listing, editing, removing and moving files."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.client import RpcError

LATIN = "caf\U0010fee9"


@pytest.fixture
def here(shell):
    """An empty directory in the home."""
    return shell.output("mktemp -d -p ~").strip()


def listed(session, path, **params):
    entries, page = [], {"truncated": True}
    while page["truncated"]:
        after = entries[-1]["name"] if entries else None
        page = session.call("file.list", path=path, after=after, **params)
        entries += page["entries"]
    return entries


def names(session, path, **params):
    return [entry["name"] for entry in listed(session, path, recursive=True, **params)]


def test_a_list_describes_each_kind(shell, here):
    shell.output(
        "mkdir d; touch d/inner; printf abc >f; chmod 4750 f; touch -d @1000.25 f;"
        "ln -s d link; mkfifo pipe; mkdir -m 0 shut",
        cwd=here,
    )
    d, f, link, pipe, shut = listed(shell, here)
    assert f == {"name": "f", "type": "file", "size": 3, "mode": 0o4750, "modified": 1000.25}
    assert (d["type"], link["type"], pipe["type"]) == ("directory", "symlink", "other")
    assert link["target"] == "d"
    assert shut["unreadable"] and "unreadable" not in d
    assert names(shell, here) == ["d", "d/inner", "f", "link", "pipe", "shut"]
    assert names(shell, f"{here}/link") == ["inner"]

    assert shell.call("file.stat", path=f"{here}/f") == f
    assert shell.call("file.stat", path=f"{here}/link") == link
    assert shell.call("file.stat", path=f"{here}/link", follow=True)["type"] == "directory"
    assert shell.call("file.stat", path=f"{here}/d/")["name"] == "d"
    assert shell.call("file.stat", path="/")["name"] == "/"


def test_the_largest_sizes_and_times_do_not_spoil_a_list(shell, here):
    shell.output("truncate -s 7E huge; touch -d @9000000000000000000 huge", cwd=here)
    assert listed(shell, here)[0]["size"] == 2**52


@pytest.mark.parametrize("limit", [1, 2, 3])
def test_pages_join_up(shell, here, limit):
    shell.output("mkdir -p a/b/c a-b a.b ab; touch a/b/c/d a/b.c a/z a-b/x 'a b' z", cwd=here)
    expected = sorted(shell.output("find * -print0", cwd=here).split("\0")[:-1], key=by_parts)
    assert names(shell, here, limit=limit) == expected
    assert [e["name"] for e in listed(shell, here, limit=limit)] == [
        name for name in expected if "/" not in name
    ]


def by_parts(path):
    return path.split("/")


def test_a_list_too_large_for_one_answer(shell, here):
    shell.output("seq -f $'%g'$(printf '\\1%.0s' {1..240}) 1500 | xargs touch", cwd=here)
    assert shell.call("file.list", path=here)["truncated"]
    assert len(set(names(shell, here))) == 1500


def test_any_name_works_in_every_method(shell, here):
    shell.output("echo one >$'caf\\xe9'; touch -- $'\\xf4\\x8f\\xbb\\xa9' $'-\\n\\\\\"*'", cwd=here)
    found = names(shell, here)
    assert len(found) == 3 and found[1] == LATIN
    for name in found:
        assert shell.call("file.stat", path=f"{here}/{name}")["name"] == name

    path, moved = f"{here}/{LATIN}", f"{here}/{LATIN}.d/{LATIN}"
    assert shell.call("file.read", path=path)["data"] == b"one\n"
    shell.call("file.write", path=path, data=b"two\n")
    shell.call("file.edit", path=path, old="two", new="three")
    shell.call("file.mkdir", path=f"{path}.d")
    shell.call("file.move", path=path, to=moved)
    assert shell.output("cat $'caf\\xe9.d/caf\\xe9'", cwd=here) == "three\n"
    assert shell.call("file.glob", path=here, pattern=f"{LATIN}.d/caf?")["matches"] == [moved]
    assert shell.call("file.grep", path=here, pattern="three")["matches"][0]["path"] == moved
    assert moved in [c["path"] for c in shell.call("file.changes", path=here)["changes"]]
    shell.call("file.remove", path=moved)
    with pytest.raises(RpcError, match=f"file_not_found: .*{moved}"):
        shell.call("file.stat", path=moved)


def test_mkdir_makes_parents_and_may_be_repeated(shell, here):
    for mode in (0o700, 0o1777):
        shell.call("file.mkdir", path=f"{here}/a/b/", mode=mode)
        assert shell.output("stat -c %a a a/b", cwd=here).split() == ["755", f"{mode:o}"]


def test_an_edit_changes_only_the_match(shell, here):
    shell.call("file.write", path=f"{here}/f", data=b"\xff\0a\r\nb a\0", mode=0o751)
    shell.output("ln -s f link", cwd=here)
    assert shell.call("file.edit", path=f"{here}/link", old="\0a\r\n", new="é")["count"] == 1
    assert shell.call("file.edit", path=f"{here}/f", old="a", new="aa", all=True)["count"] == 1
    assert shell.call("file.edit", path=f"{here}/f", old="a", new="", all=True)["count"] == 2
    assert shell.call("file.read", path=f"{here}/f")["data"] == b"\xff\xc3\xa9b \0"
    assert shell.output("stat -c '%a %F' f link", cwd=here).splitlines() == [
        "751 regular file",
        "777 symbolic link",
    ]


@pytest.mark.parametrize(
    ("old", "cause"),
    [
        ("absent", "no match"),
        ("x", "3 matches .* lines 1 and 3"),
        ("aa", "2 matches"),
        ("x\naaa", r"no match .*\\r\\n"),
    ],
)
def test_an_edit_needs_exactly_one_match(shell, here, old, cause):
    data = b"x\r\naaa\r\nx x\r\n"
    shell.call("file.write", path=f"{here}/f", data=data)
    with pytest.raises(RpcError, match=f"invalid_params: .*{here}/f: .*{cause}"):
        shell.call("file.edit", path=f"{here}/f", old=old, new="y")
    assert shell.call("file.read", path=f"{here}/f")["data"] == data


def test_edits_at_once_are_all_kept(shell, here):
    padding = b"." * 2_000_000
    shell.call("file.write", path=f"{here}/f", data=b"01234567" + padding)

    def edit(digit):
        client = shell.manager.connect()
        client.call("file.edit", session=shell.id, path=f"{here}/f", old=digit, new="x")
        client.close()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(edit, "01234567"))
    assert shell.output("head -c 9 f", cwd=here) == "xxxxxxxx."


def test_an_edit_is_bounded(shell, here):
    shell.output("truncate -s 65M big; head -c 100000 /dev/zero >small", cwd=here)
    for name in ("big", "small"):
        with pytest.raises(RpcError, match=f"too_large: .*{here}/{name}"):
            shell.call("file.edit", path=f"{here}/{name}", old="\0", new="x" * 1000, all=True)


def test_removing_follows_no_link(shell, here):
    shell.output(
        "mkdir -p keep empty tree/a/b; touch keep/f tree/a/b/f; mkfifo tree/pipe;"
        "mkdir -m 0 tree/shut; ln -s ../keep tree/link; ln -s keep link",
        cwd=here,
    )
    shell.call("file.remove", path=f"{here}/empty")
    shell.call("file.remove", path=f"{here}/link/", recursive=True)
    shell.call("file.remove", path=f"{here}/tree", recursive=True)
    assert names(shell, here) == ["keep", "keep/f"]


def test_a_move_makes_parents_and_replaces(shell, here):
    shell.output("echo 1 >one; echo 2 >two", cwd=here)
    shell.call("file.move", path=f"{here}/one", to=f"{here}/a/b")
    with pytest.raises(RpcError, match="invalid_path: .*/a/b: File exists"):
        shell.call("file.move", path=f"{here}/two", to=f"{here}/a/b", replace=False)
    shell.call("file.move", path=f"{here}/two", to=f"{here}/a/b")
    assert shell.output("find . -type f; cat a/b", cwd=here) == "./a/b\n2\n"


def test_a_move_between_mounts_keeps_the_tree(shell, here):
    describe = "find . -printf '%p %y %m %T@ %l\\n' | sort; cat a/f"
    shell.output(
        "mkdir -p /tmp/far/a; cd /tmp/far; echo x >a/f; chmod 4711 a/f; chmod 750 a;"
        "ln -s nowhere link; mkfifo pipe; touch -d @5 a/f a"
    )
    before = shell.output(describe, cwd="/tmp/far")
    shell.call("file.move", path="/tmp/far", to=f"{here}/near")
    assert shell.output(describe, cwd=f"{here}/near") == before
    assert shell.output("ls -A; test ! -e /tmp/far", cwd=here) == "near\n"


def test_a_full_disk_changes_nothing(manager):
    with manager.create(kind="shell", disk_mb=16) as session:
        session.output("mkdir /tmp/d; (echo old; head -c 10M /dev/zero) >/tmp/d/f")
        with pytest.raises(RpcError, match="no_space: .*/tmp/d/f"):
            session.call("file.edit", path="/tmp/d/f", old="old", new="new")
        with pytest.raises(RpcError, match="no_space: .*/tmp/d to /home/agent/d"):
            session.call("file.move", path="/tmp/d", to="/home/agent/d")
        assert session.output("ls -A; ls -A /tmp/d; head -1 /tmp/d/f") == "f\nold\n"


@pytest.fixture(scope="module")
def odd(shell):
    shell.output(
        "mkdir -p /tmp/odd/full/closed; cd /tmp/odd; mkfifo fifo; ln -s loop loop; echo x >file;"
        "touch full/closed/f; chmod 555 full/closed; mkdir -m 0 shut; install -m 444 file fixed"
    )
    return shell


EDIT = {"old": "x", "new": "y"}
NEEDS = {
    "list": {},
    "stat": {},
    "edit": EDIT,
    "remove": {},
    "move": {"to": "/tmp/elsewhere"},
    "changes": {},
    "glob": {"pattern": "*"},
    "grep": {"pattern": "x"},
}
FAILURES = [
    *[(method, "/tmp/odd/missing", needs, "file_not_found") for method, needs in NEEDS.items()],
    *[(method, "relative", needs, "invalid_path") for method, needs in NEEDS.items()],
    *[(method, "/tmp/odd/loop/x", needs, "invalid_path") for method, needs in NEEDS.items()],
    *[(method, "/tmp/nul\0x", needs, "invalid_path") for method, needs in NEEDS.items()],
    ("list", "/tmp/odd/file", {}, "invalid_path"),
    ("list", "/tmp/odd/fifo", {}, "invalid_path"),
    ("list", "/tmp/odd/shut", {}, "permission_denied"),
    ("mkdir", "/tmp/odd/file", {}, "invalid_path"),
    ("mkdir", "/tmp/odd/shut/new", {}, "permission_denied"),
    ("edit", "/tmp/odd", EDIT, "is_directory"),
    ("edit", "/tmp/odd/fifo", EDIT, "invalid_path"),
    ("edit", "/dev/zero", EDIT, "invalid_path"),
    ("edit", "/tmp/odd/fixed", EDIT, "permission_denied"),
    ("remove", "/tmp/odd/full", {}, "is_directory"),
    ("remove", "/tmp/odd/full", {"recursive": True}, "permission_denied"),
    ("remove", "/tmp/odd/full/..", {"recursive": True}, "invalid_path"),
    ("remove", "/", {"recursive": True}, "invalid_path"),
    ("move", "/tmp/odd/file", {"to": "/tmp/odd/full"}, "is_directory"),
    ("move", "/tmp/odd/full", {"to": "/tmp/odd/full/inside"}, "invalid_path"),
    ("move", "/tmp/odd/full", {"to": "/home/agent/full"}, "permission_denied"),
    ("grep", "/tmp/odd/fifo", {"pattern": "x"}, "invalid_path"),
    ("grep", "/dev/zero", {"pattern": "x"}, "invalid_path"),
]


@pytest.mark.parametrize(("method", "path", "params", "kind"), FAILURES)
def test_an_error_names_the_path(odd, method, path, params, kind):
    with pytest.raises(RpcError) as caught:
        odd.call(f"file.{method}", path=path, **params)
    assert caught.value.kind == kind
    assert path.partition("\0")[0] in caught.value.message


@pytest.mark.skipif(os.geteuid() != 0, reason="the session has no root")
@pytest.mark.parametrize("method", NEEDS)
def test_the_rights_are_those_of_agent(shell, method):
    shell.output("mkdir -p /root/d; echo x >/root/d/f", user="root")
    with pytest.raises(RpcError, match="permission_denied"):
        shell.call(f"file.{method}", path="/root/d", **NEEDS[method])


def test_the_command_line_lists_every_page_inertly(shell, here):
    shell.output("mkdir d; seq -f d/%g 10001 | xargs touch; ln -s $'\\e[2J' $'caf\\xe9'", cwd=here)
    lines = shell.manager.cli("files", shell.id, "-r", here).stdout.decode().splitlines()
    assert len(lines) == 10003
    assert lines[0].endswith(r"  caf\xe9 -> \x1b[2J")
    assert lines[1].startswith(" 755") and lines[1].endswith("  d/")

    assert os.path.basename(here) in shell.manager.cli("files", shell.id).stdout.decode()

    lines = shell.manager.cli("changes", shell.id, here).stdout.decode().splitlines()
    assert len(lines) == 10004 and lines[1] == rf"added     {here}/caf\xe9"
