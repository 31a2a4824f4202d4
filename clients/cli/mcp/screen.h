/* The screen as the model sees it: shrunk to a size that models take. */
#pragma once

#include "clients/cli/mcp/job.h"

struct mcp_size {
	int width;
	int height;
};

/* Replaces the default limits on a picture. Returns -ERANGE for what no screen could be. */
int mcp_screen_set_fit(json_int_t width, json_int_t height);

/* The size of the model's picture of a screen. */
struct mcp_size mcp_screen_shown(struct mcp_size screen);

/* Turns `x`, `y`, `path` and `region` of params from the picture's pixels into the screen's. */
int mcp_screen_map_params(struct mcp_size screen, json_t *params, struct fault *fault);

/* The other way, for a rectangle [x, y, w, h]. */
void mcp_screen_show_rect(struct mcp_size screen, json_t *rect);

static inline struct mcp_size mcp_screen_of(const struct mcp_job *job)
{
	return (struct mcp_size){ job->grant.width, job->grant.height };
}
