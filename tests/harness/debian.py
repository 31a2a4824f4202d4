"""Debian roots, from the repositories that scripts/fetch-debian has filled."""

import fcntl
import hashlib
import os
import subprocess

import pytest

from harness.manager import ROOT

FETCHED = ROOT / "build/debian"


def listed(name):
    """The packages of a list in session/store/packages.sh."""
    script = f'. session/store/packages.sh && echo "${name}"'
    return subprocess.check_output(["sh", "-c", script], cwd=ROOT, text=True).split()


def repository(suite="bookworm"):
    path = FETCHED / suite
    if not (path / "Release").exists():
        pytest.skip(f"`make test-system` fetches {path}")
    return path


def root_tarball(packages=(), suite="bookworm"):
    """A plain tarball of a minimal Debian with those packages. It is made once, and kept."""
    source = repository(suite)
    names = ",".join(sorted({*listed("BASE_PACKAGES"), *packages}))
    key = hashlib.sha256((source / "Packages").read_bytes() + names.encode()).hexdigest()
    path = FETCHED / f"{suite}-{key[:16]}.tar"
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            if os.geteuid() != 0:
                pytest.skip("mmdebstrap needs root")
            draft = path.with_suffix(".draft")
            command = ["unshare", "--mount", "mmdebstrap", "--quiet", "--variant=apt"]
            command += ["--mode=root", "--format=tar", f"--include={names}"]
            command += ['--aptopt=APT::Sandbox::User "root"', "--dpkgopt=force-unsafe-io"]
            command += [suite, draft, f"deb [trusted=yes] copy://{source} ./"]
            subprocess.run(command, stdin=subprocess.DEVNULL, check=True)
            draft.rename(path)
    return path


def desktop_tarball():
    """One with all that a desktop needs. It has over 1 GiB, and takes a minute or two to make."""
    return root_tarball(listed("DESKTOP_PACKAGES"))
