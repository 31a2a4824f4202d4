/*
 * What the VNC thread and the main thread share about input: who may give it, the events that wait
 * to be carried out, and the text last copied in the session. This is the one place that decides
 * who may. Either thread may call in, and the lock is never held across anything that can wait.
 */
#pragma once

#include <stdbool.h>
#include <sys/queue.h>

#include "common/buffer.h"
#include "common/limits.h"
#include "common/loop.h"

/* Past this many bytes of events and their text, viewers are not read. */
#define DESK_QUEUE_MAX (256 * KIB)

enum desk_event_kind {
	DESK_KEY,
	DESK_POINTER,
	DESK_CLIPBOARD,
	DESK_LEAVE,
};

struct desk_event {
	enum desk_event_kind kind;
	uint64_t guest; /* The id of the one that it came from. */

	uint32_t keysym;
	bool is_down;

	uint8_t buttons;
	uint16_t x;
	uint16_t y;

	struct buffer text; /* Valid UTF-8. It belongs to whoever has the event. */
};

/* A viewer, as the desk knows it. Its owner sets the first two, and leaves the rest alone. */
struct desk_guest {
	char *identity;
	bool may_act;

	uint64_t id;
	bool has_given;
	bool is_draining;
	bool has_copy; /* The last copy was made while it could give input, and it still can. */
	bool has_news; /* It has not been told of that copy. */
	LIST_ENTRY(desk_guest) next;
};

struct desk;

/* on_events runs on the VNC thread when there is work for the main one, on_change the reverse. */
struct desk *desk_new(loop_fn *on_events, loop_fn *on_change, void *context);
void desk_free(struct desk *desk); /* Every guest must have left. */

static inline size_t desk_event_cost(const struct desk_event *event)
{
	return sizeof(*event) + event->text.size;
}

/* For viewers. */

void desk_join(struct desk *desk, struct desk_guest *guest);

/* Whatever it holds down comes up after its last event. */
void desk_leave(struct desk *desk, struct desk_guest *guest);

bool desk_admits(struct desk *desk, const struct desk_guest *guest);

/*
 * Takes the event, which it drops unless the guest may give input. Returns false and leaves the
 * event if there is no room. A guest that is leaving cannot wait, and gets some more room.
 */
bool desk_give(struct desk *desk, struct desk_guest *guest, struct desk_event *event,
	       bool is_leaving);

/* Whether the main thread waits to hear that all that this guest has sent is on the desk. */
bool desk_is_draining(struct desk *desk, const struct desk_guest *guest);
void desk_set_drained(struct desk *desk, struct desk_guest *guest);

/* True once for each copy that the guest is to be told of. */
bool desk_take_news(struct desk *desk, struct desk_guest *guest);

/* Appends the last copy to out. False if it is not for this guest. */
bool desk_read_copy(struct desk *desk, const struct desk_guest *guest, struct buffer *out);

/* For the main thread. */

/* holder is NULL for nobody. */
void desk_set_holder(struct desk *desk, const char *holder, bool drops_events);

size_t desk_count(struct desk *desk);

/* Moves the first events, at most `room`, to ret_events, and returns how many. */
size_t desk_take(struct desk *desk, struct desk_event *ret_events, size_t room);

/* Asks those that may give input to hand in all that they have sent. */
void desk_start_drain(struct desk *desk);
bool desk_is_drained(struct desk *desk);

/* Returns a number that changes with the holder, or 0 if no guest may be told of a copy. */
uint64_t desk_term(struct desk *desk);

/* Offers text to all who may give input but `origin`, a guest's id, unless the term is over. */
void desk_publish(struct desk *desk, uint64_t term, uint64_t origin, const char *text, size_t size);
