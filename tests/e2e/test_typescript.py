"""The TypeScript package: calls, errors and cleaning up."""

import pytest

from harness.node import Node, NodeError


@pytest.fixture(scope="module")
def node():
    with Node() as started:
        yield started


@pytest.fixture(scope="module")
def box(node, shell):
    return node.join(shell)


@pytest.mark.parametrize("data", [b"", bytes(range(256))], ids=["empty", "every byte"])
def test_data_is_bytes_both_ways(box, data):
    box.call("file.write", {"path": "/tmp/bytes", "data": data})
    assert box.file.read({"path": "/tmp/bytes"}) == {"data": data, "size": len(data)}


def test_an_error_has_the_class_of_its_kind(box):
    with pytest.raises(NodeError) as raised:
        box.file.read({"path": "/missing"})
    assert (raised.value.name, raised.value.kind) == ("FileNotFound", "file_not_found")
