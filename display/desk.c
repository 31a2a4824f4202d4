#include "display/desk.h"

#include <pthread.h>
#include <string.h>
#include <sys/param.h>

#include "common/own.h"
#include "common/text.h"

#define LEAVING_QUEUE_MAX (8 * DESK_QUEUE_MAX)

/* Holds the lock to the end of the block. */
#define LOCK(desk) __attribute__((cleanup(unlock), unused)) struct desk *locked_ = lock(desk)

struct desk {
	loop_fn *on_events;
	loop_fn *on_change;
	void *context;

	pthread_mutex_t mutex;
	LIST_HEAD(, desk_guest) guests;
	uint64_t last_id;
	char *holder;
	uint64_t term;

	struct buffer events;
	size_t cost;
	struct buffer copy;
};

static struct desk *lock(struct desk *desk)
{
	pthread_mutex_lock(&desk->mutex);
	return desk;
}

static void unlock(struct desk **desk)
{
	pthread_mutex_unlock(&(*desk)->mutex);
}

static bool admits(const struct desk *desk, const struct desk_guest *guest)
{
	return desk->holder ? text_equal(desk->holder, guest->identity) : guest->may_act;
}

static size_t count(const struct desk *desk)
{
	return desk->events.size / sizeof(struct desk_event);
}

static bool enqueue(struct desk *desk, const struct desk_event *event)
{
	if (buffer_append(&desk->events, event, sizeof(*event)) < 0)
		return false;

	desk->cost += desk_event_cost(event);
	if (count(desk) == 1)
		desk->on_events(desk->context);
	return true;
}

static struct desk_event dequeue(struct desk *desk)
{
	struct desk_event event;

	memcpy(&event, desk->events.data, sizeof(event));
	buffer_consume(&desk->events, sizeof(event));
	desk->cost -= desk_event_cost(&event);
	return event;
}

static void drop_events(struct desk *desk)
{
	while (count(desk) > 0) {
		struct desk_event event = dequeue(desk);

		buffer_finish(&event.text);
	}
}

static void tell_guests(struct desk *desk)
{
	if (!LIST_EMPTY(&desk->guests))
		desk->on_change(desk->context);
}

void desk_join(struct desk *desk, struct desk_guest *guest)
{
	LOCK(desk);

	guest->id = ++desk->last_id;
	LIST_INSERT_HEAD(&desk->guests, guest, next);
}

void desk_leave(struct desk *desk, struct desk_guest *guest)
{
	LOCK(desk);

	LIST_REMOVE(guest, next);
	if (guest->has_given)
		enqueue(desk, &(struct desk_event){ .kind = DESK_LEAVE, .guest = guest->id });
}

bool desk_admits(struct desk *desk, const struct desk_guest *guest)
{
	LOCK(desk);

	return admits(desk, guest);
}

bool desk_give(struct desk *desk, struct desk_guest *guest, struct desk_event *event,
	       bool is_leaving)
{
	LOCK(desk);

	if (!admits(desk, guest)) {
		buffer_finish(&event->text);
		return true;
	}
	if (desk->cost >= (is_leaving ? LEAVING_QUEUE_MAX : DESK_QUEUE_MAX))
		return false;

	event->guest = guest->id;
	guest->has_given = true;
	return enqueue(desk, event);
}

bool desk_is_draining(struct desk *desk, const struct desk_guest *guest)
{
	LOCK(desk);

	return guest->is_draining;
}

void desk_set_drained(struct desk *desk, struct desk_guest *guest)
{
	LOCK(desk);

	guest->is_draining = false;
}

bool desk_take_news(struct desk *desk, struct desk_guest *guest)
{
	LOCK(desk);
	bool has_news = guest->has_news;

	guest->has_news = false;
	return has_news;
}

bool desk_read_copy(struct desk *desk, const struct desk_guest *guest, struct buffer *out)
{
	LOCK(desk);

	return guest->has_copy && buffer_append(out, desk->copy.data, desk->copy.size) == 0;
}

void desk_set_holder(struct desk *desk, const char *holder, bool drops_events)
{
	LOCK(desk);
	struct desk_guest *guest;

	free(desk->holder);
	desk->holder = holder ? must_strdup(holder) : NULL;
	desk->term++;
	if (drops_events)
		drop_events(desk);

	LIST_FOREACH(guest, &desk->guests, next) {
		guest->is_draining = false;
		if (!admits(desk, guest))
			guest->has_copy = guest->has_news = false;
	}
	tell_guests(desk);
}

size_t desk_count(struct desk *desk)
{
	LOCK(desk);

	return count(desk);
}

size_t desk_take(struct desk *desk, struct desk_event *ret_events, size_t room)
{
	LOCK(desk);
	bool was_full = desk->cost >= DESK_QUEUE_MAX;
	size_t taken = MIN(room, count(desk));

	for (size_t i = 0; i < taken; i++)
		ret_events[i] = dequeue(desk);
	if (was_full)
		tell_guests(desk);
	return taken;
}

void desk_start_drain(struct desk *desk)
{
	LOCK(desk);
	struct desk_guest *guest;

	LIST_FOREACH(guest, &desk->guests, next)
		guest->is_draining = admits(desk, guest);
	tell_guests(desk);
}

bool desk_is_drained(struct desk *desk)
{
	LOCK(desk);
	struct desk_guest *guest;

	LIST_FOREACH(guest, &desk->guests, next)
		if (guest->is_draining)
			return false;
	return true;
}

uint64_t desk_term(struct desk *desk)
{
	LOCK(desk);
	struct desk_guest *guest;

	LIST_FOREACH(guest, &desk->guests, next)
		if (admits(desk, guest))
			return desk->term;
	return 0;
}

void desk_publish(struct desk *desk, uint64_t term, uint64_t origin, const char *text, size_t size)
{
	LOCK(desk);
	struct desk_guest *guest;

	if (term != desk->term)
		return;

	buffer_finish(&desk->copy);
	bool is_kept = size > 0 && buffer_append(&desk->copy, text, size) == 0;

	LIST_FOREACH(guest, &desk->guests, next)
		guest->has_copy = guest->has_news =
			is_kept && admits(desk, guest) && guest->id != origin;
	tell_guests(desk);
}

struct desk *desk_new(loop_fn *on_events, loop_fn *on_change, void *context)
{
	struct desk *desk = must_alloc(sizeof(*desk));

	desk->on_events = on_events;
	desk->on_change = on_change;
	desk->context = context;
	desk->term = 1;
	pthread_mutex_init(&desk->mutex, NULL);
	return desk;
}

void desk_free(struct desk *desk)
{
	if (!desk)
		return;
	drop_events(desk);
	buffer_finish(&desk->events);
	buffer_finish(&desk->copy);
	free(desk->holder);
	pthread_mutex_destroy(&desk->mutex);
	free(desk);
}
