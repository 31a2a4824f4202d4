/*
 * A library that is preloaded into Xvfb, and into nothing else of ours.
 *
 * Xvfb 21.1 cannot grow past the size that it starts with, so it starts with more than the largest
 * (xsize.h). It then paints all of that black, although the memory is fresh and so black already.
 * That alone would cost each desktop 30 MiB and 25 ms. This leaves out that one fill, and the pages
 * are not touched until a screen covers them.
 */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>

#include "session/guest/xsize.h"

typedef int fill_fn(uint32_t *bits, int stride, int bits_per_pixel, int x, int y, int width,
		    int height, uint32_t pixel);

fill_fn pixman_fill;

int pixman_fill(uint32_t *bits, int stride, int bits_per_pixel, int x, int y, int width, int height,
		uint32_t pixel)
{
	static fill_fn *fill;
	static bool has_skipped;

	if (!has_skipped && width == XSIZE_START_WIDTH && height == XSIZE_START_HEIGHT &&
	    pixel == 0) {
		has_skipped = true;
		return true;
	}
	if (!fill)
		fill = (fill_fn *)dlsym(RTLD_NEXT, "pixman_fill");
	return fill(bits, stride, bits_per_pixel, x, y, width, height, pixel);
}
