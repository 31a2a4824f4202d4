"""What a new user runs first: scripts/demo, and the examples."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

from PIL import Image, ImageChops

from harness.client import TIMEOUT_S
from harness.manager import (
    BUILD,
    DESKBOX,
    ROOT,
    Manager,
    assert_no_sanitizer_report,
    clean_environment,
)
from harness.pixels import find_colour

# Of clients/examples/form.html.
BUTTON = (0x4F, 0x46, 0xE5)
THANKS = (0x0B, 0x7A, 0x43)


@contextlib.contextmanager
def demo(tmp_path, *flags):
    """In a process group of its own, as a shell would start it."""
    command = [ROOT / "scripts/demo", DESKBOX, "--listen", "127.0.0.1:0"]
    with (tmp_path / "log").open("w") as log:
        process = subprocess.Popen(
            [*command, "--state-dir", tmp_path / "the state", *flags],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            env=clean_environment(),
            text=True,
            process_group=0,
        )
    try:
        yield process
    finally:
        process.terminate()
        process.communicate(timeout=TIMEOUT_S)
    assert_no_sanitizer_report((tmp_path / "log").read_text())


def read_welcome(process):
    lines = []
    for line in process.stdout:
        lines.append(line.strip())
        if line.startswith("Ctrl-C"):
            return lines
    raise AssertionError(f"the demo ended after {lines}")


def paste(line, directory):
    subprocess.run(
        ["bash", "-c", line], cwd=directory, env=clean_environment(), check=True, timeout=TIMEOUT_S
    )


def test_the_printed_commands_work_and_ctrl_c_ends_it(tmp_path):
    with demo(tmp_path) as process:
        lines = read_welcome(process)
        assert any("/watch#ticket=" in line for line in lines)
        command, watch_all = (line for line in lines if line.startswith(str(DESKBOX)))
        paste(f"{watch_all} | grep '/#code='", tmp_path)

        def screen_after(line):
            paste(line, tmp_path)
            return Image.open(tmp_path / "form.png").convert("RGB")

        empty = screen_after(command.replace("Ada Lovelace", ""))
        left, top, right, _ = find_colour(empty, BUTTON)
        change = ImageChops.difference(empty, screen_after(command))
        left, _, right, _ = change.crop((left, top - 300, right, top)).getbbox()
        assert right - left > 60

        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(TIMEOUT_S) == 0
    assert list((tmp_path / "the state/sessions").iterdir()) == []


def test_sigterm_ends_the_manager(tmp_path):
    with demo(tmp_path) as process:
        read_welcome(process)
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        manager = children.read_text().split()[0]
        assert Path("/proc", manager, "comm").read_text() == "deskbox-manager\n"
        process.terminate()
        assert process.wait(TIMEOUT_S) == 0
        assert not Path("/proc", manager).exists()
    assert list((tmp_path / "the state/sessions").iterdir()) == []


def test_a_failure_to_serve_is_passed_on(manager, tmp_path):
    flags = ["--listen", manager.url.removeprefix("http://")]
    direct = manager.cli("serve", "--state-dir", tmp_path / "the state", *flags)
    with demo(tmp_path, *flags) as process:
        assert process.wait(TIMEOUT_S) == direct.returncode != 0
        assert process.stdout.read() == ""
    assert (tmp_path / "log").read_bytes() == direct.stderr


def test_the_example_fills_in_the_form(manager, tmp_path):
    env = clean_environment(
        PATH=f"{BUILD}:{os.environ['PATH']}", DESKBOX_STATE_DIR=str(manager.state_dir)
    )
    example = ROOT / "clients/examples/fill_form.sh"
    subprocess.run([example], cwd=tmp_path, env=env, check=True, timeout=TIMEOUT_S)
    assert find_colour(Image.open(tmp_path / "signed.png").convert("RGB"), THANKS)
    assert manager.call("session.list")["sessions"] == []


def test_the_readmes_example(site, tmp_path):
    site.add("/", f"<body style='background: rgb{THANKS}'>This domain")
    example = (ROOT / "README.md").read_text().split("## Examples")[1].split("```")[1]
    script = example.removeprefix("sh").replace("https://example.com", "http://example.com")

    with Manager(*(flag.replace(site.name, "example.com") for flag in site.flags)) as manager:
        env = clean_environment(
            PATH=f"{BUILD}:{os.environ['PATH']}", DESKBOX_STATE_DIR=str(manager.state_dir)
        )
        output = subprocess.check_output(
            ["bash", "-ec", script], cwd=tmp_path, env=env, text=True, timeout=TIMEOUT_S
        )
        assert manager.call("session.list")["sessions"] == []
    assert "example.org" in output
    assert find_colour(Image.open(tmp_path / "page.png").convert("RGB"), THANKS)
