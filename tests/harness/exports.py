"""`deskbox snapshot export` and `import`, and taking their archives apart."""

import io
import json
import subprocess
import tarfile

from harness import images
from harness.client import TIMEOUT_S
from harness.manager import DESKBOX, assert_no_sanitizer_report, clean_environment

LABEL = {
    "deskbox.snapshot.version": "1",
    "deskbox.snapshot.name": "made",
    "deskbox.snapshot.created": "1700000000",
    "deskbox.base.host": "",
}


class Place:
    """The local commands on one data directory. It takes what ordinary_user() gives."""

    def __init__(self, data_dir, prefix=(), program=DESKBOX, **_):
        self.data_dir = data_dir
        self.command = [*prefix, program, "snapshot"]

    def run(self, verb, *words, input=b"", **options):
        """Its standard output is bytes."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        command = [*self.command, verb, "--data-dir", self.data_dir, *words]
        done = subprocess.run(
            command, input=input, env=clean_environment(), timeout=TIMEOUT_S, **options
        )
        done.stderr = (done.stderr or b"").decode()
        assert_no_sanitizer_report(done.stderr)
        return done

    def export(self, name):
        done = self.run("export", name, "-")
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def take(self, archive, *words):
        """Imports it, and returns the warnings."""
        done = self.run("import", "-", *words, input=archive)
        assert done.returncode == 0, done.stderr
        return done.stderr

    def refuse(self, archive, *words):
        """Returns the message of an import that must fail, and leave the store as it was."""
        before = self.contents()
        done = self.run("import", "-", *words, input=archive)
        assert (done.returncode, done.stdout) == (1, b""), done.stderr
        assert self.contents() == before
        return done.stderr

    def contents(self):
        store = self.data_dir / "store"
        records = {path: path.read_bytes() for path in store.glob("snapshots/*")}
        return records, sorted(store.glob("layers/*")), sorted(store.glob("trash/*"))

    def listed(self):
        found = json.loads(self.run("ls", "--json").stdout)["snapshots"]
        return {entry["name"]: entry for entry in found}


def place_of(manager, **user):
    return Place(manager.state_dir / "data", **user)


def take_apart(archive):
    """Returns the manifest's annotations, and the bytes of its one layer."""
    with tarfile.open(fileobj=io.BytesIO(archive)) as outer:

        def read(descriptor):
            data = outer.extractfile("blobs/" + descriptor["digest"].replace(":", "/")).read()
            assert (images.digest(data), len(data)) == (descriptor["digest"], descriptor["size"])
            return data

        [listed] = json.load(outer.extractfile("index.json"))["manifests"]
        manifest = json.loads(read(listed))
        [layer] = manifest["layers"]
        return manifest["annotations"], read(layer)


def names_in(archive):
    with tarfile.open(fileobj=io.BytesIO(take_apart(archive)[1])) as layer:
        return layer.getnames()


def put_together(layers, annotations=LABEL):
    """An archive as another tool might write it. Each layer is an images.tar()."""
    layout = images.Layout()
    manifest = {
        "schemaVersion": 2,
        "config": layout.blob("config.v1+json", images.configuration(layers)),
        "layers": [layout.blob("layer.v1.tar", layer) for layer in layers],
        "annotations": annotations,
    }
    return images.tar(layout.files(layout.blob("manifest.v1+json", manifest)))
