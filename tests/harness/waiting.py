"""For the few conditions that raise no event."""

import contextlib
import time

from harness.client import TIMEOUT_S


def eventually(condition, timeout_s=TIMEOUT_S / 3):
    """Returns the first true value of condition(), and fails if none comes."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never became true"
        time.sleep(0.02)
    return value


def becomes(read, wanted):
    """Waits until read() gives that value, and fails with the one that it gives instead."""
    with contextlib.suppress(AssertionError):
        eventually(lambda: read() == wanted)
    seen = read()
    assert seen == wanted, f"it is {seen!r}, not {wanted!r}"
