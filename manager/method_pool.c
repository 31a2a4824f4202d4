#include "common/field.h"
#include "manager/base.h"
#include "manager/call.h"
#include "manager/pool.h"

static const struct param set_params[] = {
	{ "size", PARAM_INTEGER, "How many to keep warm. 0 removes the pool.", .required = true,
	  .max = POOL_SIZE_MAX },
	{ "like", PARAM_OBJECT,
	  "Parameters of `session.create`. Those that [a claim adds](pool.md#which-requests-fit) "
	  "are not kept.",
	  .fallback = "{}", .inner = method_create_params },
	{ 0 },
};

static const struct param pool_results[] = {
	{ "like", PARAM_ANY, "What its sessions are warmed with.", .required = true },
	{ "size", PARAM_INTEGER, "How many it is to have.", .required = true },
	{ "ready", PARAM_INTEGER, "How many can be claimed now.", .required = true },
	{ "warming", PARAM_INTEGER, "How many are starting.", .required = true },
	{ "error", PARAM_TEXT, "Why it is short: the last failure, or a lack of room.",
	  .required = true, .may_be_null = true },
	{ "failures", PARAM_INTEGER, "With `error`, how many sessions have failed lately.",
	  .required = true },
	{ "retry_at", PARAM_NUMBER, "After a failure, when it tries again.", .required = true,
	  .may_be_null = true },
	{ 0 },
};

static const struct param list_results[] = {
	{ "pools", PARAM_LIST, "Every pool.", .required = true,
	  .inner = PARAM_OF(.type = PARAM_OBJECT, .inner = pool_results) },
	{ 0 },
};

static void list_run(struct call *call)
{
	call_reply(call, pool_describe());
}

static void set_run(struct call *call)
{
	json_t *like = json_object_get(call->params, "like");
	struct fault fault;

	if (method_check_create(like, &fault) < 0 || base_choose(like, &fault) < 0 ||
	    pool_set(like, json_object_get(call->request.params, "like"),
		     (size_t)field_integer(call->params, "size"), &fault) < 0)
		call_fail(call, &fault);
	else
		list_run(call);
}

const struct method methods_pool[] = {
	{
		.name = "pool.set",
		.doc = "Keep sessions [warm](pool.md), so that `session.create` answers at once. "
		       "It does not wait for them.",
		.params = set_params,
		.results = list_results,
		.run = set_run,
	},
	{
		.name = "pool.list",
		.doc = "Describe the pools of warm sessions.",
		.results = list_results,
		.run = list_run,
	},
	{ 0 },
};
