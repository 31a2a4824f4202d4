/* What an X server may claim about itself. */
#include "tests/unit/unit.h"

#include <string.h>

#include "common/limits.h"
#include "common/own.h"
#include "display/xsetup.h"

struct greeting {
	xcb_setup_t setup;
	char vendor[8];
	xcb_format_t formats[2];
	xcb_screen_t screen;
};

static const struct greeting honest = {
	.setup = {
		.length = (sizeof(struct greeting) - 8) / 4,
		.resource_id_mask = 0x1fffff,
		.vendor_len = 5,
		.roots_len = 1,
		.pixmap_formats_len = 2,
		.min_keycode = 8,
		.max_keycode = 255,
	},
	.formats = { { .depth = 1, .bits_per_pixel = 1 }, { .depth = 24, .bits_per_pixel = 32 } },
	.screen = { .root = 7, .width_in_pixels = 1280, .height_in_pixels = 800, .root_depth = 24 },
};

/* In a block of exactly the length that it claims, so that the sanitizer sees any read past it. */
static int parse(const struct greeting *greeting, struct xsetup *ret)
{
	size_t size = 8 + (size_t)greeting->setup.length * 4;
	AUTO_FREE void *block = must_alloc(size);

	memcpy(block, greeting, size < sizeof(*greeting) ? size : sizeof(*greeting));
	return xsetup_parse(block, ret);
}

static void test_honest_server(void **state)
{
	struct xsetup setup;

	(void)state;
	assert_int_equal(parse(&honest, &setup), 0);
	assert_int_equal(setup.root, 7);
	assert_int_equal(setup.width, 1280);
	assert_int_equal(setup.height, 800);
}

static void test_cut_short_anywhere(void **state)
{
	struct greeting greeting = honest;
	struct xsetup setup;

	(void)state;
	while (greeting.setup.length-- > 0)
		assert_int_equal(parse(&greeting, &setup), -EPROTO);
}

static void test_whatever_is_accepted_is_in_range(void **state)
{
	uint64_t seed = 1;
	size_t accepted = 0;

	(void)state;
	for (int round = 0; round < 20000; round++) {
		struct greeting greeting = honest;
		struct xsetup setup;

		for (int i = 0; i < 3; i++)
			unit_fill(&seed, (uint8_t *)&greeting + unit_below(&seed, sizeof(greeting)),
				  1);
		if (parse(&greeting, &setup) < 0)
			continue;

		accepted++;
		assert_in_range(setup.width, 1, SCREEN_WIDTH_MAX);
		assert_in_range(setup.height, 1, SCREEN_HEIGHT_MAX);
		assert_in_range(setup.first_keycode, 8, setup.last_keycode);
	}
	assert_in_range(accepted, 1000, 19000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_honest_server),
		cmocka_unit_test(test_cut_short_anywhere),
		cmocka_unit_test(test_whatever_is_accepted_is_in_range),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
