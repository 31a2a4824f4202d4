/*
 * One VNC viewer: its socket, and the libvncserver client that speaks for us. Nothing here blocks.
 * After an error from any function the viewer is only to be freed.
 */
#pragma once

#include <poll.h>
#include <rfb/rfb.h>
#include <stdbool.h>

#include "display/seat.h"

#include "display/tight.h"

/* How long a viewer may take over its handshake, or take none of the bytes that wait for it. */
#define VIEWER_PATIENCE_MS 15000

struct viewer;

/* Takes fd, a stream socket, and seat. */
int viewer_new(rfbScreenInfoPtr screen, int fd, struct seat *seat, uint64_t now_ms,
	       struct viewer **ret);
void viewer_free(struct viewer *viewer);

/* What to wait for before the next viewer_exchange, and until when: UINT64_MAX for no limit. */
struct pollfd viewer_poll(const struct viewer *viewer);
uint64_t viewer_deadline_ms(const struct viewer *viewer);

/* When one that has had its ration is due another viewer_exchange, or UINT64_MAX. */
uint64_t viewer_rest_end_ms(const struct viewer *viewer);

/* Sends what it can, and deals with a bounded amount of what the viewer has sent. */
int viewer_exchange(struct viewer *viewer, uint64_t now_ms);

/* Whether it has asked for an update, has taken all of the last one, and is not resting. */
bool viewer_is_waiting(const struct viewer *viewer);

/* If it is waiting, sends it whatever has been marked as modified on the screen. */
int viewer_update(struct viewer *viewer, struct tight *tight, size_t audience_size,
		  uint64_t now_ms);

/* To be called after rfbNewFramebuffer. Fails for a viewer that cannot be told a new size. */
int viewer_follow_resize(struct viewer *viewer);
