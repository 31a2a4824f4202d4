/* A running process's standard input: what has been sent to it, and waits for it to read. */
#pragma once

#include "common/peer.h"

struct intake;

/* Takes fd. Returns NULL if it cannot be watched. */
struct intake *intake_new(int fd);

/* Drops what was not read, and fails the calls that wait. Accepts NULL. */
void intake_free(struct intake *intake);

/* Queues data, which may be empty. */
int intake_add(struct intake *intake, const void *data, size_t size, struct fault *fault);

/* The same for a call's tail. Takes the call, and answers it once little is left to be read. */
void intake_add_call(struct intake *intake, struct peer_call *call);

/* Closes the descriptor once the queue is empty. */
void intake_end(struct intake *intake);
