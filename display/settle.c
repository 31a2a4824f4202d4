#include "display/settle.h"

#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "display/motion.h"
#include "display/region.h"

/* The longest gap within a CSS transition was measured at 41 ms. */
#define QUIET_MS 50

/* How long a program gets to start reacting, when nothing has changed since the action. */
#define REACTION_MS 100

/* From the browser's word that it has made a frame, until X has that frame. */
#define PRESENT_MS 15

/* A look that ends so late shows a stall, behind which frames may be waiting. */
#define STALL_MS 15

/* Something is moving already if it makes so many frames, over so long, with no such gap. */
#define AMBIENT_FRAMES 2
#define AMBIENT_SPAN_MS 80
#define AMBIENT_GAP_MS 120

/* Slower movement delays nothing, but would pass for the change that a step expects. */
#define AMBIENT_GAP_PATIENT_MS 260

/* Twice a frame, so that a program that draws without pause does not take all our time. */
#define SAMPLE_GAP_MS 8

enum goal {
	GOAL_NONE,
	GOAL_AMBIENT, /* To learn what is moving already. */
	GOAL_CHANGE,
	GOAL_QUIET,
};

struct lookout {
	LIST_ENTRY(lookout) link;
	struct settle *settle;
	const struct peer *manager;
	json_int_t id;

	/* With a region, it watches a copy of just that, so that its edges are exact. */
	struct rect region;
	struct canvas copy;

	struct motion motion;
	uint64_t started_ms;
	unsigned int new_frames; /* That mattered, since the last answer. */

	/* The call that waits. */
	enum goal goal;
	uint64_t ambient_gap_ms;
	struct peer_call *call;
	struct timer *timer;
	uint64_t asked_ms, acted_ms, deadline_ms;
	uint64_t due_ms;     /* Of the next look. */
	uint64_t stalled_ms; /* When the first stall ended, or 0. Later ones must not hold it for
				ever. */
};

struct settle {
	struct xlink *link;
	struct capture *capture;
	struct input *input;
	struct capture_observer observer;

	LIST_HEAD(, lookout) lookouts;
	size_t lookout_count;
	struct timer *sampler;
	uint64_t sampled_ms;

	/* Sees the frames that anyone fetches, to tell whether something may be moving. */
	struct motion motion;
	bool was_moving; /* When a lookout last wanted to know. */
};

struct starting {
	struct settle *settle;
	struct peer_call *call;
};

static void on_sample_link(const struct fault *fault, void *context)
{
	struct settle *settle = context;
	struct fault unreported; /* The screenshot that follows meets it again. */

	settle->sampled_ms = loop_now_ms();
	if (!fault)
		(void)capture_refresh(settle->capture, &unreported);
}

static void on_sample(void *context)
{
	struct settle *settle = context;

	xlink_need(settle->link, on_sample_link, settle);
}

static void on_damage(void *context)
{
	struct settle *settle = context;
	uint64_t since_ms = loop_now_ms() - settle->sampled_ms;

	if (settle->lookout_count > 0 && !timer_is_running(settle->sampler))
		timer_start(settle->sampler,
			    since_ms < SAMPLE_GAP_MS ? SAMPLE_GAP_MS - since_ms : 0);
}

/* What the lookout watches. A region that a resize has cut off stays as it was. */
static const struct canvas *view_of(struct lookout *lookout)
{
	const struct canvas *screen = capture_canvas(lookout->settle->capture);
	struct rect region = lookout->region;

	if (!lookout->copy.pixels)
		return screen;
	if (region.x + region.width <= screen->width && region.y + region.height <= screen->height)
		canvas_update(&lookout->copy, (struct rect){ 0, 0, region.width, region.height },
			      canvas_row(screen, region.y) + region.x, (size_t)screen->width);
	return &lookout->copy;
}

static void on_change(void *context, struct rect damage)
{
	struct settle *settle = context;
	uint64_t now_ms = loop_now_ms();
	struct lookout *lookout;

	motion_observe(&settle->motion, capture_canvas(settle->capture), damage, now_ms);

	LIST_FOREACH(lookout, &settle->lookouts, link) {
		if (!motion_observe(&lookout->motion, view_of(lookout), damage, now_ms))
			continue;
		lookout->new_frames++;
		if (lookout->goal != GOAL_NONE)
			timer_start(lookout->timer, 0);
	}
}

static json_t *changes_of(const struct lookout *lookout)
{
	struct rect rects[MOTION_RECTS_MAX];
	size_t count = motion_list_changes(&lookout->motion, rects);
	json_t *changes = json_array();

	for (const struct rect *r = rects; r < rects + count; r++)
		json_array_append_new(changes,
				      json_pack("[iiii]", lookout->region.x + r->x,
						lookout->region.y + r->y, r->width, r->height));
	return changes;
}

