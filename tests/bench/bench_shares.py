"""A session with a large folder beside one with none, and its diff beside git's."""

import subprocess
import tempfile
from pathlib import Path

from harness.folders import create, git, succeed
from harness.manager import Manager
from measure import heading, row, time_call

FILES = 20000
COPIED_FILES = 2000
ROUNDS = 9


def make_tree(root, count):
    for number in range(count):
        (root / str(number // 50)).mkdir(parents=True, exist_ok=True)
        (root / str(number // 50) / str(number)).write_text(f"line {number}\n" * 400)
    return root


def time_create(manager, *flags):
    took, session = time_call(lambda: create(manager, *flags))
    with session:
        return took


def measure_diff(manager, app):
    git(app, "init", "-q")
    git(app, "add", ".")
    edit = "for file in 7/*; do echo more >>$file; done"
    with create(manager, "--share", "app") as session:
        session.output(edit, cwd="/mnt/app")
        diff = ["diff", session.id, "--patch"]
        ours = [time_call(lambda: succeed(manager.cli(*diff)))[0] for _ in range(ROUNDS)]
    subprocess.run(edit, shell=True, cwd=app, check=True)
    theirs = [time_call(lambda: git(app, "diff"))[0] for _ in range(ROUNDS)]
    row("`diff --patch` of 50 of those files", ours, "`git diff`", theirs)


def run(manager, site, urls):
    heading("Shared folders")
    with tempfile.TemporaryDirectory() as scratch:
        app = make_tree(Path(scratch, "app"), FILES)
        small = make_tree(Path(scratch, "small"), COPIED_FILES)
        with Manager("--share", f"app={app}") as own:
            pairs = [(time_create(own, "--share", "app"), time_create(own)) for _ in range(ROUNDS)]
            shared, plain = zip(*pairs, strict=True)
            row(f"`create --share`, {FILES} files", shared, "`create`", plain)
            measure_diff(own, app)
            copied = [time_create(own, "--copy", small) for _ in range(3)]
            with create(own) as session:
                words = [("cp", small, f"{session.id}:{n}") for n in range(3)]
                sent = [time_call(lambda w=w: succeed(own.cli(*w)))[0] for w in words]
            row(f"`create --copy`, {COPIED_FILES} files", copied, "`deskbox cp` alone", sent)
