"""The Python package, installed outside the checkout, runs the README's example."""

import re
import shutil
import subprocess
import sys

import pytest
from PIL import Image

from harness.manager import ROOT, Manager, clean_environment
from harness.site import Site

# scripts/install-deps fills it, with the oldest websockets that the package claims to work with.
WHEELS = ROOT / "build/wheels"
INSTALL_TIMEOUT_S = 300

TYPED = """
from deskbox import Deskbox
box = Deskbox().create()
reveal_type(box.exec.run("ls").exit_code)
box.mouse.click(1, 2, button="lft")
"""


def run(*command, cwd, check=True, **variables):
    env = clean_environment(PIP_NO_INDEX="1", PIP_FIND_LINKS=WHEELS, PYTHONPATH="", **variables)
    done = subprocess.run(
        command, cwd=cwd, env=env, capture_output=True, text=True, timeout=INSTALL_TIMEOUT_S
    )
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done.stdout


def as_wheel(python, source):
    run(python, "-m", "pip", "wheel", "--no-deps", "./clients/python", cwd=source)
    (wheel,) = source.glob("deskbox-*-py3-none-any.whl")
    return wheel


def as_git_url(python, source):
    run("git", "init", cwd=source)
    run("git", "add", ".", cwd=source)
    run("git", "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-mA", cwd=source)
    return f"git+file://{source}#subdirectory=clients/python"


@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_it_installs_and_does_the_main_job(package, tmp_path):
    source, python = tmp_path / "source", tmp_path / "venv/bin/python"
    litter = shutil.ignore_patterns("build", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT / "clients/python", source / "clients/python", ignore=litter)
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    run(python, "-m", "pip", "install", package(python, source), cwd=tmp_path)
    shutil.rmtree(source)

    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    with Site("example.com") as site, Manager(*site.flags) as manager:
        site.add("/", "<body bgcolor=#00ff00><h1>Example Domain</h1>")
        example = example.replace("https://", "http://")  # The site's certificate is its own.
        output = run(
            python, "-Werror", "-c", example, cwd=tmp_path, DESKBOX_STATE_DIR=manager.state_dir
        )
        assert "Example Domain" in output
        assert Image.open(tmp_path / "page.png").convert("RGB").getpixel((640, 500)) == (0, 255, 0)
        assert manager.call("session.list")["sessions"] == []

    mypy = sys.executable, "-m", "mypy", "--python-executable", python
    report = run(*mypy, "-c", TYPED, cwd=tmp_path, check=False)
    assert re.search(r'Revealed type is "(builtins.)?int"', report), report
    assert 'Argument "button"' in report and "Found 1 error" in report, report
