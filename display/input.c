#include "display/input.h"

#include "common/own.h"
#include "common/text.h"

static const struct {
	const char *method;
	const struct action_type *type;
} actions[] = {
	{ "mouse.move", &action_mouse_move },
	{ "mouse.position", &action_mouse_move },
	{ "mouse.click", &action_mouse_click },
	{ "mouse.down", &action_mouse_down },
	{ "mouse.up", &action_mouse_up },
	{ "mouse.drag", &action_mouse_drag },
	{ "mouse.scroll", &action_mouse_scroll },
	{ "keyboard.type", &action_keyboard_type },
	{ "keyboard.press", &action_keyboard_press },
	{ "keyboard.down", &action_keyboard_down },
	{ "keyboard.up", &action_keyboard_up },
	{ "clipboard.get", &action_clipboard_get },
	{ "clipboard.set", &action_clipboard_set },
	{ "window.list", &action_window_list },
	{ "window.focus", &action_window_focus },
	{ "window.close", &action_window_close },
};

struct job {
	STAILQ_ENTRY(job) next;
	const struct action_type *type;
	struct peer_call *call; /* NULL once it has been interrupted. */
	bool only_looks;

	/* In place of a call. */
	input_end_fn *on_end;
	void *context;
};

struct input {
	struct xlink *link;
	struct xlink_listener listener;
	struct devices devices;
	struct ping *ping;

	STAILQ_HEAD(, job) queue;
	size_t queue_length;

	/* These are about the first job. Its action has no state until it has started. */
	struct action action;
	struct timer *timer;
	bool link_was_lost;
};

static const struct action_type *find_type(const char *method, struct fault *fault)
{
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++)
		if (text_equal(method, actions[i].method))
			return actions[i].type;

	fault_format(fault, FAULT_UNKNOWN_METHOD, "There is no method \"%.100s\" here.", method);
	return NULL;
}

static bool only_looks(const char *method)
{
	return text_equal(method, "mouse.position") || text_equal(method, "clipboard.get") ||
	       text_equal(method, "window.list");
}

static void finish_action(const struct action_type *type, struct action *action)
{
	if (action->state && type->finish)
		type->finish(action);
	free(take_ptr(&action->state));
	json_decref(take_ptr(&action->result));
}

static void end_job(struct input *input, const struct fault *fault)
{
	AUTO_FREE struct job *job = STAILQ_FIRST(&input->queue);
	struct action *action = &input->action;

	if (job->call && fault)
		peer_fail_with(job->call, fault);
	else if (job->call)
		peer_reply(job->call, take_ptr(&action->result));

	finish_action(job->type, action);
	ping_cancel(input->ping);

	/* From the loop, so that a screenshot need not wait for the whole queue. */
	STAILQ_REMOVE_HEAD(&input->queue, next);
	if (--input->queue_length > 0)
		timer_start(input->timer, 0);
	else
		timer_stop(input->timer);

	if (job->on_end)
		job->on_end(fault, job->context);
}

static int start_action(struct input *input, const struct job *job, struct fault *fault)
{
	input->action.state = must_alloc(job->type->state_size);
	input->action.is_synced = false;
	input->link_was_lost = false;
	input->action.context = job->context;
	return job->type->start(&input->action, job->call ? job->call->params : NULL, fault);
}

static int step_action(struct input *input, const struct job *job, struct fault *fault)
{
	/* Nothing else could stop an action of minutes whose caller has gone. */
	if (job->call && !peer_is_open(job->call->peer))
		return fault_set(fault, FAULT_INTERNAL, "The caller has gone.");
	return job->type->step(&input->action, fault);
}

/* status is how the action ended. */
static int conclude(struct input *input, int status)
{
	if (status == -EPROTO || (status < 0 && devices_release_all(&input->devices) < 0))
		return -EPROTO;
	if (status == ACTION_DONE && input->action.is_synced)
		return status;
	return xlink_sync(input->link) < 0 ? -EPROTO : status;
}

