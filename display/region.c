#include "display/region.h"

static bool span_fits(json_int_t start, json_int_t length, int limit)
{
	return start >= 0 && length <= limit - start;
}

int region_parse(const json_t *value, int width, int height, struct rect *ret, struct fault *fault)
{
	json_int_t x = 0, y = 0, w = width, h = height;

	/* Unpacking changes nothing, although Jansson's prototype does not say so. */
	if (value && json_unpack((json_t *)value, "[IIII!]", &x, &y, &w, &h) < 0)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "\"region\" must be four whole numbers: [x, y, width, height].");

	bool empty = w <= 0 || h <= 0;
	if (empty || !span_fits(x, w, width) || !span_fits(y, h, height))
		return fault_set(
			fault, FAULT_INVALID_PARAMS,
			"\"region\" [%lld, %lld, %lld, %lld] is %s: as [x, y, width, height] "
			"it must hold a pixel and lie within [0, 0, %d, %d].",
			x, y, w, h, empty ? "empty" : "not wholly on the screen", width, height);

	*ret = (struct rect){ (int)x, (int)y, (int)w, (int)h };
	return 0;
}
