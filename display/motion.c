/*
 * The tiles that a frame changed fall into blobs of neighbours, and each blob is judged as a whole.
 * So a video is ignored, but not a page that scrolls with the video in it.
 */
#include "display/motion.h"

#include <stdlib.h>
#include <string.h>

#define TILE CANVAS_TILE_SIDE

/* A caret is no taller than this many tiles. It blinks in one place, far more slowly than this. */
#define CARET_ROWS_MAX 5
#define CARET_PAUSE_MS 150

/* How far what was moving already may get in one frame, in tiles. */
#define AMBIENT_REACH 3

/* With such a gap it would not have counted as moving. */
#define AMBIENT_STOPPED_MS 270

enum {
	TILE_CHANGED = 1 << 0,
	TILE_AMBIENT = 1 << 1,
	TILE_NEAR_AMBIENT = 1 << 2,
	TILE_IN_FRAME = 1 << 3, /* It mattered in this frame. */
	TILE_PENDING = 1 << 4,	/* It is not in a blob yet. */
	TILE_CHANGED_AGAIN = 1 << 5,
};

typedef uint8_t tile_grid[MOTION_ROWS_MAX][MOTION_COLUMNS_MAX];

struct blob {
	int size;
	struct rect box; /* In tiles. */
	struct place {
		uint8_t column;
		uint8_t row;
	} places[MOTION_ROWS_MAX * MOTION_COLUMNS_MAX];
};

static int columns_of(const struct motion *motion)
{
	return howmany(motion->width, TILE);
}

static int rows_of(const struct motion *motion)
{
	return howmany(motion->height, TILE);
}

static void blob_add(struct blob *blob, tile_grid tiles, int column, int row)
{
	struct rect tile = { column, row, 1, 1 };

	if (column < 0 || column >= MOTION_COLUMNS_MAX || row < 0 || row >= MOTION_ROWS_MAX ||
	    !(tiles[row][column] & TILE_PENDING))
		return;
	tiles[row][column] &= (uint8_t)~TILE_PENDING;
	blob->box = blob->size > 0 ? rect_around(blob->box, tile) : tile;
	blob->places[blob->size++] = (struct place){ (uint8_t)column, (uint8_t)row };
}

/* Takes the next blob of pending tiles. *cursor starts at 0. Returns false when there is none. */
static bool blob_next(struct blob *blob, tile_grid tiles, int *cursor)
{
	for (blob->size = 0; blob->size == 0 && *cursor < (int)sizeof(tile_grid); ++*cursor)
		blob_add(blob, tiles, *cursor % MOTION_COLUMNS_MAX, *cursor / MOTION_COLUMNS_MAX);

	for (int i = 0; i < blob->size; i++)
		for (int neighbour = 0; neighbour < 9; neighbour++)
			blob_add(blob, tiles, blob->places[i].column + neighbour % 3 - 1,
				 blob->places[i].row + neighbour / 3 - 1);
	return blob->size > 0;
}

/* Sets the flags `set` on each tile that has one of `having`, and then clears `clear` on all. */
static void change_flags(tile_grid tiles, int having, int set, int clear)
{
	for (int row = 0; row < MOTION_ROWS_MAX; row++) {
		for (uint8_t *tile = tiles[row]; tile < tiles[row] + MOTION_COLUMNS_MAX; tile++)
			*tile = (uint8_t)((*tile | (*tile & having ? set : 0)) & ~clear);
	}
}

static void mark_ambient(struct motion *motion, int column, int row)
{
	if (motion->tiles[row][column] & TILE_AMBIENT)
		return;
	motion->tiles[row][column] |= TILE_AMBIENT;

	for (int y = MAX(row - AMBIENT_REACH, 0); y <= row + AMBIENT_REACH && y < rows_of(motion);
	     y++)
		for (int x = MAX(column - AMBIENT_REACH, 0);
		     x <= column + AMBIENT_REACH && x < columns_of(motion); x++)
			motion->tiles[y][x] |= TILE_NEAR_AMBIENT;
}

/* Makes the tiles that have `flag` the ambient ones. */
static void replace_ambient(struct motion *motion, int flag, struct rect area)
{
	int count = 0;

	change_flags(motion->tiles, 0, 0, TILE_AMBIENT | TILE_NEAR_AMBIENT);
	for (int row = 0; row < rows_of(motion); row++) {
		for (int column = 0; column < columns_of(motion); column++) {
			if (motion->tiles[row][column] & flag) {
				mark_ambient(motion, column, row);
				count++;
			}
		}
	}
	motion->ambient_peak = MIN(motion->peak, count);
	motion->ambient_area = area;
	motion->ambient_is_solid = 4 * (int64_t)count * TILE * TILE >= rect_area(area);
	motion->ambient_ms = motion->changed_ms;
}

/* A progress bar grows in steps as thin as a caret, but soon after one another, and moves on. */
static bool is_caret(struct motion *motion, const struct canvas *canvas, const struct blob *blob,
		     uint64_t now_ms)
{
	uint64_t columns = 0;

	if (blob->box.width > 2 || blob->box.height > CARET_ROWS_MAX)
		return false;
	for (const struct place *p = blob->places; p < blob->places + blob->size; p++)
		columns |=
			(uint64_t)canvas_tile_at(canvas, p->column * TILE, p->row * TILE)->columns
			<< (p->column - blob->box.x) * TILE;
	if (__builtin_popcountll(columns) > CANVAS_THIN_COLUMNS)
		return false;

	int x = blob->box.x * TILE + __builtin_ffsll((long long)columns);
	int last_x = blob->box.x * TILE + 64 - __builtin_clzll(columns | 1);

	/* Both count from 1. At the side of a crop it may be the edge of something wide. */
	if (motion->is_cropped && (x == 1 || last_x == canvas->width))
		return false;

	bool creeps = motion->thin_ms != 0 && now_ms - motion->thin_ms < CARET_PAUSE_MS &&
		      x != motion->thin_x && abs(x - motion->thin_x) < TILE;
	motion->thin_x = x;
	motion->thin_ms = now_ms;
	return !creeps;
}

