#include "manager/create.h"

#include <uv.h>

#include "common/field.h"
#include "common/log.h"
#include "common/own.h"
#include "common/text.h"
#include "manager/admission.h"
#include "manager/build.h"
#include "manager/drain.h"
#include "manager/metrics.h"
#include "manager/pool.h"
#include "manager/registry.h"

struct creation {
	struct call *call;
	create_done_fn *on_ready;
	struct applicant applicant;
	struct build build;
};

static void on_built(void *context, json_t *description);

static void count(const struct creation *creation, enum metric metric, int64_t amount)
{
	metrics_add(metric, field_text(creation->call->params, "kind"), amount);
}

static void fail(struct creation *creation, const struct fault *fault)
{
	count(creation, METRIC_STARTING, -1);
	call_fail(creation->call, fault);
	free(creation);
}

static void start(struct creation *creation, enum build_plan plan, struct session *session)
{
	struct call *call = creation->call;

	call->session = session_hold(session);
	creation->build = (struct build){
		.plan = plan,
		.session = session,
		.params = call->params,
		.given = call->request.params,
		.client = call->client,
		.on_done = on_built,
		.context = creation,
	};
	build_start(&creation->build);
}

static void on_turn(void *creation, struct session *session, const struct fault *fault)
{
	if (session)
		start(creation, BUILD_COLD, session);
	else
		fail(creation, fault);
}

static void start_cold(struct creation *creation)
{
	creation->applicant = (struct applicant){
		.params = creation->call->params,
		.client = creation->call->client,
		.on_turn = on_turn,
		.context = creation,
	};
	admission_apply(&creation->applicant);
}

static bool may_start_over(const struct build *build)
{
	return build->plan == BUILD_CLAIM && !build->would_recur && build->client->transport &&
	       !text_equal(build->session->end_reason, "shutdown");
}

static void report(const struct creation *creation)
{
	const struct call *call = creation->call;
	bool is_warm = creation->build.plan == BUILD_CLAIM;

	count(creation, METRIC_STARTING, -1);
	count(creation, is_warm ? METRIC_CREATED_WARM : METRIC_CREATED_COLD, 1);
	log_session(LOG_LEVEL_INFO, call->session->id, "created: %s, %s, in %.0f ms",
		    field_text(call->params, "kind"), is_warm ? "warm" : "cold",
		    (double)(uv_hrtime() - call->started_ns) / 1e6);
}

static void on_built(void *context, json_t *description)
{
	struct creation *creation = context;
	struct call *call = creation->call;

	if (creation->build.plan == BUILD_CLAIM)
		pool_claim_ended();
	else
		admission_leave(&creation->applicant);

	if (description) {
		registry_publish(call->session, json_object_get(description, "record"));
		report(creation);
		creation->on_ready(call, description);
		free(creation);
	} else if (may_start_over(&creation->build)) {
		session_release(take_ptr(&call->session));
		start_cold(creation);
	} else {
		fail(creation, &creation->build.fault);
	}
}

void create_session(struct call *call, create_done_fn *on_ready)
{
	struct fault fault;

	if (drain_check(&fault) < 0 || admission_check_count(&fault) < 0) {
		call_fail(call, &fault);
		return;
	}

	struct creation *creation = must_alloc(sizeof(*creation));
	creation->call = call;
	creation->on_ready = on_ready;
	count(creation, METRIC_STARTING, 1);

	struct session *warm = pool_take(call->params);
	if (warm)
		start(creation, BUILD_CLAIM, warm);
	else
		start_cold(creation);
}

void create_abandon(struct call *call)
{
	if (call->session)
		session_end(call->session, "failed");
}
