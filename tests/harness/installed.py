"""What an installed deskbox has to do, with no help from the checkout."""

import io
import subprocess

from PIL import Image

from harness.client import TIMEOUT_S
from harness.manager import Manager, clean_environment
from harness.pixels import centre_of, find_colour
from harness.site import Site
from harness.waiting import eventually
from harness.watcher import start_browser

BUTTON, PRESSED = (0, 120, 60), (200, 40, 160)
PAGE = f"""<!doctype html><button onclick="document.body.style.background = 'rgb{PRESSED}'"
style="background: rgb{BUTTON}; border: 0; margin: 90px; width: 90px; height: 40px"></button>"""


def do_the_main_job(program, scratch, prefix=()):
    """`prefix` goes before each command, which has to see `scratch` at the same path."""
    state_dir = scratch / "state"

    def deskbox(*words):
        command = [*prefix, program, *map(str, words)]
        env = clean_environment(DESKBOX_STATE_DIR=str(state_dir))
        return subprocess.check_output(
            command, stdin=subprocess.DEVNULL, env=env, cwd="/", timeout=TIMEOUT_S
        )

    def picture(*words):
        return Image.open(io.BytesIO(deskbox(*words, "-o", "-"))).convert("RGB")

    deskbox("doctor")
    with (
        Site("site.test") as site,
        Manager(*site.flags, state_dir=state_dir, prefix=prefix, program=program),
        start_browser() as watcher,
    ):
        session = deskbox("create", "--allow", "site.test", site.add("/", PAGE)).decode().strip()
        button = centre_of(picture("shot"), BUTTON)
        assert find_colour(picture("step", "click={x},{y}".format(**button)), PRESSED)
        assert deskbox("exec", "curl -s http://site.test/").decode() == PAGE
        assert deskbox("diff", "--help").startswith(b"Usage: deskbox diff")

        watcher.open(deskbox("watch", session).decode().strip())
        eventually(lambda: watcher.shows(PRESSED))
