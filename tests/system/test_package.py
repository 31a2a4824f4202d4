"""The package from `make deb`: in a minimal Debian 12, and then with that root's own systemd."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import debian
from harness.booted import Booted, make_disk
from harness.docker import copy_checkout
from harness.installed import do_the_main_job
from harness.links import broken_beneath
from harness.manager import DESKBOX, ROOT, clean_environment
from harness.user import ORDINARY_UID

# Runs a command in the root $1, which gets the directory $2 at the path $3. In a mere chroot, no
# user namespace could be made.
ENTER = """
mount --bind "$1" "$1" && cd "$1"
mkdir -p ".$3" && mount --bind "$2" ".$3"
mount -t proc proc proc && mount --rbind /dev dev && mount --rbind /sys sys
pivot_root . . && umount --lazy . && cd /
shift 3 && exec "$@"
"""

INSTALL = """
echo 'deb [trusted=yes] file:/mnt ./' >/etc/apt/sources.list
apt-get -qq update
DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends /deskbox.deb >/dev/null
"""

# The emulator is too slow to keep a desktop warm.
SETTINGS = 'DESKBOX_OPTIONS="--pool 0"'

# Someone who may use sudo, and is in no other group.
PERSON = """
useradd --create-home --shell /bin/bash person
echo 'person ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/person
echo 127.0.0.1 localhost booted >/etc/hosts
"""
HOG = "python3 -c 'b\"x\" * (400 << 20)'"


def inside(root, directory, path):
    return ["unshare", "--mount", "sh", "-ec", ENTER, "sh", root, directory, path]


def field(package, name):
    return subprocess.check_output(["dpkg-deb", "--field", package, name], text=True).strip()


@pytest.fixture(scope="module")
def package():
    found = list(ROOT.glob("build/deskbox_*.deb"))
    if not found:
        pytest.skip("`make test-system` builds the package")
    return found[0]


@pytest.fixture(scope="module")
def root(package, tmp_path_factory):
    if os.geteuid() != 0:
        pytest.skip("installing a package needs root")
    path = tmp_path_factory.mktemp("root")
    try:
        subprocess.run(["tar", "-xf", debian.root_tarball(), "-C", path], check=True)
        shutil.copy(package, path / "deskbox.deb")
        command = [*inside(path, debian.repository(), "/mnt"), "sh", "-ec", INSTALL]
        subprocess.run(command, stdin=subprocess.DEVNULL, check=True)
        yield path
    finally:
        shutil.rmtree(path)


@pytest.fixture(scope="module")
def disk(root, tmp_path_factory):
    path = tmp_path_factory.mktemp("disk") / "disk"
    (root / "etc/default/deskbox").write_text(SETTINGS)

    # The machine has no compiler, so it gets what `make install` writes, and the units' sources.
    stage = ["make", "-s", "-o", "all", "install", "BUILD=build", f"DESTDIR={root}/test/stage"]
    subprocess.run(stage, cwd=ROOT, env=clean_environment(), check=True)
    shutil.copytree(ROOT / "docker/systemd", root / "test/docker/systemd")
    make_disk(root, path)
    yield path
    path.unlink()


def test_lintian_has_no_complaint(package):
    subprocess.run(["lintian", "--allow-root", "--fail-on", "error,warning", package], check=True)


def test_it_has_the_version_of_the_command(package):
    printed = subprocess.check_output([DESKBOX, "--version"], text=True)
    assert printed == f"deskbox {field(package, 'Version')}\n"


def test_the_links_of_its_manual_hold(package, tmp_path):
    subprocess.run(["dpkg-deb", "--extract", package, tmp_path], check=True)
    assert broken_beneath(tmp_path / "usr/share/doc/deskbox") == []


def contents(package):
    """The mode, the owner and the name of each file."""
    lines = subprocess.check_output(["dpkg-deb", "--contents", package], text=True).splitlines()
    return [(words[0], words[1], words[5]) for words in map(str.split, lines)]


@pytest.mark.skipif(os.geteuid() != 0, reason="an ordinary user has built this one")
def test_an_ordinary_user_builds_the_same_package(package):
    user = {"user": ORDINARY_UID, "group": ORDINARY_UID, "extra_groups": []}
    with tempfile.TemporaryDirectory(prefix="deskbox-test-") as name:
        home = Path(name)
        copy_checkout(home)
        # These are then newer than their sources, which saves compiling.
        shutil.copytree(package.parent / "obj", home / "build/obj", copy_function=shutil.copy)
        subprocess.run(["chown", "-R", f"{ORDINARY_UID}:{ORDINARY_UID}", home], check=True)
        env = clean_environment(HOME=name)
        subprocess.run(["make", "deb"], cwd=home, env=env, umask=0o077, check=True, **user)
        assert contents(home / "build" / package.name) == contents(package)


def test_the_copyright_file_is_right_about_what_is_linked(package, root):
    docs = root / "usr/share/doc/deskbox"
    terms = " ".join((docs / "copyright").read_text().split())
    headers = {
        path.name: subprocess.check_output(["readelf", "--dynamic", path], text=True)
        for path in (root / "usr/lib/deskbox").rglob("deskbox*")
    }

    for library in "libvncserver", "libgit2":
        (user,) = (name for name, header in headers.items() if library in header)
        assert f"{user} links {library}" in terms
    static = sorted(name for name, header in headers.items() if "NEEDED" not in header)
    assert f"{' and '.join(static)} are linked statically" in terms

    sources = re.findall(r"([^ ]+) \(", field(package, "Built-Using"))
    names = {"glibc": "GNU C Library", "gcc-12": "libgcc", "libuv1": "libuv"}
    assert {"glibc", "jansson", "pcre2"} <= set(sources)
    assert [name for name in sources if names.get(name, name).lower() not in terms.lower()] == []
    assert len(list(docs.glob("linked/*/copyright"))) >= len(sources)


def test_it_does_the_main_job_with_only_its_dependencies(root, tmp_path):
    prefix = inside(root, tmp_path, tmp_path)
    assert subprocess.run([*prefix, "test", "-e", ROOT / "Makefile"]).returncode == 1
    do_the_main_job("/usr/bin/deskbox", tmp_path, prefix)


def main_pid(machine):
    return machine.output("systemctl show deskbox --value -p MainPID")


def as_person(script):
    return f"runuser --login person -c {shlex.quote(f'set -e; cd /test; {script}')}"


def from_manual(page, *commands):
    """A script of those commands, which have to be on that page."""
    text = (ROOT / "docs" / page).read_text()
    assert [command for command in commands if command not in text] == []
    return "\n".join(commands)


def follow(machine, page, *commands):
    return machine.output(as_person(from_manual(page, *commands)))


def check_that_the_group_has_the_token(machine):
    status, output = machine.run(as_person("deskbox ls"))
    assert status == 1 and "Cannot read /var/lib/deskbox/token" in output
    join = from_manual("install.md", 'sudo adduser "$USER" deskbox', "newgrp deskbox")
    machine.output(as_person(f"{join} <<<'deskbox ls'"))
    machine.output(as_person("deskbox ls"))


def check_that_a_bad_option_stops_the_start(machine):
    machine.output("echo DESKBOX_OPTIONS=--nonsense >/etc/default/deskbox")
    assert machine.run("systemctl restart deskbox")[0] != 0
    assert machine.output("systemctl show deskbox --value -p SubState") == "failed"
    machine.output("journalctl --sync")
    log = follow(machine, "install.md", "sudo journalctl -u 'deskbox*'")
    assert log.count("There is no option --nonsense") == 1


def check_that_one_limit_holds_for_all_sessions(machine):
    command = "sudo systemctl set-property deskbox-sessions MemoryMax=48G"
    hog = f"deskbox run --memory 1000 -- {HOG}"
    machine.output(command.replace("48G", "300M"))
    assert machine.run(hog)[0] == 137
    follow(machine, "install.md", command)
    machine.output(hog)


def check_that_the_session_outlives(machine, script):
    started = "deskbox exec 'ps -C sleep -o pid=,lstart='"
    sleeper, manager = machine.output(started), main_pid(machine)

    machine.output(script)
    assert main_pid(machine) not in (manager, "0")
    assert machine.output(started) == sleeper
    assert machine.run(f"deskbox exec -- {HOG}")[0] == 137
    assert machine.output("ps -C deskbox-manager -o args=").endswith("--pool 0")


def check_that_only_the_manager_is_in_its_unit(machine):
    """In the hierarchies by which systemd stops a unit. On v1 there are two."""
    pattern = "/sys/fs/cgroup/{.,unified,systemd}/system.slice/deskbox.service/cgroup.procs"
    members = machine.output(f"cat {pattern} 2>/dev/null || :")
    assert set(members.split()) == {main_pid(machine)}


def check_that_removing_leaves_the_data(machine, session):
    machine.output("deskbox exec 'echo kept >note' && deskbox snapshot create mine")
    machine.output("yes | " + from_manual("install.md", "apt-get remove deskbox"))
    machine.output("test -s /etc/default/deskbox -a -s /var/lib/deskbox/token")
    assert machine.run("pgrep -l 'deskbox|sleep'") == (1, "")
    assert machine.output("find /sys/fs/cgroup -name 'deskbox-*-*'") == ""

    machine.output("yes | " + from_manual("install.md", "apt-get purge deskbox"))
    left = machine.output("find /etc /usr /var/lib/systemd -xdev -name '*deskbox*'")
    assert left == "/etc/systemd/system.control/deskbox-sessions.service.d"
    assert machine.output("ls /var/lib/deskbox").split() == ["data", "data-dir"]

    machine.output("dpkg --install /deskbox.deb")
    (recording,) = json.loads(machine.output("deskbox recordings --json"))["recordings"]
    assert (recording["id"], recording["state"]) == (session, "ended")
    assert machine.output("deskbox run --snapshot mine -- cat note") == "kept"


def check_that_the_service_makes_way_for_nomad(machine):
    machine.output("deskbox create --kind shell")
    commands = "sudo systemctl disable --now deskbox", "sudo systemctl stop deskbox-sessions"
    follow(machine, "deploy.md", *commands)
    assert machine.run("pgrep -l 'deskbox|sleep'") == (1, "")

    machine.output("dpkg --install /deskbox.deb")
    assert machine.run("pgrep -l deskbox") == (1, "")
    assert machine.run("systemctl is-enabled deskbox") == (1, "disabled")


def check_that_the_units_serve_make_install(machine):
    machine.output("dpkg --purge deskbox; groupdel deskbox; rm -r /var/lib/deskbox")
    machine.output("cp -a /test/stage/usr/local /usr")
    follow(
        machine,
        "install.md",
        "sudo cp docker/systemd/*.service /etc/systemd/system",
        "sudo install -m 600 docker/systemd/deskbox.default /etc/default/deskbox",
        "sudo groupadd --system deskbox",
        "sudo systemctl enable --now deskbox",
    )
    assert machine.output(f"readlink /proc/{main_pid(machine)}/exe").startswith("/usr/local/")
    assert machine.output("systemctl is-enabled deskbox") == "enabled"
    check_that_the_group_has_the_token(machine)
    assert machine.output(as_person("deskbox run --memory 200 -- id -un")) == "agent"


@pytest.mark.parametrize("cgroups", ["v2", "v1"])
def test_the_service(disk, tmp_path, cgroups):
    option = f"systemd.unified_cgroup_hierarchy={int(cgroups == 'v2')}"
    with Booted(disk, tmp_path / "console", option) as machine:
        machine.output("systemctl is-system-running --wait || :; systemctl is-active deskbox")
        machine.output(PERSON)
        check_that_the_group_has_the_token(machine)
        check_that_a_bad_option_stops_the_start(machine)

        machine.output(f"echo '{SETTINGS}' >/etc/default/deskbox && systemctl start deskbox")
        session = machine.output("deskbox create --kind shell --memory 200 --record 2>/dev/null")
        machine.output("deskbox exec --detach 'exec sleep 9999'")
        check_that_only_the_manager_is_in_its_unit(machine)
        check_that_one_limit_holds_for_all_sessions(machine)

        check_that_the_session_outlives(machine, "systemctl restart deskbox")
        check_that_the_session_outlives(machine, "dpkg --install /deskbox.deb")
        crash = "systemctl kill -s KILL deskbox; until deskbox ls; do sleep 1; done"
        check_that_the_session_outlives(machine, crash)
        machine.output("deskbox pause && deskbox resume")
        check_that_removing_leaves_the_data(machine, session)
        check_that_the_service_makes_way_for_nomad(machine)
        check_that_the_units_serve_make_install(machine)
