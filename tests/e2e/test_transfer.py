"""The files route: GET and PUT, streamed."""

import hashlib
import http.client
import json
import os
import random
import socket
import subprocess
from pathlib import Path
from urllib.parse import quote, urlencode, urlsplit

import pytest

from harness.client import TIMEOUT_S
from harness.waiting import eventually
from harness.web import fetch

MIB = 1024 * 1024


def url_of(session, path, extra=""):
    return f"{session.url}/files?path={quote(path, safe='')}{extra}"


def get(session, path):
    return fetch(url_of(session, path), token=session.manager.token)


def put(session, path, data, extra=""):
    return fetch(url_of(session, path, extra), data, session.manager.token, "PUT")


def failure(response):
    """The status and the kind."""
    return response.status, json.loads(response.content)["error"]["data"]["kind"]


def begin(session, method, path, token=None, **headers):
    """Sends the head of a request, and returns the socket."""
    url = urlsplit(url_of(session, path))
    headers |= {"Host": url.netloc, "Authorization": f"Bearer {token or session.manager.token}"}
    lines = [f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items()]
    connection = socket.create_connection((url.hostname, url.port), TIMEOUT_S)
    connection.sendall(f"{method} {url.path}?{url.query} HTTP/1.1\r\n{''.join(lines)}\r\n".encode())
    return connection


def begin_upload(session, path, size, token=None):
    """Returns once the session has opened the file."""
    connection = begin(session, "PUT", path, token, Content_Length=size, Expect="100-continue")
    assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
    return connection


