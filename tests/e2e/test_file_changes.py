"""file.changes, above all for files that come from the lower layers."""

import pytest

from harness.client import RpcError
from harness.manager import Manager
from harness.user import IS_ROOT, ordinary_user

needs_root = pytest.mark.skipif(not IS_ROOT, reason="the session has no root")

ZONES = "/usr/share/zoneinfo"


@pytest.fixture
def box(manager):
    with manager.create(kind="shell") as session:
        yield session


def changes(session, path="/", **params):
    found, page = [], {"truncated": True}
    while page["truncated"]:
        page = session.call(
            "file.changes", path=path, after=found and found[-1][0] or None, **params
        )
        found += [(change["path"], change["change"]) for change in page["changes"]]
    assert len(dict(found)) == len(found)
    return dict(found)


def tree(session, path):
    return set(session.output(f"find {path}").splitlines())


def test_a_new_session_has_none(box):
    box.output("cat /etc/passwd /usr/bin/ls >/dev/shm/scratch")
    assert changes(box) == {}


def test_what_agent_makes_is_added(box):
    box.output("mkdir -p a/empty; touch a/f gone /tmp/t; rm gone; ln -s /usr link")
    home = {f"/home/agent/{name}": "added" for name in ("a", "a/empty", "a/f", "link")}
    assert changes(box, "/home/agent/") == home
    assert changes(box) == changes(box, limit=1) == home | {"/tmp/t": "added"}
    assert changes(box, "/tmp/t") == {"/tmp/t": "added"}
    with pytest.raises(RpcError, match='invalid_params: .*"after"'):
        box.call("file.changes", path="/tmp", after="/home/agent/a")


def test_the_templates_files(box):
    box.output(
        "cd /etc; echo more >>hosts; rm services; chmod 600 hostname; ln -sfn x mtab;"
        "sed -i s/UTC/GMT/ timezone; touch profile; cp group g; mv g group",
        user="root" if IS_ROOT else "agent",
    )
    modified = {f"/etc/{name}": "modified" for name in ("hosts", "hostname", "mtab", "timezone")}
    assert changes(box) == modified | {"/etc/services": "deleted"}
    assert changes(box, "/etc/services") == {"/etc/services": "deleted"}


@needs_root
def test_the_hosts_files(box):
    inside = tree(box, f"{ZONES}/Indian")
    box.output(
        f"rm /bin/yes; echo >>/var/lib/dpkg/status; cd {ZONES}; rm -r Indian; touch Indian",
        user="root",
    )
    assert (
        changes(box)
        == changes(box, limit=2)
        == dict.fromkeys(inside, "deleted")
        | {
            "/usr/bin/yes": "deleted",
            f"{ZONES}/Indian": "modified",
            "/var/lib/dpkg/status": "modified",
        }
    )
    assert changes(box, "/bin/yes") == {"/usr/bin/yes": "deleted"}
    assert changes(box, f"{ZONES}/Indian/Maldives") == {f"{ZONES}/Indian/Maldives": "deleted"}


@needs_root
def test_a_renamed_directory(box):
    old = tree(box, f"{ZONES}/America")
    box.output(f"mv {ZONES}/America /usr/share/moved", user="root")
    new = tree(box, "/usr/share/moved")
    assert len(new) == len(old) > 100
    assert changes(box) == dict.fromkeys(old, "deleted") | dict.fromkeys(new, "added")
    box.output(f"mv /usr/share/moved {ZONES}/America", user="root")
    assert changes(box) == {}


@needs_root
def test_a_directory_in_place_of_another(box):
    german = "/usr/lib/locale/de_DE.utf8"
    box.output(f"rm -r {german}; mv /usr/lib/locale/fr_FR.utf8 {german}", user="root")
    assert changes(box, german)[f"{german}/LC_MESSAGES/SYS_LC_MESSAGES"] == "modified"

    inside = tree(box, f"{ZONES}/Arctic/*")
    box.output(f"cd {ZONES}; rm -r Arctic; mkdir Arctic", user="root")
    assert changes(box, f"{ZONES}/Arctic") == dict.fromkeys(inside, "deleted")


@needs_root
def test_what_agent_cannot_read_stays_hidden(box):
    box.output("mkdir -m 700 /opt/private; touch /opt/private/secret", user="root")
    result = box.call("file.changes", path="/opt")
    assert result["changes"] == [{"path": "/opt/private", "change": "added", "type": "directory"}]
    assert result["skipped"] == 1


@needs_root
def test_under_an_ordinary_user():
    """There the kernel will not rename a lower directory, so file.move has to copy it."""
    with ordinary_user() as user, Manager(**user) as manager, manager.create(kind="shell") as box:
        assert changes(box) == {}
        old = tree(box, "/etc/fonts")
        box.call("file.move", path="/etc/fonts", to="/etc/moved")
        box.call("file.edit", path="/etc/timezone", old="UTC", new="GMT")
        new = {path.replace("/etc/fonts", "/etc/moved"): "added" for path in old}
        assert changes(box) == dict.fromkeys(old, "deleted") | new | {"/etc/timezone": "modified"}


def test_the_original_view_is_read_only_and_shows_no_more_than_the_session(box):
    """A job holds the view as descriptor 5, so a path can name it."""
    view = "/proc/self/fd/5"

    def listed(path):
        return [entry["name"] for entry in box.call("file.list", path=path)["entries"]]

    assert listed(f"{view}/../..") == listed("/")
    for path in ("/usr/local/bin", "/home", "/etc"):
        assert listed(view + path) == listed(path)
    with pytest.raises(RpcError, match="Read-only"):
        box.call("file.write", path=f"{view}/home/agent/f", data=b"")


def test_a_desktops_browser_profile_is_left_out(manager):
    profile = "/home/agent/.config/deskbox-chromium"
    with manager.create() as desktop:
        assert not [path for path in changes(desktop) if "deskbox-chromium" in path]
        assert desktop.call("file.glob", pattern="**/Default")["matches"] == []
        assert f"{profile}/Default" in changes(desktop, profile)
