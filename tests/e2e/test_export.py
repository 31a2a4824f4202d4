"""Moving a snapshot to another store. tests/system/test_exports.py has users, logins and tools."""

import json
import os
import random
import stat
from pathlib import Path

import pytest

from harness import images
from harness.exports import LABEL, Place, names_in, place_of, put_together, take_apart
from harness.snapshots import AS_AGENT, AS_ROOT, files_of, listing, save
from harness.store import WHITEOUT, Store
from harness.user import IS_ROOT

NAMES = "ls -A ~ /etc /usr /usr/bin /usr/lib /usr/share; ls -AR /etc/[fr]*"
NOTE = images.tar({"home/agent/note": "hello"})


@pytest.fixture
def place(tmp_path):
    return Place(tmp_path / "data")


def opaque(path):
    name = f"{'trusted' if IS_ROOT else 'user'}.overlay.opaque"
    return lambda root: os.setxattr(root / path, name, b"y")


def test_a_snapshot_of_a_snapshot_comes_back_with_the_same_files(manager, tmp_path):
    tops, user = ["/home/agent/kept", "/tmp/kept", "/usr/local/kept"], {}
    with manager.create(kind="shell") as first:
        first.run("sudo chown agent /usr/local")
        first.python(AS_AGENT)
        first.output("mkdir kept/old; echo $((111 * 111))-secret | tee password >kept/old/password")
        if IS_ROOT:
            first.output("set -e" + AS_ROOT, user="root")
        save(first, "lower")
    with manager.create(kind="shell", snapshot="lower") as second:
        second.output("rm -r password kept/old; mkdir kept/old; echo new >kept/old/new")
        if IS_ROOT:
            second.output("mv /usr/lib/moved /usr/again; rm /usr/again/*table", user="root")
            tops += ["/opt", "/usr/again", "/etc/X11", "/etc/pam.d"]
            user = {"user": "root"}
        before = listing(second, *tops, **user)
        names = second.output(NAMES)
        save(second, "upper")

    here, file = place_of(manager), tmp_path / "upper.tar"
    assert here.run("export", "upper", file).returncode == 0
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    archive = file.read_bytes()
    assert len(archive) < 8 << 20, "holes take no room"
    assert b"12321-secret" not in archive
    assert not [name for name in names_in(archive) if name.endswith((".password", "/password"))]

    done = here.run("import", file, "moved")
    assert (done.stdout, done.stderr) == (b"moved\n", "")
    with manager.create(kind="shell", snapshot="moved") as third:
        assert "warning" not in third.info
        assert listing(third, *tops, **user) == before
        assert third.output(NAMES) == names
        if IS_ROOT:
            assert third.output("tool; dpkg-query -W tool") == "installed\ntool\t1\n"
    assert here.listed()["moved"]["size"] < 8 << 20
    assert names_in(here.export("moved")) == names_in(archive)
    assert here.run("rm", "lower", "upper", "moved").returncode == 0


def test_the_layer_has_only_what_differs_from_the_base(place):
    store = Store(place.data_dir)
    base = store.image("base", {"a/gone": "", "a/stays": "", "b/old": "", "c/old": "", "d": ""})
    lower = store.layer({"a/gone": WHITEOUT, "a/brief": "", "b/brief": "", "c": "a file"})
    middle = store.layer({"a/brief": WHITEOUT, "b/new": "", "c/new": ""}, opaque("b"))
    upper = store.layer({"b/newer": "", "d": Path("/etc"), "tmp/x": ""}, opaque("tmp"))
    store.snapshot("stacked", upper, middle, lower, base=base)

    archive = place.export("stacked")
    assert names_in(archive) == [
        *["a", "a/.wh.gone"],
        *["b", "b/.wh..wh..opq", "b/new", "b/newer"],
        *["c", "c/.wh..wh..opq", "c/new"],
        *["d", "tmp", "tmp/x"],
    ]
    assert take_apart(archive)[0] == {
        "deskbox.snapshot.version": "1",
        "deskbox.snapshot.name": "stacked",
        "deskbox.snapshot.created": "1700000000",
        "deskbox.base.image": "base",
        "deskbox.base.digest": base["digest"],
    }
    assert place.export("stacked") == archive


