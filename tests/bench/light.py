"""A client that does as little as it can, so that it is not what gets measured."""

import json
import struct

from harness.client import RpcError, open_websocket, pack_frame


class LightClient:
    def __init__(self, session):
        self.websocket = open_websocket(f"{session.url}/rpc", session.manager.token)
        self.socket = self.websocket.sock
        self.socket.settimeout(None)
        self.reader = self.socket.makefile("rb", buffering=4096)
        self.message = memoryview(bytearray(64 << 20))

    def receive(self):
        size, last = 0, False
        while not last:
            flags, length = self.reader.read(2)
            if length >= 126:
                length = int.from_bytes(self.reader.read(2 if length == 126 else 8), "big")
            size += self.reader.readinto(self.message[size : size + length])
            last = flags & 0x80
        return self.message[:size]

    def call(self, method, /, **params):
        """Returns the result, and `data` as a view that the next call overwrites."""
        frame = pack_frame({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        length = struct.pack(">BH", 0xFE, len(frame)) if len(frame) > 125 else [0x80 | len(frame)]
        self.socket.sendall(b"\x82" + bytes(length) + b"\0\0\0\0" + frame)

        message = self.receive()
        end = 4 + int.from_bytes(message[:4], "big")
        answer = json.loads(bytes(message[4:end]))
        if "error" in answer:
            raise RpcError(answer["error"])
        return answer["result"], message[end:]