static void answer(struct lookout *lookout, bool reached)
{
	lookout->goal = GOAL_NONE;
	lookout->new_frames = 0;
	timer_stop(lookout->timer);
	peer_reply(take_ptr(&lookout->call),
		   json_pack("{sb so}", "reached", reached, "changed", changes_of(lookout)));
}

/* Each of these three answers, or returns when to look again if nothing changes. */

static uint64_t pursue_ambient(struct lookout *lookout, uint64_t now_ms)
{
	uint64_t still_ms =
		MAX(lookout->started_ms, lookout->motion.changed_ms) + lookout->ambient_gap_ms;

	if (now_ms >= still_ms)
		motion_init(&lookout->motion, view_of(lookout));
	else if (lookout->new_frames >= AMBIENT_FRAMES &&
		 now_ms >= lookout->started_ms + AMBIENT_SPAN_MS)
		motion_ignore_present(&lookout->motion);
	else
		return still_ms;

	lookout->settle->was_moving = now_ms < still_ms;
	answer(lookout, true);
	return 0;
}

static uint64_t pursue_change(struct lookout *lookout, uint64_t now_ms)
{
	if (lookout->motion.changed_ms != 0 || now_ms >= lookout->deadline_ms)
		answer(lookout, lookout->motion.changed_ms != 0);
	return lookout->deadline_ms;
}

/* A change ends the wait at once, since the manager then has to ask the browser again. */
static uint64_t pursue_quiet(struct lookout *lookout, uint64_t now_ms)
{
	bool can_see = xlink_connection(lookout->settle->link) != NULL;
	uint64_t quiet_ms = lookout->motion.changed_ms > lookout->acted_ms
				    ? lookout->motion.changed_ms + QUIET_MS
				    : lookout->acted_ms + REACTION_MS;

	if (lookout->stalled_ms == 0 && now_ms > lookout->due_ms + STALL_MS)
		lookout->stalled_ms = now_ms;

	quiet_ms = MAX(quiet_ms, lookout->asked_ms + PRESENT_MS);
	quiet_ms = MAX(quiet_ms, lookout->stalled_ms + QUIET_MS);
	if (lookout->new_frames > 0 || now_ms >= MIN(quiet_ms, lookout->deadline_ms))
		answer(lookout, can_see && lookout->new_frames == 0 && now_ms >= quiet_ms);
	return MIN(quiet_ms, lookout->deadline_ms);
}

static void pursue(struct lookout *lookout)
{
	uint64_t now_ms = loop_now_ms();
	uint64_t again_ms = lookout->goal == GOAL_AMBIENT  ? pursue_ambient(lookout, now_ms)
			    : lookout->goal == GOAL_CHANGE ? pursue_change(lookout, now_ms)
							   : pursue_quiet(lookout, now_ms);

	lookout->due_ms = again_ms;
	if (lookout->goal != GOAL_NONE)
		timer_start(lookout->timer, again_ms - now_ms);
}

/* Silence from X is not quiet: its news may be unread, or it may have had no time to run. */
static void on_lookout_timer(void *context)
{
	struct lookout *lookout = context;

	if (xlink_connection(lookout->settle->link) && lookout->new_frames == 0) {
		timer_stop(lookout->settle->sampler);
		on_sample(lookout->settle);
	}
	pursue(lookout);
}

static void lookout_free(struct lookout *lookout)
{
	if (lookout->call)
		answer(lookout, false);
	LIST_REMOVE(lookout, link);
	if (--lookout->settle->lookout_count == 0)
		timer_stop(lookout->settle->sampler);
	timer_free(lookout->timer);
	canvas_finish(&lookout->copy);
	free(lookout);
}

static int check_actions(struct input *input, const json_t *actions, struct fault *fault)
{
	struct fault cause;
	json_t *action;
	size_t i;

	json_array_foreach(actions, i, action) {
		const char *method = field_text(action, "method");

		if (method &&
		    input_check(input, method, json_object_get(action, "params"), &cause) < 0)
			return fault_set(fault, cause.kind, "actions[%zu] (%s): %.1500s", i, method,
					 cause.message);
	}
	return 0;
}

static int lookout_new(struct settle *settle, const struct peer_call *call, struct lookout **ret,
		       struct fault *fault)
{
	const struct canvas *screen = capture_canvas(settle->capture);
	const json_t *given = json_object_get(call->params, "region");
	AUTO_FREE struct lookout *lookout = must_alloc(sizeof(*lookout));
	struct rect shot;

