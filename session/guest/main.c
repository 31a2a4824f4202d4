/*
 * deskbox-guest: pid 1 of a session. It starts the desktop, runs commands, has its children do the
 * file operations, and reaps whatever is orphaned. When it exits, the session ends.
 *
 * It trusts the keeper that started it and the manager that calls it. It trusts nothing else in the
 * session, and never waits for any of it. Nothing outside trusts the guest: it holds no secret, and
 * its answers are bounded and checked. It looks up no user and needs no program but those that it
 * is asked to run, so that it works on any root file system.
 */
#include <sys/prctl.h>
#include <sys/stat.h>

#include "common/field.h"
#include "common/log.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/service.h"
#include "common/text.h"
#include "common/worker.h"
#include "session/guest/child.h"
#include "session/guest/command.h"
#include "session/guest/daemon.h"
#include "session/guest/desktop.h"
#include "session/guest/environment.h"
#include "session/guest/exec.h"
#include "session/guest/exposure.h"
#include "session/guest/filejobs.h"
#include "session/guest/image.h"
#include "session/guest/listeners.h"
#include "session/guest/outbox.h"
#include "session/guest/reader.h"
#include "session/guest/region.h"
#include "session/guest/resize.h"
#include "session/guest/roots.h"
#include "session/guest/roster.h"
#include "session/guest/tunnel.h"

static void configure_commands(const json_t *params)
{
	bool is_shell = text_equal(field_text(params, "kind"), "shell");
	json_t *env = json_pack("{ss*}", "DISPLAY", is_shell ? NULL : DAEMON_DISPLAY);

	json_object_update(env, json_object_get(params, "env"));
	command_configure(env, (size_t)field_integer(params, "pids"));
}

static void guest_claim(struct peer_call *call, void *context)
{
	struct fault fault;

	(void)context;
	if (environment_check(json_object_get(call->params, "env"), &fault) < 0) {
		peer_fail_with(call, &fault);
		return;
	}
	configure_commands(call->params);
	peer_reply(call, NULL);
}

static void guest_start(struct peer_call *call, void *context)
{
	static bool started;
	const json_t *params = call->params;
	bool headless = text_equal(field_text(params, "kind"), "headless");
	bool has_screen = headless || text_equal(field_text(params, "kind"), "desktop");
	struct fault fault;

	(void)context;
	if (started) {
		peer_fail(call, FAULT_INVALID_REQUEST, "The session has been started already.");
		return;
	}
	if (environment_check(json_object_get(params, "env"), &fault) < 0 ||
	    image_enter(json_object_get(params, "base"), has_screen, has_screen && !headless,
			&fault) < 0 ||
	    region_choose(field_text(params, "locale"), field_text(params, "timezone"), &fault) <
		    0 ||
	    region_install(&fault) < 0 ||
	    roots_install(json_object_get(params, "roots"), has_screen, &fault) < 0) {
		peer_fail_with(call, &fault);
		return;
	}
	started = true;

	configure_commands(params);
	if (field_is_true(params, "hold_browser"))
		desktop_hold_browser();
	if (has_screen)
		desktop_start(call, headless, (int)field_integer(params, "width"),
			      (int)field_integer(params, "height"));
	else
		peer_reply(call, NULL);
}

static const struct peer_method methods[] = {
	{ "guest.start", guest_start },
	{ "guest.claim", guest_claim },
	{ "guest.browse", desktop_on_browse },
	{ "events.take", outbox_on_take },
	{ "exec.run", exec_run },
	{ "exec.start", roster_on_start },
	{ "exec.attach", roster_on_attach },
	{ "exec.write", roster_on_write },
	{ "exec.signal", roster_on_signal },
	{ "exec.resize", roster_on_resize },
	{ "exec.wait", roster_on_wait },
	{ "wait.abandon", roster_on_abandon },
	{ "process.await", roster_on_await },
	{ "exec.list", roster_on_list },
	{ "reader.take", reader_on_take },
	{ "reader.close", reader_on_close },
	{ "port.list", listeners_on_list },
	{ "port.connect", tunnel_on_connect },
	{ "port.expose", exposure_on_expose },
	{ "port.accept", exposure_on_accept },
	{ "port.close", exposure_on_close },
	{ "screen.resize", resize_on_call },
	{ 0 },
};

int main(void)
{
	const struct peer_options options = {
		.name = "manager",
		.methods = methods,
		.on_unlisted = filejobs_on_call,
		.on_close = reader_on_hangup,
		.accepts_fds = true,
	};

	log_init("deskbox-guest");

	/* Keeps our memory, descriptors and executable from a command that runs as the same user.
	 */
	if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0) {
		log_errno(-errno, "cannot protect itself");
		return EXIT_FAILURE;
	}
	prctl(PR_SET_NAME, "deskbox-guest", 0, 0, 0);
	umask(022);

	if (getpid() != 1 || !service_new(WORKER_FD_LISTENER, &options)) {
		log_line("this program is started by a session's keeper, not by hand");
		return EXIT_FAILURE;
	}
	loop_heed_pauses();
	child_init();
	command_init();
	loop_run();
	return EXIT_SUCCESS;
}
