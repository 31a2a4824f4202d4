#include "display/canvas.h"

#include <assert.h>
#include <string.h>
#include <sys/param.h>

#include "common/own.h"

static size_t tiles_in(int length)
{
	return (size_t)howmany(length, CANVAS_TILE_SIDE);
}

struct canvas_tile *canvas_tile_at(const struct canvas *canvas, int x, int y)
{
	size_t row = (size_t)y / CANVAS_TILE_SIDE;

	return &canvas->tiles[row * tiles_in(canvas->width) + (size_t)x / CANVAS_TILE_SIDE];
}

void canvas_finish(struct canvas *canvas)
{
	free(canvas->pixels);
	free(canvas->tiles);
	*canvas = (struct canvas){ 0 };
}

int canvas_resize(struct canvas *canvas, int width, int height)
{
	assert(width > 0 && height > 0);
	if (width == canvas->width && height == canvas->height)
		return 0;

	size_t tile_count = tiles_in(width) * tiles_in(height);
	AUTO_FREE uint32_t *pixels = calloc((size_t)width * (size_t)height, sizeof(*pixels));
	AUTO_FREE struct canvas_tile *tiles = calloc(tile_count, sizeof(*tiles));
	if (!pixels || !tiles)
		return -ENOMEM;

	uint64_t version = canvas->version + 1;
	for (size_t i = 0; i < tile_count; i++)
		tiles[i] = (struct canvas_tile){ version, UINT32_MAX };

	canvas_finish(canvas);
	*canvas = (struct canvas){
		.width = width,
		.height = height,
		.pixels = take_ptr(&pixels),
		.version = version,
		.tiles = take_ptr(&tiles),
	};
	return 0;
}

static bool pixels_differ(const uint32_t *a, const uint32_t *b, int count)
{
	return memcmp(a, b, (size_t)count * sizeof(*a)) != 0;
}

/* Notes which of `count` pixels differ. The first is in the tile's column `first`. */
static void mark_tile(struct canvas_tile *tile, int first, int count, const uint32_t *old,
		      const uint32_t *new, uint64_t version)
{
	uint32_t columns = tile->version == version ? tile->columns : 0;

	if (columns == UINT32_MAX || !pixels_differ(old, new, count))
		return;
	for (int i = 0; i < count; i++)
		columns |= (uint32_t)(old[i] != new[i]) << (first + i);

	tile->version = version;
	tile->columns = __builtin_popcount(columns) > CANVAS_THIN_COLUMNS ? UINT32_MAX : columns;
}

/*
 * Copies the pixels from left to right of row y, and gives `version` to the tiles that this
 * changes. Tile by tile, as glibc 2.36 would copy a whole row by `rep movsb`, which is slow on
 * AMD's Zen.
 */
static void update_row(struct canvas *canvas, int left, int right, int y, const uint32_t *pixels,
		       uint64_t version)
{
	uint32_t *row = canvas_row(canvas, y);
	struct canvas_tile *tile = canvas_tile_at(canvas, left, y);

	for (int x = left; x < right; tile++) {
		int first = x % CANVAS_TILE_SIDE;
		int end = MIN(right, x - first + CANVAS_TILE_SIDE);

		mark_tile(tile, first, end - x, row + x, pixels + (x - left), version);
		if (tile->version == version)
			memcpy(row + x, pixels + (x - left), (size_t)(end - x) * sizeof(*row));
		x = end;
	}
}

void canvas_update(struct canvas *canvas, struct rect area, const uint32_t *pixels, size_t stride)
{
	uint64_t version = canvas->version + 1;

	assert(area.x >= 0 && area.width >= 0 && area.x + area.width <= canvas->width);
	assert(area.y >= 0 && area.height >= 0 && area.y + area.height <= canvas->height);

	for (int y = area.y; y < area.y + area.height; y++, pixels += stride) {
		if (!pixels_differ(canvas_row(canvas, y) + area.x, pixels, area.width))
			continue;
		update_row(canvas, area.x, area.x + area.width, y, pixels, version);
		canvas->version = version;
	}
}

static bool is_newer(const struct canvas *canvas, int x, int y, uint64_t since)
{
	return canvas_tile_at(canvas, x, y)->version > since;
}

bool canvas_next_change(const struct canvas *canvas, uint64_t since, struct rect *change)
{
	int x = change->x + change->width;

	for (int y = change->y; y < canvas->height; y += CANVAS_TILE_SIDE, x = 0) {
		while (x < canvas->width && !is_newer(canvas, x, y, since))
			x += CANVAS_TILE_SIDE;

		int end = x;
		while (end < canvas->width && is_newer(canvas, end, y, since))
			end += CANVAS_TILE_SIDE;
		if (end == x)
			continue;

		*change = (struct rect){ x, y, MIN(end, canvas->width) - x,
					 MIN(CANVAS_TILE_SIDE, canvas->height - y) };
		return true;
	}
	return false;
}

int canvas_copy_changes(struct canvas *copy, const struct canvas *canvas, uint64_t since)
{
	int r = canvas_resize(copy, canvas->width, canvas->height);
	if (r < 0)
		return r;

	for (struct rect change = { 0 }; canvas_next_change(canvas, since, &change);)
		canvas_update(copy, change, canvas_row(canvas, change.y) + change.x,
			      (size_t)canvas->width);
	return 0;
}
