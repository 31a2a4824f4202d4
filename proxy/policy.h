/* Which names and ports a session may reach. */
#pragma once

#include <jansson.h>

#include "proxy/rule.h"

#define POLICY_RULES_MAX 20000 /* In each list. */
#define POLICY_PORTS_MAX 200   /* Different ones: each takes a listening socket. */

/* A clause that says why, fit to follow a colon. The longest quote a rule or a name. */
#define REASON_SIZE (RULE_TEXT_SIZE + 80)

/* All zeroes allows nothing. */
struct policy {
	/* Objects used as hash sets: the keys are canonical rules, in the order given. */
	json_t *allow;
	json_t *deny;

	uint16_t ports[POLICY_PORTS_MAX]; /* Those that a rule spells out. */
	size_t port_count;
};

/* Reads the lists "allow" and "deny" of params. One that is missing or null is empty. */
int policy_parse(const json_t *params, struct policy *ret, struct fault *fault);
void policy_finish(struct policy *policy);

/* The same two lists, in canonical form. The caller owns the object. */
json_t *policy_to_json(const struct policy *policy);

/* The cost depends on the number of labels in the name, and not on the number of rules. */
bool policy_allows(const struct policy *policy, const struct host *host, uint16_t port,
		   char ret_reason[REASON_SIZE]);
