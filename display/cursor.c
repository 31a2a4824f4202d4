#include "display/cursor.h"

#include <sys/param.h>
#include <xcb/xfixes.h>

#include "common/own.h"

static int fetch(xcb_connection_t *x, struct cursor *ret)
{
	AUTO_FREE xcb_xfixes_get_cursor_image_reply_t *reply =
		xcb_xfixes_get_cursor_image_reply(x, xcb_xfixes_get_cursor_image(x), NULL);

	/* The server answers with an error while there is no cursor. */
	if (!reply) {
		*ret = (struct cursor){ 0 };
		return 0;
	}
	if ((size_t)reply->width * reply->height > reply->length)
		return -EPROTO;

	*ret = (struct cursor){
		.area = { reply->x - reply->xhot, reply->y - reply->yhot, reply->width,
			  reply->height },
		.hot_x = reply->xhot,
		.hot_y = reply->yhot,
		.pixels = xcb_xfixes_get_cursor_image_cursor_image(reply),
	};
	ret->memory = take_ptr(&reply);
	return 0;
}

int cursor_fetch(struct xlink *link, struct cursor *ret, struct fault *fault)
{
	xlink_enter(link);
	return xlink_leave(link, fetch(xlink_connection(link), ret), fault);
}

void cursor_finish(struct cursor *cursor)
{
	free(cursor->memory);
	*cursor = (struct cursor){ 0 };
}

static uint32_t blend(uint32_t over, uint32_t under)
{
	uint32_t transparency = 255 - (over >> 24);
	uint32_t pixel = 0;

	for (int shift = 0; shift < 24; shift += 8) {
		uint32_t showing = ((under >> shift & 0xff) * transparency + 127) / 255;

		pixel |= MIN((over >> shift & 0xff) + showing, 255) << shift;
	}
	return pixel;
}

void cursor_draw(const struct cursor *cursor, struct rect part, uint32_t *pixels)
{
	struct rect area = cursor->area;
	int right = MIN(area.x + area.width, part.x + part.width);
	int bottom = MIN(area.y + area.height, part.y + part.height);

	for (int y = MAX(area.y, part.y); y < bottom; y++) {
		const uint32_t *over = cursor->pixels + (ptrdiff_t)(y - area.y) * area.width;
		uint32_t *under = pixels + (ptrdiff_t)(y - part.y) * part.width;

		for (int x = MAX(area.x, part.x); x < right; x++)
			under[x - part.x] = blend(over[x - area.x], under[x - part.x]);
	}
}
