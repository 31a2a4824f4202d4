#include "manager/method.h"

#include <string.h>

#include "common/own.h"
#include "common/text.h"
#include "common/version.h"
#include "manager/call.h"
#include "manager/route.h"

#define ENV_NAME_MAX 255

static void discover_run(struct call *call)
{
	call_reply(call, method_describe_all());
}

static const struct method methods_rpc[] = {
	{
		.name = "rpc.discover",
		.doc = "Describe every method, as an OpenRPC document.",
		.ticket_roles = ROLES_ALL,
		.results =
			(const struct param[]){
				{ "openrpc", PARAM_TEXT, "The version of OpenRPC.",
				  .required = true },
				{ "info", PARAM_ANY, "The API's title and version.",
				  .required = true },
				{ "methods", PARAM_LIST,
				  "`x-roles` names who may call each. `x-input` marks those that a "
				  "person in control stops.",
				  .required = true, .inner = PARAM_OF(.type = PARAM_ANY) },
				{ "x-routes", PARAM_LIST,
				  "Each route's `path`, `verbs` and `roles`, which is null if it "
				  "needs "
				  "no credential.",
				  .required = true, .inner = PARAM_OF(.type = PARAM_ANY) },
				{ 0 },
			},
		.run = discover_run,
	},
	{ 0 },
};

static const struct method *const families[] = {
	methods_session, methods_lifetime, methods_pool,    methods_store,   methods_snapshot,
	methods_screen,	 methods_input,	   methods_step,    methods_browser, methods_page,
	methods_element, methods_download, methods_exec,    methods_file,    methods_port,
	methods_egress,	 methods_events,   methods_control, methods_console, methods_node,
	methods_rpc,
};

static const struct param session_param = {
	"session",
	PARAM_TEXT,
	.doc = "The session's id. A session's own route, or a ticket, implies it.",
};

int method_check_env(const json_t *params, struct fault *fault)
{
	const char *name;
	json_t *value;

	json_object_foreach(json_object_get(params, "env"), name, value)
		if (!*name || strchr(name, '=') || strlen(name) > ENV_NAME_MAX)
			return fault_set(fault, FAULT_INVALID_PARAMS,
					 "A name in \"env\" has 1 to %d bytes and no \"=\", unlike "
					 "\"%.60s\".",
					 ENV_NAME_MAX, name);
	return 0;
}

const struct method *method_find(const char *name, struct fault *fault)
{
	for (size_t i = 0; i < ARRAY_SIZE(families); i++)
		for (const struct method *method = families[i]; method->name; method++)
			if (text_equal(method->name, name))
				return method;

	fault_format(fault, FAULT_UNKNOWN_METHOD,
		     "There is no method \"%.80s\"; rpc.discover lists them all.", name);
	return NULL;
}

static json_t *describe_param(const struct param *param)
{
	return json_pack("{ss sb so}", "name", param->name, "required", param->required, "schema",
			 param_schema(param));
}

static json_t *describe_method(const struct method *method)
{
	const struct param result = { "result", PARAM_OBJECT, .inner = method->results };
	json_t *params = json_array();
	json_t *roles = access_describe_roles(method->ticket_roles | ROLE_TOKEN);

	for (const struct param *param = method->params; param && param->name; param++)
		json_array_append_new(params, describe_param(param));
	if (method->scope != SCOPE_MANAGER)
		json_array_append_new(params, describe_param(&session_param));

	return json_pack("{ss ss ss so s{ss so} so sb}", "name", method->name, "summary",
			 method->doc, "paramStructure", "by-name", "params", params, "result",
			 "name", "result", "schema", param_schema(&result), "x-roles", roles,
			 "x-input", method_gives_input(method));
}

json_t *method_describe_all(void)
{
	json_t *methods = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(families); i++)
		for (const struct method *method = families[i]; method->name; method++)
			json_array_append_new(methods, describe_method(method));
	return json_pack("{ss s{ss ss} so so}", "openrpc", "1.3.2", "info", "title", "deskbox",
			 "version", DESKBOX_VERSION, "methods", methods, "x-routes",
			 route_describe_all());
}
