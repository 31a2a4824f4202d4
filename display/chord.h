/* Key names and text, turned into X keysyms. docs/screen.md lists the names. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/buffer.h"
#include "common/fault.h"

#define CHORD_KEYS_MAX 8
#define CHORD_SEQUENCE_MAX 1000
#define CHORD_TEXT_MAX 100000

/* Keys that go down in this order, and come up in the reverse. */
struct chord {
	size_t count;
	uint32_t keysyms[CHORD_KEYS_MAX];
};

/* Parses one chord, such as "ctrl+shift+t". */
int chord_parse(const char *text, size_t size, struct chord *ret, struct fault *fault);

/* These append to chords, an array of struct chord. After a failure it is not to be used. */

/* One or more chords with spaces between them. */
int chord_parse_sequence(const char *text, size_t size, struct buffer *chords, struct fault *fault);

/* A chord for each character of UTF-8 text. A line break of any style is one Return. */
int chord_parse_text(const char *text, size_t size, struct buffer *chords, struct fault *fault);
