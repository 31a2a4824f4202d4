/* The encoders that compress a whole canvas anew. Each appends to out, or sets a fault. */
#pragma once

#include "common/buffer.h"
#include "common/fault.h"
#include "display/canvas.h"

/* quality is from 1 to 100. compact saves a few percent, and takes about twice as long. */
int encode_jpeg(const struct canvas *canvas, int quality, bool compact, struct buffer *out,
		struct fault *fault);

/* Smaller than the PNG of strips.h, and many times slower. */
int encode_compact_png(const struct canvas *canvas, struct buffer *out, struct fault *fault);
