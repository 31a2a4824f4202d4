"""docs/security.md stays true to the tests."""

import re

from harness.manager import ROOT

PAGE = (ROOT / "docs/security.md").read_text()


def exists(name):
    file, _, test = name.partition("::")
    definition = re.compile(rf"^(def|static void) {re.escape(test)}\(", re.MULTILINE)
    return any(definition.search(path.read_text()) for path in ROOT.glob(f"tests/*/{file}"))


def test_every_test_that_it_names_exists():
    names = re.findall(r"`([\w.]+\.(?:py|c)::[^`]*)`", PAGE)
    assert names
    assert [name for name in names if not exists(name)] == []
    assert not exists("test_security_page.py::test_every_test")
