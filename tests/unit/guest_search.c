#include "tests/unit/unit.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/mman.h>

#include "common/file.h"
#include "common/own.h"
#include "session/guest/glob.h"
#include "session/guest/lines.h"

static void compose(uint64_t *seed, const char *const *parts, size_t count, size_t most, char *ret)
{
	*ret = '\0';
	for (size_t n = 1 + unit_below(seed, most); n > 0; n--)
		ret = stpcpy(ret, parts[unit_below(seed, count)]);
}

static void test_globs_agree_with_fnmatch(void **state)
{
	static const char *const globs[] = { "a",    "b",    ".",     "/",   "*", "?",
					     "[a.]", "[!a]", "[]-b]", "\\*", "+", "[[:alpha:]]" };
	static const char *const paths[] = { "a", "b", ".", "/", "*", "+", "]", "\n" };
	uint64_t seed = 5;
	size_t matched = 0;
	struct fault fault;
	char glob[80], path[8];

	(void)state;
	for (int round = 0; round < 1500; round++) {
		compose(&seed, globs, ARRAY_SIZE(globs), 5, glob);
		if (strstr(glob, "**"))
			continue;

		AUTO_PATTERN struct pattern *pattern = glob_compile(glob, "pattern", &fault);
		assert_non_null(pattern);
		for (int i = 0; i < 200; i++) {
			compose(&seed, paths, ARRAY_SIZE(paths), 5, path);

			bool expected = fnmatch(glob, path, FNM_PATHNAME) == 0;
			char *slash = strrchr(path, '/');
			assert_int_equal(glob_matches(pattern, path), expected);
			matched += expected;
			if (expected && slash) {
				*slash = '\0';
				assert_true(glob_may_match_below(pattern, path));
			}
		}
	}
	assert_true(matched > 1000);
}

static void test_a_glob_rules_out_directories(void **state)
{
	struct fault fault;
	AUTO_PATTERN struct pattern *glob = glob_compile("s*/{a,b/**}/*.c", "pattern", &fault);

	(void)state;
	assert_true(glob_may_match_below(glob, "src/b/x/y"));
	assert_false(glob_may_match_below(glob, "src/a/x"));
	assert_false(glob_may_match_below(glob, "lib"));
}

static bool note_line(const struct line *line, void *context)
{
	return buffer_printf(context, "%zu:%zu ", line->number, line->size) == 0;
}

/* The reference: each line by itself. */
static void note_each_line(struct pattern *pattern, const struct buffer *text, struct buffer *out)
{
	const uint8_t *end = text->data + text->size;
	struct line line = { .text = text->data };

	for (; line.text < end; line.text += line.size + 1) {
		const uint8_t *stop = memchr(line.text, '\n', (size_t)(end - line.text)) ?: end;

		line.number++;
		line.size = (size_t)(stop - line.text);
		if (pattern_find(pattern, line.text, line.size, &line.match_start) > 0)
			note_line(&line, out);
	}
}

static void check_search(const char *source, const struct buffer *text)
{
	struct fault fault;
	AUTO_PATTERN struct pattern *pattern = pattern_new(source, 0, "It", &fault);
	AUTO_BUFFER struct buffer found = { 0 };
	AUTO_BUFFER struct buffer expected = { 0 };
	AUTO_CLOSE int fd = memfd_create("text", MFD_CLOEXEC);
	struct lines lines = { pattern, lines_pattern_is_narrow(source, 0), .on_match = note_line,
			       .context = &found };

	assert_non_null(pattern);
	assert_int_equal(pwrite(fd, text->data, text->size, 0), text->size);
	assert_int_equal(lines_search(&lines, fd), 0);
	buffer_finish(&lines.window);
	note_each_line(pattern, text, &expected);
	assert_int_equal(buffer_terminate(&found) | buffer_terminate(&expected), 0);
	if (strcmp((char *)found.data, (char *)expected.data) != 0)
		fail_msg("%s finds other lines in %zu bytes", source, text->size);
}

static void test_blocks_give_the_same_lines_as_single_lines(void **state)
{
	static const char *const atoms[] = { "a",   "b+",  ".",	  ".*",	     "^",   "$",
					     "\\b", "\\B", "\\s", "\\S",     "\\w", "[^a]",
					     "|",   "\\A", "\\z", "(?!\\s)", "\\W", "é" };
	static const char *const letters[] = { "a", "a", "b", " ", "\n", "\r", "é", "\xff" };
	uint64_t seed = 9;
	char source[64];

	(void)state;
	for (int round = 0; round < 4000; round++) {
		AUTO_BUFFER struct buffer text = { 0 };
		size_t size = round % 200 ? 1 + unit_below(&seed, 30)
					  : (size_t)(round / 200 % 3 + 1) << 17;

		while (text.size < size)
			buffer_append_text(&text, letters[unit_below(&seed, ARRAY_SIZE(letters))]);
		/* Like every other line, the last has a newline after it. */
		buffer_append_text(&text, "\n");
		text.size--;
		compose(&seed, atoms, ARRAY_SIZE(atoms), 4, source);
		check_search(source, &text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_globs_agree_with_fnmatch),
		cmocka_unit_test(test_a_glob_rules_out_directories),
		cmocka_unit_test(test_blocks_give_the_same_lines_as_single_lines),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
