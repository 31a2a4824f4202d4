#include "manager/method.h"

static const struct param shot_results[] = {
	{ "data", PARAM_BYTES, "The image.", .required = true },
	{ "format", PARAM_TEXT, "The image's format.", .required = true,
	  .choices = PARAM_CHOICES("png") },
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
		.results = shot_results,
		.worker = WORKER_DISPLAY,
	},
	{ 0 },
};
