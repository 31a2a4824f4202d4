/*
 * Tells which changes of a canvas matter to someone who waits for it to settle. A blinking caret
 * does not, and neither does what was moving already. It sees one frame after another, and does no
 * I/O.
 */
#pragma once

#include <sys/param.h>

#include "common/limits.h"
#include "display/canvas.h"

#define MOTION_COLUMNS_MAX howmany(SCREEN_WIDTH_MAX, CANVAS_TILE_SIDE)
#define MOTION_ROWS_MAX howmany(SCREEN_HEIGHT_MAX, CANVAS_TILE_SIDE)
#define MOTION_RECTS_MAX 32

struct motion {
	int width;
	int height;
	uint64_t version;
	bool is_cropped;     /* The canvas is a part of the screen. Set it after motion_init. */
	uint64_t changed_ms; /* Of the last frame that mattered, or 0. */
	uint8_t tiles[MOTION_ROWS_MAX][MOTION_COLUMNS_MAX];

	/* The last change that was as thin as a caret: where, and when. */
	int thin_x;
	uint64_t thin_ms;

	/* Of the frames so far: the most tiles that one changed, and the least that one redrew. */
	int peak;
	struct rect least_damage;

	/* Of what was moving already: those two, and whether it fills much of that area. */
	int ambient_peak;
	struct rect ambient_area;
	bool ambient_is_solid;
	uint64_t ambient_ms; /* When it last moved. */
};

/* Starts from the canvas as it is, with nothing changed and nothing ignored. */
void motion_init(struct motion *motion, const struct canvas *canvas);

/* Takes in the canvas's next frame, which X redrew within `damage`. Returns whether it matters. */
bool motion_observe(struct motion *motion, const struct canvas *canvas, struct rect damage,
		    uint64_t now_ms);

/* From now on ignores what has changed more than once so far, wherever that moves. */
void motion_ignore_present(struct motion *motion);

/* Fills in rectangles that cover, in whole tiles, all that mattered. Returns how many. */
size_t motion_list_changes(const struct motion *motion, struct rect ret[MOTION_RECTS_MAX]);
