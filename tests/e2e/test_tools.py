"""pip, venv, git, npm and apt in a session, each against a server of the test's, and `setup`."""

import gzip
import hashlib
import io
import json
import os
import shutil
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest

from harness.client import RpcError
from harness.pixels import find_colour
from harness.waiting import eventually


@pytest.fixture(scope="module")
def box(manager):
    with manager.create(kind="shell", allow=["site.test"]) as session:
        yield session


def serve(site, path, content, kind="application/octet-stream"):
    site.add(path, lambda request: request.respond(content, headers={"Content-Type": kind}))


def serve_tree(site, path, directory):
    for file in filter(Path.is_file, directory.rglob("*")):
        serve(site, f"{path}/{file.relative_to(directory)}", file.read_bytes())


def publish_wheel(site, name):
    """A package whose command prints its name. Returns the options with which pip finds it."""
    files = {
        f"{name}.py": f"def main(): print('{name} runs')",
        f"{name}-1.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n",
        f"{name}-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
        f"{name}-1.dist-info/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
        f"{name}-1.dist-info/RECORD": "",
    }
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    serve(site, f"/{name}-1-py3-none-any.whl", wheel.getvalue())
    site.add(f"/simple/{name}/", f"<!doctype html><a href='/{name}-1-py3-none-any.whl'>1</a>")
    return "--index-url http://site.test/simple --trusted-host site.test"


def test_pip_installs_with_no_venv(box, site):
    result = box.run(f"pip install -q {publish_wheel(site, 'plain')} plain && plain")
    assert (result["stdout"], result["stderr"]) == ("plain runs\n", "")
    assert box.output("python -c 'import plain' && python3 -c 'import plain'") == ""


def test_a_venv_keeps_its_packages(box, site):
    install = f"v/bin/pip install -q {publish_wheel(site, 'kept')} kept"
    assert box.output(f"python -m venv v && {install} && v/bin/kept") == "kept runs\n"
    assert "ModuleNotFoundError" in box.run("python -c 'import kept'")["stderr"]


def test_git_clones_over_https_and_commits(box, site, tmp_path):
    script = """git init -qb main . && echo hello >file && git add file &&
    git -c user.name=a -c user.email=a@example.com commit -qm first && git update-server-info"""
    subprocess.run(script, shell=True, cwd=tmp_path, check=True)
    serve_tree(site, "/project.git", tmp_path / ".git")
    box.call("file.write", path="/tmp/site.pem", data=site.certificate)

    clone = "git -c http.sslCAInfo=/tmp/site.pem clone -q https://site.test/project.git"
    box.output(f"{clone} && cd project && echo more >>file && git commit -qam second")
    assert box.output("git log --format=%s; cat file", cwd="/home/agent/project").split() == [
        "second",
        "first",
        "hello",
        "more",
    ]


