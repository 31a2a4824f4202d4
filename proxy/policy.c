#include "proxy/policy.h"

#include <stdio.h>
#include <string.h>

#include "common/field.h"
#include "common/own.h"

static int add_port(struct policy *policy, uint16_t port)
{
	for (size_t i = 0; i < policy->port_count; i++)
		if (policy->ports[i] == port)
			return 0;
	if (policy->port_count == POLICY_PORTS_MAX)
		return -ENOSPC;
	policy->ports[policy->port_count++] = port;
	return 0;
}

static int add_rule(struct policy *policy, json_t *set, const json_t *typed, struct fault *fault)
{
	char text[RULE_TEXT_SIZE];
	struct rule rule;

	if (!json_is_string(typed))
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "Each rule must be a string, such as \"example.com\".");

	int r = rule_parse(json_string_value(typed), json_string_length(typed), &rule, fault);
	if (r < 0)
		return r;

	rule_format(&rule, text);
	if (rule.port && add_port(policy, rule.port) < 0)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "The rule \"%s\" names one port too many: "
				 "a session's rules may name %d different ports.",
				 text, POLICY_PORTS_MAX);
	if (json_object_set_new(set, text, json_true()) < 0)
		return fault_errno(fault, -ENOMEM, "Cannot keep the rules");
	return 0;
}

static int add_rules(struct policy *policy, json_t *set, const json_t *params, const char *name,
		     struct fault *fault)
{
	const json_t *list = json_object_get(params, name);

	if (list && !json_is_null(list) && !json_is_array(list))
		return fault_set(fault, FAULT_INVALID_PARAMS, "\"%s\" must be a list of rules.",
				 name);
	if (json_array_size(list) > RULES_MAX)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "\"%s\" has %zu rules, and the limit is %d.", name,
				 json_array_size(list), RULES_MAX);

	for (size_t i = 0; i < json_array_size(list); i++) {
		int r = add_rule(policy, set, json_array_get(list, i), fault);
		if (r < 0)
			return r;
	}
	return 0;
}

int policy_parse(const json_t *params, struct policy *ret, struct fault *fault)
{
	struct policy policy = {
		.allow = json_object(),
		.deny = json_object(),
		.ask = field_is_true(params, "ask"),
		.ask_timeout_s = (unsigned int)field_integer(params, "ask_timeout_s")
					 ?: ASK_TIMEOUT_DEFAULT_S,
	};

	int r = add_rules(&policy, policy.allow, params, "allow", fault);
	if (r == 0)
		r = add_rules(&policy, policy.deny, params, "deny", fault);
	if (r < 0) {
		policy_finish(&policy);
		return r;
	}
	*ret = policy;
	return 0;
}

void policy_finish(struct policy *policy)
{
	json_decref(policy->allow);
	json_decref(policy->deny);
	*policy = (struct policy){ 0 };
}

static json_t *set_to_list(json_t *set)
{
	json_t *list = json_array();

	for (void *at = json_object_iter(set); at; at = json_object_iter_next(set, at))
		json_array_append_new(list, json_string(json_object_iter_key(at)));
	return list;
}

json_t *policy_to_json(const struct policy *policy)
{
	return json_pack("{so so sb si}", "allow", set_to_list(policy->allow), "deny",
			 set_to_list(policy->deny), "ask", policy->ask, "ask_timeout_s",
			 policy->ask_timeout_s);
}

static bool set_has(const json_t *set, const char *star, const char *name, uint16_t port,
		    char ret_rule[RULE_TEXT_SIZE])
{
	int bare_size = snprintf(ret_rule, RULE_TEXT_SIZE, "%s%s", star, name);

	if ((port == PORT_HTTP || port == PORT_HTTPS) && json_object_get(set, ret_rule))
		return true;
	snprintf(ret_rule + bare_size, RULE_TEXT_SIZE - (size_t)bare_size, ":%u", port);
	return json_object_get(set, ret_rule) != NULL;
}

