"""For the few conditions that raise no event."""

import time

from harness.client import TIMEOUT_S


def eventually(condition, timeout_s=TIMEOUT_S / 3):
    """Returns the first true value of condition(), and fails if none comes."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never became true"
        time.sleep(0.02)
    return value
