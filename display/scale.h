/*
 * Shrinks a region of a canvas. Each pixel of the result is the mean of the area that it covers, so
 * no stroke of a letter is skipped, whatever the ratio. Any part of the result can be computed
 * alone, and comes out the same as with the rest.
 */
#pragma once

#include "display/canvas.h"

struct scale;

/* Gives *width and *height, a size, the largest one of the same aspect that fits and is no larger.
 */
void scale_fit(int *width, int *height, int box_width, int box_height);

/* region is no larger than a screen may be, and the result no larger than region. */
struct scale *scale_new(struct rect region, int width, int height);
void scale_free(struct scale *scale);

/* The part of the result that shows some of `area` of the canvas. It may be empty. */
struct rect scale_map(const struct scale *scale, struct rect area);

/* Computes `part` of the result into pixels, row after row with no padding. */
void scale_render(const struct scale *scale, const struct canvas *canvas, struct rect part,
		  uint32_t *pixels);
