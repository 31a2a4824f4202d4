/*
 * Lets remote CDP clients share Chromium's one pipe. Each gets a session on the browser, which it
 * sees as the connection itself, and can use only that and the sessions beneath it.
 */
#pragma once

#include "session/page/cdp.h"

/* Of one client: calls that have no answer yet, and sessions. */
#define MUX_CALLS_MAX 65536
#define MUX_SESSIONS_MAX 4096

struct mux_client;

/* None of these may call mux_leave. */
struct mux_handler {
	/* From now on it may send. */
	void (*on_joined)(void *context);

	/* The message includes its NUL. */
	void (*on_message)(void *context, const struct buffer *message);

	/* It cannot go on, and should leave. */
	void (*on_broken)(void *context);
};

struct mux_client *mux_join(struct cdp *cdp, const struct mux_handler *handler, void *context);

/* Chromium then undoes what the client had set, and resumes what it had paused. Accepts NULL. */
void mux_leave(struct mux_client *client);

/* A message from the client, as a split_fn gets it. */
void mux_send(struct mux_client *client, const char *text, size_t size, bool is_whole);

/* Fits struct cdp_tap. */
bool mux_take(const char *text, size_t size);

/* Passes an event to the sessions that have asked to hear of downloads. */
void mux_announce_download(const char *method, const json_t *params);

/* The browser has gone, and every client has left. */
void mux_reset(void);
