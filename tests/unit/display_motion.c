#include "tests/unit/unit.h"

#include "common/own.h"
#include "display/motion.h"

#define FRAME_MS 16

static const struct rect whole = { 0, 0, 1280, 800 };
static const struct rect video = { 600, 400, 320, 180 };

static struct canvas canvas;
static struct motion motion;
static uint64_t now_ms;

/* In a colour that nothing has had before. */
static void paint(struct rect rect)
{
	static uint32_t colour, row[SCREEN_WIDTH_MAX];

	colour++;
	for (int x = 0; x < rect.width; x++)
		row[x] = colour;
	canvas_update(&canvas, rect, row, 0);
}

static bool observe(struct rect damage)
{
	return motion_observe(&motion, &canvas, damage, now_ms += FRAME_MS);
}

static bool matters(struct rect rect)
{
	paint(rect);
	return observe(rect);
}

static int set_up(void **state)
{
	(void)state;
	canvas_finish(&canvas);
	assert_int_equal(canvas_resize(&canvas, whole.width, whole.height), 0);
	motion_init(&motion, &canvas);
	return 0;
}

static void ignore(struct rect moving, struct rect damage)
{
	for (int i = 0; i < 3; i++) {
		paint(moving);
		assert_true(observe(damage));
	}
	motion_ignore_present(&motion);
}

static void test_a_caret_anywhere_is_ignored_and_a_letter_is_not(void **state)
{
	(void)state;
	for (int x = 0; x < 70; x++) {
		now_ms += 600;
		assert_false(matters((struct rect){ x, 20 + x, 2, 40 }));
		assert_true(matters((struct rect){ x, 20 + x, 4, 8 }));
	}
	assert_true(matters((struct rect){ 500, 0, 1, 400 }));
}

static void test_a_creeping_bar_matters(void **state)
{
	(void)state;
	now_ms += 600;
	assert_false(matters((struct rect){ 20, 20, 1, 10 }));
	for (int x = 21; x < 100; x++)
		assert_true(matters((struct rect){ x, 20, 1, 10 }));
}

static void test_a_video_is_ignored_but_not_what_is_beside_it(void **state)
{
	struct rect changes[MOTION_RECTS_MAX];

	(void)state;
	ignore((struct rect){ 700, 450, 60, 60 }, video);
	assert_false(matters(video));
	assert_false(matters((struct rect){ 610, 410, 20, 20 }));
	assert_int_equal(motion_list_changes(&motion, changes), 0);

	paint(video);
	assert_true(matters((struct rect){ 400, 400, 60, 20 }));
	assert_int_equal(motion_list_changes(&motion, changes), 1);
	assert_memory_equal(changes, &((struct rect){ 384, 384, 96, 64 }), sizeof(struct rect));
	assert_true(matters(whole));
}

/* Chromium reports one box around all that a frame redrew. */
static void test_two_spinners_do_not_hide_what_lies_between(void **state)
{
	(void)state;
	for (int i = 0; i < 3; i++) {
		paint((struct rect){ 0, 0, 20, 20 });
		paint((struct rect){ 1260, 780, 20, 20 });
		assert_true(observe(whole));
	}
	motion_ignore_present(&motion);
	assert_false(matters((struct rect){ 0, 0, 20, 20 }));
	assert_true(matters((struct rect){ 640, 400, 20, 20 }));
}

static void test_a_late_paint_is_not_taken_for_movement(void **state)
{
	(void)state;
	assert_true(matters(whole));
	ignore(video, video);
	assert_false(matters(video));
	assert_true(matters((struct rect){ 20, 20, 100, 100 }));
}

static void test_a_ball_is_followed(void **state)
{
	(void)state;
	ignore((struct rect){ 0, 300, 40, 40 }, (struct rect){ 0, 300, 40, 40 });
	for (int x = 0; x < 1100; x += 80) {
		paint((struct rect){ x, 300, 40, 40 });
		assert_false(matters((struct rect){ x + 80, 300, 40, 40 }));
	}
}

static void test_a_video_is_found_again_only_once_it_has_gone(void **state)
{
	const struct rect moved = { video.x, 20, video.width, video.height };

	(void)state;
	ignore(video, video);
	for (int i = 0; i < 20; i++) {
		assert_false(matters(video));
		assert_true(matters(moved));
	}
	for (int i = 0; i < 20; i++)
		assert_true(matters((struct rect){ 20, 20, video.width, video.height }));

	assert_true(matters(moved));
	assert_false(matters(moved));
}

static void test_the_rectangles_cover_every_change(void **state)
{
	uint64_t seed = 1;

	for (int round = 0; round < 60; round++) {
		struct rect painted[80], changes[MOTION_RECTS_MAX];
		size_t count = 1 + unit_below(&seed, ARRAY_SIZE(painted));

		set_up(state);
		for (size_t i = 0; i < count; i++) {
			painted[i] = (struct rect){ (int)unit_below(&seed, 1273),
						    (int)unit_below(&seed, 793), 8, 8 };
			assert_true(matters(painted[i]));
		}

		size_t listed = motion_list_changes(&motion, changes);
		for (const struct rect *p = painted; p < painted + count; p++) {
			bool covered = false;

			for (const struct rect *c = changes; c < changes + listed; c++)
				covered |= c->x <= p->x && c->y <= p->y &&
					   p->x + p->width <= c->x + c->width &&
					   p->y + p->height <= c->y + c->height;
			assert_true(covered);
		}
	}
}

static void test_a_resize_changes_everything(void **state)
{
	struct rect changes[MOTION_RECTS_MAX];

	(void)state;
	ignore(whole, whole);
	assert_int_equal(canvas_resize(&canvas, SCREEN_WIDTH_MAX, SCREEN_HEIGHT_MAX), 0);
	assert_true(observe(whole));
	assert_int_equal(motion_list_changes(&motion, changes), 1);
	assert_int_equal(changes[0].width, SCREEN_WIDTH_MAX);
	assert_int_equal(changes[0].height, SCREEN_HEIGHT_MAX);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(test_a_caret_anywhere_is_ignored_and_a_letter_is_not,
				       set_up),
		cmocka_unit_test_setup(test_a_creeping_bar_matters, set_up),
		cmocka_unit_test_setup(test_a_video_is_ignored_but_not_what_is_beside_it, set_up),
		cmocka_unit_test_setup(test_two_spinners_do_not_hide_what_lies_between, set_up),
		cmocka_unit_test_setup(test_a_late_paint_is_not_taken_for_movement, set_up),
		cmocka_unit_test_setup(test_a_ball_is_followed, set_up),
		cmocka_unit_test_setup(test_a_video_is_found_again_only_once_it_has_gone, set_up),
		cmocka_unit_test(test_the_rectangles_cover_every_change),
		cmocka_unit_test_setup(test_a_resize_changes_everything, set_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
