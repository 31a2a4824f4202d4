"""Every route through Debian's nginx, configured as docs/serving.md says."""

import contextlib
import re
import socket
import subprocess

import pytest

from harness.client import TIMEOUT_S
from harness.manager import ROOT, Manager
from harness.remote import EveryRoute
from harness.tls import Authority
from harness.waiting import eventually

NGINX = ROOT / "build/nginx/nginx"
DOCUMENTED = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/serving.md").read_text(), re.DOTALL)[1]


def configuration(directory, replacements):
    text = DOCUMENTED
    for documented, ours in replacements.items():
        assert documented in text
        text = text.replace(documented, str(ours))
    kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
    scratch = "".join(f"{kind}_temp_path {directory}/{kind};" for kind in kinds)
    return (
        f"daemon off; master_process off; pid {directory}/pid; events {{}}"
        f"http {{ access_log off; {scratch}\n{text} }}"
    )


def listens(port):
    with contextlib.suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
        return True


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def port():
    """Below the range from which the kernel picks, and the tests' network is their own."""
    return 8443


@pytest.fixture(scope="module", params=["/boxes", ""], ids=["path", "root"])
def prefix(request):
    return request.param


@pytest.fixture(scope="module")
def url(port, prefix):
    return f"https://localhost:{port}{prefix}"


@pytest.fixture(scope="module")
def manager(authority, port, prefix, url, tmp_path_factory):
    directory, pair = tmp_path_factory.mktemp("nginx"), authority.issue()
    with Manager("--public-url", url) as started:
        replacements = {
            "listen 443": f"listen 127.0.0.1:{port}",
            "example.com": "localhost",
            "/etc/deskbox/fullchain.pem": pair.certificate,
            "/etc/deskbox/key.pem": pair.key,
            "/var/log/nginx": directory,
            "/boxes/": f"{prefix}/",
            "http://127.0.0.1:7700": started.url,
        }
        (directory / "conf").write_text(configuration(directory, replacements))
        nginx = subprocess.Popen([NGINX, "-e", "stderr", "-p", directory, "-c", "conf"])
        try:
            eventually(lambda: nginx.poll() is not None or listens(port))
            assert nginx.poll() is None
            yield started
        finally:
            nginx.terminate()
            nginx.wait(TIMEOUT_S)
    logs = "".join(path.read_text() for path in directory.glob("*.log"))
    assert "/v1/" in logs and "ticket=" not in logs


class TestThroughNginx(EveryRoute):
    pass
