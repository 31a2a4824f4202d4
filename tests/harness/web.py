"""Plain HTTP to a manager."""

import http.client
import json
from urllib.parse import urlsplit

from harness.client import TIMEOUT_S


def fetch(url, body=None, token=None, method=None, headers=None):
    """Returns the response, with its whole body as `content`."""
    parts = urlsplit(url)
    headers = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
    connection = http.client.HTTPConnection(parts.hostname, parts.port, timeout=TIMEOUT_S)
    try:
        path = parts.path + (f"?{parts.query}" if parts.query else "")
        connection.request(method or ("GET" if body is None else "POST"), path, body, headers)
        response = connection.getresponse()
        response.content = response.read()
        return response
    finally:
        connection.close()


def request_text(method, /, **params):
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
