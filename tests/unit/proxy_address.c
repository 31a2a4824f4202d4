#include "tests/unit/unit.h"

#include <string.h>

#include "common/own.h"
#include "proxy/netfiles.h"
#include "proxy/routes.h"

#define ONES ":ffff:ffff:ffff:ffff:ffff:ffff"

static const struct range_set none;

static struct address address_of(const char *text)
{
	struct address address = { 0 };

	assert_int_equal(address_parse(text, strlen(text), &address), 0);
	return address;
}

static bool is_refused(struct address address)
{
	return address_objection(&address, &none, &none) != NULL;
}

/* The next address, for a step of 1, or the one before, for -1. */
static struct address beside(struct address address, int step)
{
	for (size_t i = sizeof(address.bytes); i-- > 0;) {
		address.bytes[i] = (uint8_t)(address.bytes[i] + step);
		if (address.bytes[i] != (step > 0 ? 0 : 0xff))
			break;
	}
	return address;
}

static void test_both_edges_of_every_public_range(void **state)
{
	static const char *const public[][2] = {
		{ "1.0.0.0", "9.255.255.255" },		{ "11.0.0.0", "100.63.255.255" },
		{ "100.128.0.0", "126.255.255.255" },	{ "128.0.0.0", "168.63.129.15" },
		{ "168.63.129.17", "169.253.255.255" }, { "169.255.0.0", "172.15.255.255" },
		{ "172.32.0.0", "191.255.255.255" },	{ "192.0.1.0", "192.0.1.255" },
		{ "192.0.3.0", "192.88.98.255" },	{ "192.88.100.0", "192.167.255.255" },
		{ "192.169.0.0", "198.17.255.255" },	{ "198.20.0.0", "198.51.99.255" },
		{ "198.51.101.0", "203.0.112.255" },	{ "203.0.114.0", "223.255.255.255" },
		{ "2000::", "2000:ffff" ONES },		{ "2001:200::", "2001:db7" ONES },
		{ "2001:db9::", "2001:ffff" ONES },	{ "2003::", "3ffe:ffff" ONES },
		{ "3fff:1000::", "3fff:ffff" ONES },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(public); i++) {
		struct address first = address_of(public[i][0]), last = address_of(public[i][1]);

		if (is_refused(first) || is_refused(last) || !is_refused(beside(first, -1)) ||
		    !is_refused(beside(last, 1)))
			fail_msg("%s to %s", public[i][0], public[i][1]);
	}
}

static void test_other_spellings_and_the_far_ends(void **state)
{
	static const char *const refused[] = {
		"0.0.0.0",
		"239.255.255.255",
		"240.0.0.0",
		"255.255.255.255",
		"::",
		"::1",
		"::ffff:10.0.0.1",
		"::ffff:7f00:1",
		"::10.0.0.1",
		"fd00::1",
		"64:ff9b::a00:1",
		"2002:a00:1::",
		"::ffff:0:a00:1",
		"2001::1",
		"fe80::1",
		"ff02::1",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		if (!is_refused(address_of(refused[i])))
			fail_msg("%s", refused[i]);
	assert_false(is_refused(address_of("::ffff:11.0.0.1")));
}

static bool is_refused_with(const char *text, const char *own, const char *excepted)
{
	struct address address = address_of(text);
	struct range ranges[2];

	assert_int_equal(range_parse(own, &ranges[0]), 0);
	assert_int_equal(range_parse(excepted, &ranges[1]), 0);
	return address_objection(&address, &(struct range_set){ &ranges[0], 1 },
				 &(struct range_set){ &ranges[1], 1 }) != NULL;
}

static void test_own_addresses_and_exceptions(void **state)
{
	(void)state;
	assert_true(is_refused_with("11.0.0.1", "11.0.0.1", "10.1.0.0/16"));
	assert_false(is_refused_with("11.0.0.2", "11.0.0.1", "10.1.0.0/16"));
	assert_false(is_refused_with("10.1.255.255", "11.0.0.1", "10.1.0.0/16"));
	assert_true(is_refused_with("10.2.0.0", "11.0.0.1", "10.1.0.0/16"));
	assert_false(is_refused_with("fd00::1", "11.0.0.1", "::/0"));
	assert_true(is_refused_with("10.0.0.1", "11.0.0.1", "::/0"));
}

static void test_a_range_ends_at_its_prefix(void **state)
{
	uint64_t seed = 1;

	(void)state;
	for (int round = 0; round < 10000; round++) {
		struct range range = { .bits = (unsigned int)unit_below(&seed, 129) };
		size_t bit = unit_below(&seed, 128);

		unit_fill(&seed, range.base.bytes, sizeof(range.base.bytes));
		struct address flipped = range.base;
		flipped.bytes[bit / 8] ^= (uint8_t)(0x80 >> bit % 8);
		assert_int_equal(range_contains(&range, &flipped), bit >= range.bits);
	}
}

static void test_operator_flags(void **state)
{
	static const char *const malformed[] = {
		"a.test=127.0.0.1:80",
		"a.test:80=127.0.0.1",
		"a.test:80=::1:80",
		"*.test:80=[::1]:80",
		"a.test:80",
		"a.test:80=*.test:80",
		"a.test:80=0x7f.1:80",
		"a.test:80=b.test",
		"10.0.0.0/33",
		"10.0.0/8",
		"10.0.0.0/",
		"::ffff:10.0.0.0/8",
		"",
	};
	AUTO_JSON json_t *maps = json_pack("[ss]", "a.test:80=127.0.0.1:1", "A.test.:80=[::1]:2");
	struct routes routes;
	struct fault fault;

	(void)state;
	assert_int_equal(routes_parse(maps, NULL, &routes, &fault), 0);
	assert_int_equal(routes_find(&routes, &(struct host){ "a.test" }, 80)->target_port, 2);
	assert_null(routes_find(&routes, &(struct host){ "a.test" }, 443));
	routes_finish(&routes);

	for (size_t i = 0; i < ARRAY_SIZE(malformed); i++) {
		AUTO_JSON json_t *list = json_pack("[s]", malformed[i]);
		assert_int_equal(routes_parse(list, NULL, &routes, &fault), -EINVAL);
		assert_int_equal(routes_parse(maps, list, &routes, &fault), -EINVAL);
	}
}

static void test_files_of_the_host(void **state)
{
	const struct address expected[] = { address_of("127.0.0.2"), address_of("::1") };
	struct address_list servers = { 0 }, found = { 0 };

	(void)state;
	netfiles_name_servers("# nameserver 127.0.0.9\nsearch 127.0.0.9\nnameserver\n\n"
			      "nameserver\t127.0.0.2\r\nnameserver fe80::1%eth0\n nameserver ::1;x",
			      &servers);
	assert_int_equal(servers.count, 2);
	assert_memory_equal(servers.items, expected, sizeof(expected));

	netfiles_find_host("127.0.0.9 xa.test # a.test\n127.0.0.2\tb A.Test.\n\n::1 a.test",
			   &(struct host){ "a.test" }, &found);
	assert_int_equal(found.count, 2);
	assert_memory_equal(found.items, expected, sizeof(expected));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_both_edges_of_every_public_range),
		cmocka_unit_test(test_other_spellings_and_the_far_ends),
		cmocka_unit_test(test_own_addresses_and_exceptions),
		cmocka_unit_test(test_a_range_ends_at_its_prefix),
		cmocka_unit_test(test_operator_flags),
		cmocka_unit_test(test_files_of_the_host),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
