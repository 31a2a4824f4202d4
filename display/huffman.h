/*
 * Deflate with no search for repeats. On a photograph, where the search finds next to nothing, it
 * is several times faster than ISA-L's fastest level, and no larger.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* The room that `size` bytes may need: a code has up to 15 bits, and a table comes first. */
#define HUFFMAN_SIZE_MAX(size) (2 * (size) + 512)

/* Writes blocks that end on a byte and are not final. Returns their size, or a negative errno. */
ssize_t huffman_deflate(const uint8_t *data, size_t size, uint8_t *out);
