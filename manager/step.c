#include "manager/step.h"

#include <string.h>

#include "common/base64.h"
#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "manager/blocked.h"
#include "manager/control.h"
#include "manager/forward.h"
#include "manager/offload.h"
#include "manager/settling.h"

/* Of the pictures, documents, texts and values that its actions give, together. */
#define BULK_MAX (16 * MIB)

struct step {
	struct call *call;
	struct settling settling;
	double began_at;
	json_t *result;
	json_t *results; /* Part of result. */
	size_t bulk_size;
};

struct pause {
	struct call *call;
	struct timer *timer;
	uint64_t end_ms;
};

/* A pause ends soon after its session or its caller has gone, or a person has taken control. */
#define PAUSE_SLICE_MS 250

static void on_pause_slice(void *context)
{
	struct pause *pause = context;
	const struct step *step = pause->call->context;
	uint64_t now_ms = loop_now_ms();
	struct fault fault;
	bool stopped = control_check(step->call, &fault) < 0;

	if (!stopped && now_ms < pause->end_ms && pause->call->session->state == SESSION_RUNNING &&
	    pause->call->client->transport) {
		uint64_t left_ms = pause->end_ms - now_ms;

		timer_start(pause->timer, left_ms < PAUSE_SLICE_MS ? left_ms : PAUSE_SLICE_MS);
		return;
	}
	timer_free(pause->timer);
	if (stopped)
		call_fail(pause->call, &fault);
	else
		call_reply(pause->call, NULL);
	free(pause);
}

static void wait_run(struct call *call)
{
	struct pause *pause = must_alloc(sizeof(*pause));

	pause->call = call;
	pause->timer = timer_new(on_pause_slice, pause);
	pause->end_ms = loop_now_ms() + (uint64_t)field_integer(call->params, "ms");
	timer_start(pause->timer, 0);
}

static const struct param wait_params[] = {
	{ "ms", PARAM_INTEGER, "How long, in milliseconds.", .required = true,
	  .max = SETTLING_TIMEOUT_MAX_MS },
	{ 0 },
};

static const struct method wait_action = { "wait", .ticket_roles = ROLES_ALL, .params = wait_params,
					   .run = wait_run };

static const struct method *find_action(const json_t *action, struct fault *fault)
{
	const char *name = field_text(action, "method");
	const struct method *method =
		text_equal(name, wait_action.name) ? &wait_action : method_find(name, fault);

	if (method && (method == &wait_action || method->is_action))
		return method;
	fault_format(fault, FAULT_INVALID_PARAMS,
		     "That is not an action; use wait, or a method of mouse, keyboard, clipboard, "
		     "window or browser.");
	return NULL;
}

int step_prepare(struct call *call, struct fault *fault)
{
	struct fault cause;
	json_t *action;
	size_t i;

	json_array_foreach(json_object_get(call->params, "actions"), i, action) {
		const struct method *method = find_action(action, &cause);
		json_t *params = json_object_get(action, "params");
		json_t *checked;

		if (!method || call_check_inner(call, method, params, &checked, &cause) < 0)
			return fault_set(fault, cause.kind, "actions[%zu] (%.60s): %.1500s", i,
					 field_text(action, "method"), cause.message);
		json_object_set_new(action, "params", checked);
		call->gives_input |= method_gives_input(method);
	}
	return control_check(call, fault);
}

/* Answers with fault, or with the result and the picture if that is NULL. */
static void step_end(struct step *step, const uint8_t *data, size_t size, const struct fault *fault)
{
	struct call *call = step->call;
	AUTO_JSON json_t *result = step->result;
	struct fault ended;

	settling_finish(&step->settling);
	free(step);

	if (session_check_alive(call->session, &ended) < 0)
		call_fail(call, &ended);
	else if (fault)
		forward_fail(call, fault);
	else
		call_reply_data(call, take_ptr(&result), data, size);
}

static void on_shot(void *context, json_t *result, const uint8_t *data, size_t size,
		    const struct fault *fault)
{
	struct step *step = context;

	json_object_update(step->result, result);
	step_end(step, data, size, fault);
}

static void shoot(void *context)
{
	struct step *step = context;
	json_t *options = json_object_get(step->call->params, "shot");
	struct fault unused;

	if (json_is_object(options))
		call_run_inner(step->call, method_find("screen.shot", &unused), options, on_shot,
			       step);
	else
		step_end(step, (const uint8_t *)"", 0, NULL);
}

