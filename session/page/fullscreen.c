/*
 * --kiosk covers only the first window, and Chromium keeps its toolbar in a window that the window
 * manager makes fullscreen. CDP has no event for windows, so the window manager says when to look.
 */
#include "session/page/fullscreen.h"

#include "common/field.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/text.h"
#include "session/guest/desktop.h"
#include "session/page/browser.h"

static struct {
	struct cdp *cdp; /* NULL until the browser has a window. */
	bool has_window;
	bool has_keyboard;	  /* The first window's page has been given it. */
	json_int_t newest_window; /* Chromium numbers them upwards. */
	json_t *asked; /* The pages whose window we have asked for. The answers come in order. */
} fullscreen;

/* Takes params. */
static void call(const char *method, json_t *params, cdp_answer_fn *on_answer)
{
	cdp_call(fullscreen.cdp, &(struct cdp_request){ .method = method,
							.params = params,
							.on_answer = on_answer });
}

static void on_attached(const json_t *result, const char *error, void *context)
{
	const char *session = field_text(result, "sessionId");

	(void)error;
	(void)context;
	if (!session)
		return;
	cdp_call(fullscreen.cdp,
		 &(struct cdp_request){ .session = session, .method = "Page.bringToFront" });
	call("Target.detachFromTarget", json_pack("{ss}", "sessionId", session), NULL);
	fullscreen.has_keyboard = true;
}

static void on_window(const json_t *result, const char *error, void *context)
{
	const char *state = field_text(json_object_get(result, "bounds"), "windowState");
	json_int_t window = field_integer(result, "windowId");
	AUTO_JSON json_t *page = json_incref(json_array_get(fullscreen.asked, 0));
	bool is_new = window > fullscreen.newest_window;

	(void)error;
	(void)context;
	json_array_remove(fullscreen.asked, 0);
	if (is_new)
		fullscreen.newest_window = window;
	if (state && !text_equal(state, "fullscreen"))
		call("Browser.setWindowBounds",
		     json_pack("{sI s{ss}}", "windowId", window, "bounds", "windowState",
			       "fullscreen"),
		     NULL);

	/* A blank window had the keyboard in its address bar, and now has it nowhere. */
	if (is_new)
		call("Target.attachToTarget",
		     json_pack("{ss* sb}", "targetId", field_text(page, "targetId"), "flatten",
			       true),
		     on_attached);
}

static void on_pages(const json_t *result, const char *error, void *context)
{
	json_t *page;
	size_t i;

	(void)error;
	(void)context;
	json_array_foreach(json_object_get(result, "targetInfos"), i, page) {
		json_array_append(fullscreen.asked, page);
		call("Browser.getWindowForTarget",
		     json_pack("{ss*}", "targetId", field_text(page, "targetId")), on_window);
	}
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

static void take_browser(struct cdp *cdp)
{
	if (fullscreen.cdp)
		return;
	fullscreen.cdp = cdp;
	look_at_windows();
}

static void on_browser_ready(struct cdp *cdp, void *context)
{
	(void)context;
	take_browser(cdp);
}

static void on_browser_exit(const struct fault *fault, void *context)
{
	(void)fault;
	(void)context;
	fullscreen.cdp = NULL;
	fullscreen.has_window = fullscreen.has_keyboard = false;
	fullscreen.newest_window = 0;
	json_array_clear(fullscreen.asked);
}

void fullscreen_start(void)
{
	static struct browser_client client = {
		.on_ready = on_browser_ready,
		.on_exit = on_browser_exit,
	};

	fullscreen.asked = json_array();
	signal_watch_new(DESKTOP_WINDOW_SIGNAL, on_window_news, NULL);
	browser_add_client(&client);
}

bool fullscreen_prepare(struct cdp *cdp)
{
	if (fullscreen.has_window)
		take_browser(cdp);
	return fullscreen.has_keyboard;
}
