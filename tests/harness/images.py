"""Archives of images, made from the host's files, and `deskbox image import`."""

import gzip
import hashlib
import io
import json
import platform
import subprocess
import tarfile
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from harness.manager import DESKBOX, clean_environment
from harness.store import add_shell

ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
MODIFIED = 1_600_000_000
OCI = "application/vnd.oci.image"


@dataclass
class Entry:
    """A member with more to it than its content. `info` has members of tarfile.TarInfo."""

    content: object = ""
    info: dict = field(default_factory=dict)


def entry(content="", xattrs=None, **info):
    headers = {f"SCHILY.xattr.{name}": value for name, value in (xattrs or {}).items()}
    return Entry(content, {"pax_headers": headers, **info})


def hard_link(target):
    return entry(type=tarfile.LNKTYPE, linkname=target)


def add_member(archive, name, value):
    value = value if isinstance(value, Entry) else Entry(value)
    info, data = tarfile.TarInfo(name), b""
    info.mtime = MODIFIED
    if value.content is None:
        info.type, info.mode = tarfile.DIRTYPE, 0o755
    elif isinstance(value.content, Path):
        info.type, info.linkname = tarfile.SYMTYPE, str(value.content)
    else:
        data = value.content.encode() if isinstance(value.content, str) else value.content
    info.size = len(data)
    for member, setting in value.info.items():
        setattr(info, member, setting)
    archive.addfile(info, io.BytesIO(data))


def tar(files):
    """A dict, or a list of pairs. A value is text, bytes, a Path to link to, None or an entry()."""
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, value in files.items() if isinstance(files, dict) else files:
            add_member(archive, name, value)
    return out.getvalue()


def files_of(root):
    """What is in a directory, as tar() takes it, with root as the owner."""
    files = {}
    for path in sorted(root.rglob("*")):
        if path.is_symlink():
            value = path.readlink()
        else:
            value = entry(None if path.is_dir() else path.read_bytes(), mode=path.stat().st_mode)
        files[str(path.relative_to(root))] = value
    return files


def busybox_files():
    """A root with nothing but a static busybox and its applets."""
    applets = subprocess.check_output(["/bin/busybox", "--list"], text=True).split()
    return {
        **{f"bin/{name}": Path("busybox") for name in applets},
        "bin/busybox": entry(Path("/bin/busybox").read_bytes(), mode=0o755),
    }


def bash_files():
    """A root with the host's bash and C library, and a few of busybox's applets."""
    with tempfile.TemporaryDirectory() as name:
        add_shell(Path(name))
        return files_of(Path(name))


def digest(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def configuration(layers, env=(), workdir="", **members):
    rootfs = {"type": "layers", "diff_ids": [digest(layer) for layer in layers]}
    settings = {"Env": list(env), "WorkingDir": workdir}
    config = {"architecture": ARCHITECTURE, "os": "linux", "config": settings, "rootfs": rootfs}
    return json.dumps(config | members).encode()


def docker_files(layers, tag="example:latest", **settings):
    """The members of what `docker save` wrote before version 25. Each layer is a tar()."""
    config = configuration(layers, **settings)
    paths = [f"{digest(b'%d' % i + layer)[7:]}/layer.tar" for i, layer in enumerate(layers)]
    files = {}
    for path, layer in zip(paths, layers, strict=True):
        first = paths[layers.index(layer)]
        files[path] = layer if first == path else Path("..", first)
    listed = {"Config": f"{digest(config)[7:]}.json", "RepoTags": [tag], "Layers": paths}
    return files | {listed["Config"]: config, "manifest.json": json.dumps([listed])}


class Layout:
    """An OCI layout. Methods that add to it return descriptors."""

    def __init__(self):
        self.blobs = {}

    def blob(self, media_type, data):
        data = data if isinstance(data, bytes) else json.dumps(data).encode()
        self.blobs[f"blobs/sha256/{digest(data)[7:]}"] = data
        return {"mediaType": f"{OCI}.{media_type}", "digest": digest(data), "size": len(data)}

    def image(self, layers, compress=gzip.compress, **settings):
        config = self.blob("config.v1+json", configuration(layers, **settings))
        parts = [self.blob("layer.v1.tar+gzip", compress(layer)) for layer in layers]
        manifest = {"schemaVersion": 2, "config": config, "layers": parts}
        return self.blob("manifest.v1+json", manifest)

    def index(self, *manifests):
        return self.blob("index.v1+json", {"schemaVersion": 2, "manifests": manifests})

    def files(self, *manifests):
        index = json.dumps({"schemaVersion": 2, "manifests": manifests})
        return self.blobs | {"index.json": index, "oci-layout": '{"imageLayoutVersion": "1.0.0"}'}


def oci_files(layers, **settings):
    layout = Layout()
    return layout.files(layout.image(layers, **settings))


def run_import(data_dir, name, archive, *options, prefix=(), program=DESKBOX, **_):
    """archive is a Path, or bytes for standard input. It takes what ordinary_user() gives."""
    piped = isinstance(archive, bytes)
    words = ["image", "import", "--data-dir", data_dir, *options, name, "-" if piped else archive]
    done = subprocess.run(
        [*prefix, program, *words],
        input=archive if piped else b"",
        env=clean_environment(),
        capture_output=True,
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    return done


def import_image(data_dir, name, archive, *options, **user):
    """Returns the image's record. A dict of files stands for their plain tarball."""
    archive = tar(archive) if isinstance(archive, dict) else archive
    done = run_import(data_dir, name, archive, *options, **user)
    assert done.returncode == 0, done.stderr
    return json.loads(Path(data_dir, "store/images", name).read_text())


def root_of(data_dir, record):
    return Path(data_dir, "store/layers", record["layer"], "fs")
