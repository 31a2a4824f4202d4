"""Debian roots, from the repositories that scripts/fetch-debian has filled."""

import base64
import fcntl
import hashlib
import os
import subprocess
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from harness.manager import ROOT

FETCHED = ROOT / "build/debian"


def listed(name):
    """The packages of a list in session/store/packages.sh."""
    script = f'. session/store/packages.sh && echo "${name}"'
    return subprocess.check_output(["sh", "-c", script], cwd=ROOT, text=True).split()


def repository(suite="bookworm"):
    path = FETCHED / suite
    if not (path / "Release").exists():
        pytest.skip(f"`make test-system` fetches {path}")
    return path


class MirrorHandler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        server = self.server
        server.requests.append(self.path)
        self.path = urlsplit(self.path).path
        if server.login and self.headers["Authorization"] != server.login:
            self.send_error(401)
        else:
            super().do_GET()

    def log_message(self, *_):
        pass


class Mirror(ThreadingHTTPServer):
    """Serves a repository on loopback, also when it is asked as a proxy. Use it in `with`.

    `line` is its value for --mirror, and `login` is the USER:PASSWORD that it demands.
    """

    def __init__(self, suite="bookworm", login=None, place=("127.0.0.1", 0)):
        path = repository(suite)
        super().__init__(place, lambda *args: MirrorHandler(*args, directory=path))
        self.login = login and "Basic " + base64.b64encode(login.encode()).decode()
        self.requests = []
        self.address = f"127.0.0.1:{self.server_port}"
        self.line = f"deb [trusted=yes] http://{self.address} ./"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def unpack(suite, directory, *packages):
    """The files of those packages, with none of their scripts run."""
    for package in packages:
        newest = max((repository(suite) / "pool").glob(f"{package}_*.deb"), key=os.path.getmtime)
        subprocess.run(["dpkg-deb", "--extract", newest, directory], check=True)


def root_tarball(packages=(), suite="bookworm"):
    """A plain tarball of a minimal Debian with those packages. It is made once, and kept."""
    source = repository(suite)
    names = ",".join(sorted({*listed("BASE_PACKAGES"), *packages}))
    key = hashlib.sha256((source / "Packages").read_bytes() + names.encode()).hexdigest()
    path = FETCHED / f"{suite}-{key[:16]}.tar"
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            if os.geteuid() != 0:
                pytest.skip("mmdebstrap needs root")
            draft = path.with_suffix(".draft")
            command = ["unshare", "--mount", "mmdebstrap", "--quiet", "--variant=apt"]
            command += ["--mode=root", "--format=tar", f"--include={names}"]
            command += ['--aptopt=APT::Sandbox::User "root"', "--dpkgopt=force-unsafe-io"]
            command += [suite, draft, f"deb [trusted=yes] copy://{source} ./"]
            subprocess.run(command, stdin=subprocess.DEVNULL, check=True)
            draft.rename(path)
    return path


def desktop_tarball():
    """One with all that a desktop needs. It has over 1 GiB, and takes a minute or two to make."""
    return root_tarball(listed("DESKTOP_PACKAGES"))
