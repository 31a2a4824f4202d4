/* What the launcher holds for all its keepers, and starting one with it. */
#pragma once

#include "common/fault.h"
#include "session/hierarchy.h"
#include "session/program.h"

struct launcher {
	bool is_root;
	bool allows_gpu; /* The caller sets it, after launcher_init. */
	int programs[PROGRAM_COUNT];
	int data_fd;	     /* Borrowed. */
	char *const *offers; /* Borrowed: a list of offer.h, which the caller sets. */
	int sessions_fd;
	int endings_fd;
	int templates_fd;
	int template_fd; /* The lease on ours. */
	struct hierarchy hierarchy;
};

/*
 * Opens the executables, finds the cgroups, and prepares the state directory. cgroup_path is the
 * value of --cgroup, or NULL. After a failure launcher_finish is still needed.
 */
int launcher_init(struct launcher *launcher, int state_fd, int data_fd, const char *cgroup_path,
		  struct fault *fault);

/* Removes what no session uses any more. */
void launcher_finish(struct launcher *launcher);

/* Starts a keeper for the session `id`, with a copy of connection_fd. */
int launcher_spawn(const struct launcher *launcher, const char *id, int connection_fd,
		   struct fault *fault);

/* Starts a store for the manager's calls, with a copy of connection_fd. */
int launcher_spawn_store(const struct launcher *launcher, int connection_fd, struct fault *fault);

/* Has the store's unused layers removed, in the background. */
void launcher_collect(const struct launcher *launcher);

/* Removes what dead keepers left. Returns whether some of it has to be tried again. */
bool launcher_sweep(struct launcher *launcher);
