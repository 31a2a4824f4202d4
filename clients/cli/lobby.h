/* Where native VNC viewers log in, before anything of theirs reaches the manager. */
#pragma once

#include "common/tcp.h"

/* A person may be typing the password meanwhile. */
#define LOBBY_PATIENCE_S 120

/* One more takes the place of the one that has waited longest. */
#define LOBBY_GUESTS_MAX 16

struct lobby {
	const char *password; /* NULL for none. It may be changed in place at any time. */

	/* Takes the socket of a viewer that has logged in. Its next message is ClientInit. */
	void (*on_admitted)(int fd);
	void (*on_wrong_password)(void);

	struct lobby_guest *guests[LOBBY_GUESTS_MAX];
};

/* A tcp_socket_fn, whose context is the lobby. */
void lobby_enter(void *context, int fd);

/* Sends away those that are still logging in. */
void lobby_clear(struct lobby *lobby);
