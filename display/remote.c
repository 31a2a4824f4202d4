/*
 * A takeover counts at once. A release is a job in the input queue, ahead of whatever the agent
 * sends next: it comes by another way than the person's last keys, and may have overtaken them. So
 * it first has their sockets read to the end, and carries out what was there.
 */
#include "display/remote.h"

#include <sys/eventfd.h>
#include <sys/param.h>

#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "display/mirror.h"

/* How long a holder that keeps sending can put off its release, and how often that is looked at. */
#define DRAIN_TIMEOUT_MS 5000
#define DRAIN_RETRY_MS 5

/* An empty socket does not show what the manager has yet to relay. A pause this long does. */
#define DRAIN_QUIET_MS 100

struct remote {
	struct peer *keeper;
	uint64_t reported_until_ms;

	struct input *input;
	struct desk *desk;
	struct hands hands;
	bool is_queued;

	int events_fd;
	struct watch *events_watch;
	loop_fn *wake;
	void *wake_context;

	char *holder;	  /* As the manager last said. */
	bool is_draining; /* The desk still has the one before. */
};

struct handover {
	struct remote *remote;
	struct peer_call *call; /* NULL if nobody waits. */
	bool drains;
	uint64_t give_up_at_ms;
	uint64_t quiet_at_ms; /* 0 while the holder's sockets are being read to the end. */
	size_t events_left;   /* Of the last holder's, once no more are let in. */
};

/* For `idle_s`. Of all that a viewer sends, only input that it may give comes this far. */
static void report_input(struct remote *remote)
{
	uint64_t now_ms = loop_now_ms();

	if (now_ms < remote->reported_until_ms)
		return;
	remote->reported_until_ms = now_ms + INPUT_REPORT_MS;
	peer_notify(remote->keeper, "viewer.input", NULL);
}

static size_t fill_hands(struct remote *remote, size_t room)
{
	struct hands *hands = &remote->hands;

	hands->count = desk_take(remote->desk, hands->events, MIN(room, HANDS_BATCH_MAX));
	if (hands->count > 0)
		report_input(remote);
	return hands->count;
}

static int play_start(struct action *action, const json_t *params, struct fault *fault)
{
	(void)params;
	(void)fault;
	fill_hands(action->context, SIZE_MAX);
	return 0;
}

static int play_step(struct action *action, struct fault *fault)
{
	struct remote *remote = action->context;

	(void)fault;
	return hands_step(&remote->hands, action);
}

static void queue_events(struct remote *remote);

static void on_played(const struct fault *fault, void *context)
{
	struct remote *remote = context;

	/* Input for an X server that is gone must not turn up on the next. */
	hands_stop(&remote->hands);
	while (fault && fill_hands(remote, SIZE_MAX) > 0)
		hands_stop(&remote->hands);

	remote->is_queued = false;
	queue_events(remote);
}

/* A batch at a time, so that calls get their turn. */
static void queue_events(struct remote *remote)
{
	static const struct action_type type = { 1, play_start, play_step, NULL };

	if (remote->is_queued || desk_count(remote->desk) == 0)
		return;
	remote->is_queued = true;
	input_run(remote->input, &type, on_played, remote);
}

static void end_drain(struct handover *handover)
{
	struct remote *remote = handover->remote;

	desk_set_holder(remote->desk, remote->holder, false);
	handover->events_left = desk_count(remote->desk);
	handover->drains = remote->is_draining = false;
}

static int handover_start(struct action *action, const json_t *params, struct fault *fault)
{
	struct handover *handover = action->context;

	(void)params;
	(void)fault;
	handover->give_up_at_ms = loop_now_ms() + DRAIN_TIMEOUT_MS;
	handover->quiet_at_ms = loop_now_ms() + DRAIN_QUIET_MS;
	return 0;
}

static bool is_drained(struct handover *handover)
{
	struct desk *desk = handover->remote->desk;
	uint64_t now_ms = loop_now_ms();

	if (now_ms >= handover->give_up_at_ms || desk_term(desk) == 0)
		return true;
	if (handover->quiet_at_ms > 0 && now_ms >= handover->quiet_at_ms) {
		handover->quiet_at_ms = 0;
		desk_start_drain(desk);
	}

	bool is_read = desk_is_drained(desk);
	if (desk_count(desk) > 0)
		handover->quiet_at_ms = now_ms + DRAIN_QUIET_MS;
	return is_read && handover->quiet_at_ms == 0;
}

