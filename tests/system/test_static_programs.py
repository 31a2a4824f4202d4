"""The guest and the page worker as they are released, which the sanitized build cannot show."""

import shutil
import subprocess

from harness.images import busybox_files, import_image
from harness.manager import BUILD, ROOT, Manager


def test_they_need_nothing_from_the_root(tmp_path):
    subprocess.run(
        ["make", "-s", "BUILD=build", "SANITIZE=", "guest", "page"], cwd=ROOT, check=True
    )
    shutil.copy(BUILD / "deskbox", tmp_path)
    for folder in "libexec", "share":
        shutil.copytree(BUILD / folder, tmp_path / folder)
    for name in "guest", "page":
        shutil.copy(ROOT / f"build/libexec/deskbox-{name}", tmp_path / "libexec")

    with Manager(program=tmp_path / "deskbox") as manager:
        import_image(manager.state_dir / "data", "busybox", busybox_files())
        with manager.create(kind="shell", image="busybox") as box:
            assert box.output("id -un") == "agent\n"
        with manager.create(kind="headless", locale="de-AT") as box:
            assert box.call("browser.eval", expression="navigator.language")["value"] == "de-AT"

    for name in "guest", "page":
        headers = subprocess.check_output(["readelf", "-ld", tmp_path / f"libexec/deskbox-{name}"])
        assert b"LOAD" in headers and b"INTERP" not in headers and b"NEEDED" not in headers
