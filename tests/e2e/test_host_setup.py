"""What `deskbox setup` and `deskbox image build` do before any package is fetched."""

import json
import os
import subprocess

import pytest

from harness.client import TIMEOUT_S
from harness.images import bash_files, import_image
from harness.made_up import made_up_host
from harness.manager import ROOT, clean_environment


@pytest.fixture
def host():
    with made_up_host() as host:
        yield host


def answer(host, text):
    ours, theirs = os.openpty()
    with open(ours, "wb", buffering=0) as terminal, open(theirs) as stdin:
        terminal.write(text)
        return host.run("setup", stdin=stdin)


def test_setup_does_nothing_where_nothing_is_needed(host):
    host.limit_user_namespaces(value=0)
    done = host.run("setup")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == "Nothing needs setting up. Sessions use the host's /usr.\n"
    assert not host.state_dir.exists()


def test_setup_says_what_it_will_change_and_waits_for_a_yes(host):
    host.with_snap()
    dry = host.run("setup", "--dry-run", "--yes", "--suite", "trixie")
    assert dry.returncode == 0, dry.stderr
    assert "/usr/bin/chromium only starts a snap" in dry.stdout
    assert 'the image "default" of Debian trixie' in dry.stdout
    assert f"{host.state_dir}/data" in dry.stdout

    unasked = host.run("setup")
    assert (unasked.returncode, "--yes" in unasked.stderr) == (1, True)
    for text in b"n\n", b"\n", b"yellow\n", b"\x04":
        refused = answer(host, text)
        assert refused.returncode == 1
        assert refused.stderr == "Go ahead? [y/N] deskbox: Nothing was changed.\n"
    assert not host.state_dir.exists()


def test_setup_uses_sudo_for_missing_packages_and_stops_if_that_fails():
    with made_up_host(ordinary=True) as host:
        host.with_snap().put("/usr/bin/mmdebstrap", "")
        host.tool("apt-get", "exit 1")
        host.tool("sudo", '[ "$2" = update ] || exit 100')
        done = answer(host, b"y\n")
        assert "Install mmdebstrap with sudo" in done.stdout
        assert (done.returncode, "apt-get failed with status 100" in done.stderr) == (1, True)
        assert host.calls() == [
            "sudo apt-get update",
            "sudo apt-get install --yes --no-install-recommends mmdebstrap",
        ]


def test_make_run_starts_nothing_until_the_host_is_set_up():
    with made_up_host(ordinary=True) as host:
        host.with_snap().put("/usr/bin/mmdebstrap", "")
        host.tool("apt-get", "exit 1")
        host.tool("sudo", "exit 100")
        for setup, complaint, calls in [
            ("", "Nothing was changed.", []),
            ("--yes", "apt-get failed with status 100", ["sudo apt-get update"]),
        ]:
            with host.start_make_run(setup) as process:
                printed, _ = process.communicate(timeout=TIMEOUT_S)
            assert "only starts a snap" in printed and complaint in printed, printed
            assert (process.returncode, host.calls()) == (2, calls)
            assert not (host.state_dir / "token").exists()


def test_setup_keeps_an_image_that_is_there(host):
    import_image(host.state_dir / "data", "default", bash_files())
    done = host.with_snap().run("setup")
    assert done.stdout == 'Nothing needs setting up. Sessions use the image "default".\n'


def test_doctor_points_to_setup_where_chromium_is_a_snap(host):
    host.state_dir.mkdir()
    report = json.loads(host.with_snap().run("doctor", "--json").stdout)
    (failed,) = [check for check in report["checks"] if check["status"] == "failed"]
    assert "only starts a snap" in failed["problem"]
    assert "`deskbox setup`" in failed["fix"]


def test_ubuntu_gets_the_means_to_build_an_image_in_place_of_chromium(host):
    def packages(release):
        host.put("/etc/os-release", release)
        command = [*host.prefix, ROOT / "scripts/install-deps", "--list", "build"]
        return set(subprocess.check_output(command, env=clean_environment(), text=True).split())

    debian, ubuntu = packages("ID=debian\n"), packages("ID=ubuntu\nID_LIKE=debian\n")
    assert debian - ubuntu == {"chromium"}
    assert ubuntu - debian == {"mmdebstrap", "debian-archive-keyring"}
    assert packages('ID=pop\nID_LIKE="ubuntu debian"\n') == ubuntu


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["../up"], "name"),
        (["a", "jq"], "packages go after --packages"),
        (["a", "--packages", "jq,$(id)"], '"$(id)" is not the name of a Debian package'),
        (["a", "--packages", "jq", "?essential"], '"?essential" is not the name'),
        (["a", "--packages=-oDir=/"], '"-oDir=/" is not the name'),
        (["a", "--packages", "apt-"], '"apt-" is not the name'),
        (["a", "--packages", "jq " * 30000], "over 64 KiB"),
        (["a", "--suite", "sid main"], "--suite takes the name of a Debian release"),
        (["a", "--mirror", "example.com"], "--mirror takes a URL"),
        (["a", "--mirror", "deb x\ndeb y"], "--mirror takes a URL"),
        (["a", *["--mirror=http://example.com"] * 17], "at most 16 times"),
        (["a", "--setup", "/no/such/script"], "Cannot read the script /no/such/script"),
        (["a", "--setup", "/dev/zero"], "over 16 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_build_refuses_bad_arguments_at_once(host, words, complaint):
    done = host.run("image", "build", *words)
    assert (done.returncode, complaint in done.stderr) == (1, True), done.stderr
    assert not host.state_dir.exists()


def test_build_names_the_package_that_it_needs(host):
    host.put("/usr/bin/mmdebstrap", "")
    done = host.run("image", "build", "a")
    assert (done.returncode, "`sudo apt-get install mmdebstrap`" in done.stderr) == (1, True)
    assert not host.state_dir.exists()
