/*
 * The contents of one file on their way into or out of a session. They go through a socket of their
 * own to a child of the guest, so that no process holds more than a piece of them at a time.
 */
#pragma once

#include "common/transfer.h"
#include "manager/session.h"

/* A transfer ends when no byte has moved for this long. */
#define TRANSFER_STALL_S 60

enum transfer_direction {
	TRANSFER_READ,
	TRANSFER_WRITE,
};

/* These are called only from the loop, and may free the transfer. */
struct transfer_handler {
	/* The session has opened the file. Nothing is known of a head but that it was sent. */
	void (*on_open)(void *context, const struct transfer_head *head);

	/* Follows a read that got nothing, or a write that fell short. */
	void (*on_ready)(void *context);

	/* The last call. With no fault, the file is in place or all of it has been read. */
	void (*on_end)(void *context, const struct fault *fault);
};

struct transfer;

/* Takes params, those of the guest's file.read or file.write. The caller keeps handler alive. */
struct transfer *transfer_new(struct session *session, enum transfer_direction direction,
			      json_t *params, const struct transfer_handler *handler,
			      void *context);

/* A write whose bytes have not all been taken leaves the old file. No call of the handler follows.
 */
void transfer_free(struct transfer *transfer);

/* Both return how many bytes moved. Reading starts after on_open, and stops at the head's size. */
size_t transfer_read(struct transfer *transfer, void *data, size_t size);
size_t transfer_write(struct transfer *transfer, const void *data, size_t size);