@pytest.mark.skipif(not shutil.which("npm", path="/usr/bin"), reason="npm is not in /usr/bin")
def test_npm_installs(box, site):
    about = {"name": "greeter", "version": "1.0.0"}
    files = {"package.json": json.dumps(about), "index.js": "module.exports = 'hello from npm'"}
    tarball = io.BytesIO()
    with tarfile.open(fileobj=tarball, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    serve(site, "/greeter.tgz", tarball.getvalue())
    versions = {"1.0.0": about | {"dist": {"tarball": "http://site.test/greeter.tgz"}}}
    listing = {"name": "greeter", "dist-tags": {"latest": "1.0.0"}, "versions": versions}
    serve(site, "/greeter", json.dumps(listing), "application/json")

    box.output("npm install --no-audit --registry http://site.test --prefix app greeter")
    assert box.output("cd app && node -p 'require(\"greeter\")'") == "hello from npm\n"


def publish_deb(site, directory):
    """A package with a command, a setting and a script that makes a user. Returns its source."""
    control = "Package: deskbox-sample\nVersion: 1\nArchitecture: all\n"
    control += "Maintainer: Tests <tests@example.com>\nDescription: sample\n"
    files = {
        "DEBIAN/control": control,
        "DEBIAN/postinst": "#!/bin/sh -e\nuseradd --system sample\nchown sample /etc/sample\n",
        "usr/bin/deskbox-sample": "#!/bin/sh\nstat -c %U /etc/sample\n",
        "etc/sample": "",
    }
    for name, text in files.items():
        (directory / "root" / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / "root" / name).write_text(text)
    command = "chmod -R 755 root && dpkg-deb --root-owner-group --build root sample.deb"
    subprocess.run(command, shell=True, cwd=directory, check=True, capture_output=True)

    deb = (directory / "sample.deb").read_bytes()
    listing = f"Filename: sample.deb\nSize: {len(deb)}\nSHA256: {hashlib.sha256(deb).hexdigest()}\n"
    serve(site, "/debian/sample.deb", deb)
    serve(site, "/debian/./Packages.gz", gzip.compress((control + listing).encode()))
    return "deb [trusted=yes] http://site.test/debian ./"


@pytest.mark.skipif(os.geteuid() != 0, reason="only a manager started as root has root inside")
def test_apt_installs_into_one_session_alone(manager, box, site, tmp_path):
    source = publish_deb(site, tmp_path)
    box.output("sudo rm -f /etc/apt/sources.list.d/*; sudo tee /etc/apt/sources.list", stdin=source)
    box.output("sudo apt-get update && sudo apt-get install -y deskbox-sample")

    assert box.output("deskbox-sample") == "sample\n"
    variables = box.output("sudo printenv DEBIAN_FRONTEND MINE HOME", env={"MINE": "kept"})
    assert variables.split() == ["noninteractive", "kept", "/root"]
    assert not Path("/usr/bin/deskbox-sample").exists()
    assert subprocess.run(["dpkg", "-s", "deskbox-sample"], capture_output=True).returncode == 1
    with manager.create(kind="shell") as other:
        assert other.run("deskbox-sample")["exit_code"] == 127


def test_setup_runs_before_the_page_opens_and_what_it_starts_lives_on(manager):
    setup = """mkdir www && cd www
    echo "<body style='background: $COLOUR'>" >index.html
    python -m http.server 8000 &
    curl -s --retry 60 --retry-connrefused --retry-delay 1 localhost:8000"""
    with manager.create(setup=setup, env={"COLOUR": "#123456"}, url="http://localhost:8000") as box:
        assert box.shot().getpixel((640, 400)) == (0x12, 0x34, 0x56)

        box.output("xterm -bg '#654321' >/dev/null 2>&1 &")
        eventually(lambda: find_colour(box.shot(), (0x65, 0x43, 0x21)))


@pytest.mark.parametrize(
    "setup, message",
    [
        ("seq 1000000; echo oops >&2; exit 3", r"exit code 3.*\n1000000\noops$"),
        ("false\necho went on", "exit code 1, with no output"),
        ("#!/usr/bin/env python3\nraise SystemExit('no')", "exit code 1.*: no$"),
        ("printf 'a\\0b\\377'; exit 9", "exit code 9.*: ab\ufffd$"),
        ("echo started; sleep 600", "still running.*setup_timeout_s.*started$"),
    ],
)
def test_a_setup_that_fails_says_how_and_leaves_nothing(manager, setup, message):
    before = set((manager.state_dir / "sessions").iterdir())
    limit = {"setup_timeout_s": 2} if "sleep" in setup else {}
    with pytest.raises(RpcError, match=f"(?s)setup_failed: .*{message}"):
        manager.create(kind="shell", setup=setup, **limit)
    assert set((manager.state_dir / "sessions").iterdir()) == before


@pytest.mark.parametrize(
    "saved", [b"#!/bin/sh\necho ran >mark\n", b"\xef\xbb\xbf#!/bin/sh\r\necho ran >mark\r\n"]
)
def test_create_takes_a_setup_file_as_any_editor_saves_it(manager, tmp_path, saved):
    (tmp_path / "setup.sh").write_bytes(saved)
    created = manager.cli("create", "--kind=shell", "--setup", tmp_path / "setup.sh")
    session = created.stdout.decode().strip()
    assert manager.call("file.read", session=session, path="/home/agent/mark")["data"] == b"ran\n"
    manager.call("session.destroy", session=session)

    missing = manager.cli("create", "--setup", tmp_path / "missing.sh")
    assert (missing.returncode, b"missing.sh" in missing.stderr) == (2, True)


@pytest.mark.parametrize("copies", [False, True])
def test_create_prints_a_failed_setups_output_as_inert_lines(manager, tmp_path, copies):
    (tmp_path / "setup.sh").write_text(r"printf 'one\ntwo\033[2J\nthree\n'; exit 3")
    flags = ["--copy", tmp_path] if copies else []
    failed = manager.cli("create", "--kind=shell", "--setup", tmp_path / "setup.sh", *flags)
    assert failed.returncode == 1
    assert failed.stderr.decode().splitlines() == [
        "deskbox: The setup script failed with exit code 3, and its output ends: one",
        "deskbox:   two\\x1b[2J",
        "deskbox:   three",
    ]


def test_the_browser_starts_after_setup(manager):
    with manager.create(setup="ps -eo comm >during") as box:
        before = set(box.output("cat during").split())
        after = set(box.output("ps -eo comm").split())
    assert "Xvfb" in before and {"deskbox-page", "chromium"} <= after - before
