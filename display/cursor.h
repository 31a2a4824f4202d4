/* The picture of the pointer, which a capture leaves out. */
#pragma once

#include "display/canvas.h"
#include "display/xlink.h"

/* All zeroes is a pointer that does not show. */
struct cursor {
	struct rect area; /* It may reach off the screen. */
	int hot_x;	  /* The pixel of the picture that points. */
	int hot_y;
	const uint32_t *pixels; /* 0xAARRGGBB, premultiplied. */
	void *memory;
};

#define AUTO_CURSOR __attribute__((cleanup(cursor_finish)))

/* The link is open and not entered. */
int cursor_fetch(struct xlink *link, struct cursor *ret, struct fault *fault);
void cursor_finish(struct cursor *cursor);

/* Draws it over pixels, which are those of `part`, row after row with no padding. */
void cursor_draw(const struct cursor *cursor, struct rect part, uint32_t *pixels);
