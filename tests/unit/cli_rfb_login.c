#include "tests/unit/unit.h"

#include <string.h>

#include "clients/cli/rfb_login.h"

/* A known answer of DES: the key 133457799BBCDFF1, here mirrored, and one block twice. */
#define PASSWORD "\xc8\x2c\xea\x9e\xd9\x3d\xfb\x8f"
#define CHALLENGE "\x01\x23\x45\x67\x89\xab\xcd\xef\x01\x23\x45\x67\x89\xab\xcd\xef"
#define RESPONSE "\x85\xe8\x13\x54\x0f\x0a\xb4\x05\x85\xe8\x13\x54\x0f\x0a\xb4\x05"

#define OK "\0\0\0\0"

/* Returns 1 if the viewer is let in, 0 if more is wanted, or the error. */
static int log_in(const char *password, const void *said, size_t size, struct buffer *reply)
{
	struct rfb_login login = { .password = password };

	memcpy(login.challenge, CHALLENGE, sizeof(login.challenge));
	for (size_t at = 0; login.stage != RFB_LOGIN_DONE;) {
		size_t wanted = rfb_login_wanted(&login);

		assert_in_range(wanted, 1, RFB_LOGIN_MESSAGE_MAX);
		if (size - at < wanted)
			return 0;

		int r = rfb_login_next(&login, (const uint8_t *)said + at, reply);
		if (r < 0)
			return r;
		at += wanted;
	}
	return 1;
}

#define EXPECT(password, said, heard, result) \
	expect(password, said, sizeof(said) - 1, heard, sizeof(heard) - 1, result)

static void expect(const char *password, const char *said, size_t said_size, const char *heard,
		   size_t heard_size, int result)
{
	AUTO_BUFFER struct buffer reply = { 0 };

	assert_int_equal(log_in(password, said, said_size, &reply), result);
	assert_int_equal(reply.size, heard_size);
	assert_memory_equal(reply.data, heard, heard_size);
}

static void test_each_version_with_and_without_a_password(void **state)
{
	(void)state;
	EXPECT(NULL, "RFB 003.003\n", "\0\0\0\1", 1);
	EXPECT(NULL, "RFB 003.889\n", "\0\0\0\1", 1);
	EXPECT(NULL, "RFB 003.007\n\1", "\1\1", 1);
	EXPECT(NULL, "RFB 003.008\n\1", "\1\1" OK, 1);
	EXPECT(PASSWORD, "RFB 003.003\n" RESPONSE, "\0\0\0\2" CHALLENGE OK, 1);
	EXPECT(PASSWORD, "RFB 003.007\n\2" RESPONSE, "\1\2" CHALLENGE OK, 1);
	EXPECT(PASSWORD, "RFB 003.008\n\2" RESPONSE, "\1\2" CHALLENGE OK, 1);
	EXPECT(PASSWORD, "RFB 003.007\n\2" CHALLENGE, "\1\2" CHALLENGE "\0\0\0\1", -EACCES);
	EXPECT(PASSWORD, "RFB 003.008\n\1", "\1\2", -EPROTO);
}

static void test_no_damaged_login_gets_in_without_the_response(void **state)
{
	static const char good[] = "RFB 003.008\n\2" RESPONSE;
	uint64_t seed = 1;

	(void)state;
	for (int round = 0; round < 5000; round++) {
		AUTO_BUFFER struct buffer reply = { 0 };
		uint8_t said[sizeof(good) - 1];

		memcpy(said, good, sizeof(said));
		for (size_t left = 1 + unit_below(&seed, 3); left > 0; left--)
			unit_fill(&seed, said + unit_below(&seed, sizeof(said)), 1);
		if (log_in(PASSWORD, said, sizeof(said), &reply) == 1)
			assert_non_null(memmem(said, sizeof(said), RESPONSE, strlen(RESPONSE)));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_version_with_and_without_a_password),
		cmocka_unit_test(test_no_damaged_login_gets_in_without_the_response),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
