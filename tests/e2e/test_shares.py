"""Shared and copied folders, and `deskbox diff`. tests/system/test_shares_cases.py has the rest."""

import random
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.client import RpcError
from harness.folders import create, fingerprint, git, listed, make_project, succeed, survey
from harness.manager import Manager

PROJECT = {
    "lines.txt": b"".join(b"line %d\n" % n for n in range(40)),
    "same.txt": b"same\n",
    "gone.txt": b"gone\n",
    "gone empty": b"",
    "emptied": b"full\n",
    "crlf.txt": b"one\r\ntwo\r\n",
    "no-newline": b"a\nb",
    "gains-newline": b"a",
    "loses-newline": b"a\n",
    "run me.sh": b"true\n",
    "picture": random.Random(1).randbytes(3000) + b"\0",
    "old-picture": b"\0\1\2",
    "link": Path("same.txt"),
    "link-to-file": Path("same.txt"),
    "link-to-directory": Path("/etc"),
    "file-to-link": b"file\n",
    "file-to-directory": b"file\n",
    "directory-to-file/inner": b"inner\n",
    "directory-to-link/inner": b"inner\n",
    "old/deep/file": b"moved\n",
    "caf\udce9": b"latin\n",
}

WORK = r"""
set -e
sed -i 's/line 3$/three/; /line 30/d' lines.txt
touch same.txt 'new empty'
rm gone.txt 'gone empty' old-picture
: >emptied
printf 'one\r\n2\r\n' >crlf.txt
printf 'A\nb' >no-newline
echo a >gains-newline
printf a >loses-newline
chmod +x 'run me.sh'
printf more >>picture
printf '\0new' >new-picture; chmod +x new-picture
ln -sf lines.txt link
ln -s /no/where new-link
rm -r link-to-* file-to-* directory-to-*
echo file >link-to-file; echo file >directory-to-file
ln -s same.txt file-to-link; ln -s new directory-to-link
mkdir file-to-directory link-to-directory; echo x | tee file-to-directory/x >link-to-directory/x
mv old new
echo more >>$'caf\xe9'
for name in 'a "b" \c' $'tab\there' $'new\nline' $'\e[31m' ' é ' -- 'x b/y'; do
    mkdir -p -- "$(dirname -- "$name")"; echo '--- a/x' >"./$name"
done
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = make_project(tmp_path_factory.mktemp('a:b,c \\ "d"=e') / "app", PROJECT)
    git(root, "init", "-q")
    return root


@pytest.fixture(scope="module")
def manager(project):
    with Manager("--share", f"app={project}") as started:
        yield started


@pytest.mark.parametrize("way", ["share", "copy"])
def test_git_applies_the_patch_and_gets_what_the_session_has(manager, project, tmp_path, way):
    untouched = fingerprint(project)
    with create(manager, f"--{way}", "app", cwd=project.parent) as session:
        assert session.call("file.changes", path="/")["changes"] == []
        assert succeed(manager.cli("diff", session.id, "--patch")) == b""
        session.output(WORK + "echo hook >.git/hooks/pre-commit", cwd="/mnt/app")
        patch = succeed(manager.cli("diff", session.id, "--patch"))
        changes = listed(manager, session)
        everywhere = session.call("file.changes", path="/")["changes"]
    assert fingerprint(project) == untouched

    patched, worked = (shutil.copytree(project, tmp_path / n, symlinks=True) for n in "ab")
    git(patched, "apply", stdin=patch)
    subprocess.run(["bash", "-c", WORK], cwd=worked, check=True)
    assert survey(patched) == survey(worked) != survey(project)
    assert b"hooks" not in patch
    git(patched, "apply", "--reverse", "--exclude=*-to-*", stdin=patch)
    assert (patched / "picture").read_bytes() == PROJECT["picture"]

    assert {
        ("modified", "/mnt/app/run me.sh"),
        ("deleted", "/mnt/app/old/deep/file"),
        ("added", "/mnt/app/\\x1b[31m"),
        ("added", "/mnt/app/new\\x0aline"),
    } < set(changes)
    assert not any("same.txt" in path or ".git" in path for _, path in changes)
    assert {"path": "/mnt/app/gone.txt", "change": "deleted", "type": "file"} in everywhere


def test_a_session_has_only_the_shares_that_it_asks_for_and_no_other_one_s_changes(manager):
    with manager.create(kind="shell", shares=["app", "app"]) as first:
        assert first.info["shares"] == ["app"]
        first.output("echo changed >/mnt/app/same.txt")
        assert first.run("echo changed >/mnt/.original/app/same.txt")["exit_code"] != 0
        with manager.create(kind="shell", shares=["app"]) as second:
            assert second.output("cat /mnt/app/same.txt") == "same\n"
    with manager.create(kind="shell") as plain:
        assert plain.output("ls -A /mnt") == ""
        assert b"no folder from --share or --copy" in manager.cli("diff", plain.id).stderr
    for name, message in ("ap", "this manager has app"), ("../app", "no valid share name"):
        with pytest.raises(RpcError, match=message):
            manager.create(kind="shell", shares=[name])
