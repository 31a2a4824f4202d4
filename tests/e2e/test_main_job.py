"""The whole job: an agent fills in a form in an isolated desktop while a person watches."""

import os
import subprocess
from urllib.parse import parse_qs

from harness import host
from harness.manager import Manager
from harness.pixels import centre_of, find_colour
from harness.vnc import Viewer

FIELD, BUTTON, THANKS = (255, 240, 200), (0, 120, 60), (200, 220, 255)
TEXT = "Zoë <b> & 测试 100%"

FORM = f"""<!doctype html><meta charset=utf-8><title>Form</title>
<form method=post action=/sent style="margin: 120px">
<input name=note style="background: rgb{FIELD}; border: 0; width: 400px; height: 40px">
<button style="background: rgb{BUTTON}; border: 0; width: 90px; height: 40px"></button></form>"""

# Tells site.test how its requests to other.test went.
THANKS_PAGE = f"""<!doctype html><body style="background: rgb{THANKS}"><script>
const tried = ["http", "https"].map(s => fetch(s + "://other.test/").then(r => r.status, () => 0));
Promise.all(tried).then(statuses => fetch("/tried", {{method: "POST", body: statuses}}));
</script>"""


def fill_in_the_form(box, site):
    screen = box.shot()
    assert screen.size == (1280, 800)
    box.call("mouse.click", **centre_of(screen, FIELD))
    box.call("keyboard.type", text=TEXT)
    box.call("mouse.click", **centre_of(screen, BUTTON))
    assert parse_qs(site.next_post().body.decode()) == {"note": [TEXT]}


def check_that_only_one_site_is_reached(box, site, other_site):
    assert b"200" not in site.next_post().body
    by_chromium = box.call("egress.log")["entries"]

    status = "curl -sk -o /dev/null -w %{http_code} "
    assert box.output(status + "http://site.test/form") == "200"
    assert box.output(status + "https://site.test/form") == "200"
    assert box.output(status + "http://other.test/") == "403"
    assert box.run("curl -fsk https://other.test/")["exit_code"] != 0
    by_curl = box.call("egress.log", after=by_chromium[-1]["seq"])["entries"]

    assert other_site.connections == 0
    for entries in by_chromium, by_curl:
        verdicts = {(e["host"], e["port"], e["verdict"]) for e in entries}
        assert {v for v in verdicts if v[0] == "other.test"} == {
            ("other.test", 80, "denied"),
            ("other.test", 443, "denied"),
        }
        assert ("site.test", 80, "allowed") in verdicts


def check_that_a_viewer_sees_the_same(box):
    with Viewer(f"{box.url}/vnc", box.ticket("view")) as viewer:
        seen = viewer.update()
        # Any difference means that the screen has changed, so another update is on its way.
        while not find_colour(seen, THANKS) or seen != box.shot(cursor=True):
            seen = viewer.update(incremental=True)


def check_that_the_host_is_out_of_sight(box, tmp_path):
    box.call("file.write", path="/home/agent/notes/a.txt", data=b"from the API\n")
    assert box.output("cat notes/a.txt") == "from the API\n"

    canary = tmp_path / "canary-file"
    canary.write_text("secret")
    assert "No such file" in box.run(f"cat {canary}")["stderr"]

    with subprocess.Popen(["canary-process"], executable="cat", stdin=subprocess.PIPE):
        seen = box.output("ps -e -o args")
    assert "Xvfb" in seen
    assert "canary-process" not in seen


def test_the_main_job(site, other_site, tmp_path):
    url = site.add("/form", FORM)
    site.add("/sent", THANKS_PAGE)
    other_site.add("/", lambda r: r.respond("", headers={"Access-Control-Allow-Origin": "*"}))

    with Manager(*site.flags, *other_site.flags) as manager:
        own = host.daemons_of(manager.process.pid)
        mounts = {pid: host.mounts_of(pid) for pid in {os.getpid(), manager.process.pid, *own}}

        with manager.create(url=url, allow=["site.test"]) as box:
            fill_in_the_form(box, site)
            check_that_only_one_site_is_reached(box, site, other_site)
            check_that_a_viewer_sees_the_same(box)
            check_that_the_host_is_out_of_sight(box, tmp_path)

            started = host.descendants(manager.process.pid) - own
            assert len(started) > 8
            assert (manager.state_dir / "sessions" / box.id).is_dir()
            assert host.cgroups_named(box.id) or box.info["limits"]["memory_mb"] is None

        assert not started & host.processes().keys()
        assert {pid: host.mounts_of(pid) for pid in mounts} == mounts
        assert not host.cgroups_named(box.id)
        assert not list((manager.state_dir / "sessions").iterdir())
