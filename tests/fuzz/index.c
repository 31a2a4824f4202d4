/* An input is a .git/index. */
#include <limits.h>
#include <string.h>

#include "clients/diff/index.h"
#include "common/own.h"
#include "tests/fuzz/fuzz.h"

#define ENTRY_SIZE_MIN 64

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_JSON json_t *paths = index_list(data, size);
	const char *path;
	json_t *value;

	REQUIRE(json_object_size(paths) <= size / ENTRY_SIZE_MIN);
	json_object_foreach(paths, path, value)
		REQUIRE(strlen(path) < PATH_MAX);
	return 0;
}
