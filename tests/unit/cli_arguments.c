/* Which word is the session, and which session it means. */
#include "tests/unit/unit.h"

#include <string.h>

#include "clients/cli/id.h"
#include "clients/cli/invocation.h"
#include "common/field.h"
#include "common/own.h"

#define ARGV(...) ((char *const[]){ __VA_ARGS__, NULL })

#define FIRST "local-3f2a0000000000000000000000000001"
#define SECOND "rack-7-3f990000000000000000000000000002"

/* argv starts with the command. expected is "SESSION|WORD|WORD", or NULL for a usage error. */
static void assert_reads(char *const *argv, const char *expected)
{
	AUTO_INVOCATION struct invocation invocation;
	AUTO_BUFFER struct buffer text = { 0 };

	int r = invocation_init(&invocation, command_find(argv[0]), argv + 1);
	assert_int_equal(r, expected ? 0 : -EINVAL);
	if (!expected)
		return;

	const char *session = field_text(invocation.options, "session");
	assert_int_equal(buffer_append_text(&text, session ? session : ""), 0);
	for (size_t i = 0; invocation_word(&invocation, i); i++)
		assert_int_equal(buffer_printf(&text, "|%s", invocation_word(&invocation, i)), 0);
	assert_int_equal(buffer_terminate(&text), 0);
	assert_string_equal(text.data, expected);
}

static void test_a_word_too_many_is_the_session(void **state)
{
	(void)state;
	assert_reads(ARGV("click", "1000", "200"), "|1000|200");
	assert_reads(ARGV("click", "3", "100", "--count", "2", "200"), "3|100|200");
	assert_reads(ARGV("click", "-s", "3", "100", "200"), "3|100|200");
	assert_reads(ARGV("click", "-s", "3", "4", "100", "200"), NULL);
	assert_reads(ARGV("click", "100"), NULL);
	assert_reads(ARGV("shot", "3"), "3");
	assert_reads(ARGV("type", "cafe"), "|cafe");
	assert_reads(ARGV("type", "3f", "cafe"), "3f|cafe");
	assert_reads(ARGV("type", "--", "--help"), "|--help");
	assert_reads(ARGV("type", "--", "cafe", "noir"), NULL);
	assert_reads(ARGV("rm", "3f2a", "3f99"), "|3f2a|3f99");
}

static void test_keys_and_methods_are_not_sessions(void **state)
{
	(void)state;
	assert_reads(ARGV("key", "a", "f12", "Return"), "|a|f12|Return");
	assert_reads(ARGV("key", "f12", "a"), "|f12|a");
	assert_reads(ARGV("key", "3f2a", "a"), "3f2a|a");
	assert_reads(ARGV("key", "local-3", "a"), "local-3|a");
	assert_reads(ARGV("key", "a", "--", "b"), "a|b");
	assert_reads(ARGV("key", "", "ctrl+w"), "|ctrl+w");
	assert_reads(ARGV("call", "step", "{}"), "|step|{}");
	assert_reads(ARGV("call", "3f2a", "egress.get"), "3f2a|egress.get");
}

static void test_a_program_keeps_its_options(void **state)
{
	(void)state;
	assert_reads(ARGV("exec", "grep", "-i", "x"), "|grep|-i|x");
	assert_reads(ARGV("exec", "git", "log", "--", "x"), "|git|log|--|x");
	assert_reads(ARGV("exec", "-i", "3f2a", "--cwd", "/", "ls", "-h"), "3f2a|ls|-h");
	assert_reads(ARGV("exec", "3", "--", "ls", "--", "x"), "3|ls|--|x");
	assert_reads(ARGV("exec", "3", "-i", "--", "ls"), "3|ls");
	assert_reads(ARGV("exec", "ls", "-i"), "|ls|-i");
	assert_reads(ARGV("exec", "", "ls"), "|ls");
	assert_reads(ARGV("exec", "--", "cafe", "--", "x"), "|cafe|--|x");
	assert_reads(ARGV("exec", "3f2a", "--"), NULL);
}

static void assert_chooses(const json_t *sessions, const char *prefix, const char *expected)
{
	char id[SESSION_ID_SIZE];
	struct fault fault;

	if (id_choose(sessions, prefix, id, &fault) == 0)
		assert_string_equal(id, expected);
	else
		assert_non_null(strstr(fault.message, expected));
}

static void test_prefixes(void **state)
{
	AUTO_JSON json_t *two = json_pack("[{ss} {ss}]", "id", FIRST, "id", SECOND);
	AUTO_JSON json_t *one = json_pack("[{ss} {ss}]", "id", FIRST, "id", "../" SECOND);

	(void)state;
	assert_chooses(two, "3f2", FIRST);
	assert_chooses(two, "3f9", SECOND);
	assert_chooses(two, "rack", SECOND);
	assert_chooses(two, "3f", "2 sessions start with \"3f\"");
	assert_chooses(two, "f2a", "No session's id starts with");
	assert_chooses(two, NULL, "There are 2 sessions");
	assert_chooses(one, NULL, FIRST);
	assert_chooses(NULL, NULL, "deskbox create");

	/* As from `deskbox rm "$unset"`. */
	assert_chooses(one, "", "No session's id starts with");
}

static void test_tickets(void **state)
{
	char id[SESSION_ID_SIZE];

	(void)state;
	assert_string_equal(id_from_ticket(SECOND ".view.0.ab", id), "view.0.ab");
	assert_string_equal(id, SECOND);
	assert_null(id_from_ticket(FIRST, id));
	assert_null(id_from_ticket("my.own.token", id));
	assert_null(id_from_ticket(FIRST FIRST FIRST ".view", id));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_word_too_many_is_the_session),
		cmocka_unit_test(test_keys_and_methods_are_not_sessions),
		cmocka_unit_test(test_a_program_keeps_its_options),
		cmocka_unit_test(test_prefixes),
		cmocka_unit_test(test_tickets),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
