#include "display/audience.h"

#include <assert.h>
#include <sys/param.h>

#include "common/own.h"
#include "display/viewer.h"

#define BITS_PER_CHANNEL 8
#define CHANNELS 3

struct audience {
	const struct canvas *canvas;
	uint64_t version; /* Of the canvas, as far as the library has been told. */
	rfbScreenInfoPtr screen;
	struct tight *tight;

	struct viewer *viewers[AUDIENCE_MAX];
	size_t size;
};

/* The library's own choice has red in the low byte, and it goes back to that at each resize. */
static void set_pixel_format(rfbScreenInfoPtr screen)
{
	screen->depth = screen->serverFormat.depth = CHANNELS * BITS_PER_CHANNEL;
	screen->serverFormat.redShift = 2 * BITS_PER_CHANNEL;
	screen->serverFormat.blueShift = 0;
}

/* rfbInitServer is never called. All that it does is listen on port 5900, with no password. */
struct audience *audience_new(const struct canvas *canvas)
{
	rfbLogEnable(FALSE);

	rfbScreenInfoPtr screen = rfbGetScreen(NULL, NULL, canvas->width, canvas->height,
					       BITS_PER_CHANNEL, CHANNELS, sizeof(uint32_t));
	if (!screen)
		return NULL;

	set_pixel_format(screen);
	screen->frameBuffer = (char *)canvas->pixels;
	screen->desktopName = "deskbox";
	screen->alwaysShared = TRUE; /* Or one viewer could ask to have the others closed. */
	screen->deferUpdateTime = 0;
	screen->cursor = NULL; /* Or the library draws its own into the frame. */

	struct audience *audience = must_alloc(sizeof(*audience));
	audience->canvas = canvas;
	audience->version = canvas->version;
	audience->screen = screen;
	audience->tight = tight_new(canvas);
	return audience;
}

/* The last viewer takes its place, so loops that drop go backwards. */
static void drop(struct audience *audience, size_t index)
{
	viewer_free(audience->viewers[index]);
	audience->viewers[index] = audience->viewers[--audience->size];
}

void audience_free(struct audience *audience)
{
	if (!audience)
		return;
	while (audience->size > 0)
		drop(audience, 0);
	rfbScreenCleanup(audience->screen);
	tight_free(audience->tight);
	free(audience);
}

int audience_add(struct audience *audience, int fd, struct seat *seat, uint64_t now_ms)
{
	assert(audience->size < AUDIENCE_MAX);

	int r = viewer_new(audience->screen, fd, seat, now_ms, &audience->viewers[audience->size]);
	if (r == 0)
		audience->size++;
	return r;
}

size_t audience_size(const struct audience *audience)
{
	return audience->size;
}

static void follow_resize(struct audience *audience)
{
	const struct canvas *canvas = audience->canvas;

	rfbNewFramebuffer(audience->screen, (char *)canvas->pixels, canvas->width, canvas->height,
			  BITS_PER_CHANNEL, CHANNELS, sizeof(uint32_t));
	set_pixel_format(audience->screen);

	for (size_t i = audience->size; i-- > 0;)
		if (viewer_follow_resize(audience->viewers[i]) < 0)
			drop(audience, i);
}

void audience_follow_canvas(struct audience *audience)
{
	const struct canvas *canvas = audience->canvas;
	rfbScreenInfoPtr screen = audience->screen;

	if (canvas->width != screen->width || canvas->height != screen->height)
		follow_resize(audience);

	for (struct rect change = { 0 }; canvas_next_change(canvas, audience->version, &change);)
		rfbMarkRectAsModified(screen, change.x, change.y, change.x + change.width,
				      change.y + change.height);
	audience->version = canvas->version;
}

uint64_t audience_poll(const struct audience *audience, struct pollfd *ret_fds)
{
	uint64_t deadline_ms = UINT64_MAX;

	for (size_t i = 0; i < audience->size; i++) {
		ret_fds[i] = viewer_poll(audience->viewers[i]);
		deadline_ms = MIN(deadline_ms, viewer_deadline_ms(audience->viewers[i]));
		deadline_ms = MIN(deadline_ms, viewer_rest_end_ms(audience->viewers[i]));
	}
	return deadline_ms;
}

void audience_exchange(struct audience *audience, uint64_t now_ms)
{
	for (size_t i = audience->size; i-- > 0;)
		if (viewer_exchange(audience->viewers[i], now_ms) < 0)
			drop(audience, i);
}

bool audience_is_waiting(const struct audience *audience)
{
	for (size_t i = 0; i < audience->size; i++)
		if (viewer_is_waiting(audience->viewers[i]))
			return true;
	return false;
}

void audience_update(struct audience *audience, uint64_t now_ms)
{
	for (size_t i = audience->size; i-- > 0;)
		if (viewer_update(audience->viewers[i], audience->tight, audience->size, now_ms) <
		    0)
			drop(audience, i);
}
