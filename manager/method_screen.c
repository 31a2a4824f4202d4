#include "manager/method.h"

/* Only a bound on the number: an image that fits already is left as it is. */
#define FIT_MAX 65535

const struct param method_shot_params[] = {
	{ "format", PARAM_TEXT, "PNG is exact. JPEG is smaller for photographs.",
	  .fallback = "\"png\"", .choices = PARAM_CHOICES("png", "jpeg") },
	{ "quality", PARAM_INTEGER, "Of a JPEG.", .fallback = "80", .min = 1, .max = 100 },
	METHOD_REGION_PARAM("The part to show, as `[x, y, width, height]`. Without it, all."),
	{ "fit", PARAM_LIST, "`[width, height]` to shrink the image into, keeping its aspect.",
	  .min = 2, .max = 2, .inner = PARAM_OF(.type = PARAM_INTEGER, .min = 1, .max = FIT_MAX) },
	{ "cursor", PARAM_BOOLEAN, "Whether to draw the pointer.", .fallback = "false" },
	{ "compact", PARAM_BOOLEAN, "Whether to take longer over a smaller PNG.",
	  .fallback = "false" },
	{ 0 },
};

static const struct param shot_results[] = {
	{ "data", PARAM_BYTES, "The image.", .required = true },
	{ "format", PARAM_TEXT, "The image's format.", .required = true,
	  .choices = PARAM_CHOICES("png", "jpeg") },
	{ "width", PARAM_INTEGER, "Of the image, in pixels.", .required = true },
	{ "height", PARAM_INTEGER, "Of the image, in pixels.", .required = true },
	{ 0 },
};

const struct method methods_screen[] = {
	{
		.name = "screen.shot",
		.doc = "Take a screenshot.",
		.ticket_roles = ROLES_ALL,
		.scope = SCOPE_SCREEN,
		.params = method_shot_params,
		.results = shot_results,
		.worker = WORKER_DISPLAY,
	},
	{ 0 },
};
