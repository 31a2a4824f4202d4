/* Cropping and scaling held against plain arithmetic, the pointer, and the slow encoders. */
#include "tests/unit/unit.h"

#include <math.h>
#include <png.h>
#include <string.h>
#include <sys/param.h>

#include "common/limits.h"
#include "common/own.h"
#include "display/encode.h"
#include "display/region.h"
#include "display/scale.h"
#include "display/view.h"

#define AUTO_CANVAS __attribute__((cleanup(canvas_finish)))

static const struct cursor no_cursor;

static int below(uint64_t *seed, int limit)
{
	return (int)unit_below(seed, (size_t)limit);
}

static struct rect random_rect(uint64_t *seed, const struct canvas *canvas)
{
	struct rect rect = { .x = below(seed, canvas->width) };

	rect.y = below(seed, canvas->height);
	rect.width = 1 + below(seed, canvas->width - rect.x);
	rect.height = 1 + below(seed, canvas->height - rect.y);
	return rect;
}

/* Only the bits of mask are random, and the others are those of base. */
static void paint(uint64_t *seed, struct canvas *canvas, struct rect area, uint32_t base,
		  uint32_t mask)
{
	size_t count = (size_t)area.width * (size_t)area.height;
	AUTO_FREE uint32_t *pixels = must_alloc(count * sizeof(*pixels));

	for (size_t i = 0; i < count; i++)
		pixels[i] = (base & ~mask) | ((uint32_t)below(seed, 1 << 24) & mask);
	canvas_update(canvas, area, pixels, (size_t)area.width);
}

static struct canvas canvas_of(int width, int height, uint32_t base, uint32_t mask)
{
	struct canvas canvas = { 0 };
	uint64_t seed = 1;

	assert_int_equal(canvas_resize(&canvas, width, height), 0);
	paint(&seed, &canvas, (struct rect){ 0, 0, width, height }, base, mask);
	return canvas;
}

static double overlap(int pixel, double start, double length)
{
	return MAX(0, MIN(pixel + 1, start + length) - MAX(pixel, start)) / length;
}

static double mean_under(const struct canvas *screen, struct view_shape shape, int x, int y,
			 int shift)
{
	struct rect region = shape.region;
	double width = (double)region.width / shape.width;
	double height = (double)region.height / shape.height;
	double mean = 0;

	for (int v = (int)(y * height); v < MIN((y + 1) * height, region.height); v++)
		for (int u = (int)(x * width); u < MIN((x + 1) * width, region.width); u++)
			mean += overlap(u, x * width, width) * overlap(v, y * height, height) *
				(canvas_row(screen, region.y + v)[region.x + u] >> shift & 0xff);
	return mean;
}

static void assert_shows(const struct view *view, const struct canvas *screen,
			 struct view_shape shape, double tolerance)
{
	for (int i = 0; i < shape.width * shape.height; i++) {
		int x = i % shape.width, y = i / shape.width;

		for (int shift = 0; shift < 24; shift += 8) {
			uint32_t channel = view_canvas(view)->pixels[i] >> shift & 0xff;
			double mean = mean_under(screen, shape, x, y, shift);

			if (fabs(channel - mean) > tolerance)
				fail_msg("%d,%d has %u and not %.1f", x, y, channel, mean);
		}
	}
}

static void test_view_is_the_mean_of_areas_through_random_edits(void **state)
{
	AUTO_CANVAS struct canvas screen = canvas_of(150, 110, 0, 0xffffff);
	uint64_t seed = 2;

	(void)state;
	for (int round = 0; round < 120; round++) {
		struct rect region = random_rect(&seed, &screen);
		struct view_shape shape = { region, region.width, region.height };
		bool scales = round % 4 != 0;

		if (round % 4 == 1)
			scale_fill(&shape.width, &shape.height, screen.width, screen.height);
		else if (scales)
			scale_fit(&shape.width, &shape.height, 1 + below(&seed, region.width), 110);

		struct view *view = view_new(shape);
		for (int edit = 0; edit < 5; edit++) {
			assert_int_equal(view_update(view, &screen, &no_cursor), 0);
			assert_shows(view, &screen, shape, scales ? 3 : 0);
			paint(&seed, &screen, random_rect(&seed, &screen), 0, 0xffffff);
		}
		view_free(view);
	}
}

static void test_largest_screen_keeps_a_flat_colour_at_any_ratio(void **state)
{
	static const int widths[] = { 1, 1280, SCREEN_WIDTH_MAX - 1 };
	const struct rect all = { 0, 0, SCREEN_WIDTH_MAX, SCREEN_HEIGHT_MAX };
	AUTO_CANVAS struct canvas screen = canvas_of(all.width, all.height, 0xff8001, 0);

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(widths); i++) {
		struct view_shape shape = { all, all.width, all.height };

		scale_fit(&shape.width, &shape.height, widths[i], all.height);

		struct view *view = view_new(shape);
		assert_int_equal(view_update(view, &screen, &no_cursor), 0);
		for (int pixel = 0; pixel < shape.width * shape.height; pixel++)
			if (view_canvas(view)->pixels[pixel] != 0xff8001)
				fail_msg("pixel %d at a width of %d", pixel, shape.width);
		view_free(view);
	}
}

