#include "display/sprite.h"

#include <string.h>
#include <sys/param.h>
#include <xcb/xfixes.h>

#include "common/own.h"
#include "display/cursor.h"

/* No event tells when a program in the session has moved the pointer. */
#define LOOK_AGAIN_MS 500

struct sprite {
	struct xlink *link;
	struct xlink_listener listener;
	struct timer *look_again;
	loop_fn *on_change;
	void *context;

	int shape_event; /* 0 until this connection has asked for it. */
	struct cursor cursor;
	bool is_current;
	struct rect drawn;
};

static void forget(void *context)
{
	struct sprite *sprite = context;

	sprite->is_current = false;
	sprite->on_change(sprite->context);
}

static void on_event(const xcb_generic_event_t *event, void *context)
{
	struct sprite *sprite = context;

	if (sprite->shape_event != 0 && event->response_type == sprite->shape_event)
		forget(sprite);
}

static void on_close(void *context)
{
	struct sprite *sprite = context;

	sprite->shape_event = 0;
	forget(sprite);
}

static int follow_shape(struct sprite *sprite, struct fault *fault)
{
	struct xlink *link = sprite->link;

	xlink_enter(link);

	int first_event = xlink_require(link, &xcb_xfixes_id);
	if (first_event >= 0) {
		sprite->shape_event = first_event + XCB_XFIXES_CURSOR_NOTIFY;
		xcb_xfixes_select_cursor_input(xlink_connection(link), xlink_setup(link)->root,
					       XCB_XFIXES_CURSOR_NOTIFY_MASK_DISPLAY_CURSOR);
	}
	return xlink_leave(link, MIN(first_event, 0), fault);
}

static int look(struct sprite *sprite)
{
	struct fault unreported;

	int r = sprite->shape_event != 0 ? 0 : follow_shape(sprite, &unreported);
	if (r < 0)
		return r;

	/* Set first, since the news of a change may come with the answer. */
	sprite->is_current = true;
	timer_start(sprite->look_again, LOOK_AGAIN_MS);
	cursor_finish(&sprite->cursor);
	return cursor_fetch(sprite->link, &sprite->cursor, &unreported);
}

/* Makes that area of copy the screen with the cursor over it. */
static int compose(struct canvas *copy, const struct canvas *screen, const struct cursor *cursor,
		   struct rect area)
{
	size_t width = (size_t)area.width;

	if (width == 0)
		return 0;

	AUTO_FREE uint32_t *pixels = malloc(width * (size_t)area.height * sizeof(*pixels));
	if (!pixels)
		return -ENOMEM;

	for (int y = 0; y < area.height; y++)
		memcpy(pixels + (size_t)y * width, canvas_row(screen, area.y + y) + area.x,
		       width * sizeof(*pixels));
	cursor_draw(cursor, area, pixels);
	canvas_update(copy, area, pixels, width);
	return 0;
}

int sprite_draw(struct sprite *sprite, struct canvas *copy, const struct canvas *screen)
{
	int r = sprite->is_current ? 0 : look(sprite);
	if (r == 0)
		r = compose(copy, screen, &sprite->cursor,
			    rect_clip(sprite->drawn, screen->width, screen->height));
	if (r < 0)
		return r;

	sprite->drawn = rect_clip(sprite->cursor.area, screen->width, screen->height);
	return compose(copy, screen, &sprite->cursor, sprite->drawn);
}

struct sprite *sprite_new(struct xlink *link, loop_fn *on_change, void *context)
{
	struct sprite *sprite = must_alloc(sizeof(*sprite));

	*sprite = (struct sprite){
		.link = link,
		.listener = { .on_event = on_event,
			      .on_motion = forget,
			      .on_close = on_close,
			      .context = sprite },
		.look_again = timer_new(forget, sprite),
		.on_change = on_change,
		.context = context,
	};
	xlink_listen(link, &sprite->listener);
	return sprite;
}
