/*
 * Runs the steps of build.sh on a new root. Each is root in namespaces of its own, with a session's
 * capabilities and system calls. It shares the machine's network, and can write only to that root.
 * On the host it is a block of ids that nobody has, or the ordinary user who started it.
 */
#pragma once

#include "common/fault.h"
#include "session/identity.h"
#include "session/store/transcript.h"

/* Where a step that sees the host finds the new root. */
#define BUILDER_STAGE "/dev/shm"
#define BUILDER_ROOT BUILDER_STAGE "/root"

#define BUILDER_STEP_HOURS_MAX 6

struct builder {
	struct identity identity;
	int claim_fd;
	int root_fd;
	int stop_fd; /* Not owned. A step is killed once this is readable. */
};

#define BUILDER_EMPTY ((struct builder){ .claim_fd = -1, .root_fd = -1 })
#define AUTO_BUILDER __attribute__((cleanup(builder_finish)))

/* Makes the empty root, `name` in dir_fd, which the caller removes. builder is BUILDER_EMPTY. */
int builder_init(struct builder *builder, int dir_fd, const char *name, int stop_fd,
		 struct fault *fault);
void builder_finish(struct builder *builder);

struct builder_step {
	const char *const *words; /* The step's name and its arguments, and then NULL. */
	bool sees_host; /* Its files, read-only. Otherwise the new root is all there is. */
	int fd;		/* Its descriptor 3, or -1. */
};

/* Returns the step's exit status once none of its processes is left, or -EINTR if stopped. */
int builder_run(const struct builder *builder, const struct builder_step *step,
		struct transcript *transcript, struct fault *fault);
