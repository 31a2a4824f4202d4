"""Analyses a CSV file in a session with no network, and brings back a chart.

Needs a running manager, and `pip install ./clients/python`.
"""

import sys
from pathlib import Path

from deskbox import Deskbox

HERE = Path(__file__).parent

with Deskbox().create(kind="headless", width=800, height=340) as box:
    box.upload(sys.argv[1] if len(sys.argv) > 1 else HERE / "sales.csv", "/home/agent/data.csv")
    box.upload(HERE / "csv_analysis.py")  # In place of code that a model has written.

    done = box.exec.run("python csv_analysis.py <data.csv >chart.html")
    if done.exit_code != 0:
        sys.exit(f"The analysis failed:\n{done.stderr}")

    # The page is not trusted either, so it stays inside and only its pixels come out.
    box.browser.navigate("file:///home/agent/chart.html")
    print("Saved", box.browser.shot(full_page=True).save("chart.png"))
