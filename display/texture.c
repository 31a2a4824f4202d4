#include "display/texture.h"

#include <stdlib.h>
#include <sys/param.h>

/* The sample is one pixel in so many. Primes, so as not to keep step with a page's layout. */
#define SAMPLE_STEP_X 11
#define SAMPLE_STEP_Y 5

/* A channel that differs by less than this from the pixel above is part of a gradient. */
#define GENTLE_DIFFERENCE 24

/* With fewer grainy pixels than this, the rest is worth searching for repeats. */
#define GRAINY_PERCENT_MIN 70

static int largest_difference(uint32_t a, uint32_t b)
{
	int largest = 0;

	for (int shift = 0; shift < 24; shift += 8)
		largest = MAX(largest, abs((int)(a >> shift & 0xff) - (int)(b >> shift & 0xff)));
	return largest;
}

enum texture texture_of(const struct canvas *canvas, int top, int rows)
{
	int samples = 0, gentle = 0, steep = 0, grainy = 0;

	for (int y = top + 1; y < top + rows; y += SAMPLE_STEP_Y) {
		const uint32_t *above = canvas_row(canvas, y - 1);
		const uint32_t *row = canvas_row(canvas, y);

		for (int x = 1; x < canvas->width; x += SAMPLE_STEP_X, samples++) {
			if (row[x] == above[x])
				continue;
			if (largest_difference(row[x], above[x]) < GENTLE_DIFFERENCE)
				gentle++;
			else
				steep++;
			grainy += row[x] - above[x] != row[x - 1] - above[x - 1];
		}
	}
	if (gentle <= steep)
		return TEXTURE_SHARP;
	return grainy * 100 >= samples * GRAINY_PERCENT_MIN ? TEXTURE_GRAINY : TEXTURE_SMOOTH;
}
