/*
 * A viewer's keys, pointer and clipboard, on their way to the desk, and the session's clipboard on
 * its way back. It does no I/O, and is for one thread at a time.
 */
#pragma once

#include "display/desk.h"
#include "display/rfb_filter.h"

/* How long later input waits for text that a viewer has announced. */
#define SEAT_TEXT_TIMEOUT_MS 5000

struct seat;

struct seat *seat_new(struct desk *desk, const char *identity, bool may_act);
void seat_free(struct seat *seat);

/* After an error the viewer is to be closed. */
int seat_hear(struct seat *seat, const struct rfb_input *input, uint64_t now_ms);

/* Hands the desk what it has room for. To be called after each change there, and by the deadline.
 */
void seat_flush(struct seat *seat, uint64_t now_ms);
uint64_t seat_deadline_ms(const struct seat *seat);

/* While this is true the viewer is not to be read. */
bool seat_is_full(const struct seat *seat);

/* Appends the messages that are due to a viewer that is past its handshake. */
int seat_speak(struct seat *seat, struct buffer *out);

/* If the first is true, and nothing is then found unread, the second is to be called. */
bool seat_is_draining(const struct seat *seat);
void seat_set_drained(struct seat *seat);
