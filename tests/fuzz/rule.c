/* An input is a rule as someone typed it, and also a host name with or without a port. */
#include "proxy/rule.h"
#include "common/text.h"
#include "proxy/policy.h"
#include "tests/fuzz/canonical.h"

#define SUGGESTION ": write \""

static void check_authority(const char *text, size_t size)
{
	struct host host;
	struct rule rule;
	struct fault fault;
	uint16_t port;

	if (host_parse_authority(text, size, &host, &port) < 0)
		return;
	require_canonical(&host);

	/* Nothing of the name is lost, but for its case and one dot. */
	size_t length = strlen(host.name);
	REQUIRE(length <= size && strncasecmp(text, host.name, length) == 0);
	length += length < size && text[length] == '.';
	REQUIRE(port ? length < size && text[length] == ':' : length == size);

	/* Whatever a session can ask for can be allowed by pasting it. */
	REQUIRE(rule_parse(text, size, &rule, &fault) == 0);
	REQUIRE(!rule.wildcard && rule.port == port && host_equal(&rule.host, &host));
}

static void check_stable(const char *canonical, struct rule *ret)
{
	char again[RULE_TEXT_SIZE];
	struct fault fault;

	REQUIRE(rule_parse(canonical, strlen(canonical), ret, &fault) == 0);
	rule_format(ret, again);
	REQUIRE(strcmp(again, canonical) == 0);
}

static bool allows(const struct policy *policy, const char *prefix, const char *name, uint16_t port)
{
	char reason[REASON_SIZE];
	struct host host;

	snprintf(host.name, sizeof(host.name), "%s%s", prefix, name);
	return policy_decide(policy, &host, port, reason) == POLICY_ALLOW;
}

/* A policy of this one rule opens what the rule says, and none of its neighbours. */
static void check_reach(const struct rule *rule, const char *canonical)
{
	json_t *params = json_pack("{s:[s]}", "allow", canonical);
	const char *name = rule->host.name;
	const char *inside = rule->wildcard ? "a." : "";
	uint16_t port = rule->port ? rule->port : PORT_HTTPS;
	struct policy policy;
	struct fault fault;

	REQUIRE(policy_parse(params, &policy, &fault) == 0);
	REQUIRE(allows(&policy, "", name, port) == !rule->wildcard);
	REQUIRE(allows(&policy, "a.", name, port) == rule->wildcard);
	REQUIRE(!allows(&policy, "a", name, port));
	REQUIRE(!allows(&policy, inside, name, (uint16_t)(port % UINT16_MAX + 1)));
	policy_finish(&policy);
	json_decref(params);
}

static void check_accepted(const struct rule *rule, const char *text, size_t size)
{
	char canonical[RULE_TEXT_SIZE];
	struct rule again;

	rule_format(rule, canonical);
	check_stable(canonical, &again);
	REQUIRE(again.wildcard == rule->wildcard && again.port == rule->port);
	REQUIRE(host_equal(&again.host, &rule->host));
	REQUIRE(rule->wildcard == (memchr(text, '*', size) != NULL));

	if (!rule->host.name[0]) {
		REQUIRE(rule->wildcard);
		return;
	}
	require_canonical(&rule->host);
	if (strlen(rule->host.name) + strlen("a.") <= HOST_NAME_LENGTH_MAX &&
	    rule->port != PORT_DNS)
		check_reach(rule, canonical);
}

/* The message is a whole sentence that is safe to print, and the rule that it suggests works. */
static void check_refused(struct fault *fault)
{
	char *message = fault->message;
	size_t size = strlen(message);
	struct rule suggested;

	REQUIRE(fault->kind == FAULT_INVALID_PARAMS && size > 0 && message[size - 1] == '.');
	for (size_t at = 0; at < size;) {
		uint32_t character;

		at += text_decode((uint8_t *)message + at, size - at, &character);
		REQUIRE(text_is_inert(character));
	}

	if (message[size - 2] != '"')
		return;
	message[size - 2] = '\0';
	char *rule = strrchr(message, '"') + 1;
	if (!text_after(rule - strlen(SUGGESTION), SUGGESTION))
		return;
	check_stable(rule, &suggested);
	require_canonical(&suggested.host);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *text = (const char *)data;
	struct rule rule;
	struct fault fault;

	check_authority(text, size);
	if (rule_parse(text, size, &rule, &fault) == 0)
		check_accepted(&rule, text, size);
	else
		check_refused(&fault);
	return 0;
}
