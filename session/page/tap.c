#include "session/page/tap.h"

#include <sys/param.h>

#include "common/field.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/text.h"
#include "session/page/console.h"
#include "session/page/tabs.h"

/* Past so many messages in one period, the tap rests for one. A long one counts as several. */
#define PERIOD_MS 1000
#define MESSAGES_MAX 2000
#define MESSAGE_SIZE (4 * KIB)

/* Chromium holds on to each object that was logged, until we let go. */
#define RELEASE_INTERVAL 64

struct tap {
	char *target_id;
	tap_fn *on_entry;
	void *context;

	json_int_t attaching;
	char *session; /* NULL unless we are attached. */
	struct timer *rest;
	uint64_t period_began_ms;
	size_t load;
	size_t count;

	/* Each new session is told the last 1,000 messages again. These are Chromium's times. */
	double latest_time;
	double heard_until;
};

static void on_attached(const json_t *result, const char *error, void *context)
{
	struct tap *tap = context;

	(void)error;
	if (!field_text(result, "sessionId"))
		return;
	tap->session = must_strdup(field_text(result, "sessionId"));
	tabs_tell(tap->session, "Runtime.enable", NULL);
	tabs_tell(tap->session, "Log.enable", NULL);
}

static void attach(void *context)
{
	struct tap *tap = context;
	json_t *params = json_pack("{ss sb}", "targetId", tap->target_id, "flatten", true);

	tap->attaching = cdp_call(tabs_cdp(), &(struct cdp_request){ NULL, "Target.attachToTarget",
								     params, on_attached, tap });
}

/* A page in a loop would never get to Runtime.disable, but detaching is up to the browser. */
static void rest(struct tap *tap)
{
	tabs_tell(NULL, "Target.detachFromTarget", json_pack("{ss}", "sessionId", tap->session));
	free(take_ptr(&tap->session));
	tap->heard_until = tap->latest_time;
	timer_start(tap->rest, PERIOD_MS);
	tap->on_entry(
		json_pack("{ss ss}", "level", "warning", "text",
			  "deskbox: the page logs too fast, so messages may be missing here."),
		tap->context);
}

static size_t load_of(const json_t *params)
{
	const json_t *argument;
	size_t size = 0, i;

	json_array_foreach(json_object_get(params, "args"), i, argument)
		size += json_string_length(json_object_get(argument, "value")) +
			json_string_length(json_object_get(argument, "description"));
	return 1 + size / MESSAGE_SIZE;
}

static void count(struct tap *tap, const json_t *params)
{
	if (loop_now_ms() - tap->period_began_ms >= PERIOD_MS) {
		tap->period_began_ms = loop_now_ms();
		tap->load = 0;
	}
	tap->load += load_of(params);
	if (tap->load > MESSAGES_MAX)
		rest(tap);
	else if (++tap->count % RELEASE_INTERVAL == 0)
		tabs_tell(tap->session, "Runtime.releaseObjectGroup",
			  json_pack("{ss}", "objectGroup", "console"));
}

bool tap_on_event(struct tap *tap, const char *session, const char *method, const json_t *params)
{
	if (!text_equal(session, tap->session))
		return false;

	double time = field_number(json_object_get(params, "entry") ?: params, "timestamp");
	json_t *fields = time > tap->heard_until ? console_digest(method, params) : NULL;
	if (fields) {
		tap->latest_time = MAX(tap->latest_time, time);
		tap->on_entry(fields, tap->context);
		count(tap, params);
	}
	return true;
}

struct tap *tap_new(const char *target_id, tap_fn *on_entry, void *context)
{
	struct tap *tap = must_alloc(sizeof(*tap));

	tap->target_id = must_strdup(target_id);
	tap->on_entry = on_entry;
	tap->context = context;
	tap->rest = timer_new(attach, tap);
	attach(tap);
	return tap;
}

void tap_free(struct tap *tap)
{
	cdp_cancel(tabs_cdp(), tap->attaching);
	timer_free(tap->rest);
	free(tap->target_id);
	free(tap->session);
	free(tap);
}
