/* Key names, chords, text, and the lending of spare keycodes. */
#include "tests/unit/unit.h"

#include <string.h>
#include <xkbcommon/xkbcommon.h>

#include "common/own.h"
#include "display/chord.h"
#include "display/keymap.h"

#define FIRST_KEYCODE 8
#define LAST_KEYCODE 14

typedef int parse_fn(const char *text, size_t size, struct buffer *chords, struct fault *fault);

/* expected has X's names for the keys, in the syntax of chords. */
static void assert_parses(parse_fn *parse, const char *text, const char *expected)
{
	AUTO_BUFFER struct buffer chords = { 0 };
	AUTO_BUFFER struct buffer names = { 0 };
	struct fault fault;
	char name[64];

	if (parse(text, strlen(text), &chords, &fault) < 0)
		fail_msg("%s", fault.message);

	for (size_t at = 0; at < chords.size; at += sizeof(struct chord)) {
		const struct chord *chord = (const struct chord *)(chords.data + at);

		for (size_t i = 0; i < chord->count; i++) {
			xkb_keysym_get_name(chord->keysyms[i], name, sizeof(name));
			assert_int_equal(buffer_printf(&names, "%s%s", i > 0 ? "+" : " ", name), 0);
		}
	}
	assert_int_equal(buffer_terminate(&names), 0);
	assert_string_equal(names.data + 1, expected);
}

static void assert_keys(const char *text, const char *expected)
{
	assert_parses(chord_parse_sequence, text, expected);
}

static void assert_refused(parse_fn *parse, const char *text, const char *part_of_message)
{
	AUTO_BUFFER struct buffer chords = { 0 };
	struct fault fault;

	assert_int_equal(parse(text, strlen(text), &chords, &fault), -EINVAL);
	assert_int_equal(fault.kind, FAULT_INVALID_PARAMS);
	if (!strstr(fault.message, part_of_message))
		fail_msg("%s", fault.message);
}

static void test_names_of_every_origin(void **state)
{
	(void)state;
	assert_keys("Return return Enter ENTER", "Return Return Return Return");
	assert_keys("Page_Down PAGEDOWN BackSpace BACKSPACE", "Next Next BackSpace BackSpace");
	assert_keys("ESC Escape ArrowUp UP del f5 F12", "Escape Escape Up Up Delete F5 F12");
	assert_keys("CMD Meta win OPTION Control", "Super_L Super_L Super_L Alt_L Control_L");
	assert_keys("KeyA keyz Digit7 Numpad3 BracketLeft", "a z 7 KP_3 bracketleft");
	assert_keys("semicolon equals multiply divide", "semicolon equal KP_Multiply KP_Divide");
	assert_keys("/ \\ + é Eacute 中", "slash backslash plus eacute Eacute U4E2D");
	assert_keys(" ", "space");
}

static void test_chords(void **state)
{
	(void)state;
	assert_keys("  ctrl+shift+t   alt+Tab ", "Control_L+Shift_L+t Alt_L+Tab");
	assert_keys("Control+A A", "Control_L+a A");
	assert_keys("ctrl++ ++a", "Control_L+plus plus+a");

	assert_refused(chord_parse_sequence, "a ctrl+nosuchkey", "\"nosuchkey\"");
	assert_refused(chord_parse_sequence, "Key1", "\"Key1\"");
	assert_refused(chord_parse_sequence, "0xffffffff", "\"0xffffffff\"");
	assert_refused(chord_parse_sequence, "ctrl+", "lacks a key");
	assert_refused(chord_parse_sequence, "a+b+c+d+e+f+g+h+i", "more than 8");
	assert_refused(chord_parse_sequence, "", "empty");
}

static void test_text(void **state)
{
	(void)state;
	assert_parses(chord_parse_text, "aZ <É中😀", "a Z space less Eacute U4E2D U0001F600");
	assert_parses(chord_parse_text, "\t\n\r\n\r\r\n", "Tab Return Return Return Return");
	assert_refused(chord_parse_text, "a\x1b", "U+001B");
	assert_refused(chord_parse_text, "a\xff", "UTF-8");
}

static void test_limits(void **state)
{
	AUTO_FREE char *text = must_alloc(CHORD_TEXT_MAX + 2);

	(void)state;
	for (size_t i = 0; i <= CHORD_TEXT_MAX; i++)
		text[i] = i % 2 ? ' ' : 'a';
	assert_refused(chord_parse_text, text, "100001 bytes");
	assert_refused(chord_parse_sequence, text, "more than 1000");
}

static void test_any_bytes_give_real_keys_or_a_fault(void **state)
{
	static const char noise[] = "++++    aaFkey1U0x\0\n\xc3\xa9\xff";
	uint64_t seed = 1;
	size_t accepted = 0;

	(void)state;
	for (int round = 0; round < 20000; round++) {
		AUTO_BUFFER struct buffer chords = { 0 };
		size_t size = 1 + unit_below(&seed, 12);
		AUTO_FREE char *text = must_alloc(size);
		struct fault fault;

		for (size_t i = 0; i < size; i++)
			text[i] = noise[unit_below(&seed, sizeof(noise) - 1)];
		if (chord_parse_sequence(text, size, &chords, &fault) < 0)
			continue;

		accepted++;
		for (size_t at = 0; at < chords.size; at += sizeof(struct chord)) {
			const struct chord *chord = (const struct chord *)(chords.data + at);

			assert_in_range(chord->count, 1, CHORD_KEYS_MAX);
			for (size_t i = 0; i < chord->count; i++)
				assert_int_not_equal(chord->keysyms[i], XKB_KEY_NoSymbol);
		}
	}
	assert_true(accepted > 1000);
}

