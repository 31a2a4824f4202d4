"""Our three clients and a manager with TLS: what they trust, and finding a local one."""

import subprocess
import sys

import pytest

from harness.client import TIMEOUT_S
from harness.manager import DESKBOX, ROOT, Manager, assert_no_sanitizer_report, clean_environment
from harness.tls import Authority

CLIENTS = {
    "cli": [DESKBOX, "ls"],
    "python": [sys.executable, "-c", "import deskbox; deskbox.Deskbox().list()"],
    "typescript": [
        *("node", "--input-type=module", "-e"),
        "import { Deskbox } from 'deskbox'; const desk = new Deskbox();"
        "await desk.list(); await desk.close();",
    ],
}


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def manager(authority):
    """On every address, with a certificate that has only some of them."""
    pair = authority.issue("DNS:*.example.com,DNS:boxes.example.com,IP:127.0.0.2")
    with Manager(*pair.flags, "--listen", "[::]:0") as started:
        yield started


@pytest.fixture(params=CLIENTS)
def complaint(request):
    """Lists the sessions with one client. Gives "" if that worked."""

    def run(**env):
        env = clean_environment(PYTHONPATH=ROOT / "clients/python/src", **env)
        done = subprocess.run(
            CLIENTS[request.param],
            env=env,
            cwd=ROOT,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_S,
        )
        assert_no_sanitizer_report(done.stderr)
        return "" if done.returncode == 0 else done.stderr or "failed"

    return run


def at(manager, host):
    port = manager.announced_url.rpartition(":")[2]
    return {"DESKBOX_URL": f"https://{host}:{port}", "DESKBOX_TOKEN": manager.token}


def test_a_certificate_that_does_not_fit_is_refused(manager, authority, complaint, tmp_path):
    """A3."""
    assert complaint(**at(manager, "127.0.0.2"), DESKBOX_CA=authority.file) == ""
    assert "DESKBOX_CA" in complaint(**at(manager, "127.0.0.2"))
    assert "DESKBOX_CA" in complaint(
        **at(manager, "127.0.0.2"), DESKBOX_CA=Authority(tmp_path).file
    )
    for host in "127.0.0.1", "localhost", "[::1]":
        assert "certificate" in complaint(**at(manager, host), DESKBOX_CA=authority.file)


def test_the_command_line_says_what_is_wrong_with_a_certificate(manager, authority):
    unknown = manager.cli("ls", env=at(manager, "127.0.0.2"))
    assert b"(unable to get local issuer certificate)" in unknown.stderr
    misnamed = manager.cli("ls", env=at(manager, "localhost") | {"DESKBOX_CA": authority.file})
    assert b"(hostname mismatch)" in misnamed.stderr


def test_an_ipv6_address(authority, complaint):
    with Manager(*authority.issue("IP:::1").flags, "--listen", "[::1]:0") as manager:
        assert complaint(**at(manager, "[::1]"), DESKBOX_CA=authority.file) == ""


def test_a_bad_file_of_authorities(manager, complaint, tmp_path):
    env = at(manager, "127.0.0.2") | {"DESKBOX_CA": tmp_path / "ca"}
    assert "Cannot read DESKBOX_CA" in complaint(**env)
    (tmp_path / "ca").write_text("nothing\n")
    assert "holds no certificates" in complaint(**env)


def test_the_wrong_scheme(manager, complaint):
    env = at(manager, "127.0.0.2")
    env["DESKBOX_URL"] = env["DESKBOX_URL"].replace("https:", "http:")
    assert "begin the URL with https://" in complaint(**env)


def test_a_local_client_needs_no_settings(manager, complaint):
    assert complaint(DESKBOX_STATE_DIR=manager.state_dir) == ""


def test_a_local_client_gets_urls_with_the_certificate_s_name(manager):
    expected = at(manager, "boxes.example.com")["DESKBOX_URL"]
    assert manager.cli("watch").stdout.decode().startswith(f"{expected}/#code=")


def test_listing_nodes_with_and_without_tls(manager, authority):
    urls = manager.url, at(manager, "127.0.0.2")["DESKBOX_URL"]
    for order in urls, urls[::-1]:
        done = manager.cli("ls", *order, env={"DESKBOX_CA": authority.file})
        assert done.returncode == 0, done.stderr
