"""What the tests of snapshots share: a site to log in to, and a listing of a session's files."""

import json
import secrets
from contextlib import contextmanager

from harness.manager import Manager
from harness.user import IS_ROOT, ordinary_user

# What root's tests run under. Anyone else has only the first.
STARTERS = ["self", "user"] if IS_ROOT else ["self"]

STORAGE = """<!doctype html><title>login</title><script>
const ask = request => new Promise(resolve => request.onsuccess = () => resolve(request.result));
function database() {
  const request = indexedDB.open("login");
  request.onupgradeneeded = () => request.result.createObjectStore("keys");
  return ask(request);
}
async function store(token) {
  localStorage.token = token;
  document.cookie = "script=" + token;
  const writing = (await database()).transaction("keys", "readwrite");
  writing.objectStore("keys").put(token, "token");
  await new Promise(resolve => writing.oncomplete = resolve);
}
async function load() {
  const keys = (await database()).transaction("keys").objectStore("keys");
  return { local: localStorage.token ?? null, indexed: await ask(keys.get("token")) ?? null };
}
</script>"""

LISTING = """
import hashlib, json, os, stat, sys
found, inodes = {}, {}
def describe(path):
    s = os.lstat(path)
    entry = {"mode": oct(s.st_mode), "owner": [s.st_uid, s.st_gid], "time": s.st_mtime_ns}
    names = os.listxattr(path, follow_symlinks=False)
    entry["attributes"] = {name: os.getxattr(path, name).hex() for name in names}
    if stat.S_ISLNK(s.st_mode):
        entry["target"] = os.readlink(path)
    if stat.S_ISREG(s.st_mode):
        entry |= {"size": s.st_size, "links": s.st_nlink}
        entry["first"] = inodes.setdefault(s.st_ino, path)
        if os.access(path, os.R_OK):
            with open(path, "rb") as file:
                entry["start"] = hashlib.sha256(file.read(1 << 22)).hexdigest()
                file.seek(max(0, s.st_size - 4096))
                entry["end"] = hashlib.sha256(file.read()).hexdigest()
    found[path] = entry
    if stat.S_ISDIR(s.st_mode) and os.access(path, os.R_OK):
        for name in sorted(os.listdir(path)):
            describe(os.path.join(path, name))
for top in sys.argv[1:]:
    describe(top)
print(json.dumps(found))
"""

# An ACL that lets one user read. %d is that user.
ACL = """struct.pack("<I" + "HHi" * 5, 2, 1, 7, -1, 2, 4, %d, 4, 5, -1, 16, 5, -1, 32, 0, -1)"""

AS_AGENT = f"""
import os, socket, struct
for top in "/home/agent/kept", "/tmp/kept", "/usr/local/kept":
    os.makedirs(top + "/a/b")
    os.chdir(top)
    for name in "plain", "locked", "a/b/\\udcff\\n*", "acl":
        with open(name, "wb") as file:
            file.write(os.urandom(5000))
    with open("sparse", "wb") as file:
        file.seek(1 << 20), file.write(b"middle"), file.seek(1 << 36), file.write(b"end")
    with open("hole", "wb") as file:
        file.truncate(1 << 30)
    os.link("plain", "a/hard"), os.link("plain", "a/b/hard")
    os.symlink("/etc/shadow", "soft"), os.symlink("missing", "dangling"), os.mkfifo("fifo", 0o640)
    os.setxattr("plain", "user.note", b"\\0kept")
    os.setxattr("acl", "system.posix_acl_access", {ACL % 1000})
    os.setxattr("a", "system.posix_acl_default", {ACL % 1000})
    os.mkdir("shut"), os.mkdir("shut/inner")
    for name, mode in ("locked", 0), ("shut", 0), ("a/b", 0o3750), ("plain", 0o4711):
        os.chmod(name, mode)
    for name in "plain", "a", "soft", "fifo":
        os.utime(name, ns=(1, 1234567890123456789), follow_symlinks=False)
socket.socket(socket.AF_UNIX).bind("/tmp/stale.socket")
"""

AS_ROOT = f"""
mkdir -p /tmp/p/DEBIAN /tmp/p/usr/bin /opt/kept
printf 'Package: tool\\nVersion: 1\\nArchitecture: all\\nMaintainer: x\\nDescription: x\\n' \
    >/tmp/p/DEBIAN/control
printf '#!/bin/sh\\necho installed' >/tmp/p/usr/bin/tool; chmod +x /tmp/p/usr/bin/tool
dpkg-deb -Znone -b /tmp/p /tmp/p.deb; dpkg -i /tmp/p.deb
rm /usr/bin/yes
mv /usr/share/dpkg /usr/lib/moved; mv /etc/fonts /etc/renamed
rm -r /etc/pam.d/* /etc/X11; mkdir /etc/X11; touch /etc/X11/only
cd /opt/kept; cp /usr/bin/cat capable; cp /usr/bin/id setuid; touch owned; ln -s owned link
chown -h 33:42 owned link; chown 33 setuid; chmod 4755 setuid; chmod 600 owned
python3 -c 'import os, struct
os.setxattr("owned", "system.posix_acl_access", {ACL % 6})
os.setxattr("capable", "security.capability", struct.pack("<5I", 0x2000001, 2, 0, 0, 0))'
"""


@contextmanager
def started_by(starter, *flags, **options):
    """A manager of whoever runs the tests, or of an ordinary user."""
    if starter == "self":
        with Manager(*flags, **options) as manager:
            yield manager
    else:
        with ordinary_user() as user, Manager(*flags, **user, **options) as manager:
            yield manager


def listing(session, *tops, **params):
    """All that a snapshot has to keep of the files under those paths."""
    done = session.call("exec.run", argv=["python3", "-c", LISTING, *tops], **params)
    assert done["exit_code"] == 0, done["stderr"]
    return json.loads(done["stdout"])


def layers(manager):
    return sorted((manager.state_dir / "data/store/layers").iterdir())


def files_of(manager, name):
    """Where the store has that snapshot's own files."""
    store = manager.state_dir / "data/store"
    top = json.loads((store / "snapshots" / name).read_text())["layers"][0]
    return store / "layers" / top / "fs"


def save(session, name, **params):
    return session.call("snapshot.create", name=name, **params)


class Account:
    """Pages of a Site that keep one token in every place where sites keep a login."""

    def __init__(self, site):
        self.site = site
        self.token = secrets.token_hex(8)
        self.url = site.add("/account", STORAGE)
        self.cookies = {"session": "; HttpOnly", "lasting": "; Max-Age=86400; SameSite=Strict"}
        site.add("/cookie", self.set_cookie)

    def set_cookie(self, handler):
        name = handler.path.partition("?")[2]
        handler.respond("", headers={"Set-Cookie": f"{name}={self.token}{self.cookies[name]}"})

    def log_in(self, session):
        """The session's tab shows `url`."""
        fetches = "".join(f"await fetch('/cookie?{name}');" for name in self.cookies)
        script = f"(async () => {{ {fetches} await store('{self.token}') }})()"
        session.call("browser.eval", expression=script)

    def sent_cookies(self):
        """Those of the last request for `url`."""
        request = [request for request in self.site.requests if request.path == "/account"][-1]
        return dict(
            pair.split("=", 1) for pair in request.headers.get("Cookie", "").split("; ") if pair
        )

    def assert_logged_in(self, session):
        """The session is the last to have loaded `url`."""
        assert self.sent_cookies() == dict.fromkeys([*self.cookies, "script"], self.token)
        stored = session.call("browser.eval", expression="load()")["value"]
        assert stored == {"local": self.token, "indexed": self.token}
