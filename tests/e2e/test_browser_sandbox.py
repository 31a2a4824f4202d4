"""Chromium's own sandbox is on, inside the session's, in both kinds that have a browser."""

import pytest

from harness.waiting import eventually

RENDERERS = "pgrep -f 'chromium --type=[r]enderer'"


@pytest.fixture(scope="module", params=["desktop", "headless"])
def session(manager, request):
    with manager.create(kind=request.param, url="chrome://sandbox") as created:
        yield created


def kernel_view(session, pid):
    """Of that process, or None if it has ended."""
    namespaces = "for n in user pid net; do echo $n: $(readlink ns/$n); done"
    done = session.run(f"cd /proc/{pid} && {namespaces} && cat status")
    if done["exit_code"] != 0:
        return None
    lines = (line.split(":", 1) for line in done["stdout"].splitlines())
    return {name: value.strip() for name, value in lines}


def test_the_kernel_confines_each_renderer_beyond_the_session(session):
    command = kernel_view(session, "self")

    def confined_renderers():
        """One that has just been forked sets up its filter last, before it gets a page."""
        views = [kernel_view(session, pid) for pid in session.output(RENDERERS).split()]
        views = list(filter(None, views))
        inherited = int(command["Seccomp_filters"])
        return all(int(view["Seccomp_filters"]) > inherited for view in views) and views

    for renderer in eventually(confined_renderers):
        for namespace in "user", "pid", "net":
            assert renderer[namespace].startswith(f"{namespace}:[")
            assert renderer[namespace] != command[namespace]
        assert renderer["NoNewPrivs"] == "1" and int(renderer["CapEff"], 16) == 0


def test_chromium_says_that_it_is_sandboxed(session):
    def page_text():
        session.call("keyboard.press", keys="ctrl+a ctrl+c")
        text = session.call("clipboard.get")["text"]
        return "sandboxed" in text and " ".join(text.split())

    text = eventually(page_text)
    for row in "Layer 1 Sandbox Namespace", "PID namespaces Yes", "Network namespaces Yes":
        assert row in text
    assert "Seccomp-BPF sandbox Yes" in text and "You are adequately sandboxed." in text
