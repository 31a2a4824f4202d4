"""file.glob and file.grep."""

import pytest

from harness.client import RpcError

HOME = "/home/agent"
FILES = {
    "a.c": b"int main(void)\n{\n\treturn 0;\n}",
    ".hidden.c": b"",
    "[id].js": b"a.c\n",
    "blob": b"main\n\0",
    "lib/b.h": "Été\n\nint MAIN;\r\n".encode(),
    "lib/deep/c.c": b"\xff main \xfe\n",
    "node_modules/x/d.c": b"main\n",
}


@pytest.fixture(scope="module")
def box(shell):
    for name, data in FILES.items():
        shell.call("file.write", path=f"{HOME}/{name}", data=data)
    shell.output("ln -s lib link; ln -s . lib/loop; ln -s a.c alias; mkfifo pipe")
    return shell


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*.c", ".hidden.c a.c"),
        ("?.c", "a.c"),
        ("**/?.c", "a.c lib/deep/c.c node_modules/x/d.c"),
        ("lib/**", "lib/b.h lib/deep lib/deep/c.c lib/loop"),
        ("./lib/**/*.{c,h}", "lib/b.h lib/deep/c.c"),
        ("{a.c,l{i,o}b/*.h}", "a.c lib/b.h"),
        ("*/*/[!d].[a-c]", "lib/deep/c.c"),
        (r"\[id].js", "[id].js"),
        ("*/", "lib node_modules"),
        ("link/*.h", "link/b.h"),
        (f"{HOME}/lib/b.h", "lib/b.h"),
        ("missing/*", ""),
    ],
)
def test_globs(box, pattern, expected):
    result = box.call("file.glob", pattern=pattern)
    assert result["matches"] == [f"{HOME}/{name}" for name in expected.split()]
    assert not result["truncated"]


def test_a_glob_over_the_hosts_files_agrees_with_find(box):
    found = box.output("find /usr/share/zoneinfo -name '[BM]*[ns]'").split()
    result = box.call("file.glob", pattern="**/[BM]*[ns]", path="/usr/share/zoneinfo")
    assert len(found) > 10 and sorted(result["matches"]) == sorted(found)


def grep(session, pattern, **params):
    matches = session.call("file.grep", pattern=pattern, **params)["matches"]
    return " ".join(f"{m['path'].removeprefix(HOME + '/')}:{m['line']}" for m in matches)


@pytest.mark.parametrize(
    ("pattern", "params", "expected"),
    [
        ("main", {}, "a.c:1 lib/deep/c.c:1 node_modules/x/d.c:1"),
        ("main", {"exclude": "{node_modules,a.*}"}, "lib/deep/c.c:1"),
        ("main", {"ignore_case": True, "glob": "*.h"}, "lib/b.h:3"),
        ("main", {"glob": "lib/**"}, "lib/deep/c.c:1"),
        ("main", {"path": f"{HOME}/alias"}, "alias:1"),
        ("main(", {"literal": True}, "a.c:1"),
        ("éTÉ", {"literal": True, "ignore_case": True}, "lib/b.h:1"),
        (r"^\w{3}$", {}, "lib/b.h:1"),
        (r"^$", {}, "lib/b.h:2"),
        (r"^\s+return \d;$|^}$", {}, "a.c:3 a.c:4"),
        (r"\)\s+\{", {}, ""),
        (r"void\)(?!\s)", {}, "a.c:1"),
    ],
)
def test_greps(box, pattern, params, expected):
    assert grep(box, pattern, **params) == expected


def test_the_text_is_valid_and_a_long_line_is_cut_around_the_match(box):
    assert box.call("file.grep", pattern="main", glob="c.c")["matches"] == [
        {"path": f"{HOME}/lib/deep/c.c", "line": 1, "text": "\ufffd main \ufffd"}
    ]
    box.call("file.write", path="/tmp/long", data=("名" * 99_999 + "needle" + "名" * 999).encode())
    [match] = box.call("file.grep", pattern="needle", path="/tmp/long")["matches"]
    assert match["cut"] and match["text"].strip("名") == "needle" and len(match["text"]) < 400


def test_results_say_when_they_are_cut(box):
    for method, pattern in (("file.glob", "**/?.c"), ("file.grep", "main")):
        for limit in (2, 3):
            result = box.call(method, pattern=pattern, limit=limit)
            assert (len(result["matches"]), result["truncated"]) == (limit, limit == 2)

    box.call("file.write", path="/tmp/wide", data=(b"\1" * 900 + b"\n") * 5000)
    result = box.call("file.grep", pattern=".", path="/tmp/wide", limit=100_000)
    assert result["truncated"] and len(result["matches"]) > 100


def test_what_cannot_be_read_is_counted(box):
    box.output(
        "mkdir /tmp/s; cd /tmp/s; mkdir -m 0 shut; echo x | tee open >closed; chmod 0 closed;"
        "head -c 17M /dev/zero | tr '\\0' x >endless"
    )
    result = box.call("file.grep", pattern="x", path="/tmp/s")
    assert (len(result["matches"]), result["skipped"]) == (1, 3)
    assert box.call("file.glob", pattern="**", path="/tmp/s")["skipped"] == 1


def test_a_search_from_the_root_leaves_out_the_kernels_files(box):
    assert box.call("file.glob", pattern="{proc,etc}/{version,passwd}", path="/")["matches"] == [
        "/etc/passwd"
    ]
    assert grep(box, "^Linux", path="/proc/version") == "/proc/version:1"


@pytest.mark.parametrize(
    ("method", "pattern", "cause"),
    [
        ("file.grep", "main(", "missing closing parenthesis"),
        ("file.grep", "a\nb", "newline"),
        ("file.glob", "*.{c", r'"\{" with no'),
        ("file.glob", "[a", r'"\[" with no'),
        ("file.glob", "[z-a]", "range out of order"),
    ],
)
def test_bad_patterns(box, method, pattern, cause):
    with pytest.raises(RpcError, match=f'invalid_params: .*"pattern".*{cause}'):
        box.call(method, pattern=pattern)


def test_a_pathological_pattern_ends(box):
    box.call("file.write", path="/tmp/as", data=b"a" * 60 + b"!\n")
    with pytest.raises(RpcError, match="invalid_params: .*/tmp/as.*backtracks"):
        box.call("file.grep", pattern="^(a|aa)+$", path="/tmp/as")

    # Each try is too cheap to count as backtracking, but there is one from every place.
    box.call("file.write", path="/tmp/as", data=b"a" * 2_000_000 + b"\n")
    with pytest.raises(RpcError, match="timeout: .*0.3 seconds"):
        box.call("file.grep", pattern=r"a(?=a*+\d)", path="/tmp/as", timeout_s=0.3)
