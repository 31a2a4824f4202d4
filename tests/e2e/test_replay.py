"""`deskbox replay` and `deskbox recordings` with no manager, and the page in a real Chromium."""

import base64
import contextlib
import fcntl
import io
import json
import os
import random
import re
import resource
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from PIL import Image

from harness import tape
from harness.client import TIMEOUT_S
from harness.manager import DESKBOX, ROOT, Manager, assert_no_sanitizer_report, clean_environment
from harness.tape import event, patch
from harness.waiting import eventually
from harness.watcher import start_browser

SCREEN = (320, 240)
WHOLE = (0, 0, *SCREEN)
RED, GREEN, BLUE = (200, 0, 0), (0, 160, 0), (0, 0, 220)
HOUR_MS = 3600_000
MARKUP = "</script><!--<script><img src=x onerror=alert(1)>\x1b[2J\u202e\0"
MARKUP_SHOWN = r"</script><!--<script><img src=x onerror=alert(1)>\x1b[2J\u202e\x00"

PATCHES = [patch(0, SCREEN, WHOLE, RED), patch(9000, SCREEN, (0, 0, 40, 40), GREEN)]
EVENTS = [
    event(2000, "exec", state="ended", run=1, command="make", exit_code=0, duration_ms=5),
    event(10_000, "action", method="mouse.click", point=[80, 180]),
    event(HOUR_MS, "ended", reason="destroyed"),
]


@pytest.fixture(scope="module")
def browser():
    with start_browser() as started:
        yield started


