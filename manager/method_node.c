#include "common/field.h"
#include "manager/call.h"
#include "manager/drain.h"

static const struct param drain_params[] = {
	{ "timeout_s", PARAM_NUMBER,
	  "Seconds from now until it stops anyway, as on SIGTERM. Without it, an earlier deadline "
	  "or `--drain-timeout` holds.",
	  .min = 1, .max = METHOD_LIFETIME_MAX_S },
	{ "follow", PARAM_BOOLEAN,
	  "Whether to send this result again, as the notification `node.changed`, at each change.",
	  .fallback = "false" },
	{ 0 },
};

static const struct param node_results[] = {
	{ "state", PARAM_TEXT, "What the manager is doing.", .required = true,
	  .choices = PARAM_CHOICES("serving", "draining", "stopping") },
	{ "ready", PARAM_BOOLEAN, "Whether it takes new sessions, as `/readyz` says.",
	  .required = true },
	{ "sessions", PARAM_INTEGER, "How many clients have, or are creating.", .required = true },
	{ "deadline", PARAM_NUMBER, "When the drain stops waiting, in seconds since the epoch.",
	  .required = true, .may_be_null = true },
	{ 0 },
};

static void get_run(struct call *call)
{
	call_reply(call, drain_describe());
}

static void drain_run(struct call *call)
{
	bool follows = field_is_true(call->params, "follow");
	struct fault fault;

	if (follows &&
	    client_check_notifiable(call->client, "With \"follow\", node.drain", &fault) < 0) {
		call_fail(call, &fault);
		return;
	}
	drain_begin(json_number_value(json_object_get(call->params, "timeout_s")));
	if (follows && call->client->transport)
		drain_follow(call->client, call->request.binary);
	get_run(call);
}

static void undrain_run(struct call *call)
{
	struct fault fault;

	if (drain_cancel(&fault) < 0)
		call_fail(call, &fault);
	else
		get_run(call);
}

const struct method methods_node[] = {
	{
		.name = "node.get",
		.doc = "Say whether this manager serves or drains.",
		.results = node_results,
		.run = get_run,
	},
	{
		.name = "node.drain",
		.doc = "[Drain](operating.md#draining) this manager: it refuses new sessions, and "
		       "exits when the last one has ended. It answers at once, and may be "
		       "repeated.",
		.params = drain_params,
		.results = node_results,
		.run = drain_run,
	},
	{
		.name = "node.undrain",
		.doc = "Call a drain off. May be repeated.",
		.results = node_results,
		.run = undrain_run,
	},
	{ 0 },
};
