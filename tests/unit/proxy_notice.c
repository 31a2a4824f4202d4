#include "tests/unit/unit.h"

#include <stdio.h>

#include "proxy/notice.h"

#define HOUR_MS UINT64_C(3600000)

/* How many events a denial in every 100 ms of an hour raises, among that many hosts. */
static uint64_t events_in_an_hour(struct notice_budget *budget, uint64_t start_ms, uint64_t hosts)
{
	uint64_t events = 0;

	for (uint64_t i = 0; i < HOUR_MS / 100; i++) {
		struct host host;

		snprintf(host.name, sizeof(host.name), "h%u.test", (unsigned int)(i % hosts));
		events += notice_budget_spend(budget, &host, 80, start_ms + 100 * i);
	}
	return events;
}

static void test_a_flood_gets_a_burst_and_then_a_trickle(void **state)
{
	struct notice_budget budget = { 0 };
	uint64_t most = NOTICE_BURST + HOUR_MS / NOTICE_INTERVAL_MS;

	(void)state;
	assert_in_range(events_in_an_hour(&budget, 0, UINT32_MAX), most - 1, most);
	assert_in_range(events_in_an_hour(&budget, 9 * HOUR_MS, UINT32_MAX), most - 1, most);
}

static void test_one_host_that_retries_leaves_room_for_others(void **state)
{
	struct notice_budget budget = { 0 };

	(void)state;
	assert_int_equal(events_in_an_hour(&budget, 0, 1), HOUR_MS / NOTICE_REPEAT_MS);
	assert_true(notice_budget_spend(&budget, &(struct host){ "other.test" }, 80, HOUR_MS));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_flood_gets_a_burst_and_then_a_trickle),
		cmocka_unit_test(test_one_host_that_retries_leaves_room_for_others),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
