"""Times Playwright's ARIA snapshot, in a headless Chromium with its sandbox on.

bench_read.py runs it as a program, with its settings as JSON in the first argument.
"""

import json
import sys
import time

from playwright.sync_api import sync_playwright

SETTINGS = json.loads(sys.argv[1])

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(
        executable_path="/usr/lib/chromium/chromium",
        chromium_sandbox=True,
        args=[f"--host-resolver-rules={SETTINGS['host_rule']}", "--disable-gpu"],
    )
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.goto(SETTINGS["url"])
    times = []
    for _ in range(SETTINGS["rounds"]):
        start = time.perf_counter()
        text = page.locator("body").aria_snapshot()
        times.append((time.perf_counter() - start) * 1000)
    print(json.dumps([times, len(text)]))
