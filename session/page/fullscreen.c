/*
 * --kiosk covers only the first window, and Chromium keeps its toolbar in a window that the window
 * manager makes fullscreen. CDP has no event for windows, so the window manager says when to look.
 */
#include "session/page/fullscreen.h"

#include "common/field.h"
#include "common/loop.h"
#include "common/text.h"
#include "session/guest/desktop.h"
#include "session/page/browser.h"

static struct {
	struct cdp *cdp; /* NULL while the browser is not ready. */
	bool has_window;
} fullscreen;

/* Takes params. */
static void call(const char *method, json_t *params, cdp_answer_fn *on_answer)
{
	cdp_call(fullscreen.cdp, &(struct cdp_request){ .method = method,
							.params = params,
							.on_answer = on_answer });
}

static void on_window(const json_t *result, const char *error, void *context)
{
	const char *state = field_text(json_object_get(result, "bounds"), "windowState");

	(void)error;
	(void)context;
	if (state && !text_equal(state, "fullscreen"))
		call("Browser.setWindowBounds",
		     json_pack("{sI s{ss}}", "windowId", field_integer(result, "windowId"),
			       "bounds", "windowState", "fullscreen"),
		     NULL);
}

static void on_pages(const json_t *result, const char *error, void *context)
{
	const json_t *target;
	size_t i;

	(void)error;
	(void)context;
	json_array_foreach(json_object_get(result, "targetInfos"), i, target)
		call("Browser.getWindowForTarget",
		     json_pack("{ss*}", "targetId", field_text(target, "targetId")), on_window);
}

static void look_at_windows(void)
{
	call("Target.getTargets", json_pack("{s[{ss}]}", "filter", "type", "page"), on_pages);
}

static void on_window_news(void *context)
{
	(void)context;
	fullscreen.has_window = true;
	if (fullscreen.cdp)
		look_at_windows();
}

static void on_browser_ready(struct cdp *cdp, void *context)
{
	(void)context;
	fullscreen.cdp = cdp;
	look_at_windows();
}

static void on_event(const char *session, const char *method, const json_t *params, void *context)
{
	(void)session;
	(void)method;
	(void)params;
	(void)context;
}

static void on_browser_exit(const struct fault *fault, void *context)
{
	(void)fault;
	(void)context;
	fullscreen.cdp = NULL;
	fullscreen.has_window = false;
}

void fullscreen_start(void)
{
	static struct browser_client client = {
		.on_ready = on_browser_ready,
		.on_event = on_event,
		.on_exit = on_browser_exit,
	};

	signal_watch_new(DESKTOP_WINDOW_SIGNAL, on_window_news, NULL);
	browser_add_client(&client);
}

bool fullscreen_has_window(void)
{
	return fullscreen.has_window;
}
