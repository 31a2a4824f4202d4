/* What `forward`, `expose`, `vnc` and `mcp` share: they hold links to one session until stopped. */
#pragma once

#include "clients/cli/invocation.h"
#include "clients/cli/portspec.h"
#include "common/tcp.h"

/* Below the session's own limit, which a link that has just ended may still count against. */
#define BRIDGE_LINKS_MAX 200
#define BRIDGE_EXPOSURES_MAX 32

struct bridge_handler {
	/* A method that fails unless the session lives and may be used. By default port.list. */
	const char *probe;

	/* Whether BRIDGE_LINKS_MAX links are open has changed. */
	void (*on_full)(bool full);

	/* Optional: gets the session's notifications. */
	void (*on_notification)(const char *method, const json_t *params);
};

/* Finds the session, and checks that it lives. There is one bridge in a process. */
int bridge_init(struct invocation *invocation, const struct bridge_handler *handler);

/* In place of bridge_init and bridge_run, if the caller makes the calls. Only on_full counts. */
void bridge_attach(struct invocation *invocation, const struct bridge_handler *handler);

/* Takes fd, and links it to a port in the session. */
void bridge_connect(uint16_t port, int fd);

/* Dials target, and links it to the caller with that id. The caller keeps spec alive. */
void bridge_take_up(const struct portspec *spec, const struct tcp_target *target, const char *id);

/* Returns 0 after SIGINT or SIGTERM, and an error once the session or the manager has gone. */
int bridge_run(void);
void bridge_fail(const struct fault *fault);
