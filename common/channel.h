/*
 * Frames on a Unix stream socket, each with its length in front and at most one descriptor. A
 * channel has no callbacks: its owner says when to read and when to write.
 */
#pragma once

#include <stdbool.h>
#include <sys/queue.h>

#include "common/buffer.h"
#include "common/frame.h"
#include "common/limits.h"

/* A full message of the API, and room for the fields that the manager adds. */
#define CHANNEL_FRAME_MAX (MESSAGE_MAX + 64 * KIB)
#define CHANNEL_QUEUE_MAX (4 * CHANNEL_FRAME_MAX)
#define CHANNEL_FDS_MAX 4

struct channel {
	int fd;
	size_t frame_max;
	bool accepts_fds;

	struct buffer input;
	int input_fds[CHANNEL_FDS_MAX];
	size_t input_fd_count;

	STAILQ_HEAD(, channel_output) output;
	size_t output_size;
};

/* Takes fd. */
void channel_init(struct channel *channel, int fd, size_t frame_max, bool accepts_fds);

/* Closes the socket and drops whatever was not sent. May be repeated. */
void channel_finish(struct channel *channel);

/* Reads once. Returns 0 also when there was nothing to read, and -EPIPE at the end. */
int channel_read(struct channel *channel);

/* Returns 1 with a frame that is valid until the next read, 0 if there is none yet, or an error. */
int channel_next(struct channel *channel, struct frame *ret);

/* Returns the oldest descriptor received, which the caller then owns, or -1. */
int channel_take_fd(struct channel *channel);

/*
 * Sends what it can at once and queues a copy of the rest. Takes fd, which may be -1. After
 * -EMSGSIZE or -ENOBUFS nothing was sent and the channel is still good.
 */
int channel_send(struct channel *channel, const json_t *json, const void *tail, size_t tail_size,
		 int fd);

/* Sends as much of the queue as the socket takes. */
int channel_flush(struct channel *channel);
