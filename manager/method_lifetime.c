#include "manager/method.h"

static const struct param extend_params[] = {
	{ "ttl_s", PARAM_NUMBER, "Seconds from now until the session is destroyed.",
	  .required = true, .min = 1, .max = METHOD_LIFETIME_MAX_S },
	{ 0 },
};

static const struct param extend_results[] = {
	{ "expires_at", PARAM_NUMBER, "Seconds since the epoch.", .required = true },
	{ 0 },
};

const struct method methods_lifetime[] = {
	{
		.name = "session.extend",
		.doc = "Move the end of a session, to later or to sooner.",
		.scope = SCOPE_SESSION,
		.while_paused = true,
		.params = extend_params,
		.results = extend_results,
		.worker = WORKER_KEEPER,
	},
	{
		.name = "session.pause",
		.doc = "[Freeze](sessions.md#pausing) a session, so that it uses no CPU. May be "
		       "repeated.",
		.scope = SCOPE_SESSION,
		.while_paused = true,
		.worker = WORKER_KEEPER,
	},
	{
		.name = "session.resume",
		.doc = "Let a paused session go on where it stopped. May be repeated.",
		.scope = SCOPE_SESSION,
		.while_paused = true,
		.worker = WORKER_KEEPER,
	},
	{ 0 },
};