static void advance(struct input *input)
{
	const struct job *job = STAILQ_FIRST(&input->queue);
	struct fault fault;

	xlink_enter(input->link);
	int r = job->call || job->on_end
			? 0
			: fault_set(&fault, FAULT_HUMAN_IN_CONTROL, "It was interrupted.");
	if (r == 0 && !input->action.state)
		r = start_action(input, job, &fault);
	if (r == 0)
		r = step_action(input, job, &fault);

	/* Before leaving, which may already find the answer to a ping, and cut the wait short. */
	if (r == ACTION_WAITING)
		timer_start(input->timer, input->action.wait_ms);
	else
		r = conclude(input, r);

	r = xlink_leave(input->link, r, &fault);
	if (r != ACTION_WAITING)
		end_job(input, r < 0 ? &fault : NULL);
}

static void on_link_ready(const struct fault *fault, void *context)
{
	if (fault)
		end_job(context, fault);
	else
		advance(context);
}

static void on_turn(void *context)
{
	struct input *input = context;
	struct fault fault;

	if (!input->action.state) {
		xlink_need(input->link, on_link_ready, input);
	} else if (!input->link_was_lost) {
		advance(input);
	} else {
		fault_format(&fault, FAULT_INTERNAL,
			     "The session's X server was lost part way through the action.");
		end_job(input, &fault);
	}
}

static void on_news(void *context)
{
	struct input *input = context;

	timer_start(input->timer, 0);
}

static int on_open(void *context)
{
	struct input *input = context;

	return devices_open(&input->devices);
}

static void on_close(void *context)
{
	struct input *input = context;

	input->link_was_lost = true;
	if (input->action.state)
		timer_start(input->timer, 0);
}

int input_check(struct input *input, const char *method, json_t *params, struct fault *fault)
{
	const struct action_type *type = find_type(method, fault);
	if (!type)
		return -EINVAL;

	/* A copy, since starting reads the layout again and a running action relies on its own. */
	struct devices devices = input->devices;
	struct action action = { .devices = &devices, .state = must_alloc(type->state_size) };

	xlink_enter(input->link);
	int r = xlink_leave(input->link, type->start(&action, params, fault), fault);
	finish_action(type, &action);
	return r;
}

void input_submit(struct input *input, const char *method, struct peer_call *call)
{
	struct fault fault;
	const struct action_type *type = find_type(method, &fault);

	if (!type) {
		peer_fail_with(call, &fault);
		return;
	}
	if (input->queue_length >= INPUT_QUEUE_MAX) {
		peer_fail(call, FAULT_CAPACITY,
			  "%d calls of input are already waiting; let them finish first.",
			  INPUT_QUEUE_MAX);
		return;
	}

	struct job *job = must_alloc(sizeof(*job));
	*job = (struct job){ .type = type, .call = call, .only_looks = only_looks(method) };
	STAILQ_INSERT_TAIL(&input->queue, job, next);
	if (input->queue_length++ == 0)
		on_turn(input);
}

void input_run(struct input *input, const struct action_type *type, input_end_fn *on_end,
	       void *context)
{
	struct job *job = must_alloc(sizeof(*job));

	*job = (struct job){ .type = type, .on_end = on_end, .context = context };
	STAILQ_INSERT_TAIL(&input->queue, job, next);
	if (input->queue_length++ == 0)
		timer_start(input->timer, 0);
}

/* The jobs stay until their turn, since the first may be waiting for the link. */
void input_interrupt(struct input *input)
{
	struct job *job;

	STAILQ_FOREACH(job, &input->queue, next)
	{
		if (!job->call || job->only_looks)
			continue;

		bool is_running = job == STAILQ_FIRST(&input->queue) && input->action.state;
		peer_fail(take_ptr(&job->call), FAULT_HUMAN_IN_CONTROL,
			  "A person took control %s; wait until they hand it back.",
			  is_running ? "part way through the action" : "before the action began");
		if (is_running)
			timer_start(input->timer, 0);
	}
}

const struct selection *input_selection(const struct input *input)
{
	return input->action.selection;
}

struct input *input_new(struct xlink *link)
{
	struct input *input = must_alloc(sizeof(*input));

	input->link = link;
	input->devices.link = link;
	input->ping = ping_new(link, on_news, input);
	input->action = (struct action){
		.devices = &input->devices,
		.ping = input->ping,
		.selection = selection_new(link, on_news, input),
	};
	input->timer = timer_new(on_turn, input);
	STAILQ_INIT(&input->queue);

	input->listener = (struct xlink_listener){
		.on_open = on_open,
		.on_close = on_close,
		.context = input,
	};
	xlink_listen(link, &input->listener);
	return input;
}