@pytest.fixture
def data():
    """A data directory, in which Chromium's user can read the page."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        yield Path(name)


def cli(*arguments, status=0, env=None, **options):
    done = subprocess.run(
        [DESKBOX, *arguments],
        env=clean_environment(TZ="UTC", **(env or {})),
        capture_output=True,
        text=True,
        timeout=TIMEOUT_S,
        umask=0o022,
        **options,
    )
    assert_no_sanitizer_report(done.stderr)
    assert done.returncode == status, done.stderr
    return done


def listed(data):
    return json.loads(cli("recordings", "--json", "--data-dir", data).stdout)["recordings"]


@contextlib.contextmanager
def still_recording(directory):
    with (directory / "events").open() as events:
        fcntl.flock(events, fcntl.LOCK_EX)
        yield


def play(browser, data, *arguments):
    page = data / "run.html"
    done = cli("replay", *(arguments or ("--data-dir", data)), "-o", page)
    browser.open(page.as_uri())
    eventually(lambda: browser.evaluate("document.getElementById('player')?.hidden") is False)
    return done


def picture(browser):
    eventually(lambda: browser.evaluate("document.querySelector('canvas').ariaBusy") == "false")
    url = browser.evaluate("document.querySelector('canvas').toDataURL()")
    return Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))).convert("RGB")


def seek(browser, at_ms):
    browser.evaluate(f"scrubber.value = {at_ms}; scrubber.dispatchEvent(new Event('input'))")


def position(browser):
    return browser.evaluate("scrubber.valueAsNumber")


def current(browser):
    return browser.evaluate("document.querySelector('li[aria-current]')?.innerText") or ""


def test_an_entry_leads_to_its_picture_and_its_click(browser, data):
    tape.write(data, "aa", EVENTS, PATCHES)
    assert play(browser, data).stderr == ""
    assert picture(browser).getpixel((5, 5)) == RED
    assert browser.evaluate("note.hidden && marks.children.length") == 3

    browser.click("li:nth-child(2)")
    assert position(browser) == 10_000
    assert picture(browser).getpixel((5, 5)) == GREEN
    assert "Click" in current(browser) and "0:10" in current(browser)
    left, top, width, height = browser.box("canvas")
    x, y, side, _ = browser.box("#click")
    expected = left + width / 4, top + height * 3 / 4
    assert (x + side / 2, y + side / 2) == pytest.approx(expected, abs=2)

    seek(browser, 8999)
    assert picture(browser).getpixel((5, 5)) == RED
    assert "make" in current(browser)
    assert browser.evaluate("document.getElementById('click').hidden")
    assert browser.log == []


def test_the_keyboard_plays_and_an_idle_hour_with_a_caret_is_skipped(browser, data):
    caret = [patch(11_000 + 500 * i, SCREEN, (9, 9, 1, 9), (RED, BLUE)[i % 2]) for i in range(7000)]
    tape.write(data, "aa", EVENTS, PATCHES + caret)
    play(browser, data)
    for key, expected in {"ArrowDown": 2000, "ArrowRight": 7000, "End": HOUR_MS, "Home": 0}.items():
        browser.press(key)
        assert position(browser) == expected

    for key in "+++++ ":
        browser.press(key)
    eventually(lambda: position(browser) == HOUR_MS)
    assert browser.evaluate("[play.ariaLabel, speed.value].join()") == "Play,16"

    seek(browser, 20_000)
    for key in "s ":
        browser.press(key)
    eventually(lambda: position(browser) > 23_000)
    browser.press(" ")
    assert position(browser) < HOUR_MS / 2


def test_seeking_in_any_order_gives_the_exact_picture(browser, data):
    chance = random.Random(7)
    patches, expected = [], []
    for size in (333, 250), (400, 240), (333, 250):
        screen = Image.new("RGB", size)
        for i in range(100):
            x, y = (chance.randrange(side) if i else 0 for side in size)
            sides = (chance.randint(1, size[0] - x), chance.randint(1, size[1] - y)) if i else size
            colour = tuple(chance.randbytes(3))
            screen.paste(colour, (x, y, x + sides[0], y + sides[1]))
            patches.append(patch(100 * len(patches), size, (x, y, *sides), colour))
            expected.append(screen.copy())
    tape.write(data, "aa", patches=patches)
    play(browser, data)
    for index in [99, 299, 100, 101, *chance.sample(range(300), 20)]:
        seek(browser, 100 * index)
        assert picture(browser) == expected[index], index


def test_a_long_recording_decodes_only_what_shows_and_pages_its_timeline(browser, data):
    patches = [patch(i, SCREEN, (i % 100, 0, 200 - i % 100, 99), BLUE) for i in range(1, 3000)]
    events = [event(i, "exec", state="started", command=f"job-{i}.") for i in range(3000)]
    tape.write(data, "aa", events, [PATCHES[0], *patches])
    play(browser, data)
    picture(browser)
    browser.evaluate(
        "decoded = 0; ImageDecoder = class extends ImageDecoder { number = decoded++ }"
    )
    seek(browser, 2900)
    assert picture(browser).getpixel((5, 5)) == BLUE
    assert browser.evaluate("decoded") == 1
    assert "job-2900." in current(browser) and "job-2799." not in browser.text()
    browser.evaluate("earlier.click()")
    assert "job-2799." in current(browser)


def test_markup_and_controls_stay_text(browser, data):
    events = [
        event(1, "exec", state="started", command=MARKUP),
        event(2, "blocked", host=MARKUP, port=443),
        event(3, "dialog", kind="alert", message=MARKUP),
        event(4, "control", state="requested", message=MARKUP),
        event(5, "exec", state="started", command={"toString": 1}),
        event(6, "recording", state="stopped", reason=MARKUP),
    ]
    tape.write(data, "aa", events, kind="shell", labels={"task": MARKUP})
    done = play(browser, data)
    assert browser.text().count(MARKUP_SHOWN) == 5
    assert browser.evaluate("document.images.length + stage.offsetHeight") == 0
    assert browser.log == []

    table = cli("recordings", "--data-dir", data).stdout
    as_json = cli("recordings", "--json", "--data-dir", data).stdout
    assert "task=</script>" in table
    assert not re.search("[\x1b\u202e\0]", table + as_json + done.stderr)
    assert listed(data)[0]["labels"] == {"task": MARKUP}


def test_the_policy_lets_nothing_else_load(browser, data):
    tape.write(data, "aa", EVENTS, PATCHES)
    play(browser, data)
    browser.evaluate(
        "refused = []; onsecuritypolicyviolation = (e) => refused.push(e.effectiveDirective);"
        "new Image().src = 'data:,'; document.body.setAttribute('style', 'color: red')"
    )
    eventually(lambda: browser.evaluate("refused.sort().join()") == "img-src,style-src-attr")


def test_the_page_says_why_it_ends_early(browser, data):
    directory = tape.write(data, "aa", EVENTS[:2], PATCHES)
    with still_recording(directory):
        assert "still running" in play(browser, data).stderr
        assert "Still running." in browser.text()

    tape.write(data, "aa", EVENTS[:2], [PATCHES[0], PATCHES[1][:-1]])
    assert "cut off" in play(browser, data).stderr
    browser.press("End")
    assert "Cut off." in browser.text() and picture(browser).getpixel((5, 5)) == RED

    tape.write(data, "aa", [event(9500, "recording", state="stopped", reason="size_limit")])
    assert "size_limit" in play(browser, data).stderr
    assert "Size limit reached." in browser.text()

    tape.write(data, "aa", EVENTS, [PATCHES[0][:44].ljust(len(PATCHES[0])), PATCHES[1]])
    play(browser, data)
    browser.wait_for_text("Damaged.")
    browser.evaluate("delete window.ImageDecoder")  # As in a browser that has none.
    browser.press("End")
    assert picture(browser).getpixel((5, 5)) == GREEN


def test_listing_and_removing(data):
    ended = tape.write(data, "aa", EVENTS, PATCHES, labels={"task": "a"})
    live = tape.write(data, "ab", started_at=tape.START + 60)
    tape.write(data, "cc", version=2)
    size = sum(map(len, EVENTS + PATCHES))
    with still_recording(live):
        assert [each["state"] for each in listed(data)] == ["unreadable", "ended", "live"]
        assert listed(data)[1]["size"] == size
        row = cli("recordings", "--data-dir", data).stdout.splitlines()[2]
        assert re.split("  +", row) == [
            *(ended.name, "2026-01-01 00:00", "1:00:00", f"{size / 1024:.1f} KiB"),
            *("ended", "task=a"),
        ]
        refusals = {"ab": "still being recorded", "a": "2 recordings", "": "No rec", "..": "No rec"}
        for prefix, message in refusals.items():
            done = cli("recordings", "rm", "cc", prefix, "--data-dir", data, status=1)
            assert message in done.stderr
        cli("recordings", "rm", "--data-dir", data, status=2)
        assert len(listed(data)) == 3

    cli("recordings", "rm", "cc", "ab", "--data-dir", data)
    assert list((data / "recordings").iterdir()) == [ended]


def test_links_and_odd_files_are_not_read_and_can_be_removed(data):
    other = tape.write(data / "other", "ee", EVENTS)
    linked, piped, stray, moved = (tape.write(data, digits) for digits in ("aa", "bb", "cc", "dd"))
    (linked / "events").unlink()
    (linked / "events").symlink_to(other / "events")
    os.mkfifo(piped / "frames")
    for path in stray, moved:
        path.rename(data / path.name)
    stray.touch()
    moved.symlink_to(other)

    assert [each["state"] for each in listed(data)] == [*["unreadable"] * 3, "ended"]
    for prefix, name in ("aa", "events"), ("bb", "frames"):
        done = cli("replay", prefix, "--data-dir", data, cwd=data, status=1)
        assert f"its {name} is not a plain file" in done.stderr
    cli("recordings", "rm", "aa", "bb", "cc", "dd", "--data-dir", data)
    assert listed(data) == []
    assert (other / "events").read_bytes() == b"".join(EVENTS)


def test_an_unknown_version_is_refused(data):
    tape.write(data, "aa", version=2)
    done = cli("replay", "aa", "--data-dir", data, cwd=data, status=1)
    assert "version 2, and this deskbox reads version 1" in done.stderr
    assert not (data / "replay.html").exists()


def test_recordings_are_found_by_the_state_directory(data):
    state = data / "deskbox"
    directory = tape.write(state / "data", "aa", EVENTS)
    assert directory.name in cli("recordings", "--state-dir", state).stdout
    for env in {"DESKBOX_STATE_DIR": str(state)}, {"XDG_STATE_HOME": str(data)}:
        assert cli("replay", "-o", "-", env=env).stdout.startswith("<!doctype html>")
    assert "no recordings in" in cli("replay", "--data-dir", data, status=1).stderr
    assert f"no recordings in {data}/recordings" in cli("recordings", "--data-dir", data).stderr
    assert "No such file" in cli("recordings", "--data-dir", data / "typo", status=1).stderr


def test_a_failed_write_leaves_the_old_file(data):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    tape.write(data, "aa", EVENTS, PATCHES)
    (data / "replay.html").write_text("old")
    done = cli("replay", "--data-dir", data, cwd=data, preexec_fn=limit_files, status=1)
    assert "Cannot write replay.html" in done.stderr
    assert sorted(path.name for path in data.iterdir()) == ["recordings", "replay.html"]
    assert (data / "replay.html").read_text() == "old"


def test_a_page_in_many_pieces_plays_and_half_of_one_says_so(browser, data):
    padding = [patch(i, SCREEN, WHOLE, RED) for i in range(2)] * 1500
    tape.write(data, "aa", EVENTS, [*padding, PATCHES[1]])
    play(browser, data)
    browser.press("End")
    assert picture(browser).getpixel((5, 5)) == GREEN

    page = (data / "run.html").read_bytes()
    assert page.count(b'class="frames"') > 1
    (data / "run.html").write_bytes(page[: len(page) // 2])
    browser.open((data / "run.html").as_uri())
    browser.wait_for_text("may be incomplete")


def test_the_sample_of_version_1_plays(browser, data):
    """A real session's recording. It is never made again: every later release has to open it."""
    assert play(browser, data, "--data-dir", ROOT / "tests/samples/version-1").stderr == ""
    assert picture(browser).size == (640, 400)
    for text in "task: sample", "echo hello", "Blocked example.com", "Session ended":
        assert text in browser.text()
    seek(browser, 1500)
    assert picture(browser).getpixel((320, 240)) == (240, 120, 0)
    browser.press("End")
    assert picture(browser).getpixel((320, 240)) == (0, 90, 220)


def test_a_real_session_replays_while_it_runs_and_with_no_manager(browser, data):
    with Manager("--data-dir", data / "elsewhere") as manager:
        found = "--state-dir", manager.state_dir
        with manager.create(kind="shell", record=True) as session:
            session.run("echo '</script>'")
            eventually(lambda: "echo '" in cli("replay", "-o", "-", *found).stdout)
            play(browser, data, session.id[:10], *found)
            assert "Still running." in browser.text() and "echo '</script>'" in browser.text()
            cli("recordings", "rm", session.id, *found, status=1)
        manager.stop()
        eventually(lambda: listed(data / "elsewhere")[0]["state"] == "ended")
        assert play(browser, data, *found).stderr == ""
        assert "Session ended" in browser.text()
