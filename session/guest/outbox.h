/* The events that this process has raised, held until a manager fetches them. */
#pragma once

#include "common/peer.h"

/* Past this the oldest goes. */
#define OUTBOX_EVENTS_MAX 64

/* Takes fields, an object. manager/collector.c declares the types and fields that it lets by. */
void outbox_raise(const char *type, json_t *fields);

/* The manager's method events.take, which answers once there is an event. */
void outbox_on_take(struct peer_call *call, void *context);
