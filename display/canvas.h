/*
 * A copy of the screen, and the record of where it changed. The record is a version for each tile.
 * A reader remembers the canvas's version and later asks what is newer, so that any number of
 * readers follow the changes, each at its own pace.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "display/rect.h"

#define CANVAS_TILE_SIDE 32

/* Up to this many, a tile knows exactly which of its columns changed: enough for a text caret. */
#define CANVAS_THIN_COLUMNS 3

struct canvas_tile {
	uint64_t version;
	uint32_t columns; /* A bit for each that changed in that version, the leftmost lowest. */
};

/* All zeroes is an empty canvas. */
struct canvas {
	int width;
	int height;
	uint32_t *pixels; /* 0x??RRGGBB, row after row with no padding. */

	uint64_t version; /* Grows with each change, across resizes too. */
	struct canvas_tile *tiles;
};

void canvas_finish(struct canvas *canvas);

/* A new size makes the canvas black and changed all over. On failure it stays as it was. */
int canvas_resize(struct canvas *canvas, int width, int height);

static inline uint32_t *canvas_row(const struct canvas *canvas, int y)
{
	return canvas->pixels + (size_t)y * (size_t)canvas->width;
}

/* The tile that holds that pixel. */
struct canvas_tile *canvas_tile_at(const struct canvas *canvas, int x, int y);

/*
 * Copies pixels, whose rows are `stride` pixels apart, to area, which lies within the canvas. Only
 * the tiles in which a pixel differs count as changed.
 */
void canvas_update(struct canvas *canvas, struct rect area, const uint32_t *pixels, size_t stride);

/*
 * Steps *change, which starts as all zeroes, to the next run of tiles in a row that is newer than
 * the version `since`. Returns false when there is none.
 */
bool canvas_next_change(const struct canvas *canvas, uint64_t since, struct rect *change);

/* Makes copy equal to canvas, given that it was so at the canvas's version `since`. */
int canvas_copy_changes(struct canvas *copy, const struct canvas *canvas, uint64_t since);
