#include "tests/unit/unit.h"

#include <string.h>

#include "common/own.h"
#include "common/text.h"
#include "proxy/policy.h"

#define AUTO_POLICY __attribute__((cleanup(policy_finish)))

static struct policy policy_of(const char *json)
{
	AUTO_JSON json_t *params = json_loads(json, 0, NULL);
	struct policy policy = { 0 };
	struct fault fault;

	assert_non_null(params);
	assert_int_equal(policy_parse(params, &policy, &fault), 0);
	return policy;
}

static bool allows(const struct policy *policy, const char *name, uint16_t port)
{
	char reason[REASON_SIZE];
	struct host host;

	assert_int_equal(host_parse(name, strlen(name), &host), 0);
	return policy_decide(policy, &host, port, reason) == POLICY_ALLOW;
}

static void test_no_rules_allow_nothing(void **state)
{
	static const char *const empty[] = { "{}", "{\"allow\": null}", "{\"allow\": []}" };

	(void)state;
	assert_false(allows(&(struct policy){ 0 }, "a.test", 80));
	for (size_t i = 0; i < ARRAY_SIZE(empty); i++) {
		AUTO_POLICY struct policy policy = policy_of(empty[i]);
		assert_false(allows(&policy, "a.test", 80));
	}
}

static void test_matches_whole_labels_and_ports(void **state)
{
	AUTO_POLICY struct policy policy =
		policy_of("{\"allow\": [\"a.test\", \"*.b.test\", \"c.test:22\"],"
			  " \"deny\": [\"x.b.test:443\"]}");

	(void)state;
	assert_true(allows(&policy, "A.test.", 80) && allows(&policy, "a.test", 443));
	assert_false(allows(&policy, "a.test", 22) || allows(&policy, "www.a.test", 80));
	assert_false(allows(&policy, "xa.test", 80) || allows(&policy, "a.test.evil", 80));
	assert_true(allows(&policy, "y.z.b.test", 443) && allows(&policy, "x.b.test", 80));
	assert_false(allows(&policy, "b.test", 80) || allows(&policy, "xb.test", 80));
	assert_false(allows(&policy, "x.b.test", 443));
	assert_true(allows(&policy, "c.test", 22));
	assert_false(allows(&policy, "c.test", 80));
}

static void test_too_many_ports(void **state)
{
	AUTO_JSON json_t *params = json_pack("{s[]}", "allow");
	json_t *allow = json_object_get(params, "allow");
	struct policy policy;
	struct fault fault;

	(void)state;
	for (int i = 0; i < 2 * POLICY_PORTS_MAX; i++)
		json_array_append_new(allow, json_sprintf("h%d:%d", i, 1000 + i / 2));
	assert_int_equal(policy_parse(params, &policy, &fault), 0);
	assert_int_equal(policy.port_count, POLICY_PORTS_MAX);
	policy_finish(&policy);

	json_array_append_new(allow, json_string("last:9"));
	assert_int_equal(policy_parse(params, &policy, &fault), -EINVAL);
	assert_non_null(strstr(fault.message, "\"last:9\""));
}

static const char *const names[] = { "a", "b.a", "ba", "a.b.a", "b.ba", "a.a", "b" };
static const uint16_t ports[] = { 80, 443, 22 };

static bool matches_by_definition(const struct rule *rule, const char *name, uint16_t port)
{
	size_t size = strlen(name), suffix = strlen(rule->host.name);

	if (rule->port ? port != rule->port : port != 80 && port != 443)
		return false;
	if (!rule->wildcard)
		return text_equal(name, rule->host.name);
	return suffix == 0 || (size > suffix && name[size - suffix - 1] == '.' &&
			       text_equal(name + size - suffix, rule->host.name));
}

/* Adds some random rules to list, and returns whether one of them matches. */
static bool add_random_rules(uint64_t *seed, json_t *list, const char *name, uint16_t port)
{
	bool matches = false;

	for (size_t left = unit_below(seed, 5); left > 0; left--) {
		const char *base = names[unit_below(seed, ARRAY_SIZE(names))];
		struct rule rule = { .wildcard = unit_below(seed, 2) };
		char text[RULE_TEXT_SIZE];

		if (!rule.wildcard || unit_below(seed, 8) > 0)
			host_parse(base, strlen(base), &rule.host);
		rule.port = unit_below(seed, 2) ? 0 : ports[unit_below(seed, ARRAY_SIZE(ports))];
		rule_format(&rule, text);
		json_array_append_new(list, json_string(text));
		matches |= matches_by_definition(&rule, name, port);

		struct host host;
		assert_int_equal(host_parse(name, strlen(name), &host), 0);
		assert_int_equal(rule_covers(&rule, &host, port),
				 matches_by_definition(&rule, name, port));
	}
	return matches;
}

static void test_agrees_with_trying_every_rule(void **state)
{
	uint64_t seed = 1;

	(void)state;
	for (int round = 0; round < 10000; round++) {
		AUTO_JSON json_t *params = json_pack("{s[] s[]}", "allow", "deny");
		AUTO_POLICY struct policy policy = { 0 };
		const char *name = names[unit_below(&seed, ARRAY_SIZE(names))];
		uint16_t port = ports[unit_below(&seed, ARRAY_SIZE(ports))];
		bool allowed =
			add_random_rules(&seed, json_object_get(params, "allow"), name, port);
		bool denied = add_random_rules(&seed, json_object_get(params, "deny"), name, port);
		struct fault fault;

		assert_int_equal(policy_parse(params, &policy, &fault), 0);
		assert_int_equal(allows(&policy, name, port), allowed && !denied);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_no_rules_allow_nothing),
		cmocka_unit_test(test_matches_whole_labels_and_ports),
		cmocka_unit_test(test_too_many_ports),
		cmocka_unit_test(test_agrees_with_trying_every_rule),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
