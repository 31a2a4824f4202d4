"""What a snapshot keeps of a browser, whatever state that is in."""

import time

import pytest
from playwright.sync_api import sync_playwright

from harness.browsing import value_of
from harness.manager import Manager
from harness.site import Site
from harness.snapshots import STARTERS, Account, files_of, save, started_by
from harness.user import IS_ROOT
from harness.waiting import eventually

# What the manual promises for a browser that cannot be asked, and room for a busy machine.
SETTLE_S = 3


@pytest.fixture(scope="module")
def site():
    with Site("site.test") as site:
        yield site


@pytest.fixture(scope="module")
def manager(site, tmp_path_factory):
    authority = tmp_path_factory.mktemp("site") / "site.pem"
    authority.write_bytes(site.certificate)
    with Manager(*site.flags, "--upstream-ca", authority) as started:
        yield started


def visit(manager, account, kind="headless", **params):
    return manager.create(kind=kind, allow=[account.site.name], url=account.url, **params)


def all_cookies(box):
    with sync_playwright() as playwright:
        browser = playwright.chromium.connect_over_cdp(box.info["cdp_url"])
        cookies = browser.new_browser_cdp_session().send("Storage.getCookies")["cookies"]
    return {cookie["name"]: cookie for cookie in cookies}


@pytest.mark.parametrize("starter", STARTERS)
def test_a_login_passes_through_every_kind_and_a_logout_too(site, starter):
    account = Account(site)
    with started_by(starter, *site.flags) as manager:
        with visit(manager, account, width=800, height=600, locale="de-DE") as box:
            account.log_in(box)
            save(box, "headless")
        with manager.create(kind="shell", snapshot="headless") as box:
            box.output("! ls /etc/chromium/policies/managed/* .config/*/Singleton*")
            save(box, "shell")
        with visit(manager, account, "desktop", snapshot="shell") as box:
            account.assert_logged_in(box)
            assert value_of(box, "[navigator.language, outerWidth]") == ["en-US", 1280]
            assert len(box.call("browser.tabs")["tabs"]) == 1

            # The browser's own file has the cookie once it has been closed.
            box.call("browser.restart")
            box.call("browser.navigate", url=account.url)
            value_of(box, "document.cookie = 'lasting=; Max-Age=0'; localStorage.clear()")
            save(box, "desktop")
        with visit(manager, account, snapshot="desktop") as box:
            assert "lasting" not in account.sent_cookies()
            assert value_of(box, "load()") == {"local": None, "indexed": account.token}


def test_cookies_keep_their_attributes(manager, site):
    cookies = [
        "host=1",
        "domain=1; Domain=site.test; Path=/deep; Priority=High; Max-Age=9000",
        "__Host-strict=1; Secure; Path=/; SameSite=Strict",
        "part=1; Secure; SameSite=None; Partitioned",
        'odd="ü, \\\\ ="',
        "nameless",
    ]
    site.add("/set", "")
    with manager.create(kind="headless", allow=[site.name], url="https://site.test/set") as box:
        for cookie in cookies:
            value_of(box, f"document.cookie = `{cookie}`")
        box.call("exec.start", command="python3 -m http.server 8000")
        box.output("until curl -so /dev/null localhost:8000; do sleep 0.05; done")
        box.call("browser.navigate", url="http://localhost:8000/")
        value_of(box, "document.cookie = 'local=1; Secure'")
        before = all_cookies(box)
        assert len(before) == len(cookies) + 1
        save(box, "cookies")
    with manager.create(kind="headless", snapshot="cookies") as box:
        after = all_cookies(box)
    for found in before, after:
        del found["local"]["sourceScheme"]
        found["domain"]["expires"] = round(found["domain"]["expires"])
    assert after == before


def test_following_the_cookies_costs_an_idle_browser_nothing(manager, site):
    """A look would bring the copy back."""
    account = Account(site)
    copy = "~/.config/*/deskbox-cookies.json"
    with visit(manager, account) as box:
        account.log_in(box)
        box.output(f"until grep -qs lasting {copy}; do sleep 0.1; done")
        eventually(lambda: box.run(f"rm {copy}; sleep 2; test ! -e {copy}")["exit_code"] == 0)
        box.call("browser.navigate", url=account.url)
        box.output(f"until test -e {copy}; do sleep 0.1; done")


def test_one_bad_cookie_costs_no_other(manager, site):
    account = Account(site)
    with visit(manager, account) as box:
        account.log_in(box)
        save(box, "spoilt")
    copy = next(files_of(manager, "spoilt").glob("home/agent/.config/*/deskbox-cookies.json"))
    copy.write_text('[{"name": "no domain"},' + copy.read_text()[1:])
    with visit(manager, account, snapshot="spoilt") as box:
        account.assert_logged_in(box)


@pytest.mark.parametrize("trouble", ["alert('Welcome')", "for (;;);"])
def test_a_page_that_does_not_answer(manager, site, trouble):
    account = Account(site)
    with visit(manager, account) as box:
        account.log_in(box)
        value_of(box, f"void setTimeout(() => {{ {trouble} }})")
        assert "warning" not in save(box, "stuck", replace=True)
    with visit(manager, account, snapshot="stuck") as box:
        account.assert_logged_in(box)


def test_a_browser_that_hangs(manager, site):
    account = Account(site)
    with visit(manager, account) as box:
        account.log_in(box)
        time.sleep(SETTLE_S)
        box.output("kill -STOP $(pgrep --oldest --exact chromium)")
        assert "cookies" in save(box, "hung")["warning"]
    with visit(manager, account, snapshot="hung") as box:
        account.assert_logged_in(box)


@pytest.mark.skipif(not IS_ROOT, reason="needs a freezer")
def test_a_paused_browser(manager, site):
    account = Account(site)
    with visit(manager, account, "desktop") as box:
        account.log_in(box)
        time.sleep(SETTLE_S)
        box.call("session.pause")
        save(box, "paused")
        assert box.call("session.get")["state"] == "paused"
        box.call("session.resume")
        assert value_of(box, "localStorage.token") == account.token
    with visit(manager, account, snapshot="paused") as box:
        account.assert_logged_in(box)
