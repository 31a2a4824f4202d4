/* The host's GPUs and their driver's files: finding them, and putting them into a session. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "common/fault.h"
#include "session/identity.h"

/* All zeroes is none. */
struct gpu {
	json_t *nodes; /* Their paths, which are the same inside. */
	json_t *files; /* From where programs look for one, to the host's path. */
};

static inline bool gpu_is_present(const struct gpu *gpu)
{
	return gpu->nodes != NULL;
}

/* Before the workshop is entered. A host with no GPU that this user can open is `unsupported`. */
int gpu_find(struct gpu *ret, struct fault *fault);
void gpu_finish(struct gpu *gpu);

/*
 * The files are mounted under the session's /dev, which no image can shape and no snapshot saves.
 * So they take two steps on the stage: links to them in the skeleton, and later the mounts.
 */
int gpu_link(const struct gpu *gpu, const struct identity *identity, bool on_image,
	     struct fault *fault);
int gpu_mount(const struct gpu *gpu, const struct identity *identity, struct fault *fault);