static void test_view_draws_only_where_the_screen_changed(void **state)
{
	AUTO_CANVAS struct canvas screen = canvas_of(300, 300, 0, 0);
	struct view *view = view_new((struct view_shape){ { 0, 0, 300, 300 }, 200, 200 });
	uint64_t seed = 1;

	(void)state;
	assert_int_equal(view_update(view, &screen, &no_cursor), 0);

	/* Behind the record's back, so that it shows if the view looks there again. */
	canvas_row(&screen, 0)[0] = canvas_row(&screen, 299)[0] = 0xffffff;
	paint(&seed, &screen, (struct rect){ 297, 297, 3, 3 }, 0xffffff, 0);
	assert_int_equal(view_update(view, &screen, &no_cursor), 0);

	assert_int_equal(canvas_row(view_canvas(view), 199)[199], 0xffffff);
	assert_int_equal(canvas_row(view_canvas(view), 199)[0], 0);
	assert_int_equal(canvas_row(view_canvas(view), 0)[0], 0);
	view_free(view);
}

static void test_pointer_is_blended_clipped_and_taken_away(void **state)
{
	static const uint32_t picture[] = { 0xff0000ff, 0xff00ff00, 0x80000080, 0 };
	AUTO_CANVAS struct canvas screen = canvas_of(40, 40, 0xff0000, 0);
	struct view_shape shape = { { 10, 10, 20, 20 }, 20, 20 };
	struct cursor cursor = { .area = { 10, 9, 2, 2 }, .pixels = picture };
	struct view *view = view_new(shape);

	(void)state;
	assert_int_equal(view_update(view, &screen, &cursor), 0);
	assert_int_equal(view_canvas(view)->pixels[0], 0x7f0080);
	assert_int_equal(view_canvas(view)->pixels[1], 0xff0000);

	cursor.area = (struct rect){ INT16_MIN - UINT16_MAX, INT16_MAX, 2, 2 };
	assert_int_equal(view_update(view, &screen, &cursor), 0);
	assert_shows(view, &screen, shape, 0);
	view_free(view);
}

static void test_region_is_taken_only_if_it_lies_on_the_screen(void **state)
{
	static const json_int_t values[] = { INT64_MIN, -1, 0, 1, 2, 3, 4, 1LL << 32, INT64_MAX };
	uint64_t seed = 1;
	struct fault fault;
	struct rect rect;

	(void)state;
	for (int round = 0; round < 20000; round++) {
		json_int_t n[4];

		for (size_t i = 0; i < ARRAY_SIZE(n); i++)
			n[i] = values[below(&seed, ARRAY_SIZE(values))];

		AUTO_JSON json_t *region = json_pack("[IIII]", n[0], n[1], n[2], n[3]);
		bool fits = n[0] >= 0 && n[1] >= 0 && n[2] > 0 && n[3] > 0 &&
			    (double)n[0] + (double)n[2] <= 4 && (double)n[1] + (double)n[3] <= 3;
		assert_int_equal(region_parse(region, 4, 3, &rect, &fault) == 0, fits);
	}
}

static void test_compact_png_is_exact_down_to_one_pixel(void **state)
{
	static const int sizes[][2] = { { 1, 1 }, { 1, 70 }, { 70, 1 }, { 2, 2 }, { 99, 130 } };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		AUTO_CANVAS struct canvas canvas = canvas_of(sizes[i][0], sizes[i][1], 0, 0x070707);
		size_t count = (size_t)canvas.width * (size_t)canvas.height;
		AUTO_FREE uint32_t *decoded = must_alloc(count * sizeof(*decoded));
		AUTO_BUFFER struct buffer png = { 0 };
		png_image image = { .version = PNG_IMAGE_VERSION };
		struct fault fault;

		/* Sharp rows and then gentle ones, so that the filter changes on the way. */
		paint(&(uint64_t){ 1 }, &canvas,
		      (struct rect){ 0, 0, canvas.width, canvas.height / 2 + 1 }, 0, 0xffffff);
		assert_int_equal(encode_compact_png(&canvas, &png, &fault), 0);
		assert_true(png_image_begin_read_from_memory(&image, png.data, png.size));
		image.format = PNG_FORMAT_BGRA;
		assert_true(png_image_finish_read(&image, NULL, decoded, 0, NULL));
		for (size_t pixel = 0; pixel < count; pixel++)
			assert_int_equal(decoded[pixel] & 0xffffff, canvas.pixels[pixel]);
	}
}

static void test_error_in_a_library_becomes_a_fault(void **state)
{
	const struct canvas empty = { 0 };
	AUTO_BUFFER struct buffer out = { 0 };
	struct fault fault;

	(void)state;
	assert_true(encode_jpeg(&empty, 80, false, &out, &fault) < 0);
	assert_non_null(strstr(fault.message, "JPEG: Empty JPEG image"));
	assert_true(encode_compact_png(&empty, &out, &fault) < 0);
	assert_non_null(strstr(fault.message, "PNG: Invalid IHDR"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_view_is_the_mean_of_areas_through_random_edits),
		cmocka_unit_test(test_largest_screen_keeps_a_flat_colour_at_any_ratio),
		cmocka_unit_test(test_view_draws_only_where_the_screen_changed),
		cmocka_unit_test(test_pointer_is_blended_clipped_and_taken_away),
		cmocka_unit_test(test_region_is_taken_only_if_it_lies_on_the_screen),
		cmocka_unit_test(test_compact_png_is_exact_down_to_one_pixel),
		cmocka_unit_test(test_error_in_a_library_becomes_a_fault),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
