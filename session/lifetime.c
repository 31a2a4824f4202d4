#include "session/lifetime.h"

#include <sys/param.h>

#include "common/field.h"
#include "common/loop.h"
#include "common/own.h"

#define LIFETIME_MAX_S 1e10

static struct {
	lifetime_over_fn *on_over;
	void *context;
	bool started;

	double ttl_s;
	double expires_at;
	struct timer *expiry;

	double idle_s; /* 0 for no limit. */
	uint64_t used_ms;
	const struct peer *user; /* The manager, while it has calls or traffic going. */
	struct timer *idleness;
} lifetime;

static void on_expiry(void *context)
{
	(void)context;
	lifetime.on_over(lifetime.context, "expired");
}

static void on_idle(void *context)
{
	(void)context;
	lifetime.on_over(lifetime.context, "idle");
}

void lifetime_init(lifetime_over_fn *on_over, void *context)
{
	lifetime.on_over = on_over;
	lifetime.context = context;
	lifetime.expiry = timer_new(on_expiry, NULL);
	lifetime.idleness = timer_new(on_idle, NULL);
}

void lifetime_finish(void)
{
	lifetime.started = false;
	timer_free(take_ptr(&lifetime.expiry));
	timer_free(take_ptr(&lifetime.idleness));
}

static int check_seconds(const json_t *params, const char *name, struct fault *fault)
{
	double seconds = field_number(params, name);

	if (seconds > 0 && seconds <= LIFETIME_MAX_S)
		return 0;
	return fault_set(fault, FAULT_INVALID_PARAMS, "%s must be above 0 and at most %.0f.", name,
			 LIFETIME_MAX_S);
}

int lifetime_parse(const json_t *params, struct fault *fault)
{
	if (check_seconds(params, "ttl_s", fault) < 0 ||
	    (field_exists(params, "idle_s") && check_seconds(params, "idle_s", fault) < 0))
		return -EINVAL;
	lifetime.ttl_s = field_number(params, "ttl_s");
	lifetime.idle_s = field_number(params, "idle_s");
	return 0;
}

static void await_expiry(void)
{
	lifetime.expires_at = loop_wall_time() + lifetime.ttl_s;
	timer_start(lifetime.expiry, (uint64_t)(lifetime.ttl_s * 1000));
}

static void await_idleness(void)
{
	if (!lifetime.started)
		return;

	uint64_t now_ms = loop_now_ms();
	uint64_t end_ms = lifetime.used_ms + (uint64_t)(lifetime.idle_s * 1000);
	if (lifetime.idle_s > 0 && !lifetime.user)
		timer_start(lifetime.idleness, MAX(end_ms, now_ms) - now_ms);
	else
		timer_stop(lifetime.idleness);
}

static void note_use(uint64_t at_ms)
{
	lifetime.used_ms = MAX(lifetime.used_ms, at_ms);
	await_idleness();
}

void lifetime_start(void)
{
	lifetime.started = true;
	await_expiry();
	lifetime_touch(0);
}

void lifetime_on_extend(struct peer_call *call)
{
	struct fault fault;

	if (!lifetime.started) {
		peer_fail(call, FAULT_INVALID_REQUEST, "The session has not been committed.");
	} else if (check_seconds(call->params, "ttl_s", &fault) < 0) {
		peer_fail_with(call, &fault);
	} else {
		lifetime.ttl_s = field_number(call->params, "ttl_s");
		await_expiry();
		peer_reply(call, json_pack("{sf}", "expires_at", lifetime.expires_at));
	}
}

void lifetime_describe(json_t *description)
{
	json_object_set_new(description, "expires_at",
			    lifetime.started ? json_real(lifetime.expires_at) : json_null());
	json_object_set_new(description, "idle_s",
			    lifetime.idle_s > 0 ? json_real(lifetime.idle_s) : json_null());
}

void lifetime_touch(uint64_t ahead_ms)
{
	note_use(loop_now_ms() + ahead_ms);
}

void lifetime_on_use(struct peer_call *call, void *context)
{
	uint64_t now_ms = loop_now_ms();
	uint64_t quiet_ms = (uint64_t)field_integer(call->params, "quiet_ms");

	(void)context;
	lifetime.user = field_exists(call->params, "quiet_ms") ? NULL : call->peer;
	note_use(now_ms - MIN(quiet_ms, now_ms));
	peer_reply(call, NULL);
}

void lifetime_on_hangup(const struct peer *peer)
{
	if (peer != lifetime.user)
		return;
	lifetime.user = NULL;
	lifetime_touch(0);
}
