#include "clients/cli/mcp/screen.h"

#include <sys/param.h>

#include "common/field.h"
#include "common/own.h"

/*
 * The limits of Anthropic's standard tier, which are the lowest of the vendors'. A client or an API
 * that shrank a picture any further would shift every click.
 */
#define EDGE_MAX 1568
#define PATCH_SIZE 28
#define PATCHES_MAX 1568

static struct mcp_size chosen_fit;

int mcp_screen_set_fit(json_int_t width, json_int_t height)
{
	if (width < SCREEN_WIDTH_MIN || width > SCREEN_WIDTH_MAX || height < SCREEN_HEIGHT_MIN ||
	    height > SCREEN_HEIGHT_MAX)
		return -ERANGE;
	chosen_fit = (struct mcp_size){ (int)width, (int)height };
	return 0;
}

static bool fits(struct mcp_size size)
{
	if (chosen_fit.width > 0)
		return size.width <= chosen_fit.width && size.height <= chosen_fit.height;
	return MAX(size.width, size.height) <= EDGE_MAX &&
	       howmany(size.width, PATCH_SIZE) * howmany(size.height, PATCH_SIZE) <= PATCHES_MAX;
}

struct mcp_size mcp_screen_shown(struct mcp_size screen)
{
	struct mcp_size size = screen;

	while (!fits(size)) {
		size.width--;
		size.height = howmany(size.width * screen.height, screen.width);
	}
	return size;
}

static json_int_t get(const json_t *array, size_t index)
{
	return json_integer_value(json_array_get(array, index));
}

/* To the middle of what the picture's pixel covers. */
static int map_point(struct mcp_size screen, json_t *x, json_t *y, struct fault *fault)
{
	struct mcp_size shown = mcp_screen_shown(screen);
	json_int_t left = json_integer_value(x);
	json_int_t top = json_integer_value(y);

	if (left < 0 || left >= shown.width || top < 0 || top >= shown.height)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "The point %lld, %lld is outside the screenshot, which is %dx%d.",
				 left, top, shown.width, shown.height);
	json_integer_set(x, (2 * left + 1) * screen.width / (2LL * shown.width));
	json_integer_set(y, (2 * top + 1) * screen.height / (2LL * shown.height));
	return 0;
}

static void scale_rect(json_t *rect, struct mcp_size from, struct mcp_size to)
{
	for (size_t i = 0; i < json_array_size(rect); i++) {
		json_int_t value = MAX(MIN(get(rect, i), INT32_MAX), INT32_MIN);

		json_integer_set(json_array_get(rect, i),
				 i % 2 == 0 ? value * to.width / from.width
					    : value * to.height / from.height);
	}
}

static int map_region(struct mcp_size screen, json_t *region, struct fault *fault)
{
	struct mcp_size shown = mcp_screen_shown(screen);

	if (json_array_size(region) != 4 || MIN(get(region, 0), get(region, 1)) < 0 ||
	    MIN(get(region, 2), get(region, 3)) < 1 ||
	    get(region, 2) > shown.width - get(region, 0) ||
	    get(region, 3) > shown.height - get(region, 1))
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "`region` has to be [x, y, width, height] within the screenshot, "
				 "which is %dx%d.",
				 shown.width, shown.height);
	scale_rect(region, shown, screen);
	return 0;
}

int mcp_screen_map_params(struct mcp_size screen, json_t *params, struct fault *fault)
{
	json_t *x = json_object_get(params, "x");
	json_t *y = json_object_get(params, "y");
	json_t *region = json_object_get(params, "region");
	const json_t *point;
	size_t i;

	json_array_foreach(json_object_get(params, "path"), i, point)
		if (map_point(screen, json_array_get(point, 0), json_array_get(point, 1), fault) <
		    0)
			return -EINVAL;
	if (x && y)
		return map_point(screen, x, y, fault);
	return region ? map_region(screen, region, fault) : 0;
}

void mcp_screen_show_rect(struct mcp_size screen, json_t *rect)
{
	scale_rect(rect, screen, mcp_screen_shown(screen));
}
