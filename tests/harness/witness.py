"""A page that says what input has reached it, for tests of what a model's action really does."""

import io

from PIL import Image

from harness.browsing import await_value, value_of
from harness.pixels import find_colour

MARK = (0xFF, 0xE0, 0xC0)

# A field at the top of the window, a mark below it, and room to scroll. Events are in pixels of
# the screen. With `mute`, keys are only recorded, so that none closes or reloads anything.
PAGE = """<!doctype html>
<body style="margin: 0; width: 9000px; height: 9000px; user-select: none">
<textarea id="field" spellcheck="false" style="position: fixed; top: 0; left: 0; width: 100%;
  height: 200px; caret-color: transparent"></textarea>
<div style="position: fixed; left: 600px; top: 400px; padding: 20px; background: #ffe0c0"></div>
<script>
var events = [], moved, wheel, mute;
const held = e => ["ctrl", "alt", "shift", "meta"].filter(name => e[name + "Key"]);
const place = e => [e.screenX, e.screenY, ...held(e)];
onkeydown = e => {
  if (!e.repeat) events.push([...held(e), e.key].join("+"));
  if (mute) e.preventDefault();
};
onmousedown = e => events.push(["down", e.button, e.detail, ...place(e)]);
onmouseup = e => { events.push(["up", e.button, ...place(e)]); e.preventDefault(); };
onmousemove = e => { moved = place(e); };
addEventListener("wheel", e => { wheel = place(e); }, { passive: false });
oncontextmenu = onauxclick = e => e.preventDefault();
function reset() {
  events = [], moved = wheel = null, mute = false, field.value = "";
  field.blur();
  scrollTo(3000, 3000);
  return new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
}
</script>
"""


class Witness:
    """Puts the page, with nothing recorded yet, in front in a session that may reach `site`."""

    def __init__(self, session, site):
        self.session = session
        self.url = site.add("/witness", PAGE)
        if self.eval("location.href") != self.url:
            session.call("browser.navigate", url=self.url)
        self.eval("reset()")

    def eval(self, expression):
        return value_of(self.session, expression)

    def sees(self, expression, wanted):
        await_value(self.session, expression, wanted)

    def sees_scroll(self, dx, dy):
        self.sees("[scrollX - 3000, scrollY - 3000]", [dx, dy])

    def sees_nothing(self):
        """A key sent now is the first thing to arrive."""
        self.session.call("keyboard.press", keys="F9")
        self.sees("events", ["F9"])


def decoded(data):
    return Image.open(io.BytesIO(data))


def mark_in(picture):
    """The middle of the page's mark in a picture."""
    left, top, right, bottom = find_colour(picture.convert("RGB"), MARK)
    return (left + right) // 2, (top + bottom) // 2
