/*
 * Those who follow a process's output. A manager opens a reader under a number of its choosing, and
 * asks for the next piece whenever its client has room. One that does not ask holds its process up.
 */
#pragma once

#include "session/guest/process.h"

/* Sets capacity if the call, whose `reader` is optional, asks for one too many. */
int reader_check(const struct peer_call *call, struct fault *fault);

/* Opens that reader, if any, at the oldest output. The process must outlast its cursors. */
void reader_open(const struct peer_call *call, struct process *process);

/* Answers the readers that wait for this process's output or its end. */
void reader_serve_all(const struct process *process);

/* Closes the readers of a process that could not start. */
void reader_close_all(const struct process *process);

/* The manager's methods reader.take and reader.close, and its hanging up. */
void reader_on_take(struct peer_call *call, void *context);
void reader_on_close(struct peer_call *call, void *context);
void reader_on_hangup(struct peer *peer, void *context);
