"""browser.read of a whole page, uncut, beside Playwright's ARIA snapshot."""

from bench_shots_browsers import host_rule, peer_home, run_peer
from light import LightClient
from measure import heading, row, time_call

ROUNDS = 9

# 20 elements.
PRODUCT = """<article><h2>Product {i}</h2><div><img src=data:, alt="Photo of product {i}">
<p>A short account of product {i}, with <b>one</b> word in bold.</p></div>
<ul><li><a href=/products/{i}>Details</a><li><a href=/reviews/{i}><span>Reviews</span></a></ul>
<table><tbody><tr><td>Price<td>{i}.99</table><label>Amount <input value=1></label>
<button>Add to basket</button></article>"""


def time_reads(client):
    times = []
    for _ in range(ROUNDS):
        took, (result, _) = time_call(
            lambda: client.call("browser.read", filter="all", max_chars=300000)
        )
        assert not result["truncated"]
        times.append(took)
    return times, len(result["text"])


def run(manager, site, urls):
    heading("browser.read of the whole page")
    with peer_home() as home:
        for count in (1000, 10000):
            products = "".join(PRODUCT.format(i=i) for i in range(count // 20))
            url = site.add(f"/shop{count}", f"<!doctype html><title>Shop</title>{products}")
            with manager.create(kind="headless", url=url, allow=[site.name]) as box:
                ours, length = time_reads(LightClient(box))
            settings = {"url": url, "host_rule": host_rule(site), "rounds": ROUNDS}
            theirs, peer_length = run_peer("read_peer.py", settings, home)
            note = f"{length:,} characters against {peer_length:,}"
            row(f"{count:,} elements", ours, "Playwright's `aria_snapshot`", theirs, note)
