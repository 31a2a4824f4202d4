"""The slow cases of tests/e2e/test_fake_guest.py and test_fake_x.py."""

import pytest

from harness import host
from harness.client import TIMEOUT_S, RpcError
from harness.impostors import lying_x_server, message, restart_display, session_with_fake_guest
from harness.manager import Manager

WORKER_TIMEOUT_S = 30
CALLS = [
    ("screen.shot", {"cursor": True}),
    ("mouse.click", {"x": 5, "y": 5}),
    ("keyboard.type", {"text": "aé"}),
    ("clipboard.set", {"text": "text"}),
    ("clipboard.get", {}),
    ("window.list", {}),
]


def test_a_call_to_a_silent_guest_times_out():
    """I9: its late answer is dropped, and the next call gets its own."""
    with session_with_fake_guest() as (session, guest):
        session.client.socket.settimeout(WORKER_TIMEOUT_S + TIMEOUT_S)
        request = session.client.send("port.list")
        with guest.asked() as (connection, number):
            with pytest.raises(RpcError, match="timeout: .*guest"):
                session.client.wait(request)
            request = session.client.send("port.list")
            assert connection.recv(1)
            for late, port in (0, 1), (1, 2):
                result = {"ports": [port], "listeners": []}
                connection.sendall(message({"id": number + late, "result": result}))
            assert session.client.wait(request)["ports"] == [2]


def test_random_damage_to_x_replies_never_ends_the_display():
    """I8: each call is answered, and the sanitizers find nothing."""
    with Manager() as manager, manager.create(width=640, height=480) as box:
        with lying_x_server(box, "none"):
            display = restart_display(box)
            box.shot()
        failures = 0
        for seed in range(40):
            with lying_x_server(box, str(seed)):
                for method, params in CALLS:
                    try:
                        box.call(method, **params)
                    except RpcError:
                        failures += 1
            assert display in host.processes(), seed
        assert 0 < failures < 40 * len(CALLS)
        with lying_x_server(box, "none"):
            for method, params in CALLS:
                box.call(method, **params)
