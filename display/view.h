/*
 * A region of the screen, perhaps scaled, perhaps with the pointer on it. It is a canvas of its
 * own, in which only what changed on the screen is drawn again.
 */
#pragma once

#include "display/cursor.h"

struct view_shape {
	struct rect region;
	int width; /* Of the picture: no more than a screen may have. */
	int height;
};

struct view;

struct view *view_new(struct view_shape shape);
void view_free(struct view *view);

/*
 * Brings the view up to date with screen, which is the same canvas at each call and holds the
 * region. The pointer keeps its size, so that it can still be seen in a small picture.
 */
int view_update(struct view *view, const struct canvas *screen, const struct cursor *cursor);

const struct canvas *view_canvas(const struct view *view);
