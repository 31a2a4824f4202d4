#include "proxy/policy.h"

#include <stdio.h>
#include <string.h>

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
	if (json_array_size(list) > POLICY_RULES_MAX)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "\"%s\" has %zu rules, and the limit is %d.", name,
				 json_array_size(list), POLICY_RULES_MAX);

	for (size_t i = 0; i < json_array_size(list); i++) {
		int r = add_rule(policy, set, json_array_get(list, i), fault);
		if (r < 0)
			return r;
	}
	return 0;
}

int policy_parse(const json_t *params, struct policy *ret, struct fault *fault)
{
	struct policy policy = { .allow = json_object(), .deny = json_object() };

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
	return json_pack("{so so}", "allow", set_to_list(policy->allow), "deny",
			 set_to_list(policy->deny));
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

bool policy_allows(const struct policy *policy, const struct host *host, uint16_t port,
		   char ret_reason[REASON_SIZE])
{
	char rule[RULE_TEXT_SIZE];

	if (set_matches(policy->deny, host, port, rule)) {
		snprintf(ret_reason, REASON_SIZE, "the rule %s denies it", rule);
		return false;
	}
	if (set_matches(policy->allow, host, port, rule)) {
		snprintf(ret_reason, REASON_SIZE, "the rule %s allows it", rule);
		return true;
	}
	snprintf(ret_reason, REASON_SIZE, "no rule allows it");
	return false;
}
