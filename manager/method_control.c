#include "manager/control.h"

#define DAY_S 86400
#define ABSENCE_MAX_S 3600

/* Even if JSON has to escape every byte, the event stays within JOURNAL_EVENT_SIZE_MAX. */
#define MESSAGE_BYTES_MAX 1300

static const struct param take_params[] = {
	{ "absence_s", PARAM_NUMBER, "Control goes back once the caller has been gone this long.",
	  .fallback = "30", .min = 1, .max = ABSENCE_MAX_S },
	{ 0 },
};

static const struct param request_params[] = {
	{ "message", PARAM_TEXT, "What the person should do. Every viewer sees it.",
	  .required = true, .min = 1, .max = MESSAGE_BYTES_MAX },
	{ "timeout_s", PARAM_NUMBER, "After this it fails with `timeout`.", .fallback = "600",
	  .min = 0.001, .max = DAY_S },
	{ 0 },
};

static const struct param request_results[] = {
	{ "reason", PARAM_TEXT, "`absent` if the person left without handing control back.",
	  .required = true, .choices = PARAM_CHOICES("released", "absent") },
	{ 0 },
};

static const struct param open_request[] = {
	{ "message", PARAM_TEXT, "What the person should do.", .required = true },
	{ "expires_at", PARAM_NUMBER, "In seconds since the epoch.", .required = true },
	{ 0 },
};

static const struct param state_results[] = {
	{ "held", PARAM_BOOLEAN, "Whether a person has control.", .required = true },
	{ "yours", PARAM_BOOLEAN, "Whether that is the caller.", .required = true },
	{ "may_take", PARAM_BOOLEAN, "Whether `control.take` would succeed now.",
	  .required = true },
	{ "request", PARAM_OBJECT, "The latest `control.request` that is open.", .required = true,
	  .may_be_null = true, .inner = open_request },
	{ 0 },
};

const struct method methods_control[] = {
	{
		.name = "control.take",
		.doc = "[Take control](control.md). Everyone else's input then gets "
		       "`human_in_control`.",
		.ticket_roles = ROLE_CONTROL,
		.scope = SCOPE_SCREEN,
		.params = take_params,
		.results = state_results,
		.run = control_take,
	},
	{
		.name = "control.release",
		.doc = "Hand control back, with no key held. For the holder and the token.",
		.ticket_roles = ROLE_CONTROL,
		.scope = SCOPE_SCREEN,
		.follows_holder = true,
		.results = state_results,
		.run = control_release,
	},
	{
		.name = "control.request",
		.doc = "Ask for a person's help, and answer once one has had control and it is "
		       "back.",
		.ticket_roles = ROLE_AGENT,
		.scope = SCOPE_SCREEN,
		.params = request_params,
		.results = request_results,
		.run = control_request,
	},
	{
		.name = "control.get",
		.doc = "Say whether a person has control, or is asked to take it.",
		.ticket_roles = ROLES_ALL,
		.scope = SCOPE_SESSION,
		.only_watches = true,
		.while_paused = true,
		.results = state_results,
		.run = control_get,
	},
	{ 0 },
};
