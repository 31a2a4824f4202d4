/* An input is tried as each of a recording's three files. */
#include <sys/mman.h>

#include "clients/cli/player.h"
#include "clients/cli/tape.h"
#include "common/file.h"
#include "common/own.h"
#include "tests/fuzz/fuzz.h"

static void check_frames(const uint8_t *data, size_t size)
{
	struct tape_patch patch;

	for (; size >= TAPE_HEAD_SIZE; data += patch.size, size -= patch.size) {
		AUTO_FREE uint8_t *head = fuzz_copy(data, TAPE_HEAD_SIZE);

		if (tape_parse_patch(head, &patch) < 0 || patch.size > size)
			return;
		REQUIRE(patch.size >= TAPE_HEAD_SIZE && patch.width > 0 && patch.height > 0);
		REQUIRE((uint64_t)patch.x + patch.width <= patch.screen_width);
		REQUIRE((uint64_t)patch.y + patch.height <= patch.screen_height);
	}
}

/* Returns how many tags and comments open in the page. */
static size_t count_openings(const struct reel *reel)
{
	AUTO_CLOSE int fd = memfd_create("page", MFD_CLOEXEC);
	AUTO_BUFFER struct buffer page = { 0 };
	size_t count = 0;

	REQUIRE(player_write(fd, reel) == 0);
	REQUIRE(lseek(fd, 0, SEEK_SET) == 0 && file_read_all(fd, 16 * MIB, &page) == 0);
	for (size_t i = 0; i < page.size; i++)
		count += page.data[i] == '<';
	return count;
}

static void check_page(const uint8_t *data, size_t size)
{
	static size_t openings_when_empty;
	AUTO_REEL struct reel reel = REEL_EMPTY;
	AUTO_JSON json_t *meta = NULL;
	struct fault fault;

	reel.meta = json_pack("{ss}", "kind", "shell");
	if (!openings_when_empty)
		openings_when_empty = count_openings(&reel);

	if (tape_parse_meta(data, size, &meta, &fault) == 0)
		json_object_update(reel.meta, meta);
	reel.events_fd = memfd_create("events", MFD_CLOEXEC);
	reel.events_size = size;
	REQUIRE(file_write_all(reel.events_fd, data, size) == 0);
	REQUIRE(count_openings(&reel) == openings_when_empty);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_BUFFER struct buffer input = { 0 };

	fuzz_expand(data, size, &input);
	if (input.size == 0)
		return 0;
	check_frames(input.data, input.size);
	check_page(input.data, input.size);
	return 0;
}
