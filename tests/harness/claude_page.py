"""The page on which Claude's computer tool is tried."""

# The mark is at 1200,600 of the screen.
PAGE = """<!doctype html>
<body style="margin: 0; height: 9000px; width: 9000px; user-select: none">
<textarea id="field" style="position: fixed; top: 0; width: 300px; height: 200px"></textarea>
<div id="mark" style="position: fixed; width: 300px; height: 150px; background: #ff0080"></div>
<script>
let seen = [], keys = [];
const held = e => ["ctrl", "shift", "alt"].filter(key => e[key + "Key"]).join("+");
onmousedown = onmouseup = e => {
  seen.push([e.type, e.screenX, e.screenY, e.button, e.detail, held(e)]);
  if (e.target != field) e.preventDefault();
};
addEventListener("wheel", e => {
  seen.push([e.type, e.screenX, e.screenY, e.wheelDeltaX, e.wheelDeltaY, held(e)]);
  e.preventDefault();
}, { passive: false });
onkeydown = onkeyup = e => { if (!e.repeat) keys.push([e.type, e.key, e.timeStamp]); };
onmousemove = e => {
  mark.style.left = `${1200 - e.screenX + e.clientX}px`;
  mark.style.top = `${600 - e.screenY + e.clientY}px`;
};
oncontextmenu = e => e.preventDefault();
</script>
"""
