#include "session/page/navigate.h"

#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "session/page/address.h"
#include "session/page/eviction.h"
#include "session/page/loading.h"
#include "session/page/strip.h"

/* A page that goes on loading gets this share of the timeout from its first paint, or without. */
#define PAINTED_SHARE 6
#define UNPAINTED_SHARE 3

#define POLL_MS 10
#define STATUS_WAIT_MS 500
#define OPEN_TABS_MAX 256

struct trip {
	struct loading loading; /* First. */
	char *url;		/* NULL unless the call has one. */
	char *new_page_id;	/* For browser.open. */
	struct eviction *eviction;
};

static const struct {
	const char *prefix;
	const char *meaning;
} causes[] = {
	{ "net::ERR_CERT_", "the site's certificate is not one to trust" },
	{ "net::ERR_SSL_", "TLS failed, and egress.log says so if the proxy was the cause" },
	{ "net::ERR_NAME_", "the host's name is not known" },
	{ "net::ERR_CONNECTION_REFUSED", "nothing listens there, or no egress rule has that port" },
	{ "net::ERR_ADDRESS_UNREACHABLE", "a session reaches hosts only by name" },
	{ "net::ERR_UNSAFE_PORT", "Chromium never connects to that port" },
	{ "net::ERR_FILE_NOT_FOUND", "the session has no such file" },
	{ "net::ERR_TOO_MANY_REDIRECTS", "the site redirects without end" },
	{ "net::ERR_EMPTY_RESPONSE", "the site hung up without an answer" },
	{ "net::ERR_CACHE_MISS", "it was the answer to a form, which reloading sends again" },
};

static const char *explain(const char *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
		if (text_after(error, causes[i].prefix))
			return causes[i].meaning;
	return "the browser shows its error page";
}

static void answer(struct errand *errand, const json_t *unused, const char *error)
{
	const struct trip *trip = errand->state;
	const struct loading *loading = &trip->loading;
	const struct tab *tab = errand->tab;
	AUTO_JSON json_t *result = tabs_describe(tab);

	(void)unused;
	(void)error;
	if (loading->error[0]) {
		errand_fail(errand, FAULT_LOAD_FAILED, "%s could not load \"%.300s\": %s (%s).",
			    tab->name, field_text(result, "url"), explain(loading->error),
			    loading->error);
		return;
	}
	json_object_update_new(
		result,
		json_pack("{so sb sO* so* so*}", "status",
			  loading->status ? json_integer(loading->status) : json_null(), "loaded",
			  !loading->in_progress && !tab->dialog, "dialog", tab->dialog, "download",
			  loading->is_download ? json_true() : NULL, "tabs",
			  trip->new_page_id ? strip_describe() : NULL));
	errand_reply(errand, take_ptr(&result));
}

static void on_status(struct errand *errand, const json_t *result, const char *error)
{
	struct loading *loading = errand->state;

	(void)error;
	errand_drop_work(errand);
	loading->status =
		loading->status ?: field_integer(json_object_get(result, "result"), "value");
	errand_survey(errand, answer);
}

static void on_loaded(struct errand *errand, const json_t *result, const char *error)
{
	const struct trip *trip = errand->state;
	const struct loading *loading = &trip->loading;

	(void)result;
	if (error) {
		errand_fail(errand, FAULT_INVALID_PARAMS, "The browser cannot load \"%.200s\": %s.",
			    trip->url ?: "that page", error);
	} else if (loading->status || loading->in_progress || errand->tab->dialog) {
		on_status(errand, NULL, NULL);
	} else {
		/* After a jump within the page, or a return to one that was kept in memory. */
		errand_evaluate(errand,
				"performance.getEntriesByType('navigation')[0].responseStatus",
				on_status);
		errand_pause(errand, STATUS_WAIT_MS, on_status);
	}
}

/* A navigation that is left waiting would hold back every call to the page. */
static bool on_deadline(struct errand *errand)
{
	const struct trip *trip = errand->state;

	if (!trip->loading.is_under_way)
		return false;
	if (trip->loading.arrived) {
		loading_give_up(errand);
		return true;
	}
	errand_ask(errand, errand->tab->session, "Page.stopLoading", NULL, NULL);
	errand_fail(errand, FAULT_TIMEOUT,
		    "No answer came for \"%.200s\" within %lld ms, so %s keeps its page; try a "
		    "larger \"timeout_ms\".",
		    trip->url ?: "that page", field_integer(errand->call->params, "timeout_ms"),
		    errand->tab->name);
	return true;
}

