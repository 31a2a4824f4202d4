#include "session/page/tabs.h"

#include "common/field.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/text.h"
#include "session/guest/outbox.h"
#include "session/page/browser.h"
#include "session/page/excerpt.h"
#include "session/page/serial.h"

/* Chromium lists it among the tabs. */
#define PRINT_PREVIEW_URL "chrome://print/"

static struct {
	struct cdp *cdp;
	TAILQ_HEAD(, tab) list;
	TAILQ_HEAD(, tabs_observer) observers;
	struct serial numbers;
	uint64_t last_rank;
	bool is_printing;
} tabs = {
	.list = TAILQ_HEAD_INITIALIZER(tabs.list),
	.observers = TAILQ_HEAD_INITIALIZER(tabs.observers),
	.numbers = { .name = "tab" },
};

#define NOTIFY(callback, ...)                                    \
	do {                                                     \
		const struct tabs_observer *observer;            \
		TAILQ_FOREACH(observer, &tabs.observers, link)   \
			if (observer->callback)                  \
				observer->callback(__VA_ARGS__); \
	} while (0)

void tabs_observe(struct tabs_observer *observer)
{
	TAILQ_INSERT_TAIL(&tabs.observers, observer, link);
}

struct cdp *tabs_cdp(void)
{
	return tabs.cdp;
}

struct tab *tabs_find(const char *id)
{
	struct tab *tab;

	TAILQ_FOREACH(tab, &tabs.list, link)
		if (text_equal(tab->id, id))
			break;
	return tab;
}

struct tab *tabs_find_by_name(const char *name)
{
	struct tab *tab;

	TAILQ_FOREACH(tab, &tabs.list, link)
		if (text_equal(tab->name, name))
			break;
	return tab;
}

struct tab *tabs_find_by_session(const char *session)
{
	struct tab *tab;

	TAILQ_FOREACH(tab, &tabs.list, link)
		if (text_equal(tab->tab_session, session) || text_equal(tab->session, session))
			break;
	return tab;
}

json_t *tabs_list_params(void)
{
	return json_pack("{s[{ss}]}", "filter", "type", "tab");
}

/* An older Chromium does not say, and then each tab counts. */
bool tabs_is_shown(const json_t *target)
{
	return !json_is_false(
		json_object_get(json_object_get(target, "embedderData"), "tabActive"));
}

struct tab *tabs_next(const struct tab *previous)
{
	struct tab *tab = previous ? TAILQ_NEXT(previous, link) : TAILQ_FIRST(&tabs.list);

	while (tab && !tab->info)
		tab = TAILQ_NEXT(tab, link);
	return tab;
}

void tabs_bring_forward(struct tab *tab)
{
	tab->rank = ++tabs.last_rank;
}

void tabs_note_list(const json_t *result)
{
	AUTO_JSON json_t *by_id = json_object();
	struct tab *tab;
	json_t *target;
	size_t i;

	tabs.is_printing = false;
	json_array_foreach(json_object_get(result, "targetInfos"), i, target)
		if (text_equal(field_text(target, "url"), PRINT_PREVIEW_URL))
			tabs.is_printing = true;
		else
			json_object_set(by_id, field_text(target, "targetId"), target);

	TAILQ_FOREACH(tab, &tabs.list, link) {
		bool was_shown = tab->is_shown;

		json_decref(tab->info);
		tab->info = tab->is_closing ? NULL : json_incref(json_object_get(by_id, tab->id));
		tab->is_shown = tab->info && tabs_is_shown(tab->info);
		if (tab->is_shown && !was_shown)
			tabs_bring_forward(tab);
	}
}

struct tab *tabs_active(void)
{
	struct tab *tab, *active = NULL;

	TAILQ_FOREACH(tab, &tabs.list, link)
		if (tab->is_shown && (!active || tab->rank > active->rank))
			active = tab;
	return active;
}

size_t tabs_count(void)
{
	size_t count = 0;

	for (const struct tab *tab = NULL; (tab = tabs_next(tab));)
		count++;
	return count;
}

void tabs_close(struct tab *tab)
{
	tab->is_closing = true;
	tabs_tell(NULL, "Target.closeTarget",
		  json_pack("{ss}", "targetId", tab->page_id ?: tab->id));
}

bool tabs_can_answer(const struct tab *tab)
{
	return tab->session && !tab->dialog && !tab->crashed && !tab->navigating &&
	       !tab->stuck_call;
}

bool tabs_is_printing(void)
{
	return tabs.is_printing;
}

