/*
 * The PNG of one canvas, kept as strips that are compressed independently of each other, so that a
 * screenshot costs only as much as has changed since the last one.
 */
#pragma once

#include "common/buffer.h"
#include "display/canvas.h"

struct strips;

struct strips *strips_new(void);
void strips_free(struct strips *strips);

/*
 * Brings the PNG up to date with canvas, which is the same one at each call and no larger than
 * a screen may be. Returns how many strips that took. *ret_png is valid until the next call.
 */
int strips_encode(struct strips *strips, const struct canvas *canvas,
		  const struct buffer **ret_png);

/* Appends the PNG of a whole canvas to out. It keeps nothing, and so may run on any thread. */
int strips_encode_once(const struct canvas *canvas, struct buffer *out);