def response_on(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response


def failure_on(connection):
    response = response_on(connection)
    response.content = response.read()
    return failure(response)


def jobs_in(session):
    """The guest's children that are not this command."""
    return session.output("pgrep -P 1 | grep -vx $PPID || true").split()


def resident_mib(manager):
    pages = Path(f"/proc/{manager.process.pid}/statm").read_text().split()[1]
    return int(pages) * os.sysconf("SC_PAGE_SIZE") / MIB


@pytest.mark.parametrize("size", [0, 1, 20_000, 65_537, 50_000_000])
def test_uploads_and_downloads_are_exact(shell, size):
    data = random.Random(size).randbytes(size)
    assert json.loads(put(shell, "/tmp/new/exact", data).content) == {"size": size}
    assert shell.output("sha256sum /tmp/new/exact").split()[0] == hashlib.sha256(data).hexdigest()
    assert get(shell, "/tmp/new/exact").content == data


@pytest.mark.parametrize(
    "name",
    [b"a+b c&d=e;f?g#h", b"%41%", b"line\nbreak\r\nOrigin: x", b"..."]
    + [bytes(set(range(1, 256)) - {ord("/")}), "名\U0010fe80".encode()],
)
def test_any_name_works(shell, name):
    shell.output("rm -rf /tmp/names")
    assert put(shell, b"/tmp/names/" + name, name).status == 200
    listed = shell.output("find /tmp/names -type f -printf %f | od -An -v -tx1")
    assert bytes.fromhex(listed) == name

    response = get(shell, b"/tmp/names/" + name)
    assert response.content == name
    assert response.headers["Content-Disposition"].endswith("UTF-8''" + quote(name))


def test_the_kernel_and_not_the_url_resolves_a_path(shell):
    shell.output("mkdir -p /tmp/deep/er; ln -s deep/er /tmp/jump; printf right >'/tmp/deep/a;b c'")
    for query in ["path=/tmp//jump/../a;b%20c", urlencode({"path": "/tmp/jump/./../a;b c"})]:
        assert fetch(f"{shell.url}/files?{query}", token=shell.manager.token).content == b"right"


def test_a_mode_is_set_and_then_kept(shell):
    put(shell, "/tmp/tool", b"one", "&mode=751")
    put(shell, "/tmp/tool", b"two")
    assert shell.output("stat -c '%u %a' /tmp/tool") == "1000 751\n"


def test_a_download_is_inert(shell):
    """A6."""
    put(shell, "/tmp/page.html", b"<script>alert(1)</script>")
    headers = get(shell, "/tmp/page.html").headers
    assert headers["Content-Type"] == "application/octet-stream"
    assert headers["Content-Disposition"].startswith("attachment;")
    assert headers["X-Content-Type-Options"] == "nosniff"


def test_a_file_that_does_not_know_its_size(shell):
    assert get(shell, "/proc/version").content == Path("/proc/version").read_bytes()


def test_only_the_token_and_agent_tickets_reach_files(manager, shell):
    url = url_of(shell, "/tmp/guarded")
    assert fetch(url, b"mine", shell.ticket("agent"), "PUT").status == 200

    with manager.create(kind="shell") as other:
        refused = {shell.ticket("view"): 403, shell.ticket("control"): 403, None: 401}
        for token, status in (refused | {other.ticket("agent"): 403}).items():
            for method, body in [("GET", None), ("PUT", b""), ("PUT", bytes(4 * MIB))]:
                assert failure(fetch(url, body, token, method)) == (status, "forbidden")
    assert fetch(f"{url}&ticket={shell.ticket('agent')}").content == b"mine"


@pytest.mark.parametrize(
    ("path", "status", "kind"),
    [
        ("relative", 400, "invalid_path"),
        ("/tmp", 409, "is_directory"),
        ("/tmp/fifo", 400, "invalid_path"),
        ("/dev/zero", 400, "invalid_path"),
        ("/tmp/closed", 403, "permission_denied"),
    ],
)
def test_paths_that_fail(shell, path, status, kind):
    shell.run("mkfifo /tmp/fifo; install -m 0 /dev/null /tmp/closed")
    for response in [get(shell, path), put(shell, path, b""), put(shell, path, bytes(20 * MIB))]:
        assert failure(response) == (status, kind)
        assert path.encode() in response.content


def test_requests_that_fail(manager, shell):
    assert failure(get(shell, "/tmp/missing")) == (404, "file_not_found")
    for query in ["", "?path=/tmp/a%00b", "?path=/tmp/%zz", "?path=/tmp/%4"]:
        response = fetch(f"{shell.url}/files{query}", token=manager.token)
        assert failure(response) == (400, "invalid_params")
    for mode in ["", "8", "-1", "77777"]:
        assert failure(put(shell, "/tmp/a", b"x", f"&mode={mode}")) == (400, "invalid_params")
    assert fetch(url_of(shell, "/tmp/a"), b"x", manager.token).status == 405
    absent = f"{manager.url}/v1/sessions/absent/files?path=/a"
    assert failure(fetch(absent, token=manager.token)) == (404, "not_found")

    with begin(shell, "PUT", "/tmp/a", Transfer_Encoding="chunked") as connection:
        assert failure_on(connection) == (411, "invalid_request")


def test_a_request_line_may_come_in_parts(manager):
    url = urlsplit(manager.url)
    with socket.create_connection((url.hostname, url.port), TIMEOUT_S) as connection:
        connection.sendall(b"GET /heal")
        assert fetch(manager.url + "/healthz").status == 200
        connection.sendall(b"thz HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert response_on(connection).read() == b"ok\n"


def test_curl(shell, tmp_path):
    data = random.Random(1).randbytes(5 * MIB)
    (tmp_path / "file").write_bytes(data)

    def curl(path, *flags):
        command = ["curl", "-sS", "--noproxy", "*", "--expect100-timeout", "1000", *flags]
        command += ["-H", f"Authorization: Bearer {shell.manager.token}", url_of(shell, path)]
        return subprocess.run(command, capture_output=True, check=True, timeout=TIMEOUT_S).stdout

    assert json.loads(curl("/tmp/curled", "-T", tmp_path / "file")) == {"size": len(data)}
    assert curl("/tmp/curled") == data
    refused = curl("/tmp", "-T", tmp_path / "file", "-w", " %{http_code} %{size_upload}")
    assert refused.endswith(b" 409 0")


def test_an_upload_that_is_cut_off_leaves_the_old_file(shell):
    put(shell, "/home/agent/cut/file", b"old")
    with begin_upload(shell, "/home/agent/cut/file", 8 * MIB) as connection:
        connection.sendall(bytes(8 * MIB - 1))
        assert jobs_in(shell)
    eventually(lambda: not jobs_in(shell))
    assert shell.output("ls -A cut; cat cut/file") == "file\nold"


def test_an_upload_that_does_not_fit_leaves_the_old_file(manager):
    with manager.create(kind="shell", disk_mb=16) as session:
        put(session, "/home/agent/d/file", b"old")
        assert failure(put(session, "/home/agent/d/file", bytes(20 * MIB))) == (507, "no_space")

        with begin_upload(session, "/home/agent/d/file", 12 * MIB) as connection:
            session.output("head -c 12M /dev/zero >filler")
            connection.sendall(bytes(12 * MIB))
            assert failure_on(connection) == (507, "no_space")
        assert session.output("ls -A d; cat d/file") == "file\nold"


def test_a_download_of_a_file_that_shrinks_is_cut(shell):
    shell.output("yes | head -c 64M >/tmp/shrinking")
    with begin(shell, "GET", "/tmp/shrinking") as connection:
        response = response_on(connection)
        shell.output("truncate -s 1000 /tmp/shrinking")
        with pytest.raises(http.client.IncompleteRead) as caught:
            response.read()
    assert b"\0" not in caught.value.partial


def test_a_slow_reader_holds_back_the_session(manager, shell):
    shell.output("truncate -s 5G /tmp/endless")
    before = resident_mib(manager)
    with begin(shell, "GET", "/tmp/endless") as connection, response_on(connection) as response:
        assert response.length == 5 * 1024 * MIB
        for _ in range(20):
            assert jobs_in(shell)
        assert resident_mib(manager) < before + 16
    eventually(lambda: not jobs_in(shell))


def test_a_slow_session_holds_back_the_client(shell):
    with begin_upload(shell, "/tmp/held", 64 * MIB) as connection:
        (job,) = jobs_in(shell)
        shell.output(f"kill -STOP {job}")
        connection.settimeout(0.5)
        sent = 0
        with pytest.raises(TimeoutError):
            while sent < 64 * MIB:
                sent += connection.send(bytes(MIB))

        shell.output(f"kill -CONT {job}")
        connection.settimeout(TIMEOUT_S)
        connection.sendall(bytes(64 * MIB - sent))
        assert json.loads(response_on(connection).read()) == {"size": 64 * MIB}


def test_a_transfer_ends_with_its_ticket(shell):
    with begin_upload(shell, "/tmp/late", 10, shell.ticket("agent", ttl_s=3)) as connection:
        assert failure_on(connection) == (403, "forbidden")


def test_a_transfer_ends_with_its_session(manager):
    with manager.create(kind="shell") as session:
        connection = begin_upload(session, "/tmp/late", 10)
    with connection:
        assert failure_on(connection) == (410, "session_ended")
    assert json.loads(get(session, "/tmp/late").content)["error"]["data"]["reason"] == "destroyed"


def test_large_contents_cost_a_small_session_no_memory(manager, shell):
    if shell.info["limits"]["memory_mb"] is None:
        pytest.skip("memory is not limited here")
    data = random.Random(2).randbytes(30 * MIB)
    with manager.create(kind="shell", memory_mb=64) as session:
        session.call("file.write", path="/tmp/large", data=data)
        reads = [session.client.send("file.read", path="/tmp/large") for _ in range(3)]
        assert all(session.client.wait(read)["data"] == data for read in reads)
        assert failure(put(session, "/tmp/larger", bytes(100 * MIB))) == (507, "no_space")
        assert session.output("echo alive") == "alive\n"
