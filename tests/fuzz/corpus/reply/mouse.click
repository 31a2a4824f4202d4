mouse.click
{"x":1,"y":2}
