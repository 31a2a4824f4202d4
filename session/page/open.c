#include "session/page/open.h"

#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "session/page/address.h"
#include "session/page/loading.h"

#define PAINTED_WAIT_MS 1000
#define UNPAINTED_WAIT_MS 5000

static void fail(struct errand *errand, enum fault_kind kind, const char *cause)
{
	errand_fail(errand, kind, "The browser cannot open \"%.200s\": %s.",
		    field_text(errand->call->params, "url"), cause);
}

/* Chromium's error page counts as shown. */
static void on_shown(struct errand *errand, const json_t *result, const char *error)
{
	(void)result;
	if (error)
		fail(errand, FAULT_INVALID_PARAMS, error);
	else
		errand_reply(errand, NULL);
}

static bool on_deadline(struct errand *errand)
{
	const struct loading *loading = errand->state;

	if (loading->painted)
		errand_reply(errand, NULL);
	else
		fail(errand, FAULT_TIMEOUT,
		     loading->arrived ? "the page drew nothing in time"
				      : "the site did not answer in time");
	return true;
}

static void depart(struct errand *errand, const json_t *result, const char *error)
{
	struct loading *loading = errand->state;
	AUTO_FREE char *url = NULL;
	struct fault fault;

	(void)result;
	(void)error;
	if (address_complete(field_text(errand->call->params, "url") ?: "", &url, &fault) < 0) {
		errand_fail_with(errand, &fault);
		return;
	}
	*loading = (struct loading){
		.painted_wait_ms = PAINTED_WAIT_MS,
		.unpainted_wait_ms = UNPAINTED_WAIT_MS,
		.leaves_keyboard = text_equal(url, "about:blank"), /* In the address bar. */
		.on_done = on_shown,
	};
	loading_start(errand, "Page.navigate", json_pack("{ss}", "url", url));
}

/* Until the blank page has answered, our logs would miss the next one's first requests. */
static void run(struct errand *errand)
{
	errand_ask(errand, errand->tab->session, "Runtime.evaluate",
		   json_pack("{ss}", "expression", "0"), depart);
}

void open_page(struct peer_call *call, void *context)
{
	static const struct errand_kind kind = {
		.run = run,
		.state_size = sizeof(struct loading),
		.on_event = loading_on_event,
		.on_deadline = on_deadline,
		.works_on_dead_page = true,
	};

	(void)context;
	errand_start(&kind, call);
}
