/* An input is the annotations of an exported snapshot's manifest. */
#include "session/store/label.h"
#include "common/own.h"
#include "common/store.h"
#include "common/text.h"
#include "tests/fuzz/fuzz.h"

static bool is_same(const char *a, const char *b)
{
	return a == b || text_equal(a, b);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_JSON json_t *annotations = json_loadb((const char *)data, size, 0, NULL);
	struct label label, again;
	struct fault fault;

	if (label_parse(annotations, &label, &fault) < 0)
		return 0;
	REQUIRE(store_name_is_valid(label.name));
	REQUIRE(label.image ? store_name_is_valid(label.image) && label.digest : !label.digest);
	for (const char *c = label.host ?: ""; *c; c++)
		REQUIRE(text_is_inert((uint8_t)*c));

	AUTO_JSON json_t *written = label_format(&label);
	REQUIRE(label_parse(written, &again, &fault) == 0);
	REQUIRE(is_same(label.name, again.name) && label.created == again.created);
	REQUIRE(is_same(label.image, again.image) && is_same(label.digest, again.digest));
	REQUIRE(is_same(label.host, again.host));
	return 0;
}
