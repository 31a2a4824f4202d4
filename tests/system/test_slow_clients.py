"""Clients that take their time, against the manager's real deadlines."""

import contextlib
import select
import time

import pytest
from websocket import ABNF

from harness.client import RpcError, pack_frame
from harness.doors import dial, read_to_end
from harness.manager import Manager


def test_slow_requests_are_closed():
    """A6: whether they are silent, or send a byte now and then."""
    starts = b"", b"GET /", b"GET / HTTP/1.1\r\nHost: localhost\r\nCookie: "
    starts += (b"POST /v1/rpc HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999\r\n\r\n",)
    with Manager() as manager, contextlib.ExitStack() as stack:
        silent = [stack.enter_context(dial(manager, start)) for start in starts]
        dripping = [stack.enter_context(dial(manager, start)) for start in starts]
        for _ in range(60):
            closed = select.select(dripping, [], [], 1)[0]
            dripping = [connection for connection in dripping if connection not in closed]
            if not dripping:
                break
            for connection in dripping:
                with contextlib.suppress(ConnectionError):
                    connection.send(b"x")
            assert manager.call("session.list") == {"sessions": []}
        assert not dripping
        for connection in silent:
            read_to_end(connection)


def test_a_message_that_stalls_is_dropped():
    with Manager() as manager:
        request = {"jsonrpc": "2.0", "id": "slow", "method": "session.list", "params": {}}
        start = ABNF.create_frame(pack_frame(request, bytes(1 << 20)), ABNF.OPCODE_BINARY, fin=0)
        manager.client.socket.send_frame(start)
        time.sleep(130)
        manager.client.socket.send_frame(ABNF.create_frame(b"", ABNF.OPCODE_CONT))
        with pytest.raises(RpcError, match="timeout.*120 s"):
            manager.client.wait("slow")
        assert manager.call("session.list") == {"sessions": []}
