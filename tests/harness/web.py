"""HTTP to a manager."""

import http.client
import json
from functools import partial
from urllib.parse import urlsplit

from harness.client import TIMEOUT_S, RpcError


def fetch(url, body=None, token=None, method=None, headers=None, tls=None):
    """Returns the response, with its whole body as `content`. https:// needs `tls`."""
    parts = urlsplit(url)
    headers = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
    kind = partial(http.client.HTTPSConnection, context=tls) if tls else http.client.HTTPConnection
    connection = kind(parts.hostname, parts.port, timeout=TIMEOUT_S)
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


def post(url, credential, method, /, **params):
    """The result of one call to the manager at that URL."""
    answer = json.loads(fetch(f"{url}/v1/rpc", request_text(method, **params), credential).content)
    if "error" in answer:
        raise RpcError(answer["error"])
    return answer["result"]


def new_pass(manager, **params):
    """As the page of all sessions gets one."""
    return post(manager.url, manager.call("console.code", **params)["code"], "console.pass")["pass"]
