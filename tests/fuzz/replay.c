/* Stands in for libFuzzer's main: gives a target each of the files that are named, once. */
#include "tests/fuzz/fuzz.h"

#define INPUT_MAX MIB

static void replay(const char *path)
{
	static uint8_t input[INPUT_MAX];
	FILE *file = fopen(path, "re");

	/* After an abort, the last line names the input. */
	fprintf(stderr, "%s\n", path);
	REQUIRE(file);
	size_t size = fread(input, 1, sizeof(input), file);
	REQUIRE(feof(file));
	fclose(file);

	uint8_t *copy = fuzz_copy(input, size);
	LLVMFuzzerTestOneInput(copy, size);
	free(copy);
}

int main(int argc, char **argv)
{
	REQUIRE(argc > 1);
	for (int i = 1; i < argc; i++)
		replay(argv[i]);
	return EXIT_SUCCESS;
}
