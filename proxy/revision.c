#include "proxy/revision.h"

#include <string.h>

#include "common/field.h"
#include "common/own.h"
#include "proxy/connection.h"
#include "proxy/control.h"

/* Gives the policy that a call asks for. */
typedef int draft_fn(const struct proxy *proxy, json_t *params, struct policy *ret,
		     struct fault *fault);

struct revision {
	STAILQ_ENTRY(revision) link;
	struct control *control;
	struct peer_call *call;
	draft_fn *draft;
	struct policy policy;
};

/* The first has its turn, or gets it when the timer fires. */
static STAILQ_HEAD(, revision) queue = STAILQ_HEAD_INITIALIZER(queue);
static struct timer *next_turn;

static json_t *describe(const struct proxy *proxy)
{
	json_t *result = policy_to_json(&proxy->policy);

	json_object_set_new(result, "questions", ask_to_json(&proxy->questions));
	return result;
}

/* Whatever else is among the settings stays as it was. */
static int save(struct memory *memory, const struct policy *policy)
{
	AUTO_JSON json_t *old = memory_load_settings(memory);
	AUTO_JSON json_t *settings = json_copy(old);

	if (json_object_update_new(settings, policy_to_json(policy)) < 0)
		return -ENOMEM;

	int r = memory_save_settings(memory, settings);
	if (r < 0)
		memory_save_settings(memory, old);
	return r;
}

static int commit(struct revision *revision, struct fault *fault)
{
	struct proxy *proxy = revision->control->proxy;

	int r = save(revision->control->memory, &revision->policy);
	if (r < 0)
		return fault_errno(fault, r, "Cannot keep the new policy");

	policy_finish(&proxy->policy);
	proxy->policy = revision->policy;
	revision->policy = (struct policy){ 0 };
	connection_review_all(proxy);
	ask_review(&proxy->questions, &proxy->policy);
	return 0;
}

static void end_turn(const struct fault *fault, void *context)
{
	AUTO_FREE struct revision *revision = context;
	struct fault late;

	if (!fault && commit(revision, &late) < 0)
		fault = &late;
	if (fault)
		peer_fail_with(revision->call, fault);
	else
		peer_reply(revision->call, describe(revision->control->proxy));

	policy_finish(&revision->policy);
	STAILQ_REMOVE_HEAD(&queue, link);
	if (!STAILQ_EMPTY(&queue))
		timer_start(next_turn, 0);
}

static void on_turn(void *context)
{
	struct revision *revision = STAILQ_FIRST(&queue);
	struct control *control = revision->control;
	struct fault fault;

	(void)context;
	if (revision->draft(control->proxy, revision->call->params, &revision->policy, &fault) < 0)
		end_turn(&fault, revision);
	else
		gateway_serve(control->gateway, &revision->policy, end_turn, revision);
}

static void enqueue(struct control *control, struct peer_call *call, draft_fn *draft)
{
	struct revision *revision = must_alloc(sizeof(*revision));

	*revision = (struct revision){ .control = control, .call = call, .draft = draft };
	if (!next_turn)
		next_turn = timer_new(on_turn, NULL);
	if (STAILQ_EMPTY(&queue))
		timer_start(next_turn, 0);
	STAILQ_INSERT_TAIL(&queue, revision, link);
}

static int draft_set(const struct proxy *proxy, json_t *params, struct policy *ret,
		     struct fault *fault)
{
	return policy_replace(&proxy->policy, params, ret, fault);
}

static int draft_edit(const struct proxy *proxy, json_t *params, struct policy *ret,
		      struct fault *fault)
{
	return policy_edit(&proxy->policy, params, ret, fault);
}

/* Only what was asked can be answered: a control ticket has no other say in the policy. */
static int find_question(const struct proxy *proxy, const json_t *params, struct host *ret_host,
			 uint16_t *ret_port, struct fault *fault)
{
	const char *name = field_text(params, "host") ?: "";
	uint16_t port = (uint16_t)field_integer(params, "port");

	if (host_parse(name, strlen(name), ret_host) < 0)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "\"%s\" is not a host name: give it as the question has it.",
				 name);

	*ret_port = ask_find(&proxy->questions, ret_host, port);
	if (*ret_port == 0)
		return fault_set(fault, FAULT_NOT_FOUND,
				 "No question about %s%s is open: it was answered, has expired or "
				 "was never asked.",
				 ret_host->name, port ? " on that port" : "");
	return 0;
}

static int draft_answer(const struct proxy *proxy, json_t *params, struct policy *ret,
			struct fault *fault)
{
	const char *wider = field_text(params, "rule");
	char text[RULE_TEXT_SIZE];
	struct host host;
	uint16_t port;

	int r = find_question(proxy, params, &host, &port, fault);
	if (r < 0)
		return r;

	/* A site that was reached over HTTP next redirects to HTTPS, which is no new question. */
	struct rule rule = { host, .port = port == PORT_HTTP || port == PORT_HTTPS ? 0 : port };
	r = wider ? rule_parse(wider, strlen(wider), &rule, fault) : 0;
	if (r < 0)
		return r;

	rule_format(&rule, text);
	if (!rule_covers(&rule, &host, port))
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "The rule \"%s\" does not cover %s on port %u: "
				 "give one that does, or none.",
				 text, host.name, port);

	AUTO_JSON json_t *edit =
		json_pack("{s[s]}", field_is_true(params, "allow") ? "allow" : "deny", text);
	return policy_edit(&proxy->policy, edit, ret, fault);
}

void revision_on_get(struct peer_call *call, void *context)
{
	const struct control *control = context;

	peer_reply(call, describe(control->proxy));
}

void revision_on_set(struct peer_call *call, void *context)
{
	enqueue(context, call, draft_set);
}

void revision_on_edit(struct peer_call *call, void *context)
{
	enqueue(context, call, draft_edit);
}

void revision_on_answer(struct peer_call *call, void *context)
{
	enqueue(context, call, draft_answer);
}
