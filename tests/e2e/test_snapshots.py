"""snapshot.create, and the sessions that start from what it saved."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import host
from harness.client import RpcError
from harness.snapshots import (
    AS_AGENT,
    AS_ROOT,
    STARTERS,
    Account,
    files_of,
    layers,
    listing,
    save,
    started_by,
)
from harness.user import needs_root
from harness.waiting import eventually

BUNDLE = "/etc/ssl/certs/ca-certificates.crt"
OWN_CA = "/usr/local/share/ca-certificates/deskbox.crt"


@pytest.fixture(scope="module", params=STARTERS)
def either(request, manager):
    """The shared manager, and for root an ordinary user's too."""
    if request.param == "self":
        yield manager
    else:
        with started_by(request.param) as started:
            yield started


def test_files_come_back_as_they_were(either):
    tops = "/home/agent/kept", "/tmp/kept", "/usr/local/kept"
    with either.create(kind="shell") as first:
        first.run("sudo chown agent /usr/local")
        first.python(AS_AGENT)
        before = listing(first, *tops)
        saved = save(first, "files")
        assert listing(first, *tops) == before
    assert saved["name"] == "files"
    assert 60_000 < saved["size"] < 1 << 20, "holes take no room"

    with (
        either.create(kind="shell", snapshot="files") as second,
        either.create(kind="shell", snapshot="files") as third,
    ):
        assert listing(second, *tops) == before
        second.output("test ! -e /tmp/stale.socket && chmod 700 kept/shut && rmdir kept/shut/inner")
        second.output("echo changed >kept/acl; rm -r /tmp/kept/a")
        assert listing(third, *tops) == before

        changed = listing(second, *tops)
        save(second, "files.2")
    with either.create(kind="shell", snapshot="files.2") as fourth:
        after = listing(fourth, *tops)
    assert after == changed


@needs_root
def test_what_root_did_comes_back(manager):
    tops = "/opt/kept", "/usr/lib/moved", "/etc/renamed", "/etc/X11", "/etc/pam.d"
    with manager.create(kind="shell") as first:
        first.output("set -e" + AS_ROOT, user="root")
        before = listing(first, *tops, user="root")
        save(first, "system")

    with manager.create(kind="shell", snapshot="system") as second:
        assert listing(second, *tops, user="root") == before
        assert second.output("tool; dpkg-query -W tool") == "installed\ntool\t1\n"
        second.output("test ! -e /usr/bin/yes -a ! -e /usr/share/dpkg -a ! -e /etc/fonts")
        assert second.output("/opt/kept/setuid -u; /opt/kept/capable /etc/shadow").startswith(
            "33\nroot:"
        )
        second.output("mv /usr/lib/moved /usr/again; dpkg -r tool", user="root")
        moved = listing(second, "/usr/again", user="root")
        save(second, "system.2")

    with manager.create(kind="shell", snapshot="system.2") as third:
        assert listing(third, "/usr/again", user="root") == moved
        third.output("! dpkg -s tool && test ! -e /usr/bin/tool -a ! -e /usr/lib/moved")


def test_the_directories_above_a_part_stay_as_an_earlier_snapshot_had_them(either):
    """Writing in /var/lib/dpkg, which is a mount of its own, does not touch them."""
    look = "stat -c '%U %a %y' /var /var/lib"
    with either.create(kind="shell") as first:
        first.run("sudo chown agent /var /var/lib")
        before = first.output(f"chmod 775 /var /var/lib; {look}")
        save(first, "above")
    with either.create(kind="shell", snapshot="above") as second:
        second.output("touch /var/lib/dpkg/new || sudo touch /var/lib/dpkg/new")
        save(second, "above.2")
    with either.create(kind="shell", snapshot="above.2") as third:
        assert third.output(look) == before


