#include "manager/method.h"

#define ASK_TIMEOUT_MAX_S 3600

const struct param method_rule = { .type = PARAM_TEXT, .max = 1024 };

static const struct param set_params[] = {
	{ "allow", PARAM_LIST, "The rules for what it may reach.", .max = RULES_MAX,
	  .inner = &method_rule },
	{ "deny", PARAM_LIST, "The rules that win over `allow`.", .max = RULES_MAX,
	  .inner = &method_rule },
	{ "ask", PARAM_BOOLEAN, "Hold a connection that no rule matches for `egress.answer`.",
	  .required = false },
	{ "ask_timeout_s", PARAM_INTEGER, "How long a new question stays open. At first, 60.",
	  .min = 1, .max = ASK_TIMEOUT_MAX_S },
	{ 0 },
};

static const struct param edit_params[] = {
	{ "allow", PARAM_LIST, "Rules to add to `allow`. The same rules leave `deny`.",
	  .max = RULES_MAX, .inner = &method_rule },
	{ "deny", PARAM_LIST, "Rules to add to `deny`.", .max = RULES_MAX, .inner = &method_rule },
	{ "remove", PARAM_BOOLEAN, "Take the rules out of those lists instead.",
	  .fallback = "false" },
	{ 0 },
};

static const struct param answer_params[] = {
	{ "host", PARAM_TEXT, "The host of an open question.", .required = true, .min = 1,
	  .max = 254 },
	{ "port", PARAM_INTEGER, "Its port. Without it, the latest question about that host.",
	  .min = 1, .max = UINT16_MAX },
	{ "allow", PARAM_BOOLEAN, "Whether the rule goes in `allow` or in `deny`.",
	  .required = true },
	{ "rule", PARAM_TEXT,
	  "A rule that covers the host and the port, such as `*.example.com`. Without it, the "
	  "host, with its port unless that is 80 or 443.",
	  .max = 1024 },
	{ 0 },
};

static const struct param question[] = {
	{ "host", PARAM_TEXT, "The name that the session connected to.", .required = true },
	{ "port", PARAM_INTEGER, "The port.", .required = true },
	{ "expires_at", PARAM_NUMBER,
	  "When its connections are denied, in seconds since the epoch.", .required = true },
	{ 0 },
};

static const struct param policy_results[] = {
	{ "allow", PARAM_LIST, "The rules, in their canonical form.", .required = true,
	  .inner = PARAM_OF(.type = PARAM_TEXT) },
	{ "deny", PARAM_LIST, "Likewise.", .required = true,
	  .inner = PARAM_OF(.type = PARAM_TEXT) },
	{ "ask", PARAM_BOOLEAN, "Whether a host that no rule matches waits for an answer.",
	  .required = true },
	{ "ask_timeout_s", PARAM_INTEGER, "For how long.", .required = true },
	{ "questions", PARAM_LIST, "Those that are open, oldest first.", .required = true,
	  .inner = PARAM_OF(.type = PARAM_OBJECT, .inner = question) },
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
		.only_watches = true,
		.while_paused = true,
		.results = policy_results,
		.worker = WORKER_PROXY,
	},
	{
		.name = "egress.set",
		.doc = "Replace the given parts of the policy, and cut the connections that it no "
		       "longer allows.",
		.scope = SCOPE_SESSION,
		.while_paused = true,
		.params = set_params,
		.results = policy_results,
		.worker = WORKER_PROXY,
	},
	{
		.name = "egress.edit",
		.doc = "Add or remove some rules, and keep the others. It takes effect as "
		       "`egress.set` does.",
		.scope = SCOPE_SESSION,
		.while_paused = true,
		.params = edit_params,
		.results = policy_results,
		.worker = WORKER_PROXY,
	},
	{
		.name = "egress.answer",
		.doc = "Settle the connections that `ask` holds, and add a rule to the policy.",
		.ticket_roles = ROLE_CONTROL,
		.scope = SCOPE_SESSION,
		.while_paused = true,
		.params = answer_params,
		.results = policy_results,
		.worker = WORKER_PROXY,
	},
	{
		.name = "egress.log",
		.doc = "Show what the session tried to reach, and what was decided.",
		.ticket_roles = ROLES_ALL,
		.scope = SCOPE_SESSION,
		.only_watches = true,
		.while_paused = true,
		.params = log_params,
		.results = log_results,
		.worker = WORKER_PROXY,
	},
	{ 0 },
};
