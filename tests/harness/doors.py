"""Every way into a manager, from its own table of routes."""

import socket
from urllib.parse import urlsplit

from websocket import ABNF, WebSocketBadStatusException

from harness.client import TIMEOUT_S, open_websocket
from harness.web import fetch, request_text

# What completes the paths that are only a beginning.
ENDINGS = {"/static/": "watch.js", "/ports/": "9", "/files": "?path=/tmp/door"}


def doors(manager):
    """Each route with each of its verbs."""
    routes = manager.call("rpc.discover")["x-routes"]
    return [(route, verb) for route in routes for verb in route["verbs"]]


def url_of(manager, route, session):
    ending = next((rest for end, rest in ENDINGS.items() if route["path"].endswith(end)), "")
    path = route["path"].replace("/ID/", f"/{session.id}/").replace("/NAME/", "/local/")
    return manager.url + path + ending


def knock(url, verb, credential=None, **headers):
    """Returns the status, with 200 for an upgrade too, and all the text of the response."""
    if verb != "WebSocket":
        body = request_text("rpc.discover") if verb in ("POST", "PUT") else None
        response = fetch(url, body, credential, verb, headers)
        return response.status, str(response.headers) + response.content.decode(errors="replace")
    try:
        open_websocket(url, credential, **headers).shutdown()
    except WebSocketBadStatusException as refusal:
        return refusal.status_code, str(refusal)
    return 200, ""


def dial(manager, sent=b""):
    parts = urlsplit(manager.url)
    connection = socket.create_connection((parts.hostname, parts.port), TIMEOUT_S)
    connection.sendall(sent)
    return connection


def read_to_end(connection):
    received = b""
    try:
        while data := connection.recv(1 << 20):
            received += data
    except ConnectionResetError:
        pass
    return received


def closing_reason(connection):
    """Reads a WebSocket up to the manager's closing frame."""
    while (frame := connection.recv_frame()).opcode != ABNF.OPCODE_CLOSE:
        pass
    connection.shutdown()
    return frame.data[2:].decode()
