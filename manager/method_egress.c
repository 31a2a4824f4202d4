#include "manager/method.h"

static const struct param policy_results[] = {
	{ "allow", PARAM_LIST, "The rules, in their canonical form.", .required = true,
	  .inner = PARAM_OF(.type = PARAM_TEXT) },
	{ "deny", PARAM_LIST, "Likewise.", .required = true,
	  .inner = PARAM_OF(.type = PARAM_TEXT) },
	{ 0 },
};

static const struct param log_params[] = {
	{ "after", PARAM_INTEGER, "Only the entries with a higher `seq`.", .max = 1e15 },
	{ 0 },
};

static const struct param log_entry[] = {
	{ "seq", PARAM_INTEGER, "Counts up from 1.", .required = true },
	{ "time", PARAM_NUMBER, "Seconds since the epoch.", .required = true },
	{ "host", PARAM_TEXT, "The name that the session connected to.", .required = true },
	{ "port", PARAM_INTEGER, "The port.", .required = true },
	{ "verdict", PARAM_TEXT, "What the proxy decided.", .required = true,
	  .choices = PARAM_CHOICES("allowed", "denied") },
	{ "reason", PARAM_TEXT, "Why, or what went wrong.", .required = true },
	{ "sent", PARAM_INTEGER, "Bytes to the host so far.", .required = true },
	{ "received", PARAM_INTEGER, "Bytes from the host so far.", .required = true },
	{ 0 },
};

static const struct param log_results[] = {
	{ "entries", PARAM_LIST, "Oldest first.", .required = true,
	  .inner = PARAM_OF(.type = PARAM_OBJECT, .inner = log_entry) },
	{ "dropped", PARAM_INTEGER, "How many older ones are no longer kept.", .required = true },
	{ 0 },
};

const struct method methods_egress[] = {
	{
		.name = "egress.get",
		.doc = "Show which hosts the session may reach.",
		.ticket_roles = ROLE_AGENT | ROLE_CONTROL,
		.scope = SCOPE_SESSION,
		.results = policy_results,
		.worker = WORKER_PROXY,
	},
	{
		.name = "egress.log",
		.doc = "Show what the session tried to reach, and what was decided.",
		.ticket_roles = ROLES_ALL,
		.scope = SCOPE_SESSION,
		.params = log_params,
		.results = log_results,
		.worker = WORKER_PROXY,
	},
	{ 0 },
};