static int handover_step(struct action *action, struct fault *fault)
{
	struct handover *handover = action->context;
	struct remote *remote = handover->remote;

	(void)fault;
	int r = hands_step(&remote->hands, action);
	if (r != ACTION_DONE)
		return r;

	if (handover->drains && is_drained(handover))
		end_drain(handover);
	if (handover->drains)
		return action_wait(action, fill_hands(remote, SIZE_MAX) > 0 ? 0 : DRAIN_RETRY_MS);

	handover->events_left -= fill_hands(remote, handover->events_left);
	if (!hands_are_idle(&remote->hands))
		return action_wait(action, 0);
	return hands_let_go(&remote->hands, action->devices);
}

/* A fault means that there is no X server, and the next connection starts with nothing held. */
static void on_handed_over(const struct fault *fault, void *context)
{
	AUTO_FREE struct handover *handover = context;

	(void)fault;
	hands_stop(&handover->remote->hands);
	if (handover->drains)
		end_drain(handover);
	if (handover->call)
		peer_reply(handover->call, NULL);
}

static void hand_over(struct remote *remote, const char *holder, struct peer_call *call)
{
	static const struct action_type type = { 1, handover_start, handover_step, NULL };
	struct handover *handover = must_alloc(sizeof(*handover));

	*handover = (struct handover){
		.remote = remote,
		.call = call,
		.drains = remote->holder && !remote->is_draining,
	};
	remote->is_draining |= handover->drains;
	free(remote->holder);
	remote->holder = holder ? must_strdup(holder) : NULL;

	if (holder)
		input_interrupt(remote->input);
	if (holder && !remote->is_draining) {
		desk_set_holder(remote->desk, holder, true);
		hands_stop(&remote->hands);
	}
	input_run(remote->input, &type, on_handed_over, handover);
}

void remote_set_control(struct remote *remote, struct peer_call *call)
{
	const char *holder = field_text(call->params, "holder");

	if (text_equal(holder, remote->holder))
		peer_reply(call, NULL);
	else
		hand_over(remote, holder, call);
}

struct seat *remote_seat(struct remote *remote, const json_t *params)
{
	const char *holder = field_text(params, "holder");

	/* A worker that has been restarted learns of the holder here. */
	if ((holder || remote->holder) && !text_equal(holder, remote->holder))
		hand_over(remote, holder, NULL);
	return seat_new(remote->desk, field_text(params, "identity") ?: "",
			field_is_true(params, "may_act"));
}

static void on_events_ready(void *context, int events)
{
	struct remote *remote = context;
	eventfd_t count;

	(void)events;
	if (eventfd_read(remote->events_fd, &count) == 0)
		queue_events(remote);
}

static void on_desk_events(void *context)
{
	struct remote *remote = context;

	eventfd_write(remote->events_fd, 1);
}

static void on_desk_change(void *context)
{
	struct remote *remote = context;

	remote->wake(remote->wake_context);
}

void remote_set_waker(struct remote *remote, loop_fn *wake, void *context)
{
	remote->wake = wake;
	remote->wake_context = context;
}

int remote_new(struct peer *keeper, struct xlink *link, struct input *input, struct remote **ret)
{
	AUTO_FREE struct remote *remote = must_alloc(sizeof(*remote));
	AUTO_CLOSE int events_fd = eventfd(0, EFD_CLOEXEC);

	if (events_fd < 0)
		return -errno;
	remote->events_watch = watch_new(events_fd, WATCH_READ, on_events_ready, remote);
	if (!remote->events_watch)
		return -ENOMEM;

	remote->keeper = keeper;
	remote->input = input;
	remote->events_fd = take_fd(&events_fd);
	remote->desk = desk_new(on_desk_events, on_desk_change, remote);
	mirror_start(link, remote->desk, input_selection(input), &remote->hands);
	*ret = take_ptr(&remote);
	return 0;
}