json_t *tabs_describe(const struct tab *tab)
{
	return json_pack("{ss so so}", "tab", tab->name, "url",
			 excerpt_of(tab->info, "url", EXCERPT_URL_MAX), "title",
			 excerpt_of(tab->info, "title", EXCERPT_TITLE_MAX));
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

void tabs_tell(const char *session, const char *method, json_t *params)
{
	cdp_call(tabs.cdp, &(struct cdp_request){ session, method, params, NULL, NULL });
}

json_t *tabs_attach_params(const char *type, bool waits)
{
	return json_pack("{sb sb sb s[{ss}]}", "autoAttach", true, "flatten", true,
			 "waitForDebuggerOnStart", waits, "filter", "type", type);
}

json_t *tabs_world_params(const struct tab *tab)
{
	return json_pack("{ss ss}", "frameId", tab->page_id, "worldName", "deskbox");
}

static void attach_children(const char *session, const char *type)
{
	tabs_tell(session, "Target.setAutoAttach", tabs_attach_params(type, false));
}

static void forget_page(struct tab *tab)
{
	if (tab->session)
		NOTIFY(on_detach, tab);
	cdp_cancel(tabs.cdp, tab->stuck_call);
	json_decref(take_ptr(&tab->dialog));
	free(take_ptr(&tab->page_id));
	free(take_ptr(&tab->session));
	tab->navigating = tab->crashed = false;
	tab->stuck_call = 0;
}

static void tab_free(struct tab *tab)
{
	forget_page(tab);
	TAILQ_REMOVE(&tabs.list, tab, link);
	json_decref(tab->info);
	free(tab->name);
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
		tab->name = must_format("tab_%lld", serial_next(&tabs.numbers));
		TAILQ_INSERT_TAIL(&tabs.list, tab, link);
		attach_children(session, "page");
	} else if (parent && text_equal(field_text(target, "type"), "page") &&
		   !field_exists(target, "subtype")) {
		forget_page(parent);
		parent->page_id = must_strdup(id);
		parent->session = must_strdup(session);
		tabs_tell(session, "Page.enable", NULL);
		NOTIFY(on_attach, parent);

		/* Chromium 156 pauses a pop-up for whoever attaches, even if asked not to wait. */
		tabs_tell(session, "Runtime.runIfWaitingForDebugger", NULL);
	}
}

static void on_detached(const char *session)
{
	struct tab *tab = tabs_find_by_session(session);

	if (tab && text_equal(tab->session, session))
		forget_page(tab);
	else if (tab)
		tab_free(tab);
}

static void on_dialog(struct tab *tab, const json_t *params)
{
	json_decref(tab->dialog);
	tab->dialog = json_pack("{so so}", "type", excerpt_of(params, "type", EXCERPT_WORD_MAX),
				"message", excerpt_of(params, "message", EXCERPT_TITLE_MAX));
	if (text_equal(field_text(params, "type"), "prompt"))
		json_object_set_new(tab->dialog, "default_text",
				    excerpt_of(params, "defaultPrompt", EXCERPT_TITLE_MAX));

	/* An event's own `type` is taken. */
	outbox_raise("dialog", json_pack("{ss sO sO}", "tab", tab->name, "kind",
					 json_object_get(tab->dialog, "type"), "message",
					 json_object_get(tab->dialog, "message")));
}

static void on_crashed(struct tab *tab)
{
	if (!tab->crashed && !tab->is_doomed)
		outbox_raise("crashed",
			     json_pack("{ss ss}", "process", "renderer", "tab", tab->name));
	tab->crashed = true;
	tab->navigating = tab->is_doomed = false;
	json_decref(take_ptr(&tab->dialog));
}

/* Returns whether the event was one that we follow. */
static bool on_page_event(struct tab *tab, const char *method, const json_t *params)
{
	const char *frame =
		field_text(params, "frameId") ?: field_text(json_object_get(params, "frame"), "id");
	bool is_main = text_equal(frame, tab->page_id);

	if (text_equal(method, "Page.javascriptDialogOpening"))
		on_dialog(tab, params);
	else if (text_equal(method, "Page.javascriptDialogClosed"))
		json_decref(take_ptr(&tab->dialog));
	else if (text_equal(method, "Inspector.targetCrashed"))
		on_crashed(tab);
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
	struct tab *tab = tabs_find_by_session(session);

	(void)context;
	if (!tabs.cdp)
		return;
	if (text_equal(method, "Target.attachedToTarget"))
		on_attached(tab, params);
	else if (text_equal(method, "Target.detachedFromTarget"))
		on_detached(field_text(params, "sessionId"));
	else if (!tab || !on_page_event(tab, method, params))
		return;
	NOTIFY(on_change);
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
	while (!TAILQ_EMPTY(&tabs.list))
		tab_free(TAILQ_FIRST(&tabs.list));
	tabs.cdp = NULL;
	NOTIFY(on_change);
}

void tabs_start(void)
{
	static struct browser_client client = {
		.on_ready = on_browser_ready,
		.on_event = on_event,
		.on_exit = on_browser_exit,
	};

	browser_add_client(&client);
}
