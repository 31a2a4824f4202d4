"""Fills in a form with Playwright, in the browser that is on a session's screen.

Needs a running manager, and `pip install './clients/python[playwright]'`.
"""

from pathlib import Path

from deskbox import Deskbox

with Deskbox().create() as box:
    print("Watch at", box.watch_url)
    box.upload(Path(__file__).with_name("form.html"))

    with box.page() as page:
        page.goto("file:///home/agent/form.html")
        page.get_by_label("Name").fill("Ada Lovelace")
        page.get_by_label("Email").fill("ada@example.com")
        page.get_by_role("button", name="Sign").click()
        print("Signed:", ", ".join(page.locator("dd").all_inner_texts()))

    # The same browser as an agent sees it: the whole screen, once that has settled.
    print("Saved", box.step([]).save("signed.png"))
