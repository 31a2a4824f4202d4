#include "manager/feed.h"

/* The largest integer that every JSON parser holds exactly. */
#define SEQ_MAX 9007199254740991.0

static const struct param subscribe_params[] = {
	{ "after", PARAM_INTEGER,
	  "The `seq` of the last event seen, or 0 for the whole log. Without it, only new events.",
	  .min = 0, .max = SEQ_MAX },
	{ 0 },
};

static const struct param subscribe_results[] = {
	{ "seq", PARAM_INTEGER, "Of the latest event so far, or 0.", .required = true },
	{ "dropped", PARAM_INTEGER, "How many of the events past `after` have left the log.",
	  .required = true },
	{ 0 },
};

const struct method methods_events[] = {
	{
		.name = "events.subscribe",
		.doc = "Have the session's [events](events.md) sent on this WebSocket, each as a "
		       "notification `event`.",
		.ticket_roles = ROLES_ALL,
		.scope = SCOPE_ANY_SESSION,
		.only_watches = true,
		.params = subscribe_params,
		.results = subscribe_results,
		.run = feed_subscribe,
	},
	{ 0 },
};