static void on_history(struct errand *errand, const json_t *result, const char *error)
{
	bool back = field_is_true(errand->call->params, "back");
	json_int_t index = field_integer(result, "currentIndex") + (back ? -1 : 1);
	const json_t *entry = json_array_get(json_object_get(result, "entries"), (size_t)index);

	if (error)
		on_loaded(errand, NULL, error);
	else if (!entry)
		errand_fail(errand, FAULT_NOT_FOUND, "%s has no page to go %s to.",
			    errand->tab->name, back ? "back" : "forward");
	else
		loading_start(errand, "Page.navigateToHistoryEntry",
			      json_pack("{sI}", "entryId", field_integer(entry, "id")));
}

static void on_stopped(struct errand *errand, const json_t *result, const char *error)
{
	(void)result;
	on_loaded(errand, NULL, error);
}

static void depart(void *context)
{
	struct errand *errand = context;
	const struct trip *trip = errand->state;
	const json_t *params = errand->call->params;

	if (trip->url)
		loading_start(errand, "Page.navigate", json_pack("{ss}", "url", trip->url));
	else if (field_is_true(params, "reload"))
		loading_start(errand, "Page.reload", NULL);
	else if (field_is_true(params, "stop"))
		errand_ask(errand, errand->tab->session, "Page.stopLoading", NULL, on_stopped);
	else
		errand_ask(errand, errand->tab->session, "Page.getNavigationHistory", NULL,
			   on_history);
}

/* Returns false if it has ended the errand. */
static bool plan(struct errand *errand)
{
	struct trip *trip = errand->state;
	const char *given = field_text(errand->call->params, "url");
	uint64_t timeout_ms = (uint64_t)field_integer(errand->call->params, "timeout_ms");
	struct fault fault;

	if (given && address_complete(given, &trip->url, &fault) < 0) {
		errand_fail_with(errand, &fault);
		return false;
	}
	trip->loading = (struct loading){
		.painted_wait_ms = timeout_ms / PAINTED_SHARE,
		.unpainted_wait_ms = timeout_ms / UNPAINTED_SHARE,
		.on_done = on_loaded,
	};
	return true;
}

static void navigate_run(struct errand *errand)
{
	struct trip *trip = errand->state;
	bool is_leaving = !field_is_true(errand->call->params, "stop");

	if (plan(errand))
		trip->eviction = eviction_start(errand->tab, is_leaving, depart, errand);
}

static void await_new_tab(struct errand *errand, const json_t *result, const char *error);

static void take_new_tab(struct errand *errand, const json_t *result, const char *error)
{
	struct trip *trip = errand->state;
	struct tab *tab = tabs_next(NULL);

	(void)result;
	(void)error;
	while (tab && !text_equal(tab->page_id, trip->new_page_id))
		tab = tabs_next(tab);
	if (!tab) {
		errand_pause(errand, POLL_MS, await_new_tab);
		return;
	}
	errand->tab = tab;
	tabs_bring_forward(tab);

	/* Until the blank page has answered, our logs would miss the next one's first requests. */
	if (trip->url)
		trip->eviction = eviction_start(tab, false, depart, errand);
	else
		answer(errand, NULL, NULL);
}

static void await_new_tab(struct errand *errand, const json_t *result, const char *error)
{
	(void)result;
	(void)error;
	errand_survey(errand, take_new_tab);
}

static void on_created(struct errand *errand, const json_t *result, const char *error)
{
	struct trip *trip = errand->state;

	if (error) {
		errand_fail(errand, FAULT_INTERNAL, "The browser cannot open a tab: %s.", error);
		return;
	}
	trip->new_page_id = must_strdup(field_text(result, "targetId") ?: "");
	await_new_tab(errand, NULL, NULL);
}

/* The tab starts blank, so that we are attached before its first request. */
static void open_run(struct errand *errand)
{
	if (tabs_count() >= OPEN_TABS_MAX)
		errand_fail(errand, FAULT_CAPACITY,
			    "The browser has %d tabs; close one with browser.close.",
			    OPEN_TABS_MAX);
	else if (plan(errand))
		errand_ask(errand, NULL, "Target.createTarget",
			   json_pack("{ss}", "url", "about:blank"), on_created);
}

static void finish(struct errand *errand)
{
	struct trip *trip = errand->state;

	eviction_free(trip->eviction);
	free(trip->url);
	free(trip->new_page_id);
}

#define TRIP_KIND                                                                          \
	.state_size = sizeof(struct trip), .finish = finish, .on_event = loading_on_event, \
	.on_deadline = on_deadline, .works_on_dead_page = true

void navigate_tab(struct peer_call *call, void *context)
{
	static const struct errand_kind kind = { .run = navigate_run, TRIP_KIND };

	(void)context;
	errand_start(&kind, call);
}

void navigate_new_tab(struct peer_call *call, void *context)
{
	static const struct errand_kind kind = { .run = open_run, TRIP_KIND, .needs_no_tab = true };

	(void)context;
	errand_start(&kind, call);
}
