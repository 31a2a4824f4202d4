"""Short ways to call a session's browser."""

import pytest

from harness.client import RpcError
from harness.waiting import becomes


def value_of(session, expression, **params):
    return session.call("browser.eval", expression=expression, **params)["value"]


def await_value(session, expression, wanted):
    """A page may still be handling input when the call that gave it has answered."""
    becomes(lambda: value_of(session, expression), wanted)


def await_windows(session, count):
    """Until there are that many, and the one on top has the keyboard."""

    def focus():
        return [window["focused"] for window in session.call("window.list")["windows"]]

    becomes(focus, [True] + [False] * (count - 1))


def settle(session):
    """Until the page in front is on the screen. Chromium drops input to one that is not yet."""
    session.call("step", actions=[], shot=False)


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
