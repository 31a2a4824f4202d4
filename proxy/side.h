/*
 * One socket of a connection, with its buffers. A call that cannot go on notes what it waits for,
 * and side_wait then watches for exactly that. So a side whose bytes have nowhere to go is not
 * read.
 */
#pragma once

#include "common/buffer.h"
#include "common/loop.h"
#include "proxy/tls.h"

struct side {
	int fd; /* -1 while it is not open. */
	struct watch *watch;
	loop_fn *on_ready;
	void *context;
	bool readable; /* The loop has said so since the last read. */
	int wants;

	struct tls *tls; /* If set, input and output hold plain text, and pipes cannot be used. */
	struct buffer input;
	struct buffer output;
	uint64_t bytes_read;
	uint64_t bytes_written;

	bool ended;  /* Nothing more will be read, */
	bool broken; /* and that is because of an error. */
	bool shut;   /* Nothing more will be written. */
	bool reset;  /* A write was told so. The kernel tells once, and reads then just end. */
};

/* Takes fd, also on failure. */
int side_open(struct side *side, int fd, loop_fn *on_ready, void *context);

/*
 * Takes tls. What input holds is the start of its stream. Reading and flushing then carry the
 * handshake on, and a failure of TLS breaks the side.
 */
void side_start_tls(struct side *side, struct tls *tls);

/* May be repeated. With reset, the other end sees an error instead of an orderly end. */
void side_close(struct side *side, bool reset);

/*
 * Both read at most once for each turn of the loop, so that no connection starves the others. They
 * return 0 if they have to wait, and 1 if something came or the side has now ended. Bytes that a
 * pipe cannot take go to input.
 */
int side_read(struct side *side);
int side_read_to_pipe(struct side *side, int pipe_fd, size_t max, size_t *held);

/* Both return 1 once all is sent, 0 if they have to wait, or an error. */
int side_flush(struct side *side);
int side_flush_pipe(struct side *side, int pipe_fd, size_t *held);

/* Tells the other end that nothing more will be sent. May be repeated. */
void side_shut(struct side *side);

void side_wait(struct side *side);
