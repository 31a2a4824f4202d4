#include "display/xsetup.h"

#include <errno.h>

#include "common/limits.h"

/* The part of the setup that its length does not count. */
#define HEADER_SIZE 8

#define KEYCODE_MIN 8

/* libxcb 1.15 fails an assertion when it runs out of ids under an odd mask. */
#define ID_MASK_NEEDED 0xffffU

bool xsetup_size_is_valid(int width, int height)
{
	return width > 0 && width <= SCREEN_WIDTH_MAX && height > 0 && height <= SCREEN_HEIGHT_MAX;
}

static bool has_32_bit_pixels(const xcb_format_t *formats, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (formats[i].depth == XSETUP_DEPTH)
			return formats[i].bits_per_pixel == 32;
	return false;
}

int xsetup_parse(const xcb_setup_t *setup, struct xsetup *ret)
{
	const uint8_t *bytes = (const uint8_t *)setup;
	size_t size = HEADER_SIZE + (size_t)setup->length * 4;

	if (size < sizeof(*setup))
		return -EPROTO;

	size_t formats_at = sizeof(*setup) + ((size_t)setup->vendor_len + 3) / 4 * 4;
	size_t screen_at = formats_at + setup->pixmap_formats_len * sizeof(xcb_format_t);
	if (setup->roots_len == 0 || screen_at + sizeof(xcb_screen_t) > size)
		return -EPROTO;

	const xcb_screen_t *screen = (const xcb_screen_t *)(bytes + screen_at);
	if (screen->root_depth != XSETUP_DEPTH ||
	    setup->image_byte_order != XCB_IMAGE_ORDER_LSB_FIRST ||
	    !has_32_bit_pixels((const xcb_format_t *)(bytes + formats_at),
			       setup->pixmap_formats_len) ||
	    !xsetup_size_is_valid(screen->width_in_pixels, screen->height_in_pixels) ||
	    (setup->resource_id_mask & ID_MASK_NEEDED) != ID_MASK_NEEDED ||
	    setup->min_keycode < KEYCODE_MIN || setup->min_keycode > setup->max_keycode)
		return -EPROTO;

	*ret = (struct xsetup){
		.root = screen->root,
		.width = screen->width_in_pixels,
		.height = screen->height_in_pixels,
		.first_keycode = setup->min_keycode,
		.last_keycode = setup->max_keycode,
	};
	return 0;
}
