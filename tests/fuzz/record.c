/* An input is the record of an image or of a snapshot. */
#include "session/record.h"
#include "common/own.h"
#include "tests/fuzz/fuzz.h"

static void check(enum record_kind kind, const uint8_t *data, size_t size)
{
	AUTO_JSON json_t *record = NULL;
	AUTO_JSON json_t *again = NULL;
	AUTO_JSON json_t *seen = json_object();
	struct fault fault;

	if (record_parse(kind, "name", data, size, &record, &fault) < 0) {
		REQUIRE(strstr(fault.message, "\"name\""));
		return;
	}

	AUTO_JSON json_t *layers = record_layers(kind, record);
	REQUIRE(json_array_size(layers) > 0 && json_array_size(layers) <= RECORD_LAYERS_MAX + 1);
	for (size_t i = 0; i < json_array_size(layers); i++) {
		const char *id = json_string_value(json_array_get(layers, i));

		REQUIRE(id && strlen(id) == LAYER_ID_SIZE - 1 && !strpbrk(id, "./"));
		json_object_set_new(seen, id, json_true());
	}
	REQUIRE(json_object_size(seen) == json_array_size(layers));

	AUTO_FREE char *text = json_dumps(record, JSON_COMPACT);
	REQUIRE(record_parse(kind, "name", text, strlen(text), &again, &fault) == 0);
	REQUIRE(json_equal(record, again));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	check(RECORD_IMAGE, data, size);
	check(RECORD_SNAPSHOT, data, size);
	return 0;
}
