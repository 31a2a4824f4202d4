"""A blocking client of the API, over a WebSocket with binary frames."""

import json
import os
import socket
import struct
from urllib.parse import urlsplit

import websocket

TIMEOUT_S = int(os.environ.get("TEST_TIMEOUT_S", 90))


class RpcError(Exception):
    def __init__(self, error):
        self.code = error["code"]
        self.message = error["message"]
        self.data = error["data"]
        self.kind = error["data"]["kind"]
        super().__init__(f"{self.kind}: {self.message}")


def open_websocket(url, token=None, tls=None, **options):
    """Connects directly, whatever proxy the environment names. https:// needs `tls`."""
    parts = urlsplit(url)
    connection = socket.create_connection((parts.hostname, parts.port), TIMEOUT_S)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if tls:
        connection = tls.wrap_socket(connection, server_hostname=parts.hostname)
    options.setdefault("suppress_origin", "origin" not in options)
    return websocket.create_connection(
        "ws" + url.removeprefix("http"),
        socket=connection,
        header={"Authorization": f"Bearer {token}"} if token else {},
        skip_utf8_validation=True,
        **options,
    )


def pack_frame(message, tail=b""):
    head = json.dumps(message).encode()
    return struct.pack(">I", len(head)) + head + tail


def unpack_frame(frame):
    end = 4 + struct.unpack_from(">I", frame)[0]
    return json.loads(frame[4:end]), frame[end:]


class Client:
    """`data` is bytes, in parameters and in results."""

    def __init__(self, url, token, tls=None):
        self.socket = open_websocket(url, token, tls)
        self.last_id = 0
        self.answers = {}
        self.notifications = []

    def close(self):
        self.socket.shutdown()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def send(self, method, /, data=b"", **params):
        """Sends a request without waiting, and returns its id for `wait`."""
        self.last_id += 1
        request = {"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}
        self.socket.send_binary(pack_frame(request, data))
        return self.last_id

    def receive(self):
        frame = self.socket.recv()
        message, tail = (json.loads(frame), b"") if isinstance(frame, str) else unpack_frame(frame)
        if "id" in message:
            self.answers[message["id"]] = message, tail
        else:
            self.notifications.append((message, tail))

    def wait(self, request_id):
        while request_id not in self.answers:
            self.receive()
        message, tail = self.answers.pop(request_id)
        if "error" in message:
            raise RpcError(message["error"])
        return Result(message["result"], tail)

    def notification(self, method, /, **wanted):
        """Waits for one whose parameters include `wanted`, and takes the oldest such."""
        index = 0
        while True:
            while index == len(self.notifications):
                self.receive()
            message, tail = self.notifications[index]
            if message["method"] == method and wanted.items() <= message["params"].items():
                del self.notifications[index]
                return Result(message["params"], tail)
            index += 1

    def logged_events(self):
        """The session's log so far, without the actions and commands that a test itself causes."""
        log = self.call("events.subscribe", after=0)
        self.notifications.clear()
        events = [self.notification("event") for _ in range(log["seq"] - log["dropped"])]
        return [event for event in events if event["type"] not in ("action", "exec")]

    def call(self, method, /, **params):
        return self.wait(self.send(method, **params))


class Result(dict):
    """A result, where ["data"] is the frame's tail."""

    def __init__(self, fields, tail):
        super().__init__(fields)
        self.tail = tail

    def __missing__(self, key):
        if key == "data":
            return self.tail
        raise KeyError(key)
