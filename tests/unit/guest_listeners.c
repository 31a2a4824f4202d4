#include "tests/unit/unit.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <string.h>

#include "common/own.h"
#include "session/guest/listeners.h"

/* As the kernel's tcp4_seq_show and tcp6_seq_show begin a line. */
static char *format_line(const uint32_t words[4], bool is_v6, unsigned int port, unsigned int state)
{
	AUTO_FREE char *address =
		is_v6 ? must_format("%08X%08X%08X%08X", words[0], words[1], words[2], words[3])
		      : must_format("%08X", words[0]);

	return must_format("%4d: %s:%04X %s:0000 %02X 00000000:00000000\n", 7, address, port,
			   address, state);
}

static void test_any_listener_is_read(void **state)
{
	uint64_t seed = 3;

	(void)state;
	for (int round = 0; round < 20000; round++) {
		uint32_t words[4];
		unsigned int port = (unsigned int)unit_below(&seed, UINT16_MAX + 1);
		unsigned int tcp_state = TCP_LAST_ACK + (unsigned int)unit_below(&seed, 3);
		char expected[INET6_ADDRSTRLEN];
		struct listener_address found;

		for (size_t i = 0; i < ARRAY_SIZE(words); i++)
			words[i] = (uint32_t)unit_below(&seed, UINT32_MAX);
		inet_ntop(round % 2 ? AF_INET6 : AF_INET, words, expected, sizeof(expected));

		AUTO_FREE char *line = format_line(words, round % 2, port, tcp_state);
		assert_int_equal(listeners_parse_line(line, &found), tcp_state == TCP_LISTEN);
		if (tcp_state == TCP_LISTEN) {
			assert_string_equal(found.text, expected);
			assert_int_equal(found.port, port);
		}

		/* Cut anywhere before the state ends, it is nobody's line. */
		line[unit_below(&seed, strlen(line) - strlen(" 00000000:00000000\n"))] = '\0';
		assert_false(listeners_parse_line(line, &found));
	}
}

static void test_other_lines(void **state)
{
	struct listener_address found;

	(void)state;
	assert_false(listeners_parse_line("  sl  local_address rem_address   st\n", &found));
	assert_false(listeners_parse_line("0: 0100007F00:0050 00000000:0000 0A\n", &found));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_any_listener_is_read),
		cmocka_unit_test(test_other_lines),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
