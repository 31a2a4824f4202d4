/* The web files, read once at start-up. No request ever becomes a path on the host. */
#pragma once

#include "common/buffer.h"
#include "common/fault.h"

/* The page of all sessions. */
#define ASSET_CONSOLE "console.html"

struct asset {
	char *name; /* "watch.js", "novnc/core/rfb.js" */
	const char *content_type;
	struct buffer content;
};

int assets_load(struct fault *fault);
void assets_free(void);

/* NULL if there is none. */
const struct asset *assets_find(const char *name);
