/* The canvas's record of changes, and the strip PNG held against libpng. */
#include "tests/unit/unit.h"

#include <png.h>
#include <string.h>
#include <zlib.h>

#include "common/limits.h"
#include "common/own.h"
#include "display/huffman.h"
#include "display/strips.h"
#include "display/texture.h"

enum paint {
	PAINT_FLAT,
	PAINT_NOISE,
	PAINT_GRADIENT,
	PAINT_GRAIN,
	PAINT_COUNT,
};

/* A canvas, and what it ought to hold, kept by other means. */
struct scene {
	uint64_t seed;
	struct canvas canvas;
	uint32_t *model;
	struct strips *strips;
};

static int below(struct scene *scene, int limit)
{
	return (int)unit_below(&scene->seed, (size_t)limit);
}

static void resize(struct scene *scene, int width, int height)
{
	if (width == scene->canvas.width && height == scene->canvas.height)
		return;
	assert_int_equal(canvas_resize(&scene->canvas, width, height), 0);
	free(scene->model);
	scene->model = must_alloc((size_t)width * (size_t)height * sizeof(uint32_t));
}

static struct scene scene_of(int width, int height)
{
	struct scene scene = { .seed = 1, .strips = strips_new() };

	resize(&scene, width, height);
	return scene;
}

static void scene_finish(struct scene *scene)
{
	canvas_finish(&scene->canvas);
	free(scene->model);
	strips_free(scene->strips);
}

static void paint(struct scene *scene, struct rect area, enum paint kind)
{
	int width = scene->canvas.width;
	uint32_t *corner = scene->model + (ptrdiff_t)area.y * width + area.x;
	uint32_t base = 1 + (uint32_t)below(scene, INT32_MAX);

	for (int y = 0; y < area.height; y++) {
		for (int x = 0; x < area.width; x++) {
			uint32_t slope = (uint32_t)(y * 0x030201 + x * x / 64 * 0x000103);

			if (kind == PAINT_GRAIN)
				slope = (uint32_t)below(scene, INT32_MAX) & 0x070707;
			corner[y * width + x] = kind == PAINT_NOISE
							? (uint32_t)below(scene, INT32_MAX)
							: base + (kind == PAINT_FLAT ? 0 : slope);
		}
	}
	canvas_update(&scene->canvas, area, corner, (size_t)width);
}

static void edit_at_random(struct scene *scene)
{
	if (below(scene, 12) == 0)
		resize(scene, 1 + below(scene, 300), 1 + below(scene, 200));

	struct rect area = { .x = below(scene, scene->canvas.width) };
	area.y = below(scene, scene->canvas.height);
	area.width = 1 + below(scene, scene->canvas.width - area.x);
	area.height = 1 + below(scene, scene->canvas.height - area.y);
	paint(scene, area, (enum paint)below(scene, PAINT_COUNT));
}

/* Returns how many strips were compressed. */
static int assert_png_is_exact(struct scene *scene)
{
	size_t pixel_count = (size_t)scene->canvas.width * (size_t)scene->canvas.height;
	AUTO_FREE uint8_t *rgb = must_alloc(pixel_count * 3);
	png_image image = { .version = PNG_IMAGE_VERSION };
	const struct buffer *png;

	int count = strips_encode(scene->strips, &scene->canvas, &png);
	assert_true(count >= 0);
	assert_true(png_image_begin_read_from_memory(&image, png->data, png->size));
	assert_int_equal(image.width, scene->canvas.width);
	assert_int_equal(image.height, scene->canvas.height);
	assert_int_equal(image.format, PNG_FORMAT_RGB);
	assert_true(png_image_finish_read(&image, NULL, rgb, 0, NULL));

	/* A wrong checksum at the end of the stream is only a warning. */
	assert_int_equal(image.warning_or_error, 0);

	for (size_t i = 0; i < pixel_count; i++) {
		uint32_t pixel =
			(uint32_t)(rgb[3 * i] << 16 | rgb[3 * i + 1] << 8 | rgb[3 * i + 2]);

		if (pixel != (scene->model[i] & 0xffffff))
			fail_msg("pixel %zu is %06x and not %06x", i, pixel, scene->model[i]);
	}
	return count;
}

static void test_png_follows_random_edits_and_resizes(void **state)
{
	struct scene scene = scene_of(1, 1);

	(void)state;
	for (int round = 0; round < 500; round++) {
		assert_png_is_exact(&scene);
		for (int edits = below(&scene, 4); edits > 0; edits--)
			edit_at_random(&scene);
	}
	scene_finish(&scene);
}

static void test_largest_screen_with_noise_that_does_not_compress(void **state)
{
	struct scene scene = scene_of(SCREEN_WIDTH_MAX, SCREEN_HEIGHT_MAX);

	(void)state;
	paint(&scene, (struct rect){ 0, 0, SCREEN_WIDTH_MAX, 64 }, PAINT_NOISE);
	paint(&scene, (struct rect){ 0, SCREEN_HEIGHT_MAX - 64, SCREEN_WIDTH_MAX, 64 },
	      PAINT_GRADIENT);
	assert_png_is_exact(&scene);
	scene_finish(&scene);
}

static void test_only_strips_that_changed_are_compressed(void **state)
{
	struct scene scene = scene_of(200, 100);

	(void)state;
	assert_int_equal(assert_png_is_exact(&scene), 4);
	assert_int_equal(assert_png_is_exact(&scene), 0);

	paint(&scene, (struct rect){ 199, 31, 1, 2 }, PAINT_FLAT);
	assert_int_equal(assert_png_is_exact(&scene), 2);

	/* Damage that changes no pixel. */
	canvas_update(&scene.canvas, (struct rect){ 0, 0, 200, 100 }, scene.model, 200);
	assert_int_equal(assert_png_is_exact(&scene), 0);
	scene_finish(&scene);
}

