/* The records of a recording, played back with libpng. */
#include "tests/unit/unit.h"

#include <endian.h>
#include <png.h>
#include <string.h>

#include "common/own.h"
#include "common/recording.h"
#include "display/film.h"

struct studio {
	uint64_t seed;
	struct film *film;
	struct canvas screen;
	struct canvas played;
	uint64_t played_ms;
	size_t bytes;
	size_t keys;
};

static int set_up(void **state)
{
	struct studio *studio = *state = must_alloc(sizeof(*studio));

	*studio = (struct studio){ .seed = 1, .film = film_new() };
	return canvas_resize(&studio->screen, 320, 240);
}

static int tear_down(void **state)
{
	AUTO_FREE struct studio *studio = *state;

	film_free(studio->film);
	canvas_finish(&studio->screen);
	canvas_finish(&studio->played);
	return 0;
}

static void fill(struct studio *studio, struct rect area, uint32_t colour)
{
	AUTO_FREE uint32_t *row = must_alloc((size_t)area.width * sizeof(*row));

	for (int x = 0; x < area.width; x++)
		row[x] = 0xff000000 | (colour + (uint32_t)x);
	canvas_update(&studio->screen, area, row, 0);
}

static void play(struct studio *studio, const struct recording_head *head, size_t png_size)
{
	int width = be16toh(head->screen_width);
	int height = be16toh(head->screen_height);
	png_image image = { .version = PNG_IMAGE_VERSION };

	assert_true(png_image_begin_read_from_memory(&image, head + 1, png_size));
	if ((int)image.width == width && (int)image.height == height) {
		assert_int_equal(canvas_resize(&studio->played, width, height), 0);
		studio->keys++;
	}
	assert_true(width == studio->played.width && height == studio->played.height);
	assert_true(be16toh(head->x) + (int)image.width <= width);
	assert_true(be16toh(head->y) + (int)image.height <= height);

	image.format = PNG_FORMAT_BGRA;
	assert_true(png_image_finish_read(
		&image, NULL, canvas_row(&studio->played, be16toh(head->y)) + be16toh(head->x),
		width * 4, NULL));
	assert_int_equal(image.warning_or_error, 0);
}

/* Returns what film_add does. Unless that puts it off, what is played has to equal the screen. */
static int shoot(struct studio *studio, uint64_t time_ms, bool is_last)
{
	AUTO_BUFFER struct buffer out = { 0 };
	uint64_t before_ms = studio->played_ms;

	int r = film_add(studio->film, &studio->screen, time_ms, is_last, &out);
	assert_true(r >= 0);
	studio->bytes += out.size;

	while (out.size > 0) {
		const struct recording_head *head = (const void *)out.data;
		size_t size = sizeof(head->length) + be32toh(head->length);

		assert_true(size <= out.size);
		play(studio, head, size - sizeof(*head));
		studio->played_ms = be64toh(head->time_ms);
		assert_true(studio->played_ms > before_ms);
		buffer_consume(&out, size);
	}
	for (int i = 0; r == 0 && i < studio->screen.width * studio->screen.height; i++)
		if ((studio->screen.pixels[i] ^ studio->played.pixels[i]) & 0xffffff)
			fail_msg("pixel %d differs", i);
	return r;
}

static int below(struct studio *studio, int limit)
{
	return (int)unit_below(&studio->seed, (size_t)limit);
}

static void edit_at_random(struct studio *studio)
{
	struct canvas *screen = &studio->screen;

	if (below(studio, 40) == 0)
		canvas_resize(screen, 1 + below(studio, 300), 1 + below(studio, 200));

	struct rect area = { .x = below(studio, screen->width) };
	area.y = below(studio, screen->height);
	area.width = 1 + below(studio, screen->width - area.x);
	area.height = 1 + below(studio, screen->height - area.y);
	fill(studio, area, (uint32_t)below(studio, 3) * 0x404040);
}

static void any_edits_play_back_exactly_whatever_the_clock_does(void **state)
{
	struct studio *studio = *state;

	for (int i = 0; i < 300; i++) {
		for (int edits = below(studio, 4); edits > 0; edits--)
			edit_at_random(studio);
		shoot(studio, (uint64_t)below(studio, 1000), false);
	}
}

static void a_caret_costs_little_and_its_last_state_is_kept(void **state)
{
	const struct rect caret = { 40, 25, 1, 18 }; /* In two rows of tiles. */
	struct studio *studio = *state;

	shoot(studio, 1, false);
	studio->bytes = 0;
	for (uint32_t i = 1; i <= 120; i++) {
		fill(studio, caret, i % 2 * 0xffffff);
		shoot(studio, 500 * (uint64_t)i, false);
	}
	assert_in_range(studio->bytes, 1, 2500);

	fill(studio, caret, 0x123456);
	assert_in_range(shoot(studio, studio->played_ms + 1, false), 1, FILM_CARET_GAP_MS);
	assert_int_equal(shoot(studio, studio->played_ms + 1, true), 0);

	/* One that has moved is news. */
	fill(studio, (struct rect){ 50, 25, 1, 18 }, 0xffffff);
	assert_int_equal(shoot(studio, studio->played_ms + 1, false), 0);
	assert_int_equal(studio->keys, 1);
}

static void a_key_frame_comes_only_after_enough_change(void **state)
{
	struct studio *studio = *state;

	shoot(studio, 1, false);
	for (uint32_t i = 1; i <= 2 * FILM_KEY_SCREENS; i++) {
		assert_int_equal(studio->keys, 1);
		fill(studio, (struct rect){ 0, 0, 320, 120 }, i);
		shoot(studio, 3600000 * (uint64_t)i, false);
	}
	assert_int_equal(studio->keys, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(any_edits_play_back_exactly_whatever_the_clock_does,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_caret_costs_little_and_its_last_state_is_kept,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_key_frame_comes_only_after_enough_change, set_up,
						tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
