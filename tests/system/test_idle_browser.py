"""Whatever the browser sends by itself would bury the page's own traffic in the egress log."""

import socket
import time

from harness.manager import Manager
from harness.site import Site
from harness.waiting import eventually

IDLE_S = 60


def test_an_idle_browser_is_silent():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run it through tests/isolated"
    with (
        Site("site.test") as site,
        Manager(*site.flags) as manager,
        manager.create() as closed,
        manager.create(allow=["*"]) as opened,
        manager.create(url="data:text/html,<textarea id=field autofocus></textarea>") as typed,
    ):
        # Typing is what makes it want a dictionary.
        typed.call("keyboard.type", text="helo wrld ")
        assert typed.call("browser.eval", expression="field.value")["value"] == "helo wrld "

        time.sleep(IDLE_S)
        logs = [session.call("egress.log")["entries"] for session in (closed, opened, typed)]
        assert logs == [[], [], []]

        # Both browsers were alive all that time, and what they send is logged.
        url = site.add("/", "hello")
        for session, verdict in (closed, "denied"), (opened, "allowed"):
            assert not session.client.logged_events()
            session.call("keyboard.press", keys="ctrl+l")
            session.call("keyboard.type", text=url + "\n")
            entry = eventually(lambda s=session: s.call("egress.log")["entries"])[0]
            assert (entry["host"], entry["verdict"]) == ("site.test", verdict)