static void test_gradients_are_filtered(void **state)
{
	struct scene scene = scene_of(640, 320);
	const struct buffer *png;

	(void)state;
	paint(&scene, (struct rect){ 0, 0, 640, 320 }, PAINT_GRADIENT);
	assert_true(strips_encode(scene.strips, &scene.canvas, &png) > 0);
	assert_in_range(png->size, 1, 640 * 320 * 3 / 10);
	scene_finish(&scene);
}

static void test_textures_are_told_apart(void **state)
{
	struct scene scene = scene_of(640, 128);

	(void)state;
	for (enum paint kind = 0; kind < PAINT_COUNT; kind++)
		paint(&scene, (struct rect){ 0, (int)kind * 32, 640, 32 }, kind);
	assert_int_equal(texture_of(&scene.canvas, PAINT_FLAT * 32, 32), TEXTURE_SHARP);
	assert_int_equal(texture_of(&scene.canvas, PAINT_NOISE * 32, 32), TEXTURE_SHARP);
	assert_int_equal(texture_of(&scene.canvas, PAINT_GRADIENT * 32, 32), TEXTURE_SMOOTH);
	assert_int_equal(texture_of(&scene.canvas, PAINT_GRAIN * 32, 32), TEXTURE_GRAINY);
	scene_finish(&scene);
}

static void assert_inflates_to(uint8_t *deflated, size_t deflated_size, const uint8_t *data,
			       size_t size)
{
	AUTO_FREE uint8_t *inflated = must_alloc(size + 1);
	z_stream stream = {
		.next_in = deflated,
		.avail_in = (uInt)deflated_size,
		.next_out = inflated,
		.avail_out = (uInt)size + 1,
	};

	assert_int_equal(inflateInit2(&stream, -MAX_WBITS), Z_OK);
	assert_int_equal(inflate(&stream, Z_SYNC_FLUSH), Z_OK);
	assert_int_equal(stream.total_out, size);
	assert_memory_equal(inflated, data, size);

	/* zlib's way of saying: between two blocks, neither the last, with no bits left over. */
	assert_int_equal(stream.data_type, 128);
	inflateEnd(&stream);
}

/* In odd rounds the sample of every 17th byte misleads, and the other bytes get the longest codes.
 */
static void test_huffman_blocks_inflate_and_stay_within_their_room(void **state)
{
	uint64_t seed = 1;

	(void)state;
	for (size_t round = 0; round < 200; round++) {
		size_t size = round < 100 ? round + 1 : 1 + unit_below(&seed, 100000);
		AUTO_FREE uint8_t *data = must_alloc(size);
		AUTO_FREE uint8_t *out = must_alloc(HUFFMAN_SIZE_MAX(size));

		for (size_t i = 0; i < size; i++) {
			size_t random = unit_below(&seed, 1 << 20);

			data[i] = (uint8_t)(round % 2 && i % 17 ? random
								: (size_t)__builtin_ctzl(~random));
		}

		ssize_t out_size = huffman_deflate(data, size, out);
		assert_true(out_size > 0);
		assert_inflates_to(out, (size_t)out_size, data, size);
	}
}

static void test_record_names_just_the_tiles_that_differ(void **state)
{
	struct scene scene = scene_of(100, 40);
	uint64_t since = scene.canvas.version;
	struct rect change = { 0 };

	(void)state;
	scene.model[31] = scene.model[32] = scene.model[100 * 40 - 1] = 1;
	canvas_update(&scene.canvas, (struct rect){ 0, 0, 100, 40 }, scene.model, 100);

	assert_true(canvas_next_change(&scene.canvas, since, &change));
	assert_memory_equal(&change, (&(struct rect){ 0, 0, 64, 32 }), sizeof(change));
	assert_true(canvas_next_change(&scene.canvas, since, &change));
	assert_memory_equal(&change, (&(struct rect){ 96, 32, 4, 8 }), sizeof(change));
	assert_false(canvas_next_change(&scene.canvas, since, &change));
	scene_finish(&scene);
}

static void test_copy_keeps_up_at_its_own_pace(void **state)
{
	struct scene scene = scene_of(70, 70);
	struct canvas copy = { 0 };
	uint64_t since = 0;

	(void)state;
	for (int round = 0; round < 300; round++) {
		for (int edits = below(&scene, 6); edits > 0; edits--)
			edit_at_random(&scene);

		assert_int_equal(canvas_copy_changes(&copy, &scene.canvas, since), 0);
		since = scene.canvas.version;
		assert_int_equal(copy.width, scene.canvas.width);
		assert_int_equal(copy.height, scene.canvas.height);
		assert_memory_equal(copy.pixels, scene.model,
				    (size_t)copy.width * (size_t)copy.height * sizeof(uint32_t));
	}
	canvas_finish(&copy);
	scene_finish(&scene);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_png_follows_random_edits_and_resizes),
		cmocka_unit_test(test_largest_screen_with_noise_that_does_not_compress),
		cmocka_unit_test(test_only_strips_that_changed_are_compressed),
		cmocka_unit_test(test_gradients_are_filtered),
		cmocka_unit_test(test_textures_are_told_apart),
		cmocka_unit_test(test_huffman_blocks_inflate_and_stay_within_their_room),
		cmocka_unit_test(test_record_names_just_the_tiles_that_differ),
		cmocka_unit_test(test_copy_keeps_up_at_its_own_pace),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
