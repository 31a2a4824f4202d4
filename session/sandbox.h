/* One program as pid 1 of seven new namespaces, on a root of its own and under the filter. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/fault.h"
#include "session/cgroup.h"
#include "session/identity.h"
#include "session/program.h"
#include "session/rootfs.h"

struct sandbox_spec {
	const struct identity *identity;
	int template_fd;
	const struct cgroup *cgroup; /* NULL to stay in the caller's. */
	struct rootfs_spec rootfs;
	bool browser;	    /* Allow what Chromium's own sandbox needs. */
	bool as_agent;	    /* Even where the session has a root. */
	size_t original_at; /* If not 0, the place in run.fds that gets the rootfs's original_fd. */
	struct program_run run;
};

struct sandbox {
	struct process process;
	struct rootfs rootfs; /* Its tree_fd is the root as the session sees it. */
	int network_fd;	      /* The network namespace, in which nothing is up yet. */
	int report_fd;	      /* Until sandbox_await. */
};

#define SANDBOX_EMPTY ((struct sandbox){ PROCESS_EMPTY, ROOTFS_EMPTY, -1, -1 })

/*
 * Returns once the namespaces and the root exist, so that the caller can go on while the child
 * confines itself. A process can do this once, while it has one thread: it moves into the workshop
 * of identity.h and stays there. The program dies with the caller.
 */
int sandbox_start(struct sandbox *ret, const struct sandbox_spec *spec, struct fault *fault);

/* Returns once the program runs, or with why it does not. Either way sandbox_finish is due. */
int sandbox_await(struct sandbox *sandbox, struct fault *fault);

/* Kills all that runs inside, waits until it has gone, and lets go of the namespaces. */
void sandbox_finish(struct sandbox *sandbox);
