/* The main thread's side of input by VNC: it queues viewers' events, and changes the holder. */
#pragma once

#include "display/input.h"
#include "display/seat.h"

struct remote;

/* It lasts as long as the process. */
int remote_new(struct peer *keeper, struct xlink *link, struct input *input, struct remote **ret);

/* wake is called, from either thread, when the seats have something new to do. */
void remote_set_waker(struct remote *remote, loop_fn *wake, void *context);

/* Takes call, a control.set. */
void remote_set_control(struct remote *remote, struct peer_call *call);

/* Follows the holder that the params of a vnc.attach name. The caller owns the seat. */
struct seat *remote_seat(struct remote *remote, const json_t *params);
