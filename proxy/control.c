#include "proxy/control.h"

#include "common/field.h"
#include "common/log.h"
#include "common/own.h"
#include "proxy/revision.h"

/* The parameters of proxy.start, parsed. */
struct settings {
	struct policy policy;
	struct routes routes;
	struct secrets secrets;
};

/* A proxy.start that waits for the host's certificate authorities, or for its ports. */
struct start {
	struct control *control;
	struct peer_call *call;
	struct settings settings;
};

static void settings_finish(struct settings *settings)
{
	policy_finish(&settings->policy);
	routes_finish(&settings->routes);
	secrets_finish(&settings->secrets);
}

static int settings_parse(const json_t *params, struct settings *ret, struct fault *fault)
{
	struct settings settings = { 0 };

	int r = policy_parse(params, &settings.policy, fault);
	if (r == 0)
		r = routes_parse(json_object_get(params, "map_hosts"),
				 json_object_get(params, "allow_private"), &settings.routes, fault);
	if (r == 0)
		r = upstream_parse(field_text(params, "upstream_proxy"), &settings.routes.upstream,
				   fault);
	if (r == 0)
		r = secrets_parse(json_object_get(params, "secrets"), &settings.secrets, fault);
	if (r < 0) {
		settings_finish(&settings);
		return r;
	}
	*ret = settings;
	return 0;
}

/* Takes what settings holds. */
static void settings_apply(struct settings *settings, struct proxy *proxy)
{
	policy_finish(&proxy->policy);
	routes_finish(&proxy->dialer.routes);
	secrets_finish(&proxy->secrets);
	proxy->secrets = settings->secrets;
	proxy->policy = settings->policy;
	proxy->dialer.routes = settings->routes;
	*settings = (struct settings){ 0 };
}

/* A warm session is started again for its caller, who has no part in what was denied before. */
static void forget_denials(struct proxy *proxy)
{
	proxy->audit->last_seq = 0;
	notice_forget(&proxy->notices);
}

static void on_started(const struct fault *fault, void *context)
{
	AUTO_FREE struct start *start = context;

	if (fault) {
		peer_fail_with(start->call, fault);
	} else if (memory_save_settings(start->control->memory, start->call->params) < 0) {
		peer_fail(start->call, FAULT_TOO_LARGE, "The rules take more than %zu MiB.",
			  MEMORY_SETTINGS_MAX / MIB);
	} else {
		settings_apply(&start->settings, start->control->proxy);
		forget_denials(start->control->proxy);
		peer_reply(start->call, json_pack("{so}", "certificate",
						  trust_certificate(start->control->proxy->trust)));
	}
	settings_finish(&start->settings);
}

static void open_ports(void *context)
{
	struct start *start = context;

	gateway_serve(start->control->gateway, &start->settings.policy, on_started, start);
}

static void run_start(struct peer_call *call, void *context)
{
	struct control *control = context;
	struct settings settings;
	struct fault fault;

	if (settings_parse(call->params, &settings, &fault) < 0) {
		peer_fail_with(call, &fault);
		return;
	}

	struct start *start = must_alloc(sizeof(*start));
	*start = (struct start){ control, call, settings };

	/* A warm session has its ports already, so waiting for those would not be enough. */
	if (settings.secrets.count > 0)
		trust_fetch_roots(control->proxy->trust,
				  json_object_get(call->params, "upstream_ca"), open_ports, start);
	else
		open_ports(start);
}

static void run_log(struct peer_call *call, void *context)
{
	const struct control *control = context;
	json_int_t after = field_integer(call->params, "after");

	peer_reply(call, audit_to_json(control->proxy->audit, after > 0 ? (uint64_t)after : 0));
}

static void run_blocked(struct peer_call *call, void *context)
{
	const struct control *control = context;
	double since = field_number(call->params, "since");

	peer_reply(call,
		   json_pack("{so}", "blocked", audit_blocked_since(control->proxy->audit, since)));
}

const struct peer_method control_methods[] = {
	{ "proxy.blocked", run_blocked },    { "proxy.start", run_start },
	{ "egress.get", revision_on_get },   { "egress.set", revision_on_set },
	{ "egress.edit", revision_on_edit }, { "egress.answer", revision_on_answer },
	{ "egress.log", run_log },	     { 0 },
};

static void on_restored(const struct fault *fault, void *context)
{
	(void)context;
	if (fault)
		log_line("cannot serve every port again: %s", fault->message);
}

int control_restore(struct control *control, struct fault *fault)
{
	AUTO_JSON json_t *saved = memory_load_settings(control->memory);
	struct settings settings;

	if (!saved)
		return 0;

	int r = settings_parse(saved, &settings, fault);
	if (r < 0)
		return r;

	/* Before the ports are asked for: see trust_fetch_roots. */
	if (settings.secrets.count > 0)
		trust_fetch_roots(control->proxy->trust, json_object_get(saved, "upstream_ca"),
				  NULL, NULL);
	settings_apply(&settings, control->proxy);
	gateway_serve(control->gateway, &control->proxy->policy, on_restored, NULL);
	return 0;
}
