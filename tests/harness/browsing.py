"""Short ways to call a session's browser."""

import pytest

from harness.client import RpcError


def value_of(session, expression, **params):
    return session.call("browser.eval", expression=expression, **params)["value"]


def failure(session, kind, method, /, **params):
    """The message of a call that has to fail with that kind."""
    with pytest.raises(RpcError) as caught:
        session.call(method, **params)
    assert caught.value.kind == kind, caught.value.message
    return caught.value.message


def only_tab(session):
    """Closes all tabs but the oldest."""
    for tab in session.call("browser.tabs")["tabs"][1:]:
        session.call("browser.close", tab=tab["tab"])
