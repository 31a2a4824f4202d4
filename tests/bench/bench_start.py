"""How long a session takes to start when nothing has been prepared for it."""

import os
import statistics
import time

import bare
from measure import heading, row, time_call

DESKTOP_ROUNDS = 41
SHELL_ROUNDS = 100

# The kernel takes namespaces apart after their last process has gone. That is not the next's work.
REST_S = 0.05

BWRAP = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"]


def by_turns(rounds, *works):
    """The milliseconds that each work reports, without a first round that fills the caches."""
    times = [[] for _ in works]
    for _ in range(rounds + 1):
        for work, its_times in zip(works, times, strict=True):
            time.sleep(REST_S)
            its_times.append(work())
    return [its_times[1:] for its_times in times]


def time_desktop(manager, site, **params):
    url = site.add(bare.PATH, bare.PAGE)
    site.reset()

    def start():
        info = manager.call("session.create", url=url, allow=[site.name], **params)
        site.next_post()
        return info["id"]

    took, session = time_call(start)
    manager.call("session.destroy", session=session)
    return took


def time_shell(manager):
    def start():
        session = manager.call("session.create", kind="shell")["id"]
        assert manager.call("exec.run", session=session, command="true")["exit_code"] == 0
        return session

    took, session = time_call(start)
    manager.call("session.destroy", session=session)
    return took


def time_bwrap():
    took, (_, status) = time_call(lambda: os.waitpid(os.posix_spawnp("bwrap", BWRAP, {}), 0))
    assert status == 0
    return took


def compare(work, ours, peer, theirs):
    share = statistics.median(ours) / statistics.median(theirs)
    row(work, ours, peer, theirs, f"{share:.2f} of the peer's time")


def run(manager, site, urls):
    heading("Starting a cold session")

    ours, theirs = by_turns(SHELL_ROUNDS, lambda: time_shell(manager), time_bwrap)
    compare("A shell, to the end of its first command", ours, "`bwrap --unshare-all true`", theirs)

    ours, theirs = by_turns(
        DESKTOP_ROUNDS, lambda: time_desktop(manager, site), lambda: bare.time_start(site)
    )
    compare("A desktop, to its page's first paint", ours, "Bare", theirs)
