#include "session/guest/lines.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "common/limits.h"
#include "common/text.h"

#define BLOCK_SIZE (128 * KIB)
#define LINE_SIZE_MAX (16 * MIB)

/* Newlines are counted only as far as a match, or a further block, makes it necessary. */
struct tally {
	const uint8_t *counted;
	size_t number; /* Of the line at `counted`. */
};

bool lines_pattern_is_narrow(const char *source, unsigned int options)
{
	for (const char *at = source; *at; at++) {
		if (iscntrl((unsigned char)*at))
			return false;
		if (options & PATTERN_LITERAL)
			continue;
		if (text_after(at, "[^") || text_after(at, "[:") || text_after(at, "(*") ||
		    (text_after(at, "(?") && !text_after(at, "(?:") && !text_after(at, "(?i)")))
			return false;
		if (*at == '\\' && !ispunct((unsigned char)at[1]) && !strchr("bBdwSh ", at[1]))
			return false;
	}
	return true;
}

static size_t count_to(struct tally *tally, const uint8_t *end)
{
	for (const uint8_t *at = tally->counted; (at = memchr(at, '\n', (size_t)(end - at))); at++)
		tally->number++;
	tally->counted = end;
	return tally->number;
}

static const uint8_t *end_of_line(const uint8_t *at, const uint8_t *end)
{
	return memchr(at, '\n', (size_t)(end - at)) ?: end;
}

/* From at to end are whole lines, less the last one's newline. */
static int search_block(struct lines *lines, struct tally *tally, const uint8_t *at,
			const uint8_t *end)
{
	while (at <= end) {
		const uint8_t *stop = lines->is_narrow ? end : end_of_line(at, end);
		size_t offset;

		int r = pattern_find(lines->pattern, at, (size_t)(stop - at), &offset);
		if (r < 0)
			return r;
		if (r > 0) {
			const uint8_t *newline = memrchr(at, '\n', offset);
			struct line line = { .text = newline ? newline + 1 : at };

			stop = end_of_line(at + offset, end);
			line.number = count_to(tally, line.text);
			line.size = (size_t)(stop - line.text);
			line.match_start = (size_t)(at + offset - line.text);
			if (!lines->on_match(&line, lines->context))
				return 1;
		}
		at = stop + 1;
	}
	return 0;
}

/* Returns how many bytes it added: fewer than a block only at the end of the file. */
static ssize_t read_block(int fd, struct buffer *window)
{
	size_t added = 0;

	/* The generated code reads whole vectors, so there is room past the end. */
	int r = buffer_reserve(window, BLOCK_SIZE + KIB);
	if (r < 0)
		return r;

	for (ssize_t n = 1; n > 0 && added < BLOCK_SIZE; added += (size_t)n) {
		n = read(fd, window->data + window->size + added, BLOCK_SIZE - added);
		if (n < 0)
			return -errno;
	}
	window->size += added;

	/* It also looks at the byte after a line that ends in invalid UTF-8. */
	window->data[window->size] = '\n';
	return (ssize_t)added;
}

int lines_search(struct lines *lines, int fd)
{
	struct buffer *window = &lines->window;
	struct tally tally = { .number = 1 };

	for (window->size = 0; window->size <= LINE_SIZE_MAX;) {
		ssize_t added = read_block(fd, window);
		if (added < 0)
			return (int)added;

		const uint8_t *end = window->data + window->size;
		if (window->size == 0 || memchr(end - added, '\0', (size_t)added))
			return 0;

		tally.counted = window->data;
		if ((size_t)added < BLOCK_SIZE)
			return search_block(lines, &tally, window->data, end - (end[-1] == '\n'));

		const uint8_t *newline = memrchr(end - added, '\n', (size_t)added);
		if (!newline)
			continue;

		int r = search_block(lines, &tally, window->data, newline);
		if (r != 0)
			return r;
		count_to(&tally, newline + 1);
		window->size = (size_t)(end - newline - 1);
		memmove(window->data, newline + 1, window->size);
	}
	return -EMSGSIZE;
}
