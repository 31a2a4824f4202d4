"""The pages that explain a refusal over HTTPS, and the session's trust in who signs them."""

import json
import socket

import pytest

from harness.manager import OWNER, SUDO, Manager
from harness.waiting import eventually


@pytest.fixture(scope="module")
def manager(sites):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        down = [f"--map-host=down.test:{p}=127.0.0.1:{closed.getsockname()[1]}" for p in (80, 443)]
        with Manager(*sites[0].flags, *sites[1].flags, *down) as started:
            yield started


@pytest.fixture(scope="module")
def box(manager):
    with manager.create(kind="shell", allow=["site.test", "down.test"]) as session:
        yield session


@pytest.mark.parametrize(("host", "status"), [("other.test", 403), ("down.test", 502)])
def test_https_gets_the_page_that_http_gets(box, other_site, host, status):
    plain, secure = (box.output(f"curl -sS {scheme}://{host}/") for scheme in ("http", "https"))
    assert host in secure and secure == plain.replace("(port 80)", "(port 443)")

    before = box.call("egress.log")["entries"][-1]["seq"]
    head = box.output(f"curl -sSI https://{host}/")
    assert head.startswith(f"HTTP/1.1 {status} ") and head.endswith("\r\n\r\n")
    assert len(box.call("egress.log", after=before)["entries"]) == 1
    assert not other_site.connections


def test_an_allowed_host_keeps_its_own_certificate(box, site):
    site.add("/", "hello")
    box.call("file.write", path="/tmp/site.pem", data=site.certificate)
    assert box.run("curl -s https://site.test/")["exit_code"] == 60
    assert box.output("curl -s --cacert /tmp/site.pem https://site.test/") == "hello"


STRICT_PYTHON = """python3 -c "import http.client, ssl
context = ssl.create_default_context()
context.verify_flags |= ssl.VERIFY_X509_STRICT
connection = http.client.HTTPSConnection('HOST', context=context)
connection.request('GET', '/')
print(connection.getresponse().status)"
"""


@pytest.mark.parametrize(
    "command",
    [
        "curl -sSi --tls-max 1.2 https://other.test/",
        "head -c 3000000 /dev/zero | curl -sSi --data-binary @- https://other.test/",
        f"{SUDO} curl -sSi https://other.test/",
        "git ls-remote https://other.test/p.git",
        "pip download -vv --retries 0 --index-url https://other.test/ nothing",
        "node -e \"fetch('https://other.test/').then(answer => console.log(answer.status))\"",
        STRICT_PYTHON.replace("HOST", "other.test"),
        STRICT_PYTHON.replace("HOST", ".".join(["a" * 60] * 4) + ".test"),
    ],
    ids=["tls12", "upload", "sudo", "git", "pip", "node", "python", "long-name"],
)
def test_programs_trust_the_page_with_no_settings(box, command):
    done = box.run(command)
    assert " 403" in f" {done['stdout']} {done['stderr']}", done


def test_the_trust_outlasts_update_ca_certificates(manager):
    with manager.create(kind="shell") as session:
        # With one of the system's authorities, since each takes a process or two.
        session.output(
            "sed -i -n '$p' /etc/ca-certificates.conf; update-ca-certificates", user=OWNER
        )
        assert int(session.output("grep -c BEGIN $SSL_CERT_FILE")) <= 2
        assert "Blocked by deskbox" in session.output("curl -sS https://other.test/")


def test_the_bundle_is_a_change_only_once_someone_changes_it(manager):
    with manager.create(kind="shell") as session:
        assert session.call("file.changes", path="/etc")["changes"] == []
        session.output("echo >>$SSL_CERT_FILE", user=OWNER)
        (change,) = session.call("file.changes", path="/etc")["changes"]
        assert change["path"] == "/etc/ssl/certs/ca-certificates.crt"


def test_chromium_shows_the_page(manager):
    with manager.create(url="https://other.test/") as desktop:
        eventually(lambda: "Blocked by deskbox" in json.dumps(desktop.call("window.list")))


def test_a_flood_of_denials_gets_alerts_in_place_of_signatures(manager):
    script = """import socket, ssl, time
context = ssl.create_default_context(cafile="/usr/local/share/ca-certificates/deskbox.crt")
def is_answered(host):
    try:
        context.wrap_socket(socket.create_connection((host, 443)), server_hostname=host).close()
    except ssl.SSLError as error:
        assert "ACCESS_DENIED" in error.reason, error
        return False
    return True
print(next(i for i in range(3000) if not is_answered(f"host{i % 70}.test")))
while not is_answered("later.test"):
    time.sleep(0.01)"""
    with manager.create(kind="shell") as session:
        done = session.call("exec.run", argv=["python3", "-c", script])
        assert done["exit_code"] == 0 and int(done["stdout"]) >= 200, done
