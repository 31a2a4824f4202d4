/*
 * Shrinks or enlarges a region of a canvas. Each pixel of the result is the mean of the area that
 * it covers, so no stroke of a letter is skipped, whatever the ratio. Any part of the result can be
 * computed alone, and comes out the same as with the rest.
 */
#pragma once

#include "display/canvas.h"

struct scale;

/* Makes a size the largest one of the same aspect that fits the box. scale_fit never enlarges. */
void scale_fill(int *width, int *height, int box_width, int box_height);
void scale_fit(int *width, int *height, int box_width, int box_height);

/* Neither region nor the result is larger than a screen may be. */
struct scale *scale_new(struct rect region, int width, int height);
void scale_free(struct scale *scale);

/* The part of the result that shows some of `area` of the canvas. It may be empty. */
struct rect scale_map(const struct scale *scale, struct rect area);

/* Computes `part` of the result into pixels, row after row with no padding. */
void scale_render(const struct scale *scale, const struct canvas *canvas, struct rect part,
		  uint32_t *pixels);
