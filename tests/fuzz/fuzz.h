/*
 * What the fuzz targets share. Each other file here, but for replay.c, is one target, and its
 * inputs are in corpus/ under its name.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/buffer.h"
#include "common/limits.h"

/* Two bytes that say, with the byte after them, how often to repeat the byte before them. */
#define RUN_MARK "\xff\xfe"
#define RUN_MARK_SIZE (sizeof(RUN_MARK) - 1)
#define RUN_UNIT 255
#define EXPANDED_MAX (100 * KIB)

/* Small pieces of a long input would cost its length squared. */
#define PIECES_MAX 128

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))

/* Aborts if a property does not hold for that input. libFuzzer chose the name. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

__attribute__((noreturn)) static inline void fuzz_fail(const char *file, int line, const char *text)
{
	fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, text);
	abort();
}

static inline bool fuzz_equal(const struct buffer *a, const struct buffer *b)
{
	return a->size == b->size && (a->size == 0 || memcmp(a->data, b->data, a->size) == 0);
}

/* A copy with nothing around it, so that ASan sees a read past its end. The caller frees it. */
static inline void *fuzz_copy(const void *data, size_t size)
{
	void *copy = malloc(size ? size : 1);

	REQUIRE(copy);
	return size ? memcpy(copy, data, size) : copy;
}

/* Writes out the runs of data, so that a short input can reach a limit of many kilobytes. */
static inline void fuzz_expand(const uint8_t *data, size_t size, struct buffer *out)
{
	const uint8_t *end = data + size;
	const uint8_t *mark;

	while ((mark = memmem(data, (size_t)(end - data), RUN_MARK, RUN_MARK_SIZE)) &&
	       mark > data && mark + RUN_MARK_SIZE < end && out->size < EXPANDED_MAX) {
		size_t count = (size_t)mark[RUN_MARK_SIZE] * RUN_UNIT;

		REQUIRE(buffer_append(out, data, (size_t)(mark - data)) == 0);
		REQUIRE(buffer_reserve(out, count) == 0);
		memset(out->data + out->size, mark[-1], count);
		out->size += count;
		data = mark + RUN_MARK_SIZE + 1;
	}
	REQUIRE(buffer_append(out, data, (size_t)(end - data)) == 0);
}

/* Cuts an input as reads from a socket might. The same input is always cut in the same places. */
struct pieces {
	const uint8_t *data;
	size_t size;
	size_t least;
	size_t spread;
	uint64_t seed;
};

static inline struct pieces pieces_whole(const uint8_t *data, size_t size)
{
	return (struct pieces){ data, size, .least = size, .spread = 1 };
}

/* Of one byte each, unless that would make more than PIECES_MAX. */
static inline struct pieces pieces_finest(const uint8_t *data, size_t size)
{
	return (struct pieces){ data, size, .least = 1 + size / PIECES_MAX, .spread = 1 };
}

static inline struct pieces pieces_uneven(const uint8_t *data, size_t size)
{
	struct pieces pieces = { data, size, .least = 1, .spread = 2 + size / 4 };

	for (size_t i = 0; i < size; i += 1 + size / PIECES_MAX)
		pieces.seed = pieces.seed * 31 + data[i];
	return pieces;
}

/* Appends the next piece to out. False if there is none. */
static inline bool pieces_next(struct pieces *pieces, struct buffer *out)
{
	if (pieces->size == 0)
		return false;

	pieces->seed = pieces->seed * 6364136223846793005U + 1442695040888963407U;
	size_t size = pieces->least + (size_t)(pieces->seed >> 33) % pieces->spread;
	if (size > pieces->size)
		size = pieces->size;

	REQUIRE(buffer_append(out, pieces->data, size) == 0);
	pieces->data += size;
	pieces->size -= size;
	return true;
}
