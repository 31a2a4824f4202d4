#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "common/own.h"
#include "manager/access.h"
#include "manager/address.h"

static const struct grant grant = { .role = ROLE_VIEW,
				    .session = "local-12ab",
				    .expires_ms = 1234 };

/* Tickets outlive the manager that made them, so their form is fixed. */
static void test_a_known_ticket(void **state)
{
	AUTO_FREE char *ticket = access_ticket_make(&grant, "0f", "key");
	struct grant parsed;

	(void)state;
	assert_string_equal(ticket, "local-12ab.view.1234.0f.e6290b13e4c8e4493acafd644852139b");
	assert_int_equal(access_ticket_parse(ticket, &parsed), 0);
	assert_int_equal(parsed.role, ROLE_VIEW);
	assert_int_equal(parsed.expires_ms, 1234);
	assert_string_equal(parsed.session, grant.session);
	assert_string_equal(parsed.identity, "9527722a8a9dfbf82654557cd17579ee");
	assert_true(access_ticket_is_signed(ticket, "key"));
	assert_false(access_ticket_is_signed(ticket, "other key"));
}

static void test_no_change_of_one_byte_is_signed(void **state)
{
	AUTO_FREE char *ticket = access_ticket_make(&grant, "0f", "key");
	struct grant parsed;

	(void)state;
	for (char *c = ticket; *c; c++) {
		char original = *c;

		for (int byte = 0; byte < 256; byte++) {
			*c = (char)byte;
			assert_int_equal(access_ticket_parse(ticket, &parsed) == 0 &&
						 access_ticket_is_signed(ticket, "key"),
					 *c == original);
		}
		*c = original;
	}
}

static void test_no_ticket_has_the_role_of_the_token(void **state)
{
	struct grant parsed;

	(void)state;
	assert_int_equal(access_ticket_parse("a.agent.0.0.0", &parsed), 0);
	assert_int_equal(access_ticket_parse("a.token.0.0.0", &parsed), -EINVAL);
}

static void test_listen_addresses(void **state)
{
	static const char *const good[][2] = {
		{ "127.0.0.1:7700", "127.0.0.1" },
		{ "localhost:7700", "127.0.0.1" },
		{ "[0::1]:7700", "[::1]" },
	};
	static const char *const bad[] = {
		"", ":", "[:1", "[]:1", "::1:80", "127.1:80", "127.0.0.1", "127.0.0.1:65536",
	};
	char host[ADDRESS_HOST_SIZE];
	union address address;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		assert_int_equal(address_parse(good[i][0], &address), 0);
		address_format_host(&address, host);
		assert_string_equal(host, good[i][1]);
		assert_int_equal(ntohs(address.v4.sin_port), 7700);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(address_parse(bad[i], &address), -EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_known_ticket),
		cmocka_unit_test(test_no_change_of_one_byte_is_signed),
		cmocka_unit_test(test_no_ticket_has_the_role_of_the_token),
		cmocka_unit_test(test_listen_addresses),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
