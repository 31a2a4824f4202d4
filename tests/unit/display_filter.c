#include "display/filter.h"
#include "tests/unit/filter.h"

static void test_each_call_has_its_outcome(void **state)
{
	static const struct trial calls[] = {
		CALL(EFAULT, socketpair, AF_UNIX, SOCK_STREAM),
		CALL(KILLED, socketpair, AF_UNIX, SOCK_DGRAM),
		CALL(KILLED, socket, AF_UNIX, SOCK_STREAM),
		CALL(KILLED, socket, AF_INET, SOCK_STREAM),
		CALL(KILLED, connect, -1),
		CALL(EFAULT, memfd_create, 0),
		CALL(ENOENT, openat, -1),
		CALL(KILLED, unlinkat, -1),
		CALL(EINVAL, clone, CLONE_THREAD),
		CALL(ENOSYS, clone3, 0),
		CALL(KILLED, ptrace, -1),
	};

	(void)state;
	assert_outcomes(calls, ARRAY_SIZE(calls));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_what_no_program_may_do),
		cmocka_unit_test(test_each_call_has_its_outcome),
		cmocka_unit_test(test_a_thread_can_run),
		cmocka_unit_test(test_an_abort_is_not_taken_for_a_forbidden_call),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
