"""Importing what real container tools write, onto a disk that fills, and on a terminal."""

import contextlib
import json
import os
import pty
import re
import shutil
import stat
import subprocess
from pathlib import Path

import pytest

from harness import images
from harness.images import entry, import_image, root_of, run_import, tar
from harness.manager import DESKBOX, Manager, clean_environment
from harness.user import needs_root, ordinary_user

# Each step is a layer. buildah's overlay driver writes opaque directories, as Docker does.
RECIPE = """
FROM scratch
ADD root.tar /
RUN mkdir -p /app/old /data/sub && echo 1 >/data/sub/old
RUN echo text >/app/one && ln /app/one /app/two
RUN rm -r /data /app/old /bin/yes && mkdir -p /data/sub && echo 2 >/data/sub/new
RUN chown 1000:50 /app/one && chmod 4750 /app/one && ln -s one /app/café && mkfifo /app/fifo
ENV GREETING="hello there"
WORKDIR /app
"""

COPY = "skopeo --insecure-policy copy -q"
SAVES = {
    "podman-docker": "$podman save -q -o $out app",
    "podman-oci": "$podman save -q --format oci-archive -o $out app",
    "skopeo-docker": f"{COPY} oci:layout:app docker-archive:$out:app:1",
    "skopeo-zstd": f"{COPY} --dest-compress-format zstd oci:layout:app oci-archive:$out",
    "skopeo-chunked": f"{COPY} --dest-compress-format zstd:chunked oci:layout:app oci-archive:$out",
    "several-platforms": """$buildah manifest create all &&
        $buildah manifest add --arch mips all containers-storage:localhost/other &&
        $buildah manifest add all containers-storage:localhost/app &&
        $buildah manifest push -q --all all oci-archive:$out""",
    "several-images": "$podman save -q -m -o $out other app",
    "layout": "tar -C layout -czf $out .",
    "root": "tar -C unpacked/rootfs --xattrs --xattrs-include='*' -cJf $out .",
}


def shell(work, script, **env):
    """In namespaces of its own, so that no mount, lock or process stays."""
    # Podman refuses a runroot of over 50 characters.
    storage = f"--root {work}/storage --runroot /dev/shm/run --storage-driver overlay"
    env["buildah"] = f"buildah {storage}"
    env["podman"] = f"podman {storage} --tmpdir {work}/tmp --events-backend none"
    script = f"mount -t tmpfs none /dev/shm; {script}"
    command = ["unshare", "--net", "--pid", "--fork", "--mount-proc", "sh", "-ec", script]
    done = subprocess.run(command, cwd=work, env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    work = tmp_path_factory.mktemp("tools")
    net_raw = "\x01\0\0\x02\0\x20" + "\0" * 14
    files = images.busybox_files() | images.bash_files()
    files["bin/capable"] = entry("", {"security.capability": net_raw}, mode=0o755)
    (work / "root.tar").write_bytes(tar(files))
    (work / "Containerfile").write_text(RECIPE)
    shell(
        work,
        """$buildah build -q --layers --isolation chroot --pull-never -t app .
        other=$($buildah from scratch); $buildah copy -q $other Containerfile /
        $buildah commit -q $other other
        $buildah push -q app oci:layout:app
        umoci unpack --image layout:app unpacked""",
    )
    yield work
    shutil.rmtree(work)


@pytest.fixture(scope="module")
def manager():
    with Manager() as manager:
        yield manager


def describe(root, with_privileges=True):
    found = {}
    for path in root.rglob("*"):
        status = path.lstat()
        facts = [stat.filemode(status.st_mode), status.st_nlink]
        if path.is_symlink():
            facts.append(path.readlink())
        elif path.is_file():
            facts += [images.digest(path.read_bytes()), int(status.st_mtime)]
        if with_privileges:
            facts += [status.st_uid, status.st_gid, os.listxattr(path, follow_symlinks=False)]
        found[str(path.relative_to(root))] = facts
    return found


@needs_root
@pytest.mark.parametrize("kind", SAVES)
def test_the_files_are_those_that_umoci_unpacks(work, manager, kind):
    archive, data = work / f"{kind}.tar", manager.state_dir / "data"
    shell(work, SAVES[kind], out=str(archive))
    options = ["--tag", "app:latest"] if kind == "several-images" else []

    record = import_image(data, kind, archive, *options)
    assert describe(root_of(data, record)) == describe(work / "unpacked/rootfs")
    assert "security.capability" in os.listxattr(root_of(data, record) / "bin/capable")
    if kind != "root":
        assert (record["env"]["GREETING"], record["workdir"]) == ("hello there", "/app")
    with manager.create(kind="shell", image=kind) as box:
        assert box.output("ls /data/sub; stat -c %u:%g:%a /app/one") == "new\n1000:50:4750\n"

    with ordinary_user() as user:
        own = import_image(user["state_dir"], kind, archive.read_bytes(), *options, **user)
        assert own["digest"] == record["digest"]
        expected = describe(work / "unpacked/rootfs", False)
        assert describe(root_of(user["state_dir"], own), False) == expected


@needs_root
@pytest.mark.parametrize(
    "archive",
    [
        lambda: tar({"large": bytes(9 << 20)}),
        lambda: tar(images.docker_files([tar({"large": bytes(9 << 20)})])),
        lambda: tar({str(number): "" for number in range(300)}),
    ],
    ids=["files", "copy", "inodes"],
)
def test_a_full_disk_leaves_the_earlier_image_whole(tmp_path, archive):
    script = f"mount -t tmpfs -o size=8M,nr_inodes=200 none {tmp_path} && echo && exec cat"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "--mount", "sh", "-c", script], **pipes) as holder:
        assert holder.stdout.readline()
        disk = Path(f"/proc/{holder.pid}/root{tmp_path}")
        earlier = import_image(disk, "name", {"earlier": "whole"})
        done = run_import(disk, "name", archive(), "--replace")
        assert done.returncode == 1 and "No space left" in done.stderr
        assert json.loads((disk / "store/images/name").read_text()) == earlier
        assert os.listdir(disk / "store/layers") == [earlier["layer"]]
        assert (root_of(disk, earlier) / "earlier").read_text() == "whole"


def test_a_terminal_shows_progress_and_is_no_archive(tmp_path):
    (tmp_path / "root.tar").write_bytes(tar({"one": bytes(3 << 20), "two": ""}))
    ours, theirs = pty.openpty()
    for file, status in (tmp_path / "root.tar", 0), ("-", 1):
        command = [DESKBOX, "image", "import", "--data-dir", tmp_path, "--replace", "x", file]
        done = subprocess.run(command, stdin=theirs, stderr=theirs, env=clean_environment())
        assert done.returncode == status
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError), open(ours, "rb", 0) as terminal:
        while more := terminal.read(4096):
            shown += more
    assert re.search(rb"\r\x1b\[K100%: 2 files, 3\.0 MiB, [\d.]+ MiB/s\r\n.*is no archive", shown)
