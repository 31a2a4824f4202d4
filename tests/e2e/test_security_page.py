"""docs/security.md stays true to the tests."""

import re

from harness.manager import ROOT

PAGE = (ROOT / "docs/security.md").read_text()


def exists(name):
    file, _, test = name.partition("::")
    definition = re.compile(rf"^ *(def|static void) {re.escape(test)}\(", re.MULTILINE)
    return any(definition.search(path.read_text()) for path in ROOT.glob(f"tests/*/{file}"))


def test_every_test_that_it_names_exists():
    names = re.findall(r"`([\w.]+\.(?:py|c)::[^`]*)`", PAGE)
    assert names
    assert [name for name in names if not exists(name)] == []
    assert not exists("test_security_page.py::test_every_test")


def test_each_isolation_row_is_claimed_by_a_test():
    rows = re.findall(r"^\| (I\d+) \|", PAGE, re.MULTILINE)
    sources = "".join(path.read_text() for path in ROOT.glob("tests/*/test_*.py"))
    claimed = re.findall(r'"""((?:I\d+, )*I\d+):', sources)
    assert rows == [f"I{number}" for number in range(1, 12)]
    assert set(rows) == set(", ".join(claimed).split(", "))