struct layout {
	xcb_get_keyboard_mapping_reply_t reply;
	uint32_t keysyms[LAST_KEYCODE - FIRST_KEYCODE + 1][2];
};

/* Keycode 13 is unused, and 14 has been left borrowed. */
static const struct layout small_layout = {
	.reply = { .keysyms_per_keycode = 2, .length = 14 },
	.keysyms = {
		{ 0, 0 },
		{ XKB_KEY_comma, XKB_KEY_less },
		{ XKB_KEY_less, XKB_KEY_greater },
		{ XKB_KEY_KP_Home, XKB_KEY_KP_7 },
		{ XKB_KEY_F1, XKB_KEY_F1 },
		{ 0, 0 },
		{ XKB_KEY_eacute, XKB_KEY_eacute },
	},
};

static int load(struct keymap *keymap, const struct layout *layout)
{
	return keymap_load(keymap, &layout->reply, FIRST_KEYCODE, LAST_KEYCODE);
}

static void test_keymap_finds_keys_and_their_level(void **state)
{
	struct keymap keymap = { 0 };
	struct key key;

	(void)state;
	assert_int_equal(load(&keymap, &small_layout), 0);
	assert_true(keymap_find(&keymap, XKB_KEY_less, &key) && key.code == 9 && key.needs_shift);
	assert_true(keymap_find(&keymap, XKB_KEY_F1, &key) && key.code == 12 && !key.needs_shift);
	assert_false(keymap_find(&keymap, XKB_KEY_KP_7, &key));
}

static void test_keymap_lends_a_keycode_once_in_a_batch(void **state)
{
	struct layout layout = small_layout;
	struct keymap keymap = { 0 };

	(void)state;
	assert_int_equal(load(&keymap, &layout), 0);
	keymap_start_batch(&keymap, 0);
	assert_int_equal(keymap_reserve(&keymap, XKB_KEY_eacute), 0);
	assert_int_equal(keymap_reserve(&keymap, XKB_KEY_F20), 13);
	assert_int_equal(keymap_reserve(&keymap, XKB_KEY_F20), 0);
	assert_int_equal(keymap_reserve(&keymap, XKB_KEY_F21), -ENOSPC);

	/* One loan stands, and someone has made the other keycode part of the layout. */
	layout.keysyms[5][0] = layout.keysyms[5][1] = XKB_KEY_F20;
	layout.keysyms[6][0] = XKB_KEY_a;
	assert_int_equal(load(&keymap, &layout), 0);
	keymap_start_batch(&keymap, 0);
	assert_int_equal(keymap_reserve(&keymap, XKB_KEY_F21), 13);
	assert_int_equal(keymap_reserve(&keymap, XKB_KEY_F22), -ENOSPC);
}

static void test_keymap_lends_no_keycode_that_is_held_or_kept(void **state)
{
	struct keymap keymap = { 0 };

	(void)state;
	assert_int_equal(load(&keymap, &small_layout), 0);
	keymap.entries[14].is_held = true;
	keymap_start_batch(&keymap, 1000);
	assert_int_equal(keymap_reserve(&keymap, XKB_KEY_F20), 13);
	assert_int_equal(keymap_reserve(&keymap, XKB_KEY_F21), -ENOSPC);
	keymap_keep_batch(&keymap, 1400);

	keymap_start_batch(&keymap, 1399);
	assert_int_equal(keymap_reserve(&keymap, XKB_KEY_F21), -EAGAIN);
	keymap_start_batch(&keymap, 1400);
	assert_int_equal(keymap_reserve(&keymap, XKB_KEY_F21), 13);
}

static void test_keymap_refuses_a_reply_that_is_too_short(void **state)
{
	struct layout layout = small_layout;
	struct keymap keymap = { 0 };

	(void)state;
	layout.reply.keysyms_per_keycode = 3;
	assert_int_equal(load(&keymap, &layout), -EPROTO);
	layout.reply.keysyms_per_keycode = 0;
	assert_int_equal(load(&keymap, &layout), -EPROTO);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_names_of_every_origin),
		cmocka_unit_test(test_chords),
		cmocka_unit_test(test_text),
		cmocka_unit_test(test_limits),
		cmocka_unit_test(test_any_bytes_give_real_keys_or_a_fault),
		cmocka_unit_test(test_keymap_finds_keys_and_their_level),
		cmocka_unit_test(test_keymap_lends_a_keycode_once_in_a_batch),
		cmocka_unit_test(test_keymap_lends_no_keycode_that_is_held_or_kept),
		cmocka_unit_test(test_keymap_refuses_a_reply_that_is_too_short),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
