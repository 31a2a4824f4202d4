#include "display/film.h"

#include <endian.h>
#include <string.h>
#include <sys/param.h>

#include "common/own.h"
#include "common/recording.h"
#include "display/strips.h"

/* There is at most one for each row of tiles. */
#define PATCHES_MAX howmany(SCREEN_HEIGHT_MAX, CANVAS_TILE_SIDE)

/* Two patches become one if that takes in no more pixels than these, which cost about a head. */
#define JOIN_WASTE_MAX 2048

#define CARET_HEIGHT_MAX 128

struct film {
	struct canvas shown; /* What a reader has after the last frame. */
	uint64_t version;    /* Of the screen at that frame. */
	uint64_t time_ms;
	struct rect caret; /* All that it changed, if that was as thin as one. */

	/* Since the last key frame. */
	size_t patch_count;
	int64_t pixel_count;
};

struct frame {
	struct rect patches[PATCHES_MAX];
	size_t count;
};

struct film *film_new(void)
{
	return must_alloc(sizeof(struct film));
}

void film_free(struct film *film)
{
	if (film)
		canvas_finish(&film->shown);
	free(film);
}

/* Widens *found to the pixels of area in which the two differ. */
static void find_difference(const struct canvas *old, const struct canvas *new, struct rect area,
			    struct rect *found)
{
	for (int y = area.y; y < area.y + area.height; y++) {
		const uint32_t *a = canvas_row(old, y);
		const uint32_t *b = canvas_row(new, y);
		int left = area.x;
		int right = area.x + area.width;

		while (left < right && a[left] == b[left])
			left++;
		while (left < right && a[right - 1] == b[right - 1])
			right--;
		if (left < right)
			*found = rect_around(*found, (struct rect){ left, y, right - left, 1 });
	}
}

/* patch lies below all those that frame has. */
static void add_patch(struct frame *frame, struct rect patch)
{
	if (frame->count > 0) {
		struct rect *last = &frame->patches[frame->count - 1];
		int64_t apart = rect_area(*last) + rect_area(patch);

		if (rect_area(rect_around(*last, patch)) <=
		    apart + rect_area(patch) / 4 + JOIN_WASTE_MAX) {
			*last = rect_around(*last, patch);
			return;
		}
	}
	frame->patches[frame->count++] = patch;
}

static void find_patches(const struct film *film, const struct canvas *screen, struct frame *frame)
{
	struct rect bands[PATCHES_MAX] = { 0 };

	for (struct rect run = { 0 }; canvas_next_change(screen, film->version, &run);)
		find_difference(&film->shown, screen, run, &bands[run.y / CANVAS_TILE_SIDE]);
	for (size_t i = 0; i < PATCHES_MAX; i++)
		if (bands[i].width > 0)
			add_patch(frame, bands[i]);
}

/* The frame's only patch if that looks like a caret, or else an empty rectangle. */
static struct rect caret_of(const struct frame *frame)
{
	struct rect patch = frame->patches[0];

	if (frame->count == 1 && patch.width <= CANVAS_THIN_COLUMNS &&
	    patch.height <= CARET_HEIGHT_MAX)
		return patch;
	return (struct rect){ 0 };
}

static int append_record(const struct canvas *screen, struct rect patch, uint64_t time_ms,
			 struct buffer *out)
{
	struct recording_head head = {
		.time_ms = htobe64(time_ms),
		.screen_width = htobe16((uint16_t)screen->width),
		.screen_height = htobe16((uint16_t)screen->height),
		.x = htobe16((uint16_t)patch.x),
		.y = htobe16((uint16_t)patch.y),
	};
	struct canvas part = { 0 };
	size_t start = out->size;

	int r = buffer_append(out, &head, sizeof(head))
			?: canvas_resize(&part, patch.width, patch.height);
	if (r < 0)
		return r;
	for (int y = 0; y < patch.height; y++)
		memcpy(canvas_row(&part, y), canvas_row(screen, patch.y + y) + patch.x,
		       (size_t)patch.width * sizeof(*part.pixels));

	r = strips_encode_once(&part, out);
	canvas_finish(&part);
	head.length = htobe32((uint32_t)(out->size - start - sizeof(head.length)));
	memcpy(out->data + start, &head, sizeof(head));
	return r;
}

/* Counts the frame towards the next key frame, and returns whether that is due. */
static bool needs_key(struct film *film, const struct frame *frame, struct rect whole)
{
	int64_t pixels = 0;

	for (size_t i = 0; i < frame->count; i++)
		pixels += rect_area(frame->patches[i]);
	film->patch_count += frame->count;
	film->pixel_count += pixels;
	return pixels == rect_area(whole) || film->patch_count >= FILM_KEY_PATCHES ||
	       film->pixel_count >= FILM_KEY_SCREENS * rect_area(whole);
}

int film_add(struct film *film, const struct canvas *screen, uint64_t time_ms, bool is_last,
	     struct buffer *out)
{
	const struct rect whole = { 0, 0, screen->width, screen->height };
	bool is_resized = whole.width != film->shown.width || whole.height != film->shown.height;
	struct frame frame = { 0 };

	if (!is_resized)
		find_patches(film, screen, &frame);
	if (!is_resized && frame.count == 0)
		return 0;

	/* Readers tell frames apart by their times, and the clock may be set back. */
	time_ms = MAX(time_ms, film->time_ms + 1);

	struct rect caret = caret_of(&frame);
	bool is_blink = caret.width > 0 && memcmp(&caret, &film->caret, sizeof(caret)) == 0;
	if (is_blink && !is_last && time_ms < film->time_ms + FILM_CARET_GAP_MS)
		return (int)(film->time_ms + FILM_CARET_GAP_MS - time_ms);

	if (is_resized || (!is_blink && needs_key(film, &frame, whole))) {
		frame = (struct frame){ { whole }, 1 };
		film->patch_count = 0;
		film->pixel_count = 0;
	}

	int r = canvas_copy_changes(&film->shown, screen, film->version);
	for (size_t i = 0; r == 0 && i < frame.count; i++)
		r = append_record(screen, frame.patches[i], time_ms, out);
	film->version = screen->version;
	film->time_ms = time_ms;
	film->caret = caret;
	return r;
}
