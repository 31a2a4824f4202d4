/* What some rows of a picture look like, which decides how they compress best. */
#pragma once

#include "display/canvas.h"

enum texture {
	TEXTURE_SHARP,	/* Text: best unfiltered, where its glyphs repeat. */
	TEXTURE_SMOOTH, /* Gradients: best as differences from the row above, which repeat. */
	TEXTURE_GRAINY, /* Photographs: the differences are small, but hardly ever repeat. */
};

/* A guess from a sample of the pixels. */
enum texture texture_of(const struct canvas *canvas, int top, int rows);
