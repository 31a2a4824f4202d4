/*
 * One socket of a byte relay, on the loop. Its two directions end separately. It holds whatever it
 * is given, so its owner stops the source while duplex_is_behind, and that bounds it.
 */
#pragma once

#include <stddef.h>

#include "common/loop.h"

struct duplex;

/* These are called only from the loop. Only on_done may free the duplex. */
struct duplex_handler {
	/* A size of 0 comes once, at the end of the input, whether that was orderly or not. */
	void (*on_data)(void *context, const uint8_t *data, size_t size);

	/* It is no longer behind. */
	loop_fn *on_drained;

	/* Both directions have ended. It has to be freed now. */
	loop_fn *on_done;
};

/* Takes fd, a connected stream socket. Returns NULL if that cannot be watched. */
struct duplex *duplex_new(int fd, const struct duplex_handler *handler, void *context);
void duplex_free(struct duplex *duplex);

/*
 * A size of 0 ends the output, once the rest has gone. What cannot be delivered any more is
 * dropped, while the input goes on: a server may answer and leave without reading everything.
 */
void duplex_write(struct duplex *duplex, const void *data, size_t size);
bool duplex_is_behind(const struct duplex *duplex);
size_t duplex_unsent_size(const struct duplex *duplex);

/* Stops reading, or goes on. */
void duplex_pause(struct duplex *duplex, bool paused);

/* Reads no more, and is done once the output has gone. */
void duplex_close(struct duplex *duplex);

/* The same, but what has not gone yet is dropped. */
void duplex_abort(struct duplex *duplex);
