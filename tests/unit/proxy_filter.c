#include <ifaddrs.h>

#include "proxy/filter.h"
#include "tests/unit/filter.h"

static void test_each_call_has_its_outcome(void **state)
{
	static const struct trial calls[] = {
		CALL(0, socket, AF_INET, SOCK_STREAM | SOCK_CLOEXEC),
		CALL(0, socket, AF_NETLINK, SOCK_RAW, NETLINK_ROUTE),
		CALL(KILLED, socket, AF_UNIX, SOCK_STREAM),
		CALL(KILLED, socket, AF_INET, SOCK_RAW),
		CALL(KILLED, socket, AF_INET, SOCK_STREAM, IPPROTO_SCTP),
		CALL(KILLED, socket, AF_NETLINK, SOCK_RAW, NETLINK_NETFILTER),
		CALL(KILLED, socketpair, AF_UNIX, SOCK_STREAM),
		CALL(KILLED, ftruncate, -1),
		CALL(ENOENT, openat, -1),
		CALL(KILLED, clone, CLONE_THREAD),
		CALL(KILLED, clone3, 0),
		CALL(KILLED, ptrace, -1),
	};

	(void)state;
	assert_outcomes(calls, ARRAY_SIZE(calls));
}

static int list_addresses(const void *argument)
{
	struct ifaddrs *interfaces;

	(void)argument;
	return getifaddrs(&interfaces) < 0 ? errno : 0;
}

static void test_the_machine_s_addresses_can_be_listed(void **state)
{
	(void)state;
	assert_int_equal(under_filter(list_addresses, NULL), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_what_no_program_may_do),
		cmocka_unit_test(test_each_call_has_its_outcome),
		cmocka_unit_test(test_the_machine_s_addresses_can_be_listed),
		cmocka_unit_test(test_an_abort_is_not_taken_for_a_forbidden_call),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
