#include "display/view.h"

#include <pthread.h>
#include <sys/param.h>

#include "common/limits.h"
#include "common/own.h"
#include "display/parallel.h"
#include "display/scale.h"

/* The picture is drawn in bands, each no wider than its changes. */
#define BAND_ROWS CANVAS_TILE_SIDE
#define BANDS_MAX howmany(SCREEN_HEIGHT_MAX, BAND_ROWS)

struct view {
	struct view_shape shape;
	struct scale *scale;
	struct canvas canvas;
	uint64_t screen_version;
	struct rect cursor_area; /* Where on the canvas the pointer was last drawn. */
};

struct update {
	struct view *view;
	const struct canvas *screen;
	struct cursor cursor; /* Placed on the view's canvas. */
	struct rect bands[BANDS_MAX];
	pthread_mutex_t canvas_lock;
};

/* Shared by all views, which are updated one at a time. */
static uint32_t scratches[PARALLEL_LANES_MAX][BAND_ROWS * SCREEN_WIDTH_MAX];

struct view *view_new(struct view_shape shape)
{
	struct view *view = must_alloc(sizeof(*view));

	view->shape = shape;
	view->scale = scale_new(shape.region, shape.width, shape.height);
	return view;
}

void view_free(struct view *view)
{
	if (!view)
		return;
	scale_free(view->scale);
	canvas_finish(&view->canvas);
	free(view);
}

const struct canvas *view_canvas(const struct view *view)
{
	return &view->canvas;
}

/* Widens the bands that part touches. It may lie anywhere, on the canvas or off it. */
static void add_change(struct update *update, struct rect part)
{
	const struct canvas *canvas = &update->view->canvas;

	part = rect_clip(part, canvas->width, canvas->height);
	for (int y = part.y - part.y % BAND_ROWS; y < part.y + part.height; y += BAND_ROWS) {
		struct rect *band = &update->bands[y / BAND_ROWS];
		struct rect rows = { part.x, y, part.width, MIN(BAND_ROWS, canvas->height - y) };

		*band = rect_around(*band, rows);
	}
}

/* Moves the bands that have changes to the front, and returns how many there are. */
static size_t gather_bands(struct update *update, size_t *ret_pixels)
{
	size_t count = 0;

	*ret_pixels = 0;
	for (size_t i = 0; i < BANDS_MAX; i++) {
		struct rect band = update->bands[i];

		*ret_pixels += (size_t)(band.width * band.height);
		if (band.width > 0)
			update->bands[count++] = band;
	}
	return count;
}

static void draw_band(void *context, size_t index, size_t lane)
{
	struct update *update = context;
	struct rect band = update->bands[index];

	scale_render(update->view->scale, update->screen, band, scratches[lane]);
	cursor_draw(&update->cursor, band, scratches[lane]);

	pthread_mutex_lock(&update->canvas_lock);
	canvas_update(&update->view->canvas, band, scratches[lane], (size_t)band.width);
	pthread_mutex_unlock(&update->canvas_lock);
}

static struct cursor place_cursor(const struct view_shape *shape, struct cursor cursor)
{
	int64_t x = cursor.area.x + cursor.hot_x - shape->region.x;
	int64_t y = cursor.area.y + cursor.hot_y - shape->region.y;

	cursor.area.x = (int)(x * shape->width / shape->region.width) - cursor.hot_x;
	cursor.area.y = (int)(y * shape->height / shape->region.height) - cursor.hot_y;
	return cursor;
}

int view_update(struct view *view, const struct canvas *screen, const struct cursor *cursor)
{
	struct update update = {
		.view = view,
		.screen = screen,
		.cursor = place_cursor(&view->shape, *cursor),
		.canvas_lock = PTHREAD_MUTEX_INITIALIZER,
	};
	size_t pixels;

	int r = canvas_resize(&view->canvas, view->shape.width, view->shape.height);
	if (r < 0)
		return r;

	for (struct rect change = { 0 }; canvas_next_change(screen, view->screen_version, &change);)
		add_change(&update, scale_map(view->scale, change));
	add_change(&update, view->cursor_area);
	add_change(&update, update.cursor.area);

	size_t count = gather_bands(&update, &pixels);
	parallel_for(count, pixels, draw_band, &update);

	view->screen_version = screen->version;
	view->cursor_area = update.cursor.area;
	return 0;
}
