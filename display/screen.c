#include "display/screen.h"

#include "common/own.h"
#include "display/strips.h"

struct screen {
	struct xlink *link;
	struct capture *capture;
	struct strips *strips;
};

typedef void answer_fn(struct screen *screen, struct peer_call *call);

/* A call that is waiting for the link to open. */
struct request {
	struct screen *screen;
	struct peer_call *call;
	answer_fn *answer;
};

static void on_link_ready(const struct fault *fault, void *context)
{
	AUTO_FREE struct request *request = context;

	if (fault)
		peer_fail_with(request->call, fault);
	else
		request->answer(request->screen, request->call);
}

static void answer_when_linked(struct screen *screen, struct peer_call *call, answer_fn *answer)
{
	struct request *request = must_alloc(sizeof(*request));

	*request = (struct request){ screen, call, answer };
	xlink_need(screen->link, on_link_ready, request);
}

static void answer_size(struct screen *screen, struct peer_call *call)
{
	const struct xsetup *setup = xlink_setup(screen->link);

	peer_reply(call, json_pack("{si si}", "width", setup->width, "height", setup->height));
}

void screen_tell_size(struct screen *screen, struct peer_call *call)
{
	answer_when_linked(screen, call, answer_size);
}

static void answer_shot(struct screen *screen, struct peer_call *call)
{
	const struct canvas *canvas = capture_canvas(screen->capture);
	const struct buffer *png;
	struct fault fault;

	if (capture_refresh(screen->capture, &fault) < 0) {
		peer_fail_with(call, &fault);
		return;
	}

	int r = strips_encode(screen->strips, canvas, &png);
	if (r < 0) {
		fault_errno(&fault, r, "Cannot encode the screenshot");
		peer_fail_with(call, &fault);
		return;
	}

	json_t *result = json_pack("{ss si si}", "format", "png", "width", canvas->width, "height",
				   canvas->height);
	peer_reply_data(call, result, png->data, png->size);
}

void screen_shoot(struct screen *screen, struct peer_call *call)
{
	answer_when_linked(screen, call, answer_shot);
}

struct screen *screen_new(struct xlink *link, struct capture *capture)
{
	struct screen *screen = must_alloc(sizeof(*screen));

	*screen = (struct screen){ link, capture, strips_new() };
	return screen;
}
