#include "clients/cli/invocation.h"
#include "clients/cli/output.h"
#include "common/field.h"
#include "common/own.h"

static json_t *make_row(const json_t *listener)
{
	return json_pack("[oss]", json_sprintf("%lld", field_integer(listener, "port")),
			 field_text(listener, "address") ?: "-",
			 field_is_true(listener, "exposed") ? "yes" : "no");
}

static int run(struct invocation *invocation)
{
	AUTO_ANSWER struct client_answer answer = { 0 };

	int r = invocation_call(invocation, "port.list", NULL, &answer);
	if (r < 0)
		return r;
	if (field_is_true(invocation->options, "json"))
		return output_json(answer.result, &invocation->fault);
	return output_table(json_pack("[sss]", "PORT", "ADDRESS", "EXPOSED"),
			    json_object_get(answer.result, "listeners"), make_row,
			    &invocation->fault);
}

const struct command command_ports = {
	.name = "ports",
	.summary = "List the ports that listen in a session.",
	.usage = "[ID]",
	.example = "deskbox ports 3f2a\n",
	.options = (const struct option_spec[]){ COMMAND_OPTION_JSON, { 0 } },
	.takes_session = true,
	.run = run,
};
