"""The examples that are no vendor's loop, run as a user would run them."""

import os
import subprocess
import sys

import pytest
from PIL import Image

from harness.manager import ROOT, Manager
from harness.messages import result_in, say, use
from harness.pixels import find_colour
from harness.vendor import Vendor

TIMEOUT_S = 300

# Of form.html and csv_analysis.py.
THANKS = (0x0B, 0x7A, 0x43)
BAR = (0x4F, 0x46, 0xE5)


@pytest.fixture(scope="module")
def manager():
    with Manager() as started:
        yield started


@pytest.fixture
def run(manager, tmp_path):
    def run(name, *arguments, status=0, **variables):
        env = {"PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT / "clients/python/src")}
        done = subprocess.run(
            [sys.executable, ROOT / "clients/examples" / name, *arguments],
            env=env | {"DESKBOX_STATE_DIR": str(manager.state_dir)} | variables,
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_S,
        )
        assert done.returncode == status, done.stderr
        assert manager.call("session.list")["sessions"] == []
        return done

    return run


def picture(path):
    return Image.open(path).convert("RGB")


def bar_lengths(chart):
    """From top to bottom, each as a share of the first."""
    pixels = list(chart.getdata())
    rows = (pixels[at : at + chart.width].count(BAR) for at in range(0, len(pixels), chart.width))
    lengths = [length for length in dict.fromkeys(rows) if length]
    return [round(length / lengths[0], 2) for length in lengths]


def test_playwright_signs_the_form(run, tmp_path):
    assert "Signed: Ada Lovelace, ada@example.com\n" in run("playwright_form.py").stdout
    assert find_colour(picture(tmp_path / "signed.png"), THANKS)


def test_a_deep_agent_writes_a_program_and_runs_it(run):
    program = "print(*(n for n in range(2, 30) if all(n % d for d in range(2, n))))"
    with Vendor(
        use("write_file", file_path="/home/agent/primes.py", content=program),
        use("execute", command="python primes.py"),
        lambda body: say(result_in(body).splitlines()[0]),
    ) as vendor:
        done = run(
            "deepagents_task.py", ANTHROPIC_API_KEY="scripted", ANTHROPIC_BASE_URL=vendor.url
        )
    assert done.stdout == "2 3 5 7 11 13 17 19 23 29\nadded /home/agent/primes.py\n"
    assert "primes below 30" in str(vendor.bodies[0]["messages"])


def test_the_chart_has_a_bar_for_each_total(run, tmp_path):
    run("csv_chart.py")
    assert bar_lengths(picture(tmp_path / "chart.png")) == [1, 0.8, 0.5, 0.3]


def test_an_analysis_that_fails_says_why(run, tmp_path):
    (tmp_path / "bad.csv").write_text("name,count\na,many\n")
    assert "'many'" in run("csv_chart.py", "bad.csv", status=1).stderr
    assert not (tmp_path / "chart.png").exists()


def test_each_rollout_is_scored_by_its_own_page(run, tmp_path):
    rewards = run("rollouts.py", "5").stdout.split()[1:]
    thanked = [find_colour(picture(tmp_path / f"rollout-{n}.png"), THANKS) for n in range(5)]
    assert rewards == ["1" if found else "0" for found in thanked]
    assert set(rewards) == {"0", "1"}
