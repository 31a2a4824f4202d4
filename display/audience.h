/* All the VNC viewers, and the libvncserver screen that they share. For one thread only. */
#pragma once

#include <poll.h>

#include "display/canvas.h"
#include "display/seat.h"

#define AUDIENCE_MAX 32

struct audience;

/* Borrows canvas, which is not empty. Returns NULL with no memory. */
struct audience *audience_new(const struct canvas *canvas);
void audience_free(struct audience *audience);

/* Takes fd, a stream socket, and seat. There must be room. */
int audience_add(struct audience *audience, int fd, struct seat *seat, uint64_t now_ms);
size_t audience_size(const struct audience *audience);

/* To be called after each change of the canvas, before anything else. */
void audience_follow_canvas(struct audience *audience);

/*
 * Fills in audience_size entries of ret_fds with what to wait for, and returns the time at which to
 * stop waiting, or UINT64_MAX.
 */
uint64_t audience_poll(const struct audience *audience, struct pollfd *ret_fds);

/* Reads and writes without blocking. Drops the viewers that have left, stalled or sent garbage. */
void audience_exchange(struct audience *audience, uint64_t now_ms);

/* Whether any viewer is ready for an update. */
bool audience_is_waiting(const struct audience *audience);

/* Sends those that are ready whatever they have not seen. */
void audience_update(struct audience *audience, uint64_t now_ms);
