/* Screenshots with the options of screen.shot. The last few kinds asked for cost only what changed.
 */
#pragma once

#include "common/buffer.h"
#include "display/capture.h"

struct shot {
	const char *format;
	int width;
	int height;
	const struct buffer *image; /* Valid until the next one is taken. */
};

struct camera;

/* It lasts as long as the process. */
struct camera *camera_new(struct xlink *link, struct capture *capture);

/* The link is open and not entered. options have been through the manager's checks. */
int camera_shoot(struct camera *camera, const json_t *options, struct shot *ret,
		 struct fault *fault);
