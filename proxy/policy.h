/* Which names and ports a session may reach. */
#pragma once

#include <jansson.h>

#include "common/limits.h"
#include "proxy/rule.h"

#define POLICY_PORTS_MAX 200 /* Different ones: each takes a listening socket. */

/* A clause that says why, fit to follow a colon. The longest quote a rule or a name. */
#define REASON_SIZE (RULE_TEXT_SIZE + 80)

/* All zeroes allows nothing. */
struct policy {
	/* Objects used as hash sets: the keys are canonical rules, in the order given. */
	json_t *allow;
	json_t *deny;

	uint16_t ports[POLICY_PORTS_MAX]; /* Those that a rule spells out. */
	size_t port_count;

	bool ask; /* What no rule matches is put to a person. */
	unsigned int ask_timeout_s;
};

enum policy_verdict {
	POLICY_DENY,
	POLICY_ALLOW,
	POLICY_ASK,
};

/* Reads "allow", "deny", "ask" and "ask_timeout_s". A list that is missing or null is empty. */
int policy_parse(const json_t *params, struct policy *ret, struct fault *fault);
void policy_finish(struct policy *policy);

/* As policy_parse, but what params does not give is as in old. */
int policy_replace(const struct policy *old, json_t *params, struct policy *ret,
		   struct fault *fault);

/*
 * Gives old with the rules in "allow" and "deny" added to those lists, or with "remove" taken out
 * of them. To allow a rule takes it out of "deny". Fails if a rule to be taken out is not there,
 * or if a host to be allowed would still be denied.
 */
int policy_edit(const struct policy *old, const json_t *params, struct policy *ret,
		struct fault *fault);

/* What policy_parse reads, with the rules in canonical form. The caller owns the object. */
json_t *policy_to_json(const struct policy *policy);

/* The cost depends on the number of labels in the name, and not on the number of rules. */
enum policy_verdict policy_decide(const struct policy *policy, const struct host *host,
				  uint16_t port, char ret_reason[REASON_SIZE]);