/* Looks up each rule that could match, from the narrowest to the widest. */
static bool set_matches(const json_t *set, const struct host *host, uint16_t port,
			char ret_rule[RULE_TEXT_SIZE])
{
	if (set_has(set, "", host->name, port, ret_rule))
		return true;
	for (const char *dot = strchr(host->name, '.'); dot; dot = strchr(dot + 1, '.'))
		if (set_has(set, "*", dot, port, ret_rule))
			return true;
	return set_has(set, "*", "", port, ret_rule);
}

enum policy_verdict policy_decide(const struct policy *policy, const struct host *host,
				  uint16_t port, char ret_reason[REASON_SIZE])
{
	char rule[RULE_TEXT_SIZE];

	if (set_matches(policy->deny, host, port, rule)) {
		snprintf(ret_reason, REASON_SIZE, "the rule %s denies it", rule);
		return POLICY_DENY;
	}
	if (set_matches(policy->allow, host, port, rule)) {
		snprintf(ret_reason, REASON_SIZE, "the rule %s allows it", rule);
		return POLICY_ALLOW;
	}
	snprintf(ret_reason, REASON_SIZE, "no rule allows it");
	return policy->ask ? POLICY_ASK : POLICY_DENY;
}

int policy_replace(const struct policy *old, json_t *params, struct policy *ret,
		   struct fault *fault)
{
	AUTO_JSON json_t *merged = policy_to_json(old);

	if (json_object_update(merged, params) < 0)
		return fault_errno(fault, -ENOMEM, "Cannot keep the rules");
	return policy_parse(merged, ret, fault);
}

/* A misspelt rule must not seem to have gone. */
static int remove_rules(json_t *set, json_t *rules, const char *name, struct fault *fault)
{
	for (void *at = json_object_iter(rules); at; at = json_object_iter_next(rules, at))
		if (json_object_del(set, json_object_iter_key(at)) < 0)
			return fault_set(fault, FAULT_NOT_FOUND,
					 "The rule \"%s\" is not in the session's \"%s\" list.",
					 json_object_iter_key(at), name);
	return 0;
}

static int check_not_denied(const struct policy *policy, const char *text, struct fault *fault)
{
	char denying[RULE_TEXT_SIZE];
	struct rule rule;

	int r = rule_parse(text, strlen(text), &rule, fault);
	if (r < 0 || rule.wildcard)
		return r;
	if (!set_matches(policy->deny, &rule.host, rule.port ?: PORT_HTTP, denying) ||
	    !set_matches(policy->deny, &rule.host, rule.port ?: PORT_HTTPS, denying))
		return 0;
	return fault_set(fault, FAULT_INVALID_PARAMS,
			 "The rule \"%s\" would allow nothing while \"%s\" is denied: "
			 "remove that rule first.",
			 text, denying);
}

static int merge_rules(struct policy *policy, const struct policy *added, struct fault *fault)
{
	json_t *allow = added->allow;

	for (void *at = json_object_iter(allow); at; at = json_object_iter_next(allow, at)) {
		json_object_del(policy->deny, json_object_iter_key(at));

		int r = check_not_denied(policy, json_object_iter_key(at), fault);
		if (r < 0)
			return r;
	}
	if (json_object_update(policy->allow, allow) < 0 ||
	    json_object_update(policy->deny, added->deny) < 0)
		return fault_errno(fault, -ENOMEM, "Cannot keep the rules");
	return 0;
}

int policy_edit(const struct policy *old, const json_t *params, struct policy *ret,
		struct fault *fault)
{
	AUTO_JSON json_t *allow = json_copy(old->allow);
	AUTO_JSON json_t *deny = json_copy(old->deny);
	struct policy draft = *old;
	struct policy given;

	int r = policy_parse(params, &given, fault);
	if (r < 0)
		return r;

	draft.allow = allow;
	draft.deny = deny;
	if (field_is_true(params, "remove"))
		r = remove_rules(allow, given.allow, "allow", fault)
			    ?: remove_rules(deny, given.deny, "deny", fault);
	else
		r = merge_rules(&draft, &given, fault);
	policy_finish(&given);
	if (r < 0)
		return r;

	/* Reading it again counts its rules and its ports. */
	AUTO_JSON json_t *whole = policy_to_json(&draft);
	return policy_parse(whole, ret, fault);
}
