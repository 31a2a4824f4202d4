/*
 * The display worker: one session's screenshots, mouse, keyboard and VNC.
 *
 * It trusts the keeper, which connects it to the X server, and the manager, which has checked who
 * is calling and the types and fixed ranges of the parameters. It does not trust the X server,
 * which runs inside the session, or VNC viewers. Before it reads a byte from either it has given up
 * the file system, the network and all but a few system calls.
 */
#include <sys/resource.h>

#include "common/limits.h"
#include "common/log.h"
#include "common/own.h"
#include "common/service.h"
#include "common/worker.h"
#include "display/filter.h"
#include "display/input.h"
#include "display/recorder.h"
#include "display/remote.h"
#include "display/screen.h"
#include "display/settle.h"
#include "display/vnc.h"

/* About twice what the largest screen takes with a full audience. */
#define HEAP_MAX (512 * MIB)

struct display {
	struct screen *screen;
	struct input *input;
	struct remote *remote;
	struct settle *settle;
	struct vnc *vnc;
};

static void on_display_ready(struct peer_call *call, void *context)
{
	struct display *display = context;

	screen_tell_size(display->screen, call);
}

static void on_screen_shot(struct peer_call *call, void *context)
{
	struct display *display = context;

	screen_shoot(display->screen, call);
}

static void on_input(const char *method, struct peer_call *call, void *context)
{
	struct display *display = context;

	input_submit(display->input, method, call);
}

static void on_lookout_start(struct peer_call *call, void *context)
{
	struct display *display = context;

	settle_start(display->settle, call);
}

static void on_lookout_wait(struct peer_call *call, void *context)
{
	struct display *display = context;

	settle_wait(display->settle, call);
}

static void on_lookout_end(struct peer_call *call, void *context)
{
	struct display *display = context;

	settle_end(display->settle, call);
}

static void on_manager_gone(struct peer *manager, void *context)
{
	struct display *display = context;

	settle_forget(display->settle, manager);
}

static void on_vnc_attach(struct peer_call *call, void *context)
{
	struct display *display = context;

	vnc_attach(display->vnc, call);
}

static void on_control_set(struct peer_call *call, void *context)
{
	struct display *display = context;

	remote_set_control(display->remote, call);
}

static const struct peer_method methods[] = {
	{ "display.ready", on_display_ready }, { "screen.shot", on_screen_shot },
	{ "lookout.start", on_lookout_start }, { "lookout.wait", on_lookout_wait },
	{ "lookout.end", on_lookout_end },     { "vnc.attach", on_vnc_attach },
	{ "control.set", on_control_set },     { 0 },
};

/*
 * libxcb allocates whatever a reply says that it needs, and queues events without limit. Past this
 * it gives up the connection. AddressSanitizer's own mappings are far larger than any limit.
 */
static int limit_heap(void)
{
#ifndef __SANITIZE_ADDRESS__
	struct rlimit limit;

	if (getrlimit(RLIMIT_DATA, &limit) < 0)
		return -errno;
	if (limit.rlim_cur > HEAP_MAX &&
	    setrlimit(RLIMIT_DATA, &(struct rlimit){ HEAP_MAX, HEAP_MAX }) < 0)
		return -errno;
#endif
	return 0;
}

static int start(struct display *display)
{
	const struct peer_options options = {
		.name = "manager",
		.methods = methods,
		.on_unlisted = on_input,
		.context = display,
		.on_close = on_manager_gone,
		.accepts_fds = true,
	};

	int r = worker_confine(false) ?: limit_heap() ?: filter_load();
	if (r < 0)
		return log_errno(r, "cannot confine itself");

	struct peer *keeper = worker_connect_keeper();
	struct xlink *link = xlink_new(keeper);
	struct capture *capture = capture_new(link);

	recorder_start(keeper, link, capture);
	display->screen = screen_new(link, capture);
	display->input = input_new(link);
	display->settle = settle_new(link, capture, display->input);
	r = remote_new(keeper, link, display->input, &display->remote);
	if (r == 0)
		r = vnc_new(link, capture, display->remote, &display->vnc);
	if (r < 0)
		return log_errno(r, "cannot prepare for VNC");

	if (!service_new(WORKER_FD_LISTENER, &options))
		return log_errno(-EBADF, "cannot listen for the manager");
	return 0;
}

int main(void)
{
	struct display display;

	log_init("deskbox-display");
	loop_heed_pauses();
	if (start(&display) == 0)
		loop_run();

	/* The keeper's hanging up is the only good end. worker_connect_keeper has why not exit. */
	_exit(EXIT_FAILURE);
}
