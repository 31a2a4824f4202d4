#include "session/guest/resize.h"

#include "common/field.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/spawn.h"
#include "session/guest/child.h"
#include "session/guest/user.h"
#include "session/guest/xfollow.h"
#include "session/guest/xsize.h"

#define SERVER_TIMEOUT_MS 3000

struct size {
	int width;
	int height;
};

static struct {
	struct size size;
	struct timer *deadline; /* NULL in a session with no screen. */

	/* While a resize is under way. */
	struct peer_call *call;
	struct size wanted;
	struct child *child;
} resize;

int resize_new_server(void)
{
	return xsize_begin(resize.size.width, resize.size.height);
}

/* Its exit status is an errno. */
static int run_child(void *context)
{
	int fds[] = { -1, -1, -1 };

	(void)context;
	if (spawn_arrange(fds, ARRAY_SIZE(fds), NULL) < 0 ||
	    close_range(ARRAY_SIZE(fds), ~0U, 0) < 0 || user_become(&user_agent) < 0)
		return EPERM;
	return -xsize_change(resize.wanted.width, resize.wanted.height);
}

static void on_child_exit(int exit_code, void *context)
{
	struct peer_call *call = take_ptr(&resize.call);

	(void)context;
	timer_stop(resize.deadline);
	resize.child = NULL;

	if (exit_code == 0) {
		resize.size = resize.wanted;
		peer_reply(call, NULL);
	} else if (exit_code == ECONNREFUSED) {
		peer_fail(call, FAULT_INTERNAL,
			  "The session's X server is not running; try again in a moment.");
	} else {
		peer_fail(call, FAULT_INTERNAL,
			  "The session's X server did not take the new size (status %d): the "
			  "session may be out of memory.",
			  exit_code);
	}
}

static void on_deadline(void *context)
{
	(void)context;
	child_kill(take_ptr(&resize.child));
	peer_fail(take_ptr(&resize.call), FAULT_TIMEOUT,
		  "The session's X server did not answer in time.");
}

void resize_on_call(struct peer_call *call, void *context)
{
	struct fault fault;

	(void)context;
	if (!resize.deadline) {
		peer_fail(call, FAULT_UNSUPPORTED, "The session has no screen.");
		return;
	}
	if (resize.call) {
		peer_fail(call, FAULT_CAPACITY, "The screen is being resized already; try again.");
		return;
	}

	resize.wanted = (struct size){ (int)field_integer(call->params, "width"),
				       (int)field_integer(call->params, "height") };

	int r = child_start(run_child, on_child_exit, NULL, &resize.child);
	if (r < 0) {
		child_fault(&fault, r, "the resizing");
		peer_fail_with(call, &fault);
		return;
	}
	resize.call = call;
	timer_start(resize.deadline, SERVER_TIMEOUT_MS + XFOLLOW_TIMEOUT_MS);
}

void resize_init(int width, int height)
{
	resize.size = (struct size){ width, height };
	resize.deadline = timer_new(on_deadline, NULL);
}
