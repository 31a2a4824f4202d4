/* Keeps one worker outside the session running: the display or the proxy. */
#pragma once

#include "common/peer.h"
#include "session/identity.h"
#include "session/program.h"

/* The wait before a restart doubles from the first to the last, until a run lasts a while. */
#define SUPERVISOR_DELAY_FIRST_MS 20
#define SUPERVISOR_DELAY_LAST_MS 5000
#define SUPERVISOR_STEADY_MS 10000

/* All that this points to, and its descriptors, must outlast the supervisor. */
struct supervisor_spec {
	const char *name;
	const char *program_name;
	int program_fd;
	int listener_fd;
	rlim_t open_files;
	const struct identity *identity;

	/* All that the worker may ask of the keeper. */
	const struct peer_method *methods;
	void *context;
};

struct supervisor;

/* Starts the worker, with the descriptors of common/worker.h. */
int supervisor_new(struct supervisor **ret, const struct supervisor_spec *spec);

/* Between these the worker is stopped, and is not restarted if it dies. Both accept NULL. */
void supervisor_pause(struct supervisor *supervisor);
void supervisor_resume(struct supervisor *supervisor, uint64_t paused_ms);

/* Kills the worker, and waits until it has gone. */
void supervisor_free(struct supervisor *supervisor);
