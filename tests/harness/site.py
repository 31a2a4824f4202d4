"""Web sites on loopback that record what reaches them."""

import queue
import ssl
import subprocess
import tempfile
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness.client import TIMEOUT_S


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self, body, status=200, headers=None):
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        defaults = {"Content-Type": "text/html; charset=utf-8", "Cache-Control": "no-store"}
        for name, value in (defaults | (headers or {})).items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        site = self.server.site
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.request_seen = Request(self.command, self.path, self.headers, body)
        site.requests.append(self.request_seen)
        if self.command == "POST":
            site.posts.put(self.request_seen)

        page = site.pages.get(self.path.partition("?")[0])
        if callable(page):
            page(self)
        elif page is not None:
            self.respond(page)
        else:
            self.respond("", 200 if self.command == "POST" else 404)

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, site, port, tls=None, handler=Handler):
        super().__init__((site.address, port) if site.address else ("127.0.0.1", 0), handler)
        self.site = site
        self.tls = tls
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def finish_request(self, connection, address):
        self.site.connections += 1
        try:
            if self.tls:
                connection = self.tls.wrap_socket(connection, server_side=True)
            super().finish_request(connection, address)
        except OSError:
            pass  # The client left, as browsers do.
        finally:
            connection.close()


def make_certificate(name, directory):
    key, certificate = directory / "key.pem", directory / "certificate.pem"
    command = ["openssl", "req", "-x509", "-nodes", "-days", "2", "-subj", f"/CN={name}"]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    command += ["-addext", f"subjectAltName=DNS:{name}", "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key


class Site:
    """A host name served over HTTP and HTTPS. A manager started with `flags` can reach it.

    `pages` maps a path to its HTML, or to a function that answers by the given Handler.
    `certificate` is self-signed, as PEM. With `address`, it is on ports 80 and 443 there instead.
    """

    def __init__(self, name, address=None):
        self.name = name
        self.address = address
        self.pages = {}
        self.reset()

        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with tempfile.TemporaryDirectory() as directory:
            certificate, key = make_certificate(name, Path(directory))
            tls.load_cert_chain(certificate, key)
            self.certificate = certificate.read_bytes()

        self.servers = {80: Server(self, 80), 443: Server(self, 443, tls)}
        self.flags = [
            f"--map-host={name}:{port}=127.0.0.1:{server.server_port}"
            for port, server in self.servers.items()
        ]

    def reset(self):
        """Forgets what has reached it."""
        self.connections = 0
        self.requests = []
        self.posts = queue.Queue()

    def add(self, path, page):
        self.pages[path] = page
        return f"http://{self.name}{path}"

    def next_post(self):
        return self.posts.get(timeout=TIMEOUT_S)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for server in self.servers.values():
            server.shutdown()
            server.server_close()
