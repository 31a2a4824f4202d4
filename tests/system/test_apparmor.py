"""The profile of `deskbox setup`, before Debian 13's apparmor_parser. No kernel ever gets it."""

import os
import re
import shutil

import pytest

from harness.debian import unpack
from harness.made_up import made_up_host

ODD_NAME = 'my "files" *?[a]{b,c} @{HOME} (a|b)+ ^\\ #é\n'


@pytest.fixture
def host():
    with made_up_host(ordinary=True) as host:
        root = host.directory / "debian"
        unpack("trixie", root, "apparmor", "libc6", "libgcc-s1", "libzstd1")
        (loader,) = root.glob("usr/lib/*/ld-linux*")
        (parser,) = root.glob("**/sbin/apparmor_parser")

        # Its rules, as regular expressions, go to the log.
        host.tool(
            "apparmor_parser",
            f"exec {loader} --library-path {loader.parent} {parser} --config-file=/dev/null "
            f"--base {root}/etc/apparmor.d --kernel-features {root}/etc/apparmor.d/abi/4.0 "
            f'--skip-kernel-load --Werror --dump=rule-exprs "$@" 2>>{host.directory}/dump',
        )
        (host.directory / "dump").touch()
        (host.directory / "dump").chmod(0o666)
        host.tool("sudo", 'exec "$@"')
        yield host


def test_profile_is_checked_loaded_and_kept_once(host):
    profiles = host.limit_user_namespaces()
    dry = host.run("setup", "--dry-run")
    assert (dry.returncode, host.calls(), os.listdir(profiles)) == (0, [], [])

    done = host.run("setup", "--yes")
    assert done.returncode == 0, (host.directory / "dump").read_text()
    (file,) = profiles.iterdir()
    assert file.read_text() in dry.stdout
    assert "  userns,\n" in file.read_text()
    assert f"/etc/apparmor.d/{file.name}" in dry.stdout
    assert host.calls() == [
        "apparmor_parser --skip-kernel-load --skip-cache --quiet",
        "sudo apparmor_parser --replace --skip-cache",
        "apparmor_parser --replace --skip-cache",
        f"sudo tee /etc/apparmor.d/{file.name}",
    ]
    assert not host.store.exists()

    assert "Load this profile" in host.run("setup", "--dry-run").stdout, "it is not in force yet"
    host.limit_user_namespaces(label=f"{file.name} (unconfined)")
    assert "Nothing needs setting up" in host.run("setup").stdout
    file.unlink()
    assert "Load this profile" in host.run("setup", "--dry-run").stdout, "a boot would lose it"


def test_profile_covers_our_executables_and_no_others_wherever_they_lie(host):
    profiles = host.limit_user_namespaces()
    assert host.run("setup", "--yes").returncode == 0

    tree = host.directory / ODD_NAME
    shutil.copytree(host.program.parent / "libexec", tree / "libexec")
    host.program = shutil.copy(host.program, tree)
    done = host.run("setup", "--yes")
    dump = (host.directory / "dump").read_bytes()
    assert done.returncode == 0, dump
    assert len(os.listdir(profiles)) == 2

    pattern = re.findall(rb"(?s)aare: /tmp/[^>]*?   ->   (.*?)\n(?:rule|aare|$)", dump)[-1]
    # To the parser's regular expressions, a question mark is an ordinary character.
    pattern = pattern.replace(b"?", rb"\?")
    for program in (tree / "libexec").glob("deskbox-*"):
        assert re.fullmatch(pattern, bytes(program)), (pattern, program)
    others = [tree / "libexec/sh", tree / "libexec/deskbox-a/sh"]
    others += [f"{tree}/libexec/deskbox-keeper".replace(mark, "x") for mark in ("*", "?", "[a]")]
    assert not any(re.fullmatch(pattern, os.fsencode(other)) for other in others)


def test_nothing_is_installed_if_the_parser_refuses(host):
    profiles = host.limit_user_namespaces()
    (host.directory / "debian/etc/apparmor.d/abi/4.0").write_text("no such {")
    done = host.run("setup", "--yes")
    assert (done.returncode, "apparmor_parser failed" in done.stderr) == (1, True)
    assert (len(host.calls()), os.listdir(profiles)) == (1, [])
