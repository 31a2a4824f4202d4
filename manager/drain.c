#include "manager/drain.h"

#include "common/log.h"
#include "common/own.h"
#include "manager/admission.h"
#include "manager/fleet.h"
#include "manager/pool.h"
#include "manager/registry.h"
#include "manager/websocket.h"

/* Sessions, creations and answers end in many places, so a drain looks for itself. */
#define LOOK_MS 50

enum state {
	SERVING,
	DRAINING,
	STOPPING,
};

struct onlooker {
	LIST_ENTRY(onlooker) link;
	struct client *client;
	struct client_stream stream;
	bool binary;
};

static struct {
	enum state state;
	struct timer *timer;
	loop_fn *on_end;
	void *context;

	double default_timeout_s;
	uint64_t deadline_ms; /* 0 for none. */
	double deadline_at;
	uint64_t notice_ends_ms;
	uint64_t stop_by_ms;

	LIST_HEAD(, onlooker) onlookers;
	size_t told_count;
} drain;

json_t *drain_describe(void)
{
	static const char *const names[] = { "serving", "draining", "stopping" };

	return json_pack("{ss sb sI so}", "state", names[drain.state], "ready", admission_is_open(),
			 "sessions", (json_int_t)admission_count(), "deadline",
			 drain.deadline_ms ? json_real(drain.deadline_at) : json_null());
}

static void tell_onlookers(void)
{
	AUTO_JSON json_t *status = drain_describe();
	const struct onlooker *onlooker;

	drain.told_count = admission_count();
	LIST_FOREACH(onlooker, &drain.onlookers, link)
		client_notify(onlooker->client, &(struct notification){
							.method = "node.changed",
							.params = status,
							.binary = onlooker->binary,
						});
}

static void on_onlooker_gone(void *context)
{
	AUTO_FREE struct onlooker *onlooker = context;

	client_remove_stream(&onlooker->stream);
	LIST_REMOVE(onlooker, link);
}

void drain_follow(struct client *client, bool binary)
{
	struct onlooker *onlooker;

	LIST_FOREACH(onlooker, &drain.onlookers, link)
		if (onlooker->client == client)
			return;

	onlooker = must_alloc(sizeof(*onlooker));
	onlooker->client = client;
	onlooker->binary = binary;
	onlooker->stream =
		(struct client_stream){ .on_close = on_onlooker_gone, .context = onlooker };
	client_add_stream(client, &onlooker->stream);
	LIST_INSERT_HEAD(&drain.onlookers, onlooker, link);
}

static void begin_stopping(uint64_t wait_ms)
{
	drain.state = STOPPING;
	drain.stop_by_ms = loop_now_ms() + wait_ms;
	tell_onlookers();
}

/* Every call, and every answer that has not been written, is charged to the budget. */
static bool all_is_answered(void)
{
	return budget_held(BUDGET_BYTES) == 0 && !websocket_any_unsent();
}

static void look(void *context)
{
	size_t count = admission_count();

	(void)context;
	timer_start(drain.timer, LOOK_MS);
	if (drain.state == STOPPING) {
		if (all_is_answered() || loop_now_ms() >= drain.stop_by_ms)
			drain.on_end(drain.context);
	} else if (count == 0 && registry_count() == 0 && loop_now_ms() >= drain.notice_ends_ms) {
		log_info("Drained: no session is left.");
		begin_stopping(DRAIN_ANSWERS_WAIT_MS);
	} else if (drain.deadline_ms && loop_now_ms() >= drain.deadline_ms) {
		log_warning("The drain has reached its deadline; sessions left: %zu.", count);
		begin_stopping(0);
	} else if (count != drain.told_count) {
		tell_onlookers();
	}
}

void drain_begin(double timeout_s)
{
	if (drain.state == STOPPING)
		return;
	if (drain.state == SERVING) {
		log_info("Draining; sessions left: %zu.", admission_count());
		drain.state = DRAINING;
		drain.notice_ends_ms = fleet_given_name() ? loop_now_ms() + FLEET_NOTICE_MS : 0;
		pool_empty();
		timer_start(drain.timer, 0);
		if (timeout_s <= 0)
			timeout_s = drain.default_timeout_s;
	}
	if (timeout_s > 0) {
		drain.deadline_ms = loop_now_ms() + (uint64_t)(timeout_s * 1000);
		drain.deadline_at = loop_wall_time() + timeout_s;
	}
	tell_onlookers();
}

int drain_cancel(struct fault *fault)
{
	if (drain.state == STOPPING)
		return fault_set(fault, FAULT_INVALID_REQUEST,
				 "The manager is stopping already; start it again.");
	if (drain.state == SERVING)
		return 0;
	log_info("The drain was called off.");
	drain.state = SERVING;
	drain.deadline_ms = 0;
	timer_stop(drain.timer);
	tell_onlookers();
	return 0;
}

bool drain_is_on(void)
{
	return drain.state != SERVING;
}

int drain_check(struct fault *fault)
{
	if (drain.state == SERVING)
		return 0;
	return fault_set(
		fault, FAULT_CAPACITY, "%s",
		drain.state == STOPPING
			? "The manager is shutting down."
			: "The manager is draining, and starts no new session; use another "
			  "node, or try again later.");
}

void drain_init(double timeout_s, loop_fn *on_end, void *context)
{
	drain.timer = timer_new(look, NULL);
	drain.default_timeout_s = timeout_s;
	drain.on_end = on_end;
	drain.context = context;
}

void drain_finish(void)
{
	drain.state = STOPPING;
	timer_free(take_ptr(&drain.timer));
}
