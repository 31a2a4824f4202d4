"""A manager's /metrics."""

from harness.web import fetch


def scrape(manager):
    """Maps each sample's name and labels, without `deskbox_` and quotes, to its value."""
    response = fetch(f"{manager.url}/metrics", token=manager.token)
    assert response.status == 200
    lines = [line for line in response.content.decode().splitlines() if not line.startswith("#")]
    samples = dict(line.removeprefix("deskbox_").replace('"', "").split() for line in lines)
    assert len(samples) == len(lines)
    return {name: float(value) for name, value in samples.items()}