	/* Steps run one at a time, and have a place that no watcher can take. */
	if (settle->lookout_count >=
	    SETTLE_LOOKOUTS_MAX + (size_t)field_exists(call->params, "actions"))
		return fault_set(fault, FAULT_CAPACITY,
				 "%d calls are already waiting for the screen.",
				 SETTLE_LOOKOUTS_MAX);
	if (check_actions(settle->input, json_object_get(call->params, "actions"), fault) < 0 ||
	    capture_refresh(settle->capture, fault) < 0 ||
	    region_parse(json_object_get(call->params, "shot_region"), screen->width,
			 screen->height, &shot, fault) < 0 ||
	    region_parse(given, screen->width, screen->height, &lookout->region, fault) < 0)
		return -EINVAL;
	if (given &&
	    canvas_resize(&lookout->copy, lookout->region.width, lookout->region.height) < 0)
		return fault_set(fault, FAULT_CAPACITY, "There is no memory to watch the region.");

	lookout->settle = settle;
	lookout->manager = call->peer;
	lookout->id = field_integer(call->params, "lookout");
	lookout->timer = timer_new(on_lookout_timer, lookout);
	lookout->started_ms = loop_now_ms();
	motion_init(&lookout->motion, view_of(lookout));
	lookout->motion.is_cropped = given != NULL;

	LIST_INSERT_HEAD(&settle->lookouts, lookout, link);
	settle->lookout_count++;

	/* The news of a change right after that refresh may have come while nobody counted. */
	on_damage(settle);
	*ret = take_ptr(&lookout);
	return 0;
}

static void on_start_link(const struct fault *link_fault, void *context)
{
	AUTO_FREE struct starting *starting = context;
	struct peer_call *call = starting->call;
	struct settle *settle = starting->settle;
	struct lookout *lookout = NULL;
	struct fault fault;

	if (!link_fault && !peer_is_open(call->peer)) {
		peer_reply(call, NULL);
		return;
	}
	if (link_fault || lookout_new(settle, call, &lookout, &fault) < 0) {
		peer_fail_with(call, link_fault ?: &fault);
		return;
	}

	/* If nothing has changed since someone last looked, nothing is moving. */
	bool is_patient = field_is_true(call->params, "patient");
	bool may_be_moving =
		settle->was_moving || lookout->started_ms - settle->motion.changed_ms <
					      (is_patient ? AMBIENT_GAP_PATIENT_MS : QUIET_MS);

	lookout->call = call;
	if (!field_is_true(call->params, "ignore_moving") || !may_be_moving) {
		answer(lookout, true);
		return;
	}
	lookout->ambient_gap_ms = is_patient ? AMBIENT_GAP_PATIENT_MS : AMBIENT_GAP_MS;
	lookout->goal = GOAL_AMBIENT;
	pursue(lookout);
}

void settle_start(struct settle *settle, struct peer_call *call)
{
	struct starting *starting = must_alloc(sizeof(*starting));

	*starting = (struct starting){ settle, call };
	xlink_need(settle->link, on_start_link, starting);
}

static struct lookout *find_lookout(struct settle *settle, const struct peer_call *call)
{
	struct lookout *lookout;

	LIST_FOREACH(lookout, &settle->lookouts, link)
		if (lookout->manager == call->peer &&
		    lookout->id == field_integer(call->params, "lookout"))
			break;
	return lookout;
}

void settle_wait(struct settle *settle, struct peer_call *call)
{
	struct lookout *lookout = find_lookout(settle, call);

	if (!lookout || lookout->call) {
		peer_fail(call, FAULT_INTERNAL, "The session's display was restarted meanwhile.");
		return;
	}
	lookout->call = call;
	lookout->goal =
		text_equal(field_text(call->params, "until"), "changed") ? GOAL_CHANGE : GOAL_QUIET;
	lookout->asked_ms = lookout->due_ms = loop_now_ms();
	lookout->stalled_ms = 0;
	lookout->acted_ms = lookout->asked_ms - (uint64_t)field_integer(call->params, "elapsed_ms");
	lookout->deadline_ms =
		lookout->acted_ms + (uint64_t)field_integer(call->params, "timeout_ms");
	on_lookout_timer(lookout);
}

void settle_end(struct settle *settle, struct peer_call *call)
{
	struct lookout *lookout = find_lookout(settle, call);

	if (lookout)
		lookout_free(lookout);
	peer_reply(call, NULL);
}

void settle_forget(struct settle *settle, const struct peer *manager)
{
	for (struct lookout *lookout = LIST_FIRST(&settle->lookouts), *next; lookout;
	     lookout = next) {
		next = LIST_NEXT(lookout, link);
		if (lookout->manager == manager)
			lookout_free(lookout);
	}
}

struct settle *settle_new(struct xlink *link, struct capture *capture, struct input *input)
{
	struct settle *settle = must_alloc(sizeof(*settle));

	settle->link = link;
	settle->capture = capture;
	settle->input = input;
	settle->sampler = timer_new(on_sample, settle);
	settle->observer = (struct capture_observer){
		.on_damage = on_damage,
		.on_change = on_change,
		.context = settle,
	};
	capture_observe(capture, &settle->observer);
	return settle;
}
