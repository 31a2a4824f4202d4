"""Finding things in screenshots."""

from PIL import Image, ImageChops


def find_colour(image, colour):
    """The box (left, top, right, bottom) around all pixels of exactly that colour, or None."""
    red, green, blue = ImageChops.difference(image, Image.new("RGB", image.size, colour)).split()
    different = ImageChops.lighter(ImageChops.lighter(red, green), blue)
    return different.point(lambda value: 0 if value else 255).getbbox()


def centre_of(image, colour):
    """The parameters x and y of the middle of what has that colour."""
    box = find_colour(image, colour)
    assert box, f"nothing on the screen has the colour {colour}"
    return {"x": (box[0] + box[2]) // 2, "y": (box[1] + box[3]) // 2}
