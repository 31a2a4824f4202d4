/* An input is read as an address to load, as a page's text, and as the header of a picture. */
#include "common/own.h"
#include "common/text.h"
#include "session/page/address.h"
#include "session/page/excerpt.h"
#include "session/page/image.h"
#include "tests/fuzz/fuzz.h"

#define EXCERPT_MAX 16

static void check_address(const uint8_t *data, size_t size)
{
	AUTO_FREE char *given = must_format("%.*s", (int)strnlen((const char *)data, size), data);
	AUTO_FREE char *url = NULL;
	AUTO_FREE char *again = NULL;
	struct fault fault;

	if (address_complete(given, &url, &fault) < 0)
		return;
	REQUIRE(strncasecmp(url, "javascript:", strlen("javascript:")) != 0);
	REQUIRE(address_complete(url, &again, &fault) == 0 && text_equal(again, url));
}

/* What Chromium sends is UTF-8. */
static void check_excerpt(const uint8_t *data, size_t size)
{
	AUTO_JSON json_t *object = json_pack("{so}", "text", text_to_json(data, size));
	AUTO_JSON json_t *excerpt = excerpt_of(object, "text", EXCERPT_MAX);

	REQUIRE(json_string_length(excerpt) <= EXCERPT_MAX);
	REQUIRE(json_string_length(excerpt) == strlen(json_string_value(excerpt)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE uint8_t *exact = fuzz_copy(data, size);
	uint32_t width, height;

	check_address(exact, size);
	check_excerpt(exact, size);
	REQUIRE(image_measure(exact, size, &width, &height) < 0 || exact[0] == 0x89 ||
		exact[0] == 0xff);
	return 0;
}
