/* An input is what `ldconfig -p` prints. */
#include "session/driver.h"
#include "common/own.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *listing = strndup((const char *)data, size);
	const char *name;
	json_t *path;

	REQUIRE(listing);

	AUTO_JSON json_t *libraries = driver_select_libraries(listing);
	json_object_foreach(libraries, name, path) {
		REQUIRE(strncmp(name, "lib", 3) == 0 && !strchr(name, '/'));
		REQUIRE(json_string_value(path)[0] == '/' &&
			strstr(listing, json_string_value(path)));
	}
	return 0;
}
