"""Pages for the tests of the methods that read and use elements."""

import itertools
import json
import re

import pytest

from harness.client import RpcError

# tell(value) reaches Pages.told(), from any frame. Each waits for the last, to keep the order.
PRELUDE = """<!doctype html><meta charset=utf-8><script>
let telling = Promise.resolve();
const tell = (value) => {
    const request = { method: "POST", body: JSON.stringify(value), mode: "no-cors" };
    telling = telling.then(() => fetch("http://site.test/told", request));
};
</script>"""

numbers = itertools.count()


def publish(site, html):
    return site.add(f"/page{next(numbers)}", PRELUDE + html)


def frame(site, html, attributes=""):
    return f'<iframe src="{publish(site, html)}" {attributes}></iframe>'


class Pages:
    """A session, and the site that it shows pages of."""

    def __init__(self, session, site):
        self.session = session
        self.site = site

    def call(self, name, /, **params):
        return self.session.call(f"browser.{name}", **params)

    def show(self, html):
        self.call("navigate", url=publish(self.site, html))

    def read(self, **params):
        return self.call("read", **params)["text"]

    def outline(self, **params):
        """The lines of the whole tree, with the refs' numbers left out."""
        return re.sub(r"\[ref_\d+]", "[ref]", self.read(**{"filter": "all"} | params)).split("\n")

    def ref(self, name):
        text = self.read(filter="all")
        found = re.search(rf'"{re.escape(name)}" \[(ref_\d+)]', text)
        assert found, text
        return found[1]

    def find(self, query):
        return self.call("find", query=query)["matches"]

    def told(self):
        return json.loads(self.site.next_post().body)

    def failure(self, name, /, **params):
        with pytest.raises(RpcError) as caught:
            self.call(name, **params)
        return caught.value
