/* From a viewer's messages to the desk, and the clipboard's way back. */
#include "tests/unit/unit.h"

#include <string.h>

#include "common/own.h"
#include "display/rfb_clipboard.h"
#include "display/seat.h"

#define HEAD_SIZE 8

static struct desk *desk;
static struct seat *seat;

static void ignore(void *context)
{
	(void)context;
}

static int set_up(void **state)
{
	(void)state;
	desk = desk_new(ignore, ignore, NULL);
	seat = seat_new(desk, "agent", true);
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	seat_free(take_ptr(&seat));
	desk_free(desk);
	return 0;
}

static void press(uint32_t keysym)
{
	const struct rfb_input input = { .kind = RFB_INPUT_KEY, .keysym = keysym };

	assert_int_equal(seat_hear(seat, &input, 0), 0);
	seat_flush(seat, 0);
}

/* A server's message is a viewer's but for its type. It arrives in pieces of any size. */
static int say(struct buffer *message, uint64_t seed)
{
	struct rfb_filter filter = { .stage = RFB_FILTER_AT_MESSAGES };
	struct rfb_message out;
	int r = 0;

	message->data[0] = 6;
	while (r == 0 && message->size > 0) {
		size_t size = HEAD_SIZE + unit_below(&seed, 500);
		ssize_t n = rfb_filter_next(&filter, message->data,
					    size < message->size ? size : message->size, &out);

		assert_true(n > 0);
		assert_int_equal(out.size, 0);
		r = seat_hear(seat, &out.input, 0);
		buffer_consume(message, (size_t)n);
	}
	buffer_finish(message);
	seat_flush(seat, 0);
	return r;
}

static void provide(const void *bytes, size_t size, bool is_extended)
{
	const struct buffer text = { .data = (uint8_t *)bytes, .size = size };
	struct buffer message = { 0 };

	assert_int_equal(rfb_clipboard_write_text(&message, &text, is_extended), 0);
	assert_int_equal(say(&message, size + 1), 0);
}

static void announce(void)
{
	struct buffer message = { 0 };

	assert_int_equal(rfb_clipboard_write_action(&message, RFB_CLIPBOARD_NOTIFY), 0);
	assert_int_equal(say(&message, 1), 0);
}

static struct desk_event take(enum desk_event_kind kind)
{
	struct desk_event event;

	assert_int_equal(desk_take(desk, &event, 1), 1);
	assert_int_equal(event.kind, kind);
	return event;
}

static void take_text(const void *bytes, size_t size)
{
	AUTO_BUFFER struct buffer text = take(DESK_CLIPBOARD).text;

	assert_int_equal(text.size, size);
	assert_memory_equal(text.data, bytes, size);
}

static void test_any_text_survives_the_wire(void **state)
{
	static const char *const pieces[] = { "a", "\n", "\t", "é", "ÿ", "中", "😀", "\rx" };
	uint64_t seed = 1;

	(void)state;
	for (int round = 0; round < 400; round++) {
		AUTO_BUFFER struct buffer text = { 0 };
		bool is_extended = round % 2;

		for (size_t n = unit_below(&seed, 1000); n > 0; n--) {
			size_t pick = unit_below(&seed, is_extended ? ARRAY_SIZE(pieces) : 5);

			assert_int_equal(buffer_append_text(&text, pieces[pick]), 0);
		}
		provide(text.data, text.size, is_extended);
		take_text(text.data, text.size);
	}
}

static void test_text_past_the_limit_empties_the_clipboard(void **state)
{
	const size_t huge = 40 * (size_t)CLIPBOARD_MAX;
	AUTO_FREE char *text = memset(must_alloc(huge), '\n', huge);

	(void)state;
	provide(text, CLIPBOARD_MAX, true);
	take_text(text, CLIPBOARD_MAX);
	provide(text, huge, true);
	take_text("", 0);
	provide(text, CLIPBOARD_MAX + 1, false);
	take_text("", 0);
}

static void test_a_cut_off_stream_is_refused(void **state)
{
	const struct buffer text = { .data = (uint8_t *)"some words", .size = 10 };
	AUTO_BUFFER struct buffer message = { 0 };
	uint32_t flags;

	(void)state;
	assert_int_equal(rfb_clipboard_write_text(&message, &text, true), 0);
	for (size_t size = 0; size < 16; size++) {
		AUTO_BUFFER struct buffer out = { 0 };

		assert_int_equal(
			rfb_clipboard_parse(message.data + HEAD_SIZE, size, true, &flags, &out),
			-EPROTO);
	}
}

static void test_input_waits_for_announced_text_but_not_for_ever(void **state)
{
	(void)state;
	announce();
	press('v');
	announce();
	press('w');
	assert_int_equal(desk_count(desk), 0);

	provide("one", 3, true);
	take_text("one", 3);
	assert_int_equal(take(DESK_KEY).keysym, 'v');
	assert_int_equal(desk_count(desk), 0);

	assert_int_equal(seat_deadline_ms(seat), SEAT_TEXT_TIMEOUT_MS);
	seat_flush(seat, SEAT_TEXT_TIMEOUT_MS);
	assert_int_equal(take(DESK_KEY).keysym, 'w');
}

static void test_a_full_seat_loses_nothing_even_if_it_leaves(void **state)
{
	uint32_t count = 0;

	(void)state;
	while (!seat_is_full(seat))
		press(count++);
	assert_true(desk_count(desk) < count);

	seat_free(take_ptr(&seat));
	for (uint32_t i = 0; i < count; i++)
		assert_int_equal(take(DESK_KEY).keysym, i);
	take(DESK_LEAVE);
}

static void test_what_waited_through_a_takeover_is_dropped(void **state)
{
	AUTO_BUFFER struct buffer said = { 0 };

	(void)state;
	desk_publish(desk, desk_term(desk), 0, "secret", 6);
	while (!seat_is_full(seat))
		press('a');

	desk_set_holder(desk, "person", true);
	press('b');
	assert_int_equal(seat_speak(seat, &said), 0);
	assert_int_equal(said.size, 0);

	desk_set_holder(desk, NULL, false);
	press('c');
	assert_int_equal(take(DESK_KEY).keysym, 'c');
}

static void test_a_copy_stays_in_its_term(void **state)
{
	AUTO_BUFFER struct buffer said = { 0 };
	uint64_t term = desk_term(desk);

	(void)state;
	desk_set_holder(desk, "agent", true);
	desk_publish(desk, term, 0, "old", 3);
	assert_int_equal(seat_speak(seat, &said), 0);
	assert_int_equal(said.size, 0);

	/* libvncserver 0.9.14 would announce the length of the UTF-8. */
	desk_publish(desk, desk_term(desk), 0, "é", 2);
	assert_int_equal(seat_speak(seat, &said), 0);
	assert_int_equal(said.size, HEAD_SIZE + 1);
	assert_memory_equal(said.data, "\3\0\0\0\0\0\0\1\351", said.size);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_any_text_survives_the_wire),
		TEST(test_text_past_the_limit_empties_the_clipboard),
		TEST(test_a_cut_off_stream_is_refused),
		TEST(test_input_waits_for_announced_text_but_not_for_ever),
		TEST(test_a_full_seat_loses_nothing_even_if_it_leaves),
		TEST(test_what_waited_through_a_takeover_is_dropped),
		TEST(test_a_copy_stays_in_its_term),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
