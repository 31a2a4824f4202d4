/* Text that came from someone else: reading it as UTF-8, and making it safe to show. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/buffer.h"

#define TEXT_INVALID UINT32_MAX

/*
 * Reads one character from data, which is not empty, and returns how many bytes it took. Bytes
 * that are not UTF-8 give TEXT_INVALID, once for each maximal part of a valid sequence.
 */
size_t text_decode(const uint8_t *data, size_t size, uint32_t *ret_character);

/* Appends data with U+FFFD in place of whatever is not UTF-8. NUL stays. */
int text_append_valid(struct buffer *out, const void *data, size_t size);

/* The same as a JSON string, or NULL with no memory. */
json_t *text_to_json(const void *data, size_t size);

/* False for TEXT_INVALID, and for a character that a terminal might act on. */
bool text_is_inert(uint32_t c);

/*
 * Appends data as one inert line for a log or a terminal: control characters, direction overrides
 * and invalid bytes are written as \xNN.
 */
int text_append_escaped(struct buffer *out, const void *data, size_t size);

/*
 * Moves *text past the spaces at its start, and returns the size without those at its end. Spaces
 * include those that come unseen with text pasted from a page, such as U+00A0 and U+200B.
 */
size_t text_trim(const char **text, size_t size);

/* Parses all of text as a decimal integer from min to max. Returns -EINVAL or -ERANGE. */
int text_parse_integer(const char *text, long long min, long long max, long long *ret);

/* Writes 2 * size hex digits and a NUL. */
void text_hex(const void *data, size_t size, char *ret_text);

/* Returns what follows prefix, or NULL if text does not start with it. */
const char *text_after(const char *text, const char *prefix);

/* Either may be NULL, which equals nothing. */
bool text_equal(const char *a, const char *b);