def test_names_times_and_attributes_of_every_length_come_back(place):
    chance = random.Random(10)

    def word(most):
        return bytes(chance.choices(b"ab= %\n\\\xc3\xa9\xff", k=chance.randint(1, most)))

    def fill(root):
        for n in range(150):
            path = root / "opt" / os.fsdecode(word(200)) / os.fsdecode(b"%d" % n + word(250))
            path.parent.mkdir(parents=True, exist_ok=True)
            if n % 3:
                path.write_bytes(chance.randbytes(chance.choice([0, 511, 512, 513])))
                os.setxattr(path, b"user." + word(9), chance.randbytes(n))
                os.truncate(path, chance.choice([path.stat().st_size, 1 << 34]))
            else:
                path.symlink_to(os.fsdecode(b"/".join(word(200) for _ in range(n % 7 + 1))))
            time = chance.choice([0, -(10**18), 10**19, chance.getrandbits(60)])
            os.utime(path, ns=(0, time), follow_symlinks=False)

    def describe(name):
        [layer] = json.loads((store.path / "snapshots" / name).read_text())["layers"]
        top = store.path / "layers" / layer / "fs"
        found = {}
        for path in top.rglob("*"):
            status = path.lstat()
            found[path.relative_to(top)] = facts = [status.st_mode, status.st_mtime_ns]
            if path.is_symlink():
                facts.append(os.readlink(path))
            elif path.is_file():
                with path.open("rb") as file:
                    facts += [status.st_size, file.read(5000)]
                facts.append({name: os.getxattr(path, name) for name in os.listxattr(path)})
        return found

    store = Store(place.data_dir)
    store.snapshot("odd", store.layer({}, fill))
    assert place.take(place.export("odd"), "again") == ""
    assert describe("again") == describe("odd")


def test_a_file_is_whole_or_absent_and_replaced_only_on_request(place, tmp_path):
    store, out = Store(place.data_dir), tmp_path / "out"
    store.snapshot("good", store.layer({"note": "hello"}))
    store.snapshot("unfit", store.layer({"opt/.wh.file": ""}))
    store.snapshot("deep", store.layer({"d/" * 257: None}))
    out.mkdir()
    (out / "taken").write_text("mine")
    (out / "link").symlink_to("taken")

    for words, message in [
        (["good", "taken"], "taken exists: give --replace"),
        (["--replace", "good", "link"], "link is a link to a file"),
        (["--replace", "unfit", "taken"], "Cannot export /opt/.wh.file, since"),
        (["deep", "new"], "256 directories"),
        (["absent", "new"], "good"),
        (["good", "no/new"], "Cannot write no/new"),
        (["good", "."], "Is a directory"),
        (["good", "/dev/full"], "No space left"),
    ]:
        done = place.run("export", *words, cwd=out)
        assert done.returncode == 1
        assert message in done.stderr
    assert {path.name: path.read_text() for path in out.iterdir()} == {
        "taken": "mine",
        "link": "mine",
    }
    assert place.run("export", "--replace", "good", "taken", cwd=out).returncode == 0
    assert (out / "taken").read_bytes() == place.export("good")
    assert stat.S_IMODE((out / "taken").stat().st_mode) == 0o600