static bool is_in_area(struct rect area, struct place place)
{
	int x = place.column * TILE, y = place.row * TILE;

	return x + TILE > area.x && x < area.x + area.width && y + TILE > area.y &&
	       y < area.y + area.height;
}

/*
 * It may be the same thing a little further on, or a part of a video that was still so far. A small
 * change beside a large moving thing is neither.
 */
static bool is_ambient(const struct motion *motion, const struct blob *blob)
{
	int on = 0, near = 0, in_area = 0, in_either = 0;

	for (const struct place *p = blob->places; p < blob->places + blob->size; p++) {
		int flags = motion->tiles[p->row][p->column];
		bool inside = is_in_area(motion->ambient_area, *p);

		on += (flags & TILE_AMBIENT) != 0;
		near += (flags & TILE_NEAR_AMBIENT) != 0;
		in_area += inside;
		in_either += inside || (flags & TILE_NEAR_AMBIENT);
	}
	if (in_either < blob->size)
		return false;
	return on > 0 || (in_area == blob->size && motion->ambient_is_solid) ||
	       (near == blob->size && 4 * blob->size >= motion->ambient_peak);
}

static bool shares_a_column_with_ambient(const struct motion *motion)
{
	for (int column = 0; column < columns_of(motion); column++) {
		int flags = 0;

		for (int row = 0; row < rows_of(motion); row++)
			flags |= motion->tiles[row][column];
		if ((flags & TILE_AMBIENT) && (flags & TILE_IN_FRAME))
			return true;
	}
	return false;
}

/* It has stopped, and something of about its size moves above or below: the page has scrolled. */
static bool has_ambient_moved(const struct motion *motion, int mattered, uint64_t now_ms)
{
	int peak = motion->ambient_peak;

	return now_ms - motion->ambient_ms >= AMBIENT_STOPPED_MS && 3 * mattered >= peak &&
	       2 * mattered <= 3 * peak + 4 && shares_a_column_with_ambient(motion);
}

void motion_init(struct motion *motion, const struct canvas *canvas)
{
	*motion = (struct motion){
		.width = canvas->width,
		.height = canvas->height,
		.version = canvas->version,
	};
}

static void mark_pending(struct motion *motion, const struct canvas *canvas)
{
	uint64_t since = motion->version;

	if (canvas->width != motion->width || canvas->height != motion->height)
		motion_init(motion, canvas);
	motion->version = canvas->version;

	for (struct rect run = { 0 }; canvas_next_change(canvas, since, &run);)
		for (int x = run.x; x < run.x + run.width; x += TILE)
			motion->tiles[run.y / TILE][x / TILE] |= TILE_PENDING;
}

static void mark_changed(uint8_t *tile)
{
	*tile |= TILE_CHANGED | TILE_IN_FRAME | (*tile & TILE_CHANGED ? TILE_CHANGED_AGAIN : 0);
}

bool motion_observe(struct motion *motion, const struct canvas *canvas, struct rect damage,
		    uint64_t now_ms)
{
	int mattered = 0, cursor = 0;
	struct blob blob;

	change_flags(motion->tiles, 0, 0, TILE_IN_FRAME);
	mark_pending(motion, canvas);

	while (blob_next(&blob, motion->tiles, &cursor)) {
		if (is_ambient(motion, &blob)) {
			for (int i = 0; i < blob.size; i++)
				mark_ambient(motion, blob.places[i].column, blob.places[i].row);
			motion->ambient_ms = now_ms;
		} else if (!is_caret(motion, canvas, &blob, now_ms)) {
			for (const struct place *p = blob.places; p < blob.places + blob.size; p++)
				mark_changed(&motion->tiles[p->row][p->column]);
			mattered += blob.size;
		}
	}
	if (mattered == 0)
		return false;

	motion->changed_ms = now_ms;
	if (has_ambient_moved(motion, mattered, now_ms))
		replace_ambient(motion, TILE_IN_FRAME, damage);

	/* The least, because now and then Chromium redraws the whole page for no reason. */
	if (motion->peak == 0 || rect_area(damage) < rect_area(motion->least_damage))
		motion->least_damage = damage;
	motion->peak = MAX(motion->peak, mattered);
	return true;
}

/* What changed only once, such as a page that was painted late, is not moving. */
void motion_ignore_present(struct motion *motion)
{
	replace_ambient(motion, TILE_CHANGED_AGAIN, motion->least_damage);
	motion->changed_ms = 0;
	change_flags(motion->tiles, 0, 0, TILE_CHANGED | TILE_CHANGED_AGAIN);
}

size_t motion_list_changes(const struct motion *motion, struct rect ret[MOTION_RECTS_MAX])
{
	size_t count = 0;
	int cursor = 0;
	struct blob blob;
	tile_grid tiles;

	memcpy(tiles, motion->tiles, sizeof(tiles));
	change_flags(tiles, TILE_CHANGED, TILE_PENDING, 0);

	while (blob_next(&blob, tiles, &cursor)) {
		int x = blob.box.x * TILE, y = blob.box.y * TILE;
		struct rect rect = { x, y, MIN(blob.box.width * TILE, motion->width - x),
				     MIN(blob.box.height * TILE, motion->height - y) };

		if (count < MOTION_RECTS_MAX)
			ret[count++] = rect;
		else
			ret[count - 1] = rect_around(ret[count - 1], rect);
	}
	return count;
}
