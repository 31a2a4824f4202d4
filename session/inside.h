/* The child's half of sandbox.h: from new namespaces to a confined program. */
#pragma once

#include <stdbool.h>

#include "session/sandbox.h"

/*
 * The child first sends its user and its network namespace, each with one byte. This is the
 * parent's answer, and the session's root comes with it. The view of its original files follows,
 * with one byte.
 */
struct inside_go {
	bool id_mapped;
};

/* From its next exec on, this process has no more capabilities than a session's root. */
int inside_limit_root(void);

/* Runs the program, or sends a struct fault on socket_fd and exits. */
void inside_run(const struct sandbox_spec *spec, int socket_fd) __attribute__((noreturn));
