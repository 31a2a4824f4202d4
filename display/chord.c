#include "display/chord.h"

#include <stdbool.h>
#include <string.h>
#include <sys/param.h>
#include <xkbcommon/xkbcommon.h>

#include "common/text.h"
#include "display/keyname.h"

/* How much of a caller's text an error repeats. */
#define QUOTE_MAX 60

static int quoted(size_t size)
{
	return (int)MIN(size, QUOTE_MAX);
}

static int append(struct buffer *chords, const struct chord *chord, struct fault *fault)
{
	int r = buffer_append(chords, chord, sizeof(*chord));

	return r < 0 ? fault_errno(fault, r, "Cannot keep the keys") : 0;
}

/* In "ctrl+A" the capital is a way of writing the key, and does not ask for Shift. */
static void fold_letters(struct chord *chord)
{
	for (size_t i = 0; i < chord->count; i++)
		chord->keysyms[i] = xkb_keysym_to_lower(chord->keysyms[i]);
}

int chord_parse(const char *text, size_t size, struct chord *ret, struct fault *fault)
{
	struct chord chord = { 0 };

	for (size_t start = 0, end = 0; start <= size; start = end + 1) {
		if (start == size)
			return fault_set(fault, FAULT_INVALID_PARAMS,
					 "The chord \"%.*s\" lacks a key at its end.", quoted(size),
					 text);
		if (chord.count == CHORD_KEYS_MAX)
			return fault_set(fault, FAULT_INVALID_PARAMS,
					 "The chord \"%.*s\" has more than %d keys.", quoted(size),
					 text, CHORD_KEYS_MAX);

		/* The first character never ends a name, so that "ctrl++" has the key "+". */
		const char *plus = memchr(text + start + 1, '+', size - start - 1);
		end = plus ? (size_t)(plus - text) : size;

		uint32_t keysym = keyname_lookup(text + start, end - start);
		if (keysym == XKB_KEY_NoSymbol)
			return fault_set(fault, FAULT_INVALID_PARAMS,
					 "There is no key \"%.*s\"; use one character, or a name "
					 "such as Enter, Tab, Escape, PageDown, F5 or ctrl.",
					 quoted(end - start), text + start);
		chord.keysyms[chord.count++] = keysym;
	}

	if (chord.count > 1)
		fold_letters(&chord);
	*ret = chord;
	return 0;
}

int chord_parse_sequence(const char *text, size_t size, struct buffer *chords, struct fault *fault)
{
	size_t count = 0;

	/* The DOM's name for the space bar. */
	if (size == 1 && text[0] == ' ')
		return chord_parse_text(text, size, chords, fault);

	for (size_t start = 0, end = 0; start < size; start = end + 1) {
		const char *space = memchr(text + start, ' ', size - start);
		struct chord chord;

		end = space ? (size_t)(space - text) : size;
		if (end == start)
			continue;
		if (++count > CHORD_SEQUENCE_MAX)
			return fault_set(fault, FAULT_INVALID_PARAMS,
					 "\"keys\" has more than %d chords.", CHORD_SEQUENCE_MAX);

		int r = chord_parse(text + start, end - start, &chord, fault);
		if (r == 0)
			r = append(chords, &chord, fault);
		if (r < 0)
			return r;
	}
	if (count == 0)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "\"keys\" is empty; give a key or a chord, such as ctrl+l.");
	return 0;
}

int chord_parse_text(const char *text, size_t size, struct buffer *chords, struct fault *fault)
{
	uint32_t character = 0;

	if (size > CHORD_TEXT_MAX)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "\"text\" has %zu bytes, and at most %d can be typed in one call.",
				 size, CHORD_TEXT_MAX);

	for (size_t at = 0; at < size;) {
		bool after_return = character == '\r';

		at += text_decode((const uint8_t *)text + at, size - at, &character);
		if (character == TEXT_INVALID)
			return fault_set(fault, FAULT_INVALID_PARAMS, "\"text\" is not UTF-8.");
		if (character == '\n' && after_return)
			continue;

		struct chord chord = { 1, { keyname_of_character(character) } };
		if (chord.keysyms[0] == XKB_KEY_NoSymbol)
			return fault_set(fault, FAULT_INVALID_PARAMS,
					 "\"text\" has the control character U+%04X, which cannot "
					 "be typed; use keyboard.press for special keys.",
					 character);

		int r = append(chords, &chord, fault);
		if (r < 0)
			return r;
	}
	return 0;
}
