/* All the parts of one session, built in order and taken down in the reverse. */
#pragma once

#include <stdbool.h>

#include "common/fault.h"
#include "session/cgroup.h"
#include "session/identity.h"
#include "session/quota.h"
#include "session/sandbox.h"

enum session_socket {
	SOCKET_KEEPER,
	SOCKET_GUEST,
	SOCKET_PROXY,
	SOCKET_DISPLAY, /* From here on, only with a screen. */
	SOCKET_PAGE,
	SOCKET_COUNT,
};

struct session {
	const char *id;
	struct identity identity;
	struct cgroup cgroup_parent;
	struct quota quota;
	struct stack stack;
	struct gpu gpu;
	struct shares shares;
	bool background; /* It is to have a low CPU weight; once started, it has one. */

	int listeners[SOCKET_COUNT]; /* The keeper takes its own from here. */
	struct cgroup cgroup;
	struct relay *guest_relay;
	struct sandbox sandbox;
	struct network *network;
	struct supervisor *proxy;
	struct supervisor *display;

	/* See pause.h. */
	bool is_paused, is_held;
	uint64_t paused_at_ms, frozen_at_ms;
	struct process stopper;
};

/* Takes over the descriptors of handoff.h, all but the first connection. */
void session_init(struct session *session, const char *id, struct identity identity);

/* Builds it, on session->stack and within session->quota. After a failure session_finish removes
 * what there is. */
int session_start(struct session *session, bool has_screen, struct fault *fault);

/* Returns when nothing is left. If that fails, the directory stays for the launcher to sweep. */
int session_finish(struct session *session);
