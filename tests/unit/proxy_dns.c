#include "tests/unit/unit.h"

#include <arpa/nameser.h>
#include <stdio.h>
#include <string.h>

#include "common/frame.h"
#include "common/own.h"
#include "proxy/dns.h"

#define HEADER "\x12\x34\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00"
#define NAME "\x04SiTe\x04test\x00"
#define TYPE_A "\x00\x01\x00\x01"
#define ASK(query) dns_answer(&names, 0, (const uint8_t *)(query), sizeof(query) - 1, answer)

static struct name_table table;
static struct names names;
static uint8_t answer[DNS_MESSAGE_MAX];

static int start_afresh(void **state)
{
	(void)state;
	names_finish(&names);
	memset(&table, 0, sizeof(table));
	names_init(&names, &table);
	return 0;
}

static int answer_code(void)
{
	return answer[3] & 0xf;
}

static void test_an_address_that_leads_back_to_the_name(void **state)
{
	static const char expected[] =
		"\x12\x34\x81\x80\x00\x01\x00\x01\x00\x00\x00\x00" NAME TYPE_A "\xc0\x0c" TYPE_A
		"\x00\x00\x00\x3c\x00\x04\xc6\x12\x01\x00";
	struct host host;

	(void)state;
	assert_int_equal(ASK(HEADER NAME TYPE_A), sizeof(expected) - 1);
	assert_memory_equal(answer, expected, sizeof(expected) - 1);
	assert_int_equal(names_find(&names, NAMES_FIRST_ADDRESS, 0, &host), 0);
	assert_string_equal(host.name, "site.test");

	size_t size = ASK(HEADER "\x04site\x04TEST\x00" TYPE_A);
	assert_int_equal(frame_get_length(answer + size - 4), NAMES_FIRST_ADDRESS);
	assert_int_equal(names_find(&names, NAMES_FIRST_ADDRESS + 1, 0, &host), -ENOENT);
	assert_int_equal(names_find(&names, GATEWAY_ADDRESS, 0, &host), -ENOENT);
}

static void test_queries_that_get_no_address(void **state)
{
	(void)state;
	assert_int_equal(ASK(HEADER NAME "\x00\x1c\x00\x01"), sizeof(HEADER NAME TYPE_A) - 1);
	assert_int_equal(answer_code(), ns_r_noerror);

	ASK(HEADER "\x09site.test\x00" TYPE_A);
	assert_int_equal(answer_code(), ns_r_nxdomain);
	ASK(HEADER "\x04si\0e\x00" TYPE_A);
	assert_int_equal(answer_code(), ns_r_nxdomain);
	ASK(HEADER "\xc0\x0c" TYPE_A);
	assert_int_equal(answer_code(), ns_r_formerr);
	ASK(HEADER NAME "\x00\x01");
	assert_int_equal(answer_code(), ns_r_formerr);
	ASK("\x12\x34\x28\x00\x00\x01\x00\x00\x00\x00\x00\x00" NAME TYPE_A);
	assert_int_equal(answer_code(), ns_r_notimpl);

	assert_int_equal(ASK("\x12\x34\x81\x00\x00\x01\x00\x00\x00\x00\x00\x00" NAME TYPE_A), 0);
	assert_int_equal(ASK("\x12\x34\x01\x00\x00\x01"), 0);
	assert_int_equal(table.count, 0);
}

static void test_damaged_queries(void **state)
{
	static const char good[] = HEADER NAME TYPE_A;
	uint64_t seed = 1;

	(void)state;
	for (int round = 0; round < 30000; round++) {
		size_t size = 1 + unit_below(&seed, round % 2 ? 40 : 600);
		AUTO_FREE uint8_t *query = must_alloc(size);

		memset(query, (int)unit_below(&seed, 70), size);
		memcpy(query, good, size < sizeof(good) ? size : sizeof(good) - 1);
		for (size_t left = unit_below(&seed, 4); left > 0; left--)
			unit_fill(&seed, query + unit_below(&seed, size < 30 ? size : 30), 1);

		size_t answer_size = dns_answer(&names, 0, query, size, answer);
		if (answer_size == 0)
			continue;
		assert_in_range(answer_size, NS_HFIXEDSZ, NS_PACKETSZ);
		assert_memory_equal(answer, query, 2);
	}
	assert_true(table.count > 100);
	for (size_t i = 0; i < table.count; i++) {
		const struct host *kept = &table.slots[i].host;
		struct host parsed;

		assert_int_equal(host_parse(kept->name, strlen(kept->name), &parsed), 0);
		assert_true(host_equal(kept, &parsed));
	}
}

static int assign(unsigned int number, uint64_t now_ms, uint32_t *ret_address)
{
	struct host host;

	snprintf(host.name, sizeof(host.name), "h%u", number);
	return names_assign(&names, &host, now_ms, ret_address);
}

static void test_a_full_table_keeps_the_names_in_use(void **state)
{
	uint32_t address;
	struct host host;

	(void)state;
	for (unsigned int i = 0; i < NAMES_MAX; i++)
		assert_int_equal(assign(i, 0, &address), 0);
	assert_int_equal(assign(NAMES_MAX, NAMES_HOLD_MS - 1, &address), -ENOSPC);
	ASK(HEADER NAME TYPE_A);
	assert_int_equal(answer_code(), ns_r_servfail);

	/* The first name is used again, so the second is the one to go. */
	assert_int_equal(names_find(&names, NAMES_FIRST_ADDRESS, NAMES_HOLD_MS - 1, &host), 0);
	assert_int_equal(assign(NAMES_MAX, NAMES_HOLD_MS, &address), 0);
	assert_true(address >= NAMES_FIRST_ADDRESS + NAMES_MAX);
	assert_int_equal(names_find(&names, NAMES_FIRST_ADDRESS, NAMES_HOLD_MS, &host), 0);
	assert_int_equal(names_find(&names, NAMES_FIRST_ADDRESS + 1, NAMES_HOLD_MS, &host),
			 -ENOENT);

	uint32_t after_restart;
	names_finish(&names);
	names_init(&names, &table);
	assert_int_equal(assign(NAMES_MAX, NAMES_HOLD_MS, &after_restart), 0);
	assert_int_equal(after_restart, address);
}

static void test_addresses_stay_in_range_and_are_slow_to_return(void **state)
{
	static bool seen[NAMES_LAST_ADDRESS - NAMES_FIRST_ADDRESS + 1];
	uint32_t address = 0;

	(void)state;
	for (unsigned int i = 0; i < (NAMES_GENERATIONS + 1) * NAMES_MAX; i++) {
		assert_int_equal(assign(i, i / NAMES_MAX * NAMES_HOLD_MS, &address), 0);
		assert_in_range(address, NAMES_FIRST_ADDRESS, NAMES_LAST_ADDRESS);
		assert_int_equal(seen[address - NAMES_FIRST_ADDRESS],
				 i >= NAMES_GENERATIONS * NAMES_MAX);
		seen[address - NAMES_FIRST_ADDRESS] = true;
	}
	assert_int_equal(json_object_size(names.index), NAMES_MAX);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(test_an_address_that_leads_back_to_the_name, start_afresh),
		cmocka_unit_test_setup(test_queries_that_get_no_address, start_afresh),
		cmocka_unit_test_setup(test_damaged_queries, start_afresh),
		cmocka_unit_test_setup(test_a_full_table_keeps_the_names_in_use, start_afresh),
		cmocka_unit_test_setup(test_addresses_stay_in_range_and_are_slow_to_return,
				       start_afresh),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
