"""A state directory on a small file system, which fills up."""

import contextlib
import itertools
import os
from pathlib import Path

import pytest

from harness.client import RpcError
from harness.manager import Manager

# The mount is in a namespace of the manager's own, and goes with it.
MOUNT = 'mount -t tmpfs -o size=8M,nr_inodes=2000,mode=755 tmpfs "$0" && exec "$@"'
TOKEN = "a-token-for-this-test"


@pytest.mark.skipif(os.geteuid() != 0, reason="mounting needs root")
def test_a_full_state_directory(tmp_path):
    prefix = ("unshare", "--mount", "sh", "-c", MOUNT, tmp_path)
    with (
        Manager(
            state_dir=tmp_path / "state", prefix=prefix, env={"DESKBOX_TOKEN": TOKEN}
        ) as manager,
        manager.create(kind="shell") as earlier,
    ):
        disk = Path(f"/proc/{manager.process.pid}/root{tmp_path}")
        with contextlib.suppress(OSError):
            (disk / "filler").write_bytes(bytes(8 << 20))
        with pytest.raises(OSError, match="No space"):
            for number in itertools.count():
                (disk / f"filler{number}").touch()

        with pytest.raises(RpcError, match="no_space.*No space left"):
            manager.create(kind="shell")
        assert earlier.output("echo on") == "on\n"
        earlier.call("session.revoke", all=True)

        for filler in disk.glob("filler*"):
            filler.unlink()
        with manager.create(kind="shell", record=True) as later:
            assert later.output("echo on") == "on\n"
        assert os.listdir(disk / "state/sessions") == [earlier.id]
