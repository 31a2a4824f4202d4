/*
 * The session's event log. It is the keeper's so that it outlasts a manager. What is in it comes
 * from the keeper itself, which checks the proxy's, or from the manager, which has checked it.
 */
#pragma once

#include "common/peer.h"

/* Borrows event, which has just been logged. */
typedef void events_fn(json_t *event, void *context);

void events_init(events_fn *on_event, void *context);
void events_finish(void);

/* Forgets all, and numbers from 1 again. Only while nobody has seen an event. */
void events_clear(void);

/* Takes event, an object with `type`. It gets a `seq`, and a `time` unless it has one. */
void events_raise(json_t *event);

/* As journal_next. */
json_t *events_next(json_int_t after);
json_int_t events_last_seq(void);

/* The manager's methods keeper.raise and keeper.events. */
void events_on_raise(struct peer_call *call, void *context);
void events_on_read(struct peer_call *call, void *context);
