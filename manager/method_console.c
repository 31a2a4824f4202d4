#include "common/field.h"
#include "common/own.h"
#include "manager/call.h"
#include "manager/fleet.h"
#include "manager/signin.h"

#define CODE_TTL_MAX_S 600
#define PASS_TTL_MAX_S (7 * 24 * 3600)

static const struct param code_params[] = {
	{ "ttl_s", PARAM_NUMBER, "Seconds within which the code has to be used.", .fallback = "60",
	  .min = 0.1, .max = CODE_TTL_MAX_S },
	{ "pass_ttl_s", PARAM_NUMBER, "Seconds for which the page then stays signed in.",
	  .fallback = "43200", .min = 1, .max = PASS_TTL_MAX_S },
	{ 0 },
};

static const struct param code_results[] = {
	{ "code", PARAM_TEXT, "The credential for one call of `console.pass`.", .required = true },
	{ "url", PARAM_TEXT, "The page, with the code in its fragment.", .required = true },
	{ "node", PARAM_TEXT, "In a [fleet](deploy.md), the one node that knows the code.",
	  .required = false },
	{ 0 },
};

static void code_run(struct call *call)
{
	char code[SIGNIN_CODE_SIZE];
	struct fault fault;

	if (signin_code_make(field_number(call->params, "ttl_s"),
			     field_number(call->params, "pass_ttl_s"), code, &fault) < 0) {
		call_fail(call, &fault);
		return;
	}

	const char *node = fleet_given_name();
	json_t *url = json_sprintf("%s%s%s/#code=%s", call->client->base_url,
				   node ? NODE_PATH_PREFIX : "", node ?: "", code);

	call_reply(call, json_pack("{ss so ss*}", "code", code, "url", url, "node", node));
}

static const struct param pass_results[] = {
	{ "pass", PARAM_TEXT, "The page's credential.", .required = true },
	{ "expires_at", PARAM_NUMBER, "Seconds since the epoch.", .required = true },
	{ 0 },
};

/* The token could call it too, and would get a pass that never expires. */
static int pass_prepare(struct call *call, struct fault *fault)
{
	if (call->client->grant.role == ROLE_CODE)
		return 0;
	return fault_set(fault, FAULT_INVALID_REQUEST,
			 "Send console.pass with a code from console.code in place of the token.");
}

static void pass_run(struct call *call)
{
	int64_t expires_ms = call->client->grant.expires_ms;
	AUTO_FREE char *pass = signin_pass_make(expires_ms);

	call_reply(call,
		   json_pack("{ss sf}", "pass", pass, "expires_at", (double)expires_ms / 1000));
}

const struct method methods_console[] = {
	{
		.name = "console.code",
		.doc = "Make a link that signs one tab in to [the page of all "
		       "sessions](console.md).",
		.params = code_params,
		.results = code_results,
		.run = code_run,
	},
	{
		.name = "console.pass",
		.doc = "Trade a code, sent in place of the token, for a pass.",
		.ticket_roles = ROLE_CODE,
		.results = pass_results,
		.prepare = pass_prepare,
		.run = pass_run,
	},
	{ 0 },
};
