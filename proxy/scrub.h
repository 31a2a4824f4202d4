/*
 * Blots given texts out of a stream. No I/O.
 *
 * Every byte that lies within an occurrence of a text becomes SCRUB_MASK, also where occurrences
 * overlap, and every other byte is kept. So the length stays, and a Content-Length holds. The
 * output does not depend on how the input is cut up.
 *
 * Held back is always less than the longest text: an end that could still grow into one, and all
 * that follows the last control character. So a stream of lines is not delayed, and a reader cannot
 * tell from a pause that the bytes before it began a text that has no such character.
 */
#pragma once

#include "common/buffer.h"

#define SCRUB_MASK '*'

/* All zeroes is a scrubber with no texts, which passes everything. */
struct scrub {
	struct scrub_text *texts;
	struct buffer held;
	size_t open_line; /* The bytes since the last control character. */
};

/* Wipes and frees the texts, and leaves all zeroes. */
void scrub_finish(struct scrub *scrub);

/* Copies one text to look for. Only between streams. An empty or a repeated one is ignored. */
int scrub_add(struct scrub *scrub, const void *bytes, size_t size);

/*
 * Adds value as it is, and as servers commonly quote it: in JSON, in a URL, in HTML, and at any
 * offset within base64.
 */
int scrub_add_renderings(struct scrub *scrub, const void *value, size_t size);

/* Appends to out all that can no longer be part of a text. The time taken is linear in size. */
int scrub_feed(struct scrub *scrub, const void *data, size_t size, struct buffer *out);

/* Appends what was held back. What is fed next is a new stream. */
int scrub_end(struct scrub *scrub, struct buffer *out);

/* Masks a whole stream where it lies. Only between streams. */
int scrub_in_place(struct scrub *scrub, struct buffer *stream);
