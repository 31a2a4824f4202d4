#include "session/page/browser.h"

#include <signal.h>
#include <stdbool.h>

#include "common/field.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/text.h"
#include "session/guest/daemon.h"
#include "session/guest/preload/paths.h"
#include "session/page/chromium.h"
#include "session/page/fullscreen.h"
#include "session/page/intl.h"
#include "session/page/login.h"

/* No event tells of the window. Without a window manager it never gets maximized, so we go on. */
#define WINDOW_POLL_MS 5
#define WINDOW_WAIT_MS 10000

#define CLOSE_WAIT_MS 10000

static struct {
	struct daemon *daemon;
	struct cdp *cdp; /* NULL while it does not run. */
	bool ready, is_closing;
	struct timer *poll, *close_deadline;
	uint64_t window_deadline_ms; /* 0 until it has first answered. */
	TAILQ_HEAD(, browser_client) clients;
} browser = { .clients = TAILQ_HEAD_INITIALIZER(browser.clients) };

static const char *first_tab(const json_t *result)
{
	const json_t *target;
	size_t i;

	json_array_foreach(json_object_get(result, "targetInfos"), i, target)
		if (text_equal(field_text(target, "type"), "page"))
			return field_text(target, "targetId");
	return NULL;
}

/*
 * Chromium paints into a window that is not mapped yet, and reports such frames as presented. But
 * it calls the window maximized only once the window manager has made it so, and mapped it.
 */
static bool is_on_screen(const char *state)
{
	if (chromium_is_headless())
		return fullscreen_prepare(browser.cdp);
	return text_equal(state, "maximized");
}

static void on_window(const json_t *result, const char *error, void *context)
{
	const char *state = field_text(json_object_get(result, "bounds"), "windowState");

	(void)error;
	(void)context;
	if ((!is_on_screen(state) || login_is_restoring()) &&
	    loop_now_ms() < browser.window_deadline_ms) {
		timer_start(browser.poll, WINDOW_POLL_MS);
		return;
	}

	browser.ready = true;
	for (struct browser_client *client = TAILQ_FIRST(&browser.clients), *next; client;
	     client = next) {
		next = TAILQ_NEXT(client, link);
		if (client->on_ready)
			client->on_ready(browser.cdp, client->context);
	}
}

static void on_targets(const json_t *result, const char *error, void *context)
{
	const struct cdp_request request = {
		.method = "Browser.getWindowForTarget",
		.params = json_pack("{ss*}", "targetId", first_tab(result)),
		.on_answer = on_window,
	};

	(void)error;
	(void)context;
	if (browser.window_deadline_ms == 0)
		browser.window_deadline_ms = loop_now_ms() + WINDOW_WAIT_MS;
	cdp_call(browser.cdp, &request);
}

static void look_for_window(void *context)
{
	(void)context;
	cdp_call(browser.cdp,
		 &(struct cdp_request){ .method = "Target.getTargets", .on_answer = on_targets });
}

static void on_event(const char *session, const char *method, const json_t *params, void *context)
{
	(void)context;
	intl_on_event(session, method, params);
	login_on_event(method);
	for (struct browser_client *client = TAILQ_FIRST(&browser.clients), *next; client;
	     client = next) {
		next = TAILQ_NEXT(client, link);
		if (client->on_event && !client->awaits_next)
			client->on_event(session, method, params, client->context);
	}
}

static void on_chromium_start(int link_fd)
{
	browser.cdp = cdp_new(link_fd, on_event, NULL);
	browser.window_deadline_ms = 0;
	intl_start(browser.cdp);
	login_start(browser.cdp);
	look_for_window(NULL);
}

static void on_chromium_exit(const struct fault *fault)
{
	bool is_awaited = false;

	browser.ready = browser.is_closing = false;
	timer_stop(browser.poll);
	timer_stop(browser.close_deadline);
	login_stop(browser_has_crashed());
	for (struct browser_client *client = TAILQ_FIRST(&browser.clients), *next; client;
	     client = next) {
		next = TAILQ_NEXT(client, link);
		is_awaited |= client->awaits_next;
		if (client->awaits_next)
			client->awaits_next = false;
		else if (client->on_exit)
			client->on_exit(fault, client->context);
	}
	cdp_free(take_ptr(&browser.cdp));
	if (is_awaited)
		daemon_start(browser.daemon);
}

static void kill_chromium(void *context)
{
	(void)context;
	daemon_signal(browser.daemon, SIGKILL);
}

void browser_start(void)
{
	static char *const variables[] = { "LD_PRELOAD=" PRELOAD_CHROMIUM_PATH, NULL };
	static const struct daemon_options options = {
		.name = "chromium",
		.exec = chromium_exec,
		.on_start = on_chromium_start,
		.on_exit = on_chromium_exit,
		.process = "browser",
		.variables = variables,
		.may_quit = true,
	};

	browser.poll = timer_new(look_for_window, NULL);
	browser.close_deadline = timer_new(kill_chromium, NULL);
	browser.daemon = daemon_new(&options);
	daemon_start(browser.daemon);
}

void browser_add_client(struct browser_client *client)
{
	TAILQ_INSERT_TAIL(&browser.clients, client, link);
	client->awaits_next = browser.is_closing;
	if (!browser.ready)
		daemon_start(browser.daemon);
	else if (client->on_ready)
		client->on_ready(browser.cdp, client->context);
}

void browser_remove_client(struct browser_client *client)
{
	TAILQ_REMOVE(&browser.clients, client, link);
}

void browser_expect_exit(void)
{
	if (!browser.is_closing)
		timer_start(browser.close_deadline, CLOSE_WAIT_MS);
	browser.ready = false;
	browser.is_closing = true;
}

void browser_close(void)
{
	if (!browser.ready)
		return;
	cdp_call(browser.cdp, &(struct cdp_request){ .method = "Browser.close" });
	browser_expect_exit();
}

bool browser_has_crashed(void)
{
	return daemon_has_crashed(browser.daemon);
}

void browser_show(void)
{
	if (!browser.ready) {
		daemon_start(browser.daemon);
		return;
	}
	cdp_call(browser.cdp, &(struct cdp_request){
				      .method = "Target.createTarget",
				      .params = json_pack("{ss}", "url", "about:blank"),
			      });
}