def test_it_is_of_one_instant_and_the_session_goes_on(either):
    """The file is always under just one name, and a stopped job stays stopped."""
    mover = "import itertools, os\nfor n in itertools.count():"
    mover += " os.rename(f'{n % 200}/f', f'{(n + 1) % 200}/f')"
    with either.create(kind="shell") as box:
        box.output("mkdir {0..199}; touch 0/f")
        box.call("exec.start", argv=["python3", "-c", mover])
        stopped = box.output("sleep 1000 >/dev/null 2>&1 & kill -STOP $!; echo $!").strip()
        eventually(lambda: box.run("test -e 0/f")["exit_code"])

        def take(name):
            with either.connect() as client:
                return client.call("snapshot.create", session=box.id, name=name)["name"]

        names = [f"instant-{n}" for n in range(4)]
        with ThreadPoolExecutor(4) as threads:
            assert list(threads.map(take, names)) == names
        for name in names:
            assert len(list(files_of(either, name).glob("home/agent/*/f"))) == 1
        assert box.output(f"ps -o state= {stopped}") == "T\n"
        place = box.output("echo */f")
        eventually(lambda: box.output("echo */f") != place)

        keeper = host.session_processes(either.process.pid, box.id)["deskbox-keeper"]
        children = Path(f"/proc/{keeper}/task/{keeper}/children")
        left = {"deskbox-guest", "deskbox-proxy"}
        eventually(lambda: set(map(host.name_of, children.read_text().split())) == left)


def test_a_name_is_replaced_only_on_request_and_not_under_a_session(manager, shell):
    def cli(*words):
        return manager.cli("snapshot", "create", shell.id, *words)

    shell.output("echo old >note")
    assert cli("name").returncode == 0
    old = files_of(manager, "name")
    with manager.create(kind="shell", snapshot="name") as user:
        shell.output("echo new >note")
        refused = cli("name")
        assert (refused.returncode, b"replace" in refused.stderr) == (1, True)
        assert json.loads(cli("name", "--replace", "--json").stdout)["name"] == "name"
        with manager.create(kind="shell", snapshot="name") as later:
            manager.call("snapshot.delete", name="name")
            assert (user.output("cat note"), later.output("cat note")) == ("old\n", "new\n")
    eventually(lambda: old.parent not in layers(manager))

    for name in "../up", ".hidden", "a b", "":
        with pytest.raises(RpcError) as refusal:
            save(shell, name)
        assert refusal.value.kind == "invalid_params"


@pytest.mark.parametrize("then", ["true", f"sudo rm {OWN_CA} || rm {OWN_CA}"])
def test_the_sessions_own_settings_and_secrets_stay_behind(manager, site, then):
    secret = {"name": "KEY", "value": "the-real-secret-value", "host": site.name}
    given = {"allow": [site.name], "secrets": [secret], "timezone": "Asia/Tokyo"}
    with manager.create(kind="shell", **given) as first:
        first.output("env >environment; export MINE=1", shell="named")
        old_ca, old_bundle = first.output(f"cat {OWN_CA}"), first.output(f"cat {BUNDLE}")
        first.output(then)
        save(first, "own", replace=True)

    def search(text):
        return subprocess.run(["grep", "-rqaF", text, files_of(manager, "own")]).returncode == 0

    assert (search("KEY="), search(secret["value"]), search("PRIVATE KEY")) == (True, False, False)
    with manager.create(kind="shell", snapshot="own") as second:
        new_ca = second.output(f"cat {OWN_CA}")
        assert new_ca != old_ca
        assert second.output(f"cat {BUNDLE}") == old_bundle.replace(old_ca, new_ca)
        assert second.output("date +%Z; echo $KEY$MINE", shell="named") == "UTC\n\n"


def test_a_login_is_in_it(manager, site):
    account = Account(site)
    given = {"allow": [site.name], "url": account.url}
    with manager.create(kind="desktop", **given) as first:
        account.log_in(first)
        assert "warning" not in save(first, "login")
    with manager.create(kind="headless", snapshot="login", **given) as second:
        account.assert_logged_in(second)
