"""Images and snapshots that are laid out by hand, as docs/store.md describes them."""

import fcntl
import json
import os
import re
import secrets
import shutil
import stat
import subprocess
from pathlib import Path

WHITEOUT = object()
APPLETS = ["cat", "id", "ls", "readlink", "rm", "sh", "stat", "touch"]


def populate(root, files):
    """Each value is a file's text, a Path to link to, None for a directory, or WHITEOUT."""
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is WHITEOUT:
            os.mknod(path, stat.S_IFCHR)
        elif content is None:
            path.mkdir()
        elif isinstance(content, Path):
            path.symlink_to(content)
        else:
            path.write_text(content)


def add_shell(root):
    """The host's bash and busybox, and the libraries that bash loads."""
    loaded = subprocess.check_output(["ldd", "/bin/bash"], text=True)
    for path in {"/bin/bash", "/bin/busybox", *re.findall(r"(/\S+) \(0x", loaded)}:
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path[1:])
    populate(root, {f"bin/{name}": Path("busybox") for name in APPLETS})


class Store:
    """That of a data directory. `owner` is the ordinary user whose it is, in tests run by root."""

    def __init__(self, data_dir, owner=None):
        self.path = Path(data_dir) / "store"
        self.owner = owner
        self.path.mkdir(0o700, parents=True, exist_ok=True)
        for name in "images", "snapshots", "layers", "trash", "mnt":
            (self.path / name).mkdir(exist_ok=True)
        (self.path / "version").write_text("1\n")
        self.give(self.path)

    def give(self, top):
        for path in [top, *top.rglob("*")] if self.owner else []:
            os.chown(path, self.owner, self.owner, follow_symlinks=False)

    def layer(self, files, *changes):
        """Returns its id. Each change is called with its root. It is hidden until it is named."""
        layer = secrets.token_hex(16)
        root = self.path / f".{layer}" / "fs"
        root.mkdir(parents=True)
        populate(root, files)
        for change in changes:
            change(root)
        self.give(root.parent)
        return layer

    def publish(self, kind, name, record, layers):
        with (self.path / "lock").open("w") as lock:
            self.give(self.path / "lock")
            fcntl.flock(lock, fcntl.LOCK_EX)
            for layer in layers:
                if (self.path / f".{layer}").exists():
                    (self.path / f".{layer}").rename(self.path / "layers" / layer)
            draft = self.path / ".record"
            draft.write_text(json.dumps(record))
            draft.rename(self.path / kind / name)
        return record

    def image(self, name, files, *changes):
        layer = self.layer(files, add_shell, *changes)
        record = {"version": 1, "created": 1.7e9, "size": 3 << 20, "layer": layer}
        record["digest"] = "sha256:" + layer * 2
        return {**self.publish("images", name, record, [layer]), "image": name}

    def snapshot(self, name, *layers, base=None, **members):
        record = {"version": 1, "created": 1.7e9, "size": 2048, "layers": layers}
        record |= {"base": base or {"host": None}, **members}
        self.publish("snapshots", name, record, layers)

    def has(self, layer):
        return any((self.path / place / layer).exists() for place in ("layers", "trash"))
