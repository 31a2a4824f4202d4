"""The locale and the time zone of a session."""

import json

import pytest

from harness.client import RpcError

REPORT = """<script>
const { locale, timeZone } = Intl.DateTimeFormat().resolvedOptions();
const hour = new Date("2024-01-15T12:00Z").getHours();
const body = JSON.stringify([navigator.language, locale, timeZone, (1.5).toLocaleString(), hour]);
fetch("http://site.test/report", { method: "POST", body, mode: "no-cors" });
</script>"""

DATE = "date -d 2024-01-15T12:00Z '+%A %H %Z'"


@pytest.mark.parametrize(
    "params, in_browser, date",
    [
        ({}, ["en-US", "en-US", "UTC", "1.5", 12], "Monday 12 UTC"),
        (
            {"locale": "de-AT", "timezone": "Asia/Tokyo"},
            ["de-AT", "de-AT", "Asia/Tokyo", "1,5", 21],
            "Montag 21 JST",
        ),
    ],
)
def test_they_reach_every_page_and_commands(manager, site, other_site, params, in_browser, date):
    frame = other_site.add("/frame", REPORT)
    opener = "<script>onkeydown = () => open('/new', '', 'noopener')</script>"
    site.add("/new", REPORT)
    url = site.add("/first", f"{REPORT}<iframe src={frame}></iframe>{opener}")
    with manager.create(url=url, allow=[site.name, other_site.name], **params) as box:
        box.call("keyboard.press", keys="a")
        assert [json.loads(site.next_post().body) for _ in range(3)] == [in_browser] * 3
        language = in_browser[0]
        assert site.requests[0].headers["Accept-Language"] == f"{language},{language[:2]};q=0.9"

        result = box.run(f"locale >/dev/null; {DATE}; env -u TZ {DATE}")
        assert (result["stdout"], result["stderr"]) == (f"{date}\n" * 2, "")


def test_the_command_line_sets_them_for_a_shell(manager):
    options = "--kind", "shell", "--locale", "hi-IN", "--timezone", "America/Argentina/Salta"
    box = manager.cli("create", *options).stdout.strip()
    assert manager.cli("exec", box, "--", DATE).stdout.decode() == "सोमवार 09 -03\n"
    manager.cli("rm", box)


@pytest.mark.parametrize(
    "name, example, values",
    [
        ("locale", "de-DE", ["", "de", "de_DE", "de-DE.UTF-8", "xx-XX"]),
        ("timezone", "Europe/Berlin", ["", "Mars/Base", "Europe", "localtime", "Etc/../UTC"]),
    ],
)
def test_a_bad_value_is_named_with_the_right_form(manager, name, example, values):
    for value in values:
        with pytest.raises(RpcError, match="invalid_params") as refusal:
            manager.create(kind="shell", **{name: value})
        assert all(f'"{word}"' in refusal.value.message for word in (name, value, example))
