"""Projects on the host, and what real git makes of a session's patch."""

import os
import stat
import subprocess
from pathlib import Path

from harness.client import TIMEOUT_S
from harness.manager import Session

GIT_ENV = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "HOME": "/nonexistent"}


def git(directory, *arguments, stdin=b""):
    command = ["git", "-c", "safe.directory=*", "-C", directory, *arguments]
    done = subprocess.run(command, input=stdin, env=GIT_ENV, capture_output=True, timeout=TIMEOUT_S)
    assert done.returncode == 0, done.stderr
    return done.stdout


def make_project(root, files):
    """A value is a file's bytes, or a Path for a link."""
    root.mkdir(exist_ok=True)
    for name, contents in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(contents, Path):
            path.symlink_to(contents)
        else:
            path.write_bytes(contents)
    return root


def give(root, owner):
    for path in root, *root.rglob("*"):
        os.chown(path, owner, owner, follow_symlinks=False)


def survey(root):
    """What git would keep of each file and link outside .git."""

    def describe(path):
        if path.is_symlink():
            return path.readlink()
        return path.read_bytes(), bool(path.stat().st_mode & stat.S_IXUSR)

    paths = (path for path in root.rglob("*") if path.is_symlink() or path.is_file())
    return {str(p.relative_to(root)): describe(p) for p in paths if ".git" not in p.parts}


def fingerprint(root):
    """Any write, chmod or chown moves a ctime."""
    return {path: path.lstat().st_ctime_ns for path in (root, *root.rglob("*"))}


def succeed(done):
    assert done.returncode == 0, done.stderr
    return done.stdout


def listed(manager, session, *arguments):
    lines = succeed(manager.cli("diff", session.id, *arguments)).decode().splitlines()
    return [tuple(line.split(None, 1)) for line in lines]


def create(manager, *flags, **options):
    """A shell session that the command line has made."""
    done = manager.cli("create", "--kind", "shell", *flags, **options)
    return Session(manager, {"id": succeed(done).decode().strip()})
