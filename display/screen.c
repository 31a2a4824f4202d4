#include "display/screen.h"

#include "common/own.h"
#include "display/camera.h"

struct screen {
	struct xlink *link;
	struct camera *camera;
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
	struct shot shot;
	struct fault fault;

	if (camera_shoot(screen->camera, call->params, &shot, &fault) < 0) {
		peer_fail_with(call, &fault);
		return;
	}

	json_t *result = json_pack("{ss si si}", "format", shot.format, "width", shot.width,
				   "height", shot.height);
	peer_reply_data(call, result, shot.image->data, shot.image->size);
}

void screen_shoot(struct screen *screen, struct peer_call *call)
{
	answer_when_linked(screen, call, answer_shot);
}

struct screen *screen_new(struct xlink *link, struct capture *capture)
{
	struct screen *screen = must_alloc(sizeof(*screen));

	*screen = (struct screen){ link, camera_new(link, capture) };
	return screen;
}
