"""deepagents' real command line, with our package installed beside it and a scripted model."""

import json
import os
import shutil
import subprocess
import sysconfig

import pytest

from harness.manager import ROOT, Manager
from harness.messages import result_in, say, use
from harness.site import Site
from harness.vendor import Vendor
from harness.waiting import eventually

# It pins a deepagents of its own, so scripts/install-deps keeps it apart.
DCODE = ROOT / "build/dcode"
TIMEOUT_S = 300

ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "COLUMNS": "500",
    "DEEPAGENTS_CODE_NO_UPDATE_CHECK": "1",
    "DEEPAGENTS_CODE_OFFLINE": "1",
    "DEEPAGENTS_CODE_PRICES_AUTO_UPDATE": "0",
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "1",
}

CONFIG = """
[sandboxes.providers.deskbox]
class_path = "deskbox.deepagents_code:DeskboxProvider"
working_dir = "/home/agent"
params = { allow = ["site.test"], env = { GREETING = "configured" }, timeout = 60 }
"""


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """That of a new environment, which has our package and sees those of DCODE."""
    scratch = tmp_path_factory.mktemp("dcode")
    source, python = scratch / "source", scratch / "venv/bin/python"
    shutil.copytree(ROOT / "clients/python", source)
    subprocess.run(
        [DCODE / "bin/python", "-m", "venv", "--without-pip", "venv"], cwd=scratch, check=True
    )
    packages = f"lib/python{sysconfig.get_python_version()}/site-packages"
    (scratch / "venv" / packages / "dcode.pth").write_text(str(DCODE / packages))
    install = ["install", "--quiet", "--no-index", "--no-build-isolation", source]
    subprocess.run([python, "-m", "pip", *install], check=True, timeout=TIMEOUT_S)
    return python


@pytest.fixture(scope="module")
def site():
    with Site("site.test") as started:
        yield started


@pytest.fixture(scope="module")
def manager(site):
    with Manager(*site.flags) as started:
        yield started


@pytest.fixture
def run(python, manager, tmp_path):
    def run(*arguments, **variables):
        env = {"DESKBOX_STATE_DIR": str(manager.state_dir), "HOME": str(tmp_path)}
        done = subprocess.run(
            [python, *arguments],
            env=ENVIRONMENT | env | variables,
            cwd=tmp_path,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=TIMEOUT_S,
        )
        print(done.stdout)
        return done

    return run


def dcode(run, vendor, *flags, **variables):
    model = {"base_url": vendor.url, "disable_streaming": True, "max_tokens": 1000}
    command = ["-m", "deepagents_code", "--sandbox", "deskbox", "-S", "all", "-n", "Look around."]
    command += ["--model", "anthropic:claude-sonnet-4-5", "--model-params", json.dumps(model)]
    return run(*command, *flags, ANTHROPIC_API_KEY="scripted", **variables)


def sessions(manager):
    return [each["id"] for each in manager.call("session.list")["sessions"]]


def test_a_task_runs_in_a_new_session_after_the_setup_script(run, manager, tmp_path):
    (tmp_path / "setup.sh").write_text('echo "it\'s ${FROM_HOST} in $$HOME" >prepared\n')
    script = (
        use("execute", command="id -un; pwd; cat prepared"),
        use("execute", command="seq 99999"),
    )
    with Vendor(*script, say("All done.")) as vendor:
        done = dcode(run, vendor, "--sandbox-setup", "setup.sh", FROM_HOST="ready")
    assert (done.returncode, "All done." in done.stdout) == (0, True)
    first, looked, counted = vendor.bodies
    assert "/home/agent" in json.dumps(first["system"])
    assert result_in(looked).startswith("agent\n/home/agent\nit's ready in /home/agent\n")
    assert "/large_tool_results/" in result_in(counted)
    eventually(lambda: not sessions(manager))


def test_a_setup_script_that_fails_leaves_no_session(run, manager, tmp_path):
    (tmp_path / "setup.sh").write_text("exit 3\n")
    with Vendor() as vendor:
        done = dcode(run, vendor, "--sandbox-setup", "setup.sh")
    assert (done.returncode, "Setup failed" in done.stdout) == (1, True)
    assert vendor.requests == []
    eventually(lambda: not sessions(manager))


def test_a_session_named_by_its_id_is_used_and_kept(run, manager):
    with manager.create(kind="shell") as box:
        write = use("write_file", file_path="/home/agent/note", content="left")
        with Vendor(write, say("Written.")) as vendor:
            assert dcode(run, vendor, "--sandbox-id", box.id).returncode == 0
        assert box.output("cat note") == "left"


def test_the_configuration_file_gives_the_session_its_parameters(run, manager, site, tmp_path):
    (tmp_path / ".deepagents").mkdir()
    (tmp_path / ".deepagents/config.toml").write_text(CONFIG)
    done = run(
        "-c",
        "from deepagents_code.integrations.sandbox_factory import create_sandbox\n"
        "with create_sandbox('deskbox') as sandbox:\n"
        "    sandbox.execute('curl http://site.test/$GREETING')",
    )
    assert done.returncode == 0
    assert ([each.path for each in site.requests], sessions(manager)) == (["/configured"], [])


def test_the_provider_says_what_is_wrong(run, tmp_path):
    script = (
        "from deepagents_code.integrations.sandbox_registry import SandboxRegistry\n"
        "provider = SandboxRegistry.load().create_provider('deskbox')\n"
        "print(provider.metadata.working_dir)\n"
        "gone = provider.get_or_create().id\n"
        "provider.delete(sandbox_id=gone)\n"
        "provider.delete(sandbox_id=gone)\n"
        "provider.get_or_create(sandbox_id=gone)"
    )
    output = run("-c", script).stdout
    assert "line 7" in output and "SandboxNotFoundError: The session" in output

    output = run("-c", script, DESKBOX_STATE_DIR=str(tmp_path)).stdout
    assert "/home/agent\n" in output and "start one with `deskbox serve" in output
