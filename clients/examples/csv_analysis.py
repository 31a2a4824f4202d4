"""Runs inside the session of csv_chart.py: sums a CSV's last column by its first, as a web page."""

import csv
import html
import sys
from collections import defaultdict

STYLE = """
body { margin: 32px 40px; font: 18px sans-serif; color: #191c24 }
table { width: 100%; border-spacing: 8px 16px; white-space: nowrap }
td { text-align: right }
td:last-child { width: 100% }
div { height: 36px; background: #4f46e5 }
"""

header, *rows = filter(None, csv.reader(sys.stdin))
totals: defaultdict[str, float] = defaultdict(float)
for row in rows:
    totals[row[0]] += float(row[-1])

print(f'<!doctype html><meta charset="utf-8"><style>{STYLE}</style>')
print(f"<h2>{html.escape(f'Total {header[-1]} by {header[0]}')}</h2><table>")
largest = max(totals.values()) or 1
for name, total in sorted(totals.items(), key=lambda item: -item[1]):
    bar = f'<div style="width: {max(total, 0) / largest:.1%}"></div>'
    print(f"<tr><td>{html.escape(name)}<td>{total:,.10g}<td>{bar}")
print("</table>")
