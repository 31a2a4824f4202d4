import socket
from pathlib import Path

import pytest

from harness.manager import Manager
from harness.site import Site
from harness.turns import Turns

TURNS = pytest.StashKey[Turns]()


def pytest_sessionstart(session):
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.exit("Run these tests through tests/isolated, as make test does.", 2)
    if hasattr(session.config, "workerinput"):  # Each has a folder in one that is the run's.
        session.config.stash[TURNS] = Turns(Path(session.config.option.basetemp).parent)


def is_alone(item):
    return bool(item and item.get_closest_marker("alone"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item, nextitem):
    if not (turns := item.config.stash.get(TURNS, None)):
        return (yield)
    turns.enter(is_alone(item))
    try:
        return (yield)
    finally:
        turns.leave(is_alone(nextitem))


@pytest.fixture(scope="module")
def sites():
    with Site("site.test") as first, Site("other.test") as second:
        yield first, second


@pytest.fixture
def site(sites):
    """site.test, which the shared manager can reach, with nothing recorded yet."""
    sites[0].reset()
    return sites[0]


@pytest.fixture
def other_site(sites):
    """other.test, likewise."""
    sites[1].reset()
    return sites[1]


@pytest.fixture(scope="module")
def manager(sites):
    """One manager for each test file, so that a sanitizer report points at that file."""
    with Manager(*sites[0].flags, *sites[1].flags) as started:
        yield started


@pytest.fixture(scope="module")
def shell(manager):
    """A shell session with no network, shared by the tests of one file."""
    with manager.create(kind="shell") as session:
        yield session
