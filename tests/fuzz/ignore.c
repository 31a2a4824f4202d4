/* An input is a path on a line of its own, and then a .gitignore. */
#include <string.h>

#include "clients/diff/gitpath.h"
#include "clients/diff/ignore.h"
#include "common/buffer.h"
#include "common/own.h"
#include "tests/fuzz/fuzz.h"

static void check_path(const char *path)
{
	AUTO_FREE char *framed = must_format("/%s/", path);

	if (gitpath_is_inside(path) && !gitpath_is_reserved(path, false))
		REQUIRE(!strstr(framed, "//") && !strstr(framed, "/../") &&
			!strcasestr(framed, "/.git/"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *end = memchr(data, '\n', size);
	if (!end)
		return 0;

	AUTO_FREE char *path = must_format("%.*s", (int)(end - data), (const char *)data);
	AUTO_BUFFER struct buffer longer = { 0 };
	const char *rules = (const char *)end + 1;
	size_t length = size - (size_t)(end + 1 - data);

	check_path(path);
	REQUIRE(buffer_append(&longer, rules, length) == 0 &&
		buffer_append_text(&longer, "\n!*.c") == 0);
	REQUIRE(ignore_judge((const char *)longer.data, longer.size, path, false) ==
		(ignore_judge("!*.c", 4, path, false) ?: ignore_judge(rules, length, path, false)));
	return 0;
}