/* If the display failed meanwhile, the screen has not settled, but there may still be a picture. */
static void on_settled(void *context, const struct fault *display_fault)
{
	struct step *step = context;

	json_object_set_new(step->result, "settled",
			    json_boolean(!display_fault && step->settling.reached));
	json_object_update(step->result, step->settling.seen);
	blocked_fill(step->call->session, step->began_at, step->result, shoot, step);
}

static void settle(struct step *step)
{
	const json_t *params = step->call->params;
	bool change =
		field_is_true(params, "expect_change") && !field_exists(step->result, "failed");
	uint64_t timeout_ms =
		step->call->client->transport ? (uint64_t)field_integer(params, "timeout_ms") : 0;
	struct fault fault;

	step->settling.on_done = on_settled;
	if (settling_wait(&step->settling, change, true, timeout_ms, &fault) < 0)
		on_settled(step, &fault);
}

static void act(struct step *step);

/* The step's own tail is its picture, so an action's bytes go in its result as base64. */
static int keep_result(struct step *step, json_t *result, const uint8_t *data, size_t size,
		       struct fault *fault)
{
	const json_t *action = json_array_get(json_object_get(step->call->params, "actions"),
					      json_array_size(step->results));
	AUTO_BUFFER struct buffer coded = { 0 };

	if (step->bulk_size + size > BULK_MAX)
		return fault_set(fault, FAULT_TOO_LARGE,
				 "The step's results are past the limit of %zu MiB; make this call "
				 "by itself.",
				 BULK_MAX / MIB);
	if (size > 0 && param_find(find_action(action, fault)->results, "data") &&
	    (base64_encode(&coded, data, size) < 0 ||
	     json_object_set_new(result, "data",
				 json_stringn_nocheck((const char *)coded.data, coded.size)) < 0))
		return fault_errno(fault, -ENOMEM, "Cannot keep the result");

	step->bulk_size += size;
	step->call->has_large_result = step->bulk_size >= OFFLOAD_SIZE_MIN;
	json_array_append(step->results, result);
	return 0;
}

static void on_acted(void *context, json_t *result, const uint8_t *data, size_t size,
		     const struct fault *fault)
{
	struct step *step = context;
	struct fault refusal;

	if (!fault && keep_result(step, result, data, size, &refusal) == 0) {
		act(step);
		return;
	}
	fault = fault ?: &refusal;
	json_object_set_new(step->result, "failed",
			    json_pack("{sI ss so}", "index",
				      (json_int_t)json_array_size(step->results), "kind",
				      fault_kind_name(fault->kind), "message",
				      text_to_json(fault->message, strlen(fault->message))));
	settle(step);
}

static void act(struct step *step)
{
	const json_t *action = json_array_get(json_object_get(step->call->params, "actions"),
					      json_array_size(step->results));
	struct fault unused;

	if (action && step->call->client->transport)
		call_run_inner(step->call, find_action(action, &unused),
			       json_object_get(action, "params"), on_acted, step);
	else
		settle(step);
}

static void on_looking(void *step, const struct fault *fault)
{
	if (fault)
		step_end(step, NULL, 0, fault);
	else
		act(step);
}

/* Only the display knows the keys and the screen's size. A place stays for each other action. */
static json_t *lookout_params(const json_t *params)
{
	json_t *actions = json_array();
	struct fault unused;
	json_t *action;
	size_t i;

	json_array_foreach(json_object_get(params, "actions"), i, action)
		json_array_append(actions, find_action(action, &unused)->worker == WORKER_DISPLAY
						   ? action
						   : json_null());
	return json_pack("{sb sb so sO*}", "patient", field_is_true(params, "expect_change"),
			 "ignore_moving", json_array_size(actions) > 0, "actions", actions,
			 "shot_region", json_object_get(json_object_get(params, "shot"), "region"));
}

void step_run(struct call *call)
{
	struct step *step = must_alloc(sizeof(*step));
	struct fault fault;

	step->call = call;
	step->began_at = loop_wall_time();
	step->results = json_array();
	step->result = json_pack("{so}", "results", step->results);
	step->settling = (struct settling){
		.session = call->session,
		.on_done = on_looking,
		.context = step,
	};
	if (settling_start(&step->settling, lookout_params(call->params), &fault) < 0)
		step_end(step, NULL, 0, &fault);
}
