/* Rectangles of pixels, or of tiles. */
#pragma once

#include <stdint.h>
#include <sys/param.h>

struct rect {
	int x;
	int y;
	int width;
	int height;
};

static inline int64_t rect_area(struct rect rect)
{
	return (int64_t)rect.width * rect.height;
}

/* The smallest that holds both. a may be empty. */
static inline struct rect rect_around(struct rect a, struct rect b)
{
	int x = MIN(a.x, b.x);
	int y = MIN(a.y, b.y);

	if (a.width == 0)
		return b;
	return (struct rect){ x, y, MAX(a.x + a.width, b.x + b.width) - x,
			      MAX(a.y + a.height, b.y + b.height) - y };
}

/* The part that lies on a picture of that size. All zeroes if there is none. */
static inline struct rect rect_clip(struct rect rect, int width, int height)
{
	int left = MAX(rect.x, 0);
	int top = MAX(rect.y, 0);
	int right = MIN(rect.x + rect.width, width);
	int bottom = MIN(rect.y + rect.height, height);

	if (left >= right || top >= bottom)
		return (struct rect){ 0 };
	return (struct rect){ left, top, right - left, bottom - top };
}
