"""Tools and screens on a Debian image that knows nothing of deskbox."""

import json
import os

import pytest

from harness import debian
from harness.images import import_image
from harness.manager import Manager
from harness.site import Site
from harness.waiting import eventually

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="needs root inside")

NO_CHROMIUM = 'mount --bind /dev/null /usr/bin/chromium; exec "$@"'
REPORT = """<script>
const { locale, timeZone } = Intl.DateTimeFormat().resolvedOptions();
fetch("/report", { method: "POST", body: JSON.stringify([locale, timeZone]) });
</script>"""


@pytest.fixture(scope="module")
def site():
    with Site("site.test") as started:
        yield started


@pytest.fixture(scope="module")
def manager(site):
    """On a host that has no Chromium."""
    prefix = ["unshare", "--mount", "sh", "-ec", NO_CHROMIUM, "sh"]
    with Manager(*site.flags, prefix=prefix) as started:
        import_image(started.state_dir / "data", "desktop", debian.desktop_tarball())
        import_image(started.state_dir / "data", "newer", debian.root_tarball(suite="trixie"))
        yield started


@pytest.mark.parametrize(
    "command",
    [
        "curl -si https://denied.test/",
        "git ls-remote https://denied.test/project.git",
        "pip download -vv --retries 0 --index-url https://denied.test/ sample",
        "sudo /usr/lib/apt/apt-helper download-file https://denied.test/a /tmp/a",
        "sudo update-ca-certificates --fresh; curl -si https://denied.test/",
    ],
    ids=["curl", "git", "pip", "apt", "rebuilt"],
)
def test_tools_trust_the_sessions_authority(manager, command):
    """It signs the refusal of a host, so only a tool that trusts it gets to see the status."""
    with manager.create(kind="shell", image="desktop") as box:
        assert box.call("file.changes", path="/")["changes"] == []
        output = box.run(command, merge=True)["stdout"]
        assert " 403" in output, output


def test_pip_and_git_need_no_settings(manager):
    with manager.create(kind="shell", image="desktop") as box:
        assert box.output("git init -q; git commit -qm a --allow-empty; git log --format=%an") == (
            "agent\n"
        )
        refusal = box.run("pip install --no-index sample")["stderr"]
        assert "No matching distribution" in refusal and "externally" not in refusal


@pytest.mark.parametrize("image", ["desktop", "newer"])
def test_sudo_and_apt_install_a_package(manager, site, image):
    repository = debian.repository()
    (deb,) = repository.glob("pool/hello_*.deb")
    for path in deb, repository / "Packages":
        for url in "/", "/./":
            site.add(
                f"{url}{path.relative_to(repository)}", lambda r, p=path: r.respond(p.read_bytes())
            )

    with manager.create(kind="shell", image=image, allow=[site.name]) as box:
        box.output("sudo tee /etc/apt/sources.list", stdin="deb [trusted=yes] http://site.test/ ./")
        box.output("sudo apt-get update && sudo apt-get install -y hello")
        assert box.output("hello") == "Hello, world!\n"
        result = box.run("sudo printenv DEBIAN_FRONTEND MINE HOME", env={"MINE": "kept"})
        assert (result["stdout"], result["stderr"]) == ("noninteractive\nkept\n/root\n", "")


@pytest.mark.parametrize("kind", ["desktop", "headless"])
def test_a_screen_works(manager, site, kind):
    params = {"locale": "de-AT", "timezone": "Asia/Tokyo", "allow": [site.name]}
    with manager.create(kind=kind, image="desktop", url=site.add("/", REPORT), **params) as box:
        assert json.loads(site.next_post().body) == ["de-AT", "Asia/Tokyo"]
        assert box.output("date -d 2024-01-15T12:00Z '+%A %H'") == "Montag 21\n"
        for program, library in ("Xvfb", "xvfb"), ("chromium", "chromium"):
            assert f"/etc/deskbox/{library}.so" in box.output(
                f"cat /proc/$(pgrep -ox {program})/maps"
            )

        def text():
            return json.dumps(box.call("browser.eval", expression="document.body.innerText"))

        box.call("browser.navigate", url="https://denied.test/")
        assert "denied.test" in text() and "ERR_CERT" not in text()
        box.call("browser.navigate", url="chrome://sandbox")
        eventually(lambda: "You are adequately sandboxed." in text())
        if kind == "desktop":
            box.call("mouse.click", x=110, y=786)
            eventually(lambda: "LXTerminal" in json.dumps(box.call("window.list")))
