"""Three kinds of page, made from a seed. The key s changes one small box, and f the whole page."""

import io
import random

from PIL import Image, ImageChops, ImageFilter

CONTROLS = """<div id=box style="position: fixed; left: 20px; top: 20px; width: 24px; height: 24px;
background: black"></div><script>
let presses = 0;
addEventListener("keydown", event => {
    presses++;
    if (event.key == "s") box.style.background = `hsl(${presses * 47}, 80%, 50%)`;
    if (event.key == "f") scrollTo(0, presses % 7 * 9);
});
</script>"""


def words(rng, count):
    """Drawn from a small vocabulary, the commonest most often, as in real prose."""
    letters = random.Random(0)
    vocabulary = [
        "".join(letters.choices("eeetttaaooiinnsshrrdlcumwfgypbv", k=letters.randint(2, 9)))
        for _ in range(2000)
    ]
    return " ".join(rng.choices(vocabulary, [1 / (i + 1) for i in range(2000)], k=count))


def text_page():
    rng = random.Random(1)
    sections = (f"<h3>{words(rng, 5)}</h3><p>{words(rng, 220)}</p>" for _ in range(70))
    return "<body style='font: 16px/1.5 sans-serif; margin: 0 60px'>" + "".join(sections)


def card(rng):
    hue = rng.randrange(360)
    points = " ".join(f"{x},{rng.randint(10, 70)}" for x in range(0, 281, 8))
    rows = "".join(
        f"<tr><td>{words(rng, 2)}<td align=right>{rng.randint(100, 99999):,}" for _ in range(3)
    )
    return f"""<div style="background: white; border-radius: 10px; padding: 10px; width: 280px;
box-shadow: 0 2px 8px #0003"><b>{words(rng, 3)}</b><svg width=280 height=80>
<polygon points="0,80 {points} 280,80" fill="hsl({hue} 70% 85%)" stroke="hsl({hue} 70% 40%)"/>
</svg><table width=100%>{rows}</table></div>"""


def dashboard_page():
    rng = random.Random(2)
    style = "font: 13px sans-serif; background: #eef1f6; display: flex; flex-wrap: wrap; gap: 12px"
    return f"<body style='{style}'>" + "".join(card(rng) for _ in range(180))


def photo():
    """Noise at several scales, which compresses about as a photograph does."""
    rng = random.Random(3)
    size = 1920, 1200
    image = Image.new("RGB", size)
    for scale, weight in (240, 1), (60, 0.4), (15, 0.2), (4, 0.1), (2, 0.05):
        small = size[0] // scale, size[1] // scale
        noise = Image.frombytes("RGB", small, rng.randbytes(small[0] * small[1] * 3))
        image = ImageChops.blend(image, noise.resize(size, Image.BICUBIC), weight)
    encoded = io.BytesIO()
    image.filter(ImageFilter.SMOOTH).save(encoded, "JPEG", quality=90)
    return encoded.getvalue()


def publish(site):
    """Returns the URL of each page by its name."""
    jpeg = photo()
    site.add("/photo.jpg", lambda r: r.respond(jpeg, headers={"Content-Type": "image/jpeg"}))
    bodies = {
        "text": text_page(),
        "dashboard": dashboard_page(),
        "photo": "<body style='height: 3000px; background: url(photo.jpg)'>",
    }
    return {
        name: site.add(f"/{name}", f"<!doctype html>{body}{CONTROLS}")
        for name, body in bodies.items()
    }
