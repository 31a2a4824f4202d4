#include "session/page/tabs.h"

#include "common/field.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/text.h"
#include "session/page/browser.h"

static struct {
	struct cdp *cdp;
	LIST_HEAD(, tab) list;
	void (*on_change)(void);
} tabs;

struct cdp *tabs_cdp(void)
{
	return tabs.cdp;
}

struct tab *tabs_find(const char *id)
{
	struct tab *tab;

	LIST_FOREACH(tab, &tabs.list, link)
		if (text_equal(tab->id, id))
			break;
	return tab;
}

/* The tab that has this session, to itself or to its page. */
static struct tab *find_by_session(const char *session)
{
	struct tab *tab;

	LIST_FOREACH(tab, &tabs.list, link)
		if (text_equal(tab->tab_session, session) || text_equal(tab->session, session))
			break;
	return tab;
}

json_t *tabs_list_params(void)
{
	return json_pack("{s[{ss}]}", "filter", "type", "tab");
}

/* An older Chromium does not say, and then each tab counts. */
bool tabs_is_active(const json_t *target)
{
	return !json_is_false(
		json_object_get(json_object_get(target, "embedderData"), "tabActive"));
}

static void on_unstuck(const json_t *result, const char *error, void *context)
{
	struct tab *tab = context;

	(void)result;
	(void)error;
	tab->stuck_call = 0;
}

void tabs_mark_stuck(struct tab *tab)
{
	if (!tab->session || tab->stuck_call)
		return;
	tab->stuck_since_ms = loop_now_ms();
	tab->stuck_call =
		cdp_call(tabs.cdp, &(struct cdp_request){ tab->session, "Runtime.evaluate",
							  json_pack("{ss}", "expression", "0"),
							  on_unstuck, tab });
}

/* Takes params. */
static void tell(const char *session, const char *method, json_t *params)
{
	cdp_call(tabs.cdp, &(struct cdp_request){ session, method, params, NULL, NULL });
}

static void attach_children(const char *session, const char *type)
{
	json_t *params = json_pack("{sb sb sb s[{ss}]}", "autoAttach", true, "flatten", true,
				   "waitForDebuggerOnStart", false, "filter", "type", type);

	tell(session, "Target.setAutoAttach", params);
}

static void forget_page(struct tab *tab)
{
	cdp_cancel(tabs.cdp, tab->stuck_call);
	free(take_ptr(&tab->page_id));
	free(take_ptr(&tab->session));
	tab->navigating = tab->has_dialog = tab->crashed = false;
	tab->stuck_call = 0;
}

static void tab_free(struct tab *tab)
{
	forget_page(tab);
	LIST_REMOVE(tab, link);
	free(tab->id);
	free(tab->tab_session);
	free(tab);
}

/* A tab comes to the browser's own session, and a page to its tab's. */
static void on_attached(struct tab *parent, const json_t *params)
{
	const json_t *target = json_object_get(params, "targetInfo");
	const char *session = field_text(params, "sessionId");
	const char *id = field_text(target, "targetId");

	if (!session || !id)
		return;
	if (!parent && text_equal(field_text(target, "type"), "tab")) {
		struct tab *tab = must_alloc(sizeof(*tab));

		tab->id = must_strdup(id);
		tab->tab_session = must_strdup(session);
		LIST_INSERT_HEAD(&tabs.list, tab, link);
		attach_children(session, "page");
	} else if (parent && !field_exists(target, "subtype")) {
		forget_page(parent);
		parent->page_id = must_strdup(id);
		parent->session = must_strdup(session);
		tell(session, "Page.enable", NULL);

		/* Chromium 156 pauses a pop-up for whoever attaches, even if asked not to wait. */
		tell(session, "Runtime.runIfWaitingForDebugger", NULL);
	}
}

static void on_detached(const char *session)
{
	struct tab *tab = find_by_session(session);

	if (tab && text_equal(tab->session, session))
		forget_page(tab);
	else if (tab)
		tab_free(tab);
}

/* Returns whether the event was one that we follow. */
static bool on_page_event(struct tab *tab, const char *method, const json_t *params)
{
	const char *frame =
		field_text(params, "frameId") ?: field_text(json_object_get(params, "frame"), "id");
	bool is_main = text_equal(frame, tab->page_id);

	if (text_equal(method, "Page.javascriptDialogOpening"))
		tab->has_dialog = true;
	else if (text_equal(method, "Page.javascriptDialogClosed"))
		tab->has_dialog = false;
	else if (text_equal(method, "Inspector.targetCrashed"))
		tab->crashed = true;
	else if (text_equal(method, "Inspector.targetReloadedAfterCrash"))
		tab->crashed = false;
	else if (is_main && text_equal(method, "Page.frameStartedLoading"))
		tab->navigating = true;
	else if (is_main && (text_equal(method, "Page.frameNavigated") ||
			     text_equal(method, "Page.frameStoppedLoading")))
		tab->navigating = false;
	else
		return false;
	return true;
}

static void on_event(const char *session, const char *method, const json_t *params, void *context)
{
	struct tab *tab = find_by_session(session);

	(void)context;
	if (!tabs.cdp)
		return;
	if (text_equal(method, "Target.attachedToTarget"))
		on_attached(tab, params);
	else if (text_equal(method, "Target.detachedFromTarget"))
		on_detached(field_text(params, "sessionId"));
	else if (!tab || !on_page_event(tab, method, params))
		return;
	tabs.on_change();
}

static void on_browser_ready(struct cdp *cdp, void *context)
{
	(void)context;
	tabs.cdp = cdp;
	attach_children(NULL, "tab");
}

static void on_browser_exit(const struct fault *fault, void *context)
{
	(void)fault;
	(void)context;
	while (!LIST_EMPTY(&tabs.list))
		tab_free(LIST_FIRST(&tabs.list));
	tabs.cdp = NULL;
	tabs.on_change();
}

void tabs_start(void (*on_change)(void))
{
	static struct browser_client client = {
		.on_ready = on_browser_ready,
		.on_event = on_event,
		.on_exit = on_browser_exit,
	};

	tabs.on_change = on_change;
	browser_add_client(&client);
}
