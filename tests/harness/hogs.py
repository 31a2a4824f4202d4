"""Loads that go past a limit. Each is bounded, so that it harms nothing if the limit fails."""

import pytest

from harness.client import RpcError

# dd takes its whole buffer at once, and nothing more.
ONE_HOG = "dd if=/dev/zero of=/dev/null bs={}M count=1"

# Each holds 4 MiB while it waits for a reader that never reads. It ends when one has been killed.
SMALL_HOGS = """
mkfifo /tmp/never; exec 3<>/tmp/never; rm /tmp/never
for i in $(seq {}); do dd if=/dev/zero bs=4M count=1 >&3 & done
wait -n; status=$?; kill -9 $(jobs -p); wait; exit $status
"""

# Unlike bash, dash gives up at the first fork that fails.
FORK_LOOP = "exec dash -c 'i=0; while [ $((i += 1)) -le {} ]; do sleep 300 & done' >/dev/null"

BUSY_LOOP = "while ((SECONDS < 60)); do :; done"


def create_limited(manager, **params):
    """A subscribed session, or a skip where its limits cannot be enforced."""
    try:
        session = manager.create(**params)
    except RpcError as error:
        if error.kind != "unsupported":
            raise
        pytest.skip(error.message)
    session.call("events.subscribe", after=0)
    return session


def limit_event(session, limit):
    return session.client.notification("event", type="limit", limit=limit)
