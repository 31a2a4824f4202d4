/*
 * One run of `deskbox cp`. Small files travel as calls, several at a time, and large ones through
 * the files route. Paths here are bytes.
 */
#pragma once

#include <sys/stat.h>

#include "clients/cli/invocation.h"
#include "common/progress.h"

#define COPY_SMALL_MAX MIB
#define COPY_CALLS_MAX 16

struct copy {
	struct invocation *invocation;
	struct progress progress;
	size_t call_count;
	bool is_waiting;
	bool has_failed;
	bool must_stop;
	struct fault
		*stop_cause; /* Optional: gets the failure that stops it, which is not logged. */
};

/* The two directions. What goes wrong they report by copy_complain. */
void copy_in(struct copy *copy, const char *local, const char *remote);
void copy_out(struct copy *copy, const char *remote, const char *local);

/* Logs a failure. As with cp, one that concerns a single file lets the others go on. */
void copy_complain(struct copy *copy, const struct fault *fault);

/* The same for "Cannot VERB PATH: cause." about a local path. error is a negative errno. */
void copy_complain_locally(struct copy *copy, int error, const char *verb, const char *path);

/* The same for a FIFO, a socket or a device. */
void copy_skip_special(struct copy *copy, const char *path);

/* Returns parameters with that "path", which the caller owns. */
json_t *copy_params(const char *path);

/* Blocks, and complains if it fails. Takes params. ret may be NULL. */
int copy_call(struct copy *copy, const char *method, json_t *params, struct client_answer *ret);

/*
 * Sends a call once there is room for it. on_answer follows once, and has to call copy_end_call.
 */
void copy_begin_call(struct copy *copy, struct client_request *request, client_answer_fn *on_answer,
		     void *context);
void copy_end_call(struct copy *copy);
void copy_await_calls(struct copy *copy);

/* The contents of a large file, to or from fd. They complain if they fail. */
int copy_get(struct copy *copy, const char *remote, int fd, const char *local);
int copy_put(struct copy *copy, const char *remote, int fd, const char *local,
	     const struct stat *status);

/* Returns the last part of a path, to be freed. It is empty for "/", "." and "..". */
char *copy_last_name(const char *path);

/* Returns a path with name, which may be empty, below it. The caller frees it. */
char *copy_join(const char *path, const char *name);