def test_a_bad_archive_leaves_nothing(place):
    good = put_together([NOTE])
    place.take(good)
    assert "exists already" in place.refuse(good)

    def labelled(**changes):
        return put_together([NOTE], LABEL | {f"deskbox.{k}": v for k, v in changes.items()})

    exported = place.export("made")
    for archive, message in [
        (labelled(**{"snapshot.version": "2"}), 'format "2", and this deskbox knows only 1'),
        (labelled(**{"snapshot.name": "../x"}), 'no valid "deskbox.snapshot.name"'),
        (labelled(**{"snapshot.created": "soon"}), 'no valid "deskbox.snapshot.created"'),
        (labelled(**{"base.host": "\x1b[2J"}), 'no valid "deskbox.base.host"'),
        (labelled(**{"base.image": "x"}), 'no valid "deskbox.base.digest"'),
        (images.tar(images.oci_files([NOTE])), "use `deskbox image import`"),
        (images.tar(images.docker_files([NOTE])), "use `deskbox image import`"),
        (NOTE, "no OCI archive"),
        (exported.replace(b"hello", b"jello"), "digest"),
        (exported.replace(b'name":"made', b'name":"fake'), "digest"),
        (exported[: exported.index(b"hello")], "cut off"),
        (put_together([NOTE, images.tar({"../out": ""})]), "could lead outside"),
        (put_together([images.tar({"l": Path("/tmp"), "l/out": ""})]), "a link"),
        (put_together([NOTE] * 251), "at most 250 deep"),
    ]:
        assert message in place.refuse(archive, "--replace")
    large = put_together([images.tar({"large": bytes(2 << 20)})])
    assert "--max-mb" in place.refuse(large, "--replace", "--max-mb", "1")
    assert "snapshot import" in images.run_import(place.data_dir, "wrong", exported).stderr

    place.take(put_together([NOTE, images.tar({"home/agent/.wh.note": "", "x": ""})]), "--replace")
    assert names_in(place.export("made")) == ["home", "home/agent", "x"]
    assert len(place.contents()[1]) == 2


def test_forged_overlay_attributes_are_left_out(manager):
    forged = {
        f"{space}.overlay.{name}": value
        for space in ("trusted", "user")
        for name, value in {"opaque": "y", "redirect": "/share"}.items()
    }
    layer = images.tar({"usr/bin": images.entry(None, forged, mode=0o755)})
    assert "overlay attributes are left out" in place_of(manager).take(put_together([layer]))
    assert os.listxattr(files_of(manager, "made") / "usr/bin") == []


def test_another_host_is_told_at_import_in_the_list_and_at_each_start(manager, shell):
    here = place_of(manager)
    save(shell, "local")
    label, layer = take_apart(here.export("local"))
    ours = label["deskbox.base.host"]
    assert os.uname().machine in ours

    told = here.take(put_together([layer], label | {"deskbox.base.host": "Another 1"}), "foreign")
    listed = {entry["name"]: entry for entry in manager.call("snapshot.list")["snapshots"]}
    warning = listed["foreign"]["warning"]
    assert "warning" not in listed["local"]
    assert f'taken on the /usr of "Another 1", and this host has "{ours}"' in warning
    assert told == f"deskbox: warning: {warning}\n"
    rows = manager.cli("snapshot", "ls").stdout.decode().splitlines()
    marked = {row.split()[0] for row in rows if row.endswith("(base changed)")}
    assert marked & {"foreign", "local"} == {"foreign"}

    done = manager.cli("create", "--kind", "shell", "--snapshot", "foreign")
    assert told in done.stderr.decode()
    session = done.stdout.decode().strip()
    assert manager.call("session.get", session=session)["warning"] == warning
    manager.call("snapshot.create", session=session, name="retaken")
    manager.call("session.destroy", session=session)
    assert "warning" not in here.listed()["retaken"]


def test_an_image_is_found_by_its_digest_and_else_by_its_name(place):
    def add(name, text, *options):
        return images.import_image(place.data_dir, name, {"etc/issue": text}, *options)["digest"]

    digest = images.digest(images.tar({"etc/issue": "old"}))
    label = LABEL | {"deskbox.base.image": "base", "deskbox.base.digest": digest}
    archive = put_together([NOTE], label)
    other = add("other", "other")
    assert f'"base" ({digest}), which this store lacks' in place.refuse(archive)
    assert "`deskbox image import base FILE`" in place.refuse(archive)
    assert f'runs on "other" ({other})' in place.take(archive, "chosen", "--image", "other")

    newer = add("base", "new")
    told = place.take(archive, "changed")
    assert f'taken on the image "base" ({digest}), and runs on "base" ({newer})' in told
    assert take_apart(place.export("changed"))[0]["deskbox.base.digest"] == digest

    add("renamed", "old")
    assert place.take(archive, "same") == ""
    found = {name: (entry["image"], "warning" in entry) for name, entry in place.listed().items()}
    assert found == {
        "chosen": ("other", True),
        "changed": ("base", True),
        "same": ("renamed", False),
    }
    assert "leave --image out" in place.refuse(put_together([NOTE]), "--image", "base")
