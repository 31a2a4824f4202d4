#include "tests/unit/unit.h"

#include "clients/cli/mcp/screen.h"
#include "common/field.h"
#include "common/own.h"

static void test_usual_screens(void **state)
{
	static const struct mcp_size cases[][2] = {
		{ { 1280, 800 }, { 1280, 800 } },
		{ { 1920, 1080 }, { 1456, 819 } },
		{ { 3840, 2160 }, { 1456, 819 } },
		{ { 3840, 240 }, { 1568, 98 } },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct mcp_size shown = mcp_screen_shown(cases[i][0]);

		assert_memory_equal(&shown, &cases[i][1], sizeof(shown));
	}
}

static int pick(uint64_t *seed, int min, int max)
{
	return min + (int)unit_below(seed, (size_t)max - (size_t)min + 1);
}

static void test_a_point_lands_within_its_pixel(void **state)
{
	uint64_t seed = 9;
	struct fault fault;

	(void)state;
	for (int i = 0; i < 2000; i++) {
		struct mcp_size screen = { pick(&seed, SCREEN_WIDTH_MIN, SCREEN_WIDTH_MAX),
					   pick(&seed, SCREEN_HEIGHT_MIN, SCREEN_HEIGHT_MAX) };
		struct mcp_size shown = mcp_screen_shown(screen);
		int x = pick(&seed, 0, shown.width - 1);
		AUTO_JSON json_t *point = json_pack("{si si}", "x", x, "y", shown.height - 1);

		assert_int_equal(mcp_screen_map_params(screen, point, &fault), 0);
		assert_in_range(field_integer(point, "x"), x * screen.width / shown.width,
				(x + 1) * screen.width / shown.width);
		assert_in_range(field_integer(point, "y"), screen.height - 2, screen.height - 1);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_usual_screens),
		cmocka_unit_test(test_a_point_lands_within_its_pixel),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
