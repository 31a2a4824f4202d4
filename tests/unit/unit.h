/* cmocka with the headers that it needs first, and random numbers that are the same in every run.
 */
#pragma once

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* A buffer holds unsigned bytes, which cmocka cast by itself in older versions. */
#undef assert_string_equal
#define assert_string_equal(a, b) \
	_assert_string_equal((const char *)(a), (const char *)(b), __FILE__, __LINE__)

/* From 0 to limit - 1. Knuth's congruential generator, without its weak low bits. */
static inline size_t unit_below(uint64_t *seed, size_t limit)
{
	*seed = *seed * 6364136223846793005U + 1442695040888963407U;
	return (size_t)(*seed >> 33) % limit;
}

static inline void unit_fill(uint64_t *seed, uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		bytes[i] = (uint8_t)unit_below(seed, 256);
}
