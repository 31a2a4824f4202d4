"""file.read and file.write."""

import hashlib
import os
import random

import pytest

from harness.client import RpcError

MIB = 1024 * 1024


def read(session, path, **params):
    return session.call("file.read", path=path, **params)


def write(session, path, data, **params):
    return session.call("file.write", path=path, data=data, **params)


@pytest.mark.parametrize("size", [0, 20_000, 50_000_000])
def test_uploads_are_exact(shell, size):
    data = random.Random(size).randbytes(size)
    assert write(shell, "/tmp/upload", data)["size"] == size
    assert shell.output("sha256sum /tmp/upload").split()[0] == hashlib.sha256(data).hexdigest()

    first = read(shell, "/tmp/upload", length=47 * MIB)
    rest = read(shell, "/tmp/upload", offset=47 * MIB)
    assert first["size"] == rest["size"] == size
    assert first["data"] + rest["data"] == data


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"offset": 7}, b"789"),
        ({"length": 3}, b"012"),
        ({"length": 0}, b""),
        ({"offset": 8, "length": 10**12}, b"89"),
        ({"offset": 99}, b""),
    ],
)
def test_ranges(shell, params, expected):
    write(shell, "/tmp/digits", b"0123456789")
    result = read(shell, "/tmp/digits", **params)
    assert (result["data"], result["size"]) == (expected, 10)


def test_a_large_file_is_read_in_parts(shell):
    shell.output("truncate -s 5G /tmp/sparse; printf end >>/tmp/sparse")
    with pytest.raises(RpcError, match="too_large: .*/tmp/sparse.*offset.*length"):
        read(shell, "/tmp/sparse")
    assert read(shell, "/tmp/sparse", offset=5 * 1024 * MIB)["data"] == b"end"


def test_a_file_that_does_not_know_its_size(shell):
    result = read(shell, "/proc/version")
    assert result["data"].startswith(b"Linux") and result["size"] == len(result["data"])


def test_parents_are_made_and_all_belongs_to_agent(shell):
    write(shell, "/home/agent/a/b/-名 \n'", b"x")
    assert shell.output("stat -c '%u:%g %a' a a/b a/b/*").splitlines() == [
        "1000:1000 755",
        "1000:1000 755",
        "1000:1000 644",
    ]


def test_a_mode_is_set_and_then_kept(shell):
    write(shell, "/tmp/script", b"echo one", mode=0o771)
    write(shell, "/tmp/script", b"echo two")
    assert shell.output("stat -c %a /tmp/script; /tmp/script") == "771\ntwo\n"


def test_writes_go_through_links(shell):
    shell.output("mkdir links; ln -s ../new/target links/second; ln -s ~/links/second first")
    for data in (b"made", b"replaced"):
        write(shell, "/home/agent/first", data)
        assert shell.output("test -L first -a -L links/second && cat new/target") == data.decode()


@pytest.fixture(scope="module")
def oddities(shell):
    shell.output(
        "mkdir /tmp/odd; cd /tmp/odd; mkfifo fifo; ln -s loop loop; mkdir -m 555 closed;"
        "echo old >read-only; chmod 444 read-only; touch unreadable; chmod 0 unreadable"
    )
    return shell


def test_the_refusal_of_a_fifo_spells_its_name_as_the_api_does(shell):
    shell.output("mkfifo /tmp/fifo-$'\\377'")
    path = "/tmp/fifo-\U0010feff"
    with pytest.raises(RpcError) as caught:
        read(shell, path)
    assert f"{path}: it is a FIFO" in caught.value.message


EITHER_WAY = [
    ("relative", "invalid_path"),
    ("/tmp/odd", "is_directory"),
    ("/tmp/odd/fifo", "invalid_path"),
    ("/dev/zero", "invalid_path"),
    ("/tmp/odd/loop", "invalid_path"),
    ("/tmp/odd/read-only/below", "invalid_path"),
    ("/tmp/odd/unreadable", "permission_denied"),
    ("/tmp/" + "n" * 300, "invalid_path"),
    ("/tmp/nul\0byte", "invalid_path"),
]


@pytest.mark.parametrize(("path", "kind"), [*EITHER_WAY, ("/tmp/missing", "file_not_found")])
def test_reads_that_fail(oddities, path, kind):
    with pytest.raises(RpcError) as caught:
        read(oddities, path)
    assert caught.value.kind == kind
    assert path.partition("\0")[0] in caught.value.message


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        *EITHER_WAY,
        ("/tmp/odd/new/", "is_directory"),
        ("/tmp/odd/read-only", "permission_denied"),
        ("/tmp/odd/closed/new", "permission_denied"),
        ("/tmp/odd/closed/deeper/new", "permission_denied"),
    ],
)
def test_writes_that_fail(oddities, path, kind):
    with pytest.raises(RpcError) as caught:
        write(oddities, path, b"new")
    assert caught.value.kind == kind
    assert path.partition("\0")[0] in caught.value.message


@pytest.mark.skipif(os.geteuid() != 0, reason="the session has no root")
def test_the_rights_are_those_of_agent(shell):
    shell.output("umask 077; echo secret >/tmp/roots", user="root")
    with pytest.raises(RpcError, match="permission_denied"):
        read(shell, "/tmp/roots")
    with pytest.raises(RpcError, match="permission_denied"):
        write(shell, "/etc/passwd", b"")


def test_a_write_that_does_not_fit_leaves_the_old_file(manager):
    with manager.create(kind="shell", disk_mb=16) as session:
        write(session, "/home/agent/d/file", b"old")
        with pytest.raises(RpcError, match="no_space: .*/home/agent/d/file"):
            write(session, "/home/agent/d/file", bytes(20 * MIB))
        assert session.output("ls -A d; cat d/file") == "file\nold"


@pytest.mark.slow
def test_many_large_reads_at_once_all_arrive(shell):
    """Together they are more than a connection may have waiting."""
    shell.output("truncate -s 30M /tmp/sparse")
    reads = [shell.client.send("file.read", path="/tmp/sparse") for _ in range(10)]
    with shell.manager.connect() as other:
        other.call("exec.run", session=shell.id, command="true")
    assert [len(shell.client.wait(read)["data"]) for read in reads] == [30 << 20] * 10
