#include "display/gesture.h"

#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "common/own.h"
#include "display/xquery.h"

/* Chromium takes two presses in the same millisecond for one event that it saw twice. */
#define CLICK_GAP_MS 5
#define NS_PER_MS 1000000

/* The most that programs take for a double click: Chromium's 500 ms, and GTK's distance. */
#define DOUBLE_CLICK_MS 510
#define DOUBLE_CLICK_PIXELS 5

/* GTK 3 takes a press for the third of a triple click this long after the first of a double. */
#define GTK_DOUBLE_CLICK_MS 400
#define GTK_TRIPLE_CLICK_MS 810

/* A page gets one movement for each frame that it draws. */
#define FRAME_MS 17
#define GLIDE_FRAMES 8

/*
 * Chromium drops only where the page has agreed to it, and takes note of that at the next movement.
 * So the pointer goes on reporting its place for a while.
 */
#define REST_FRAMES 6

/* Chromium discards input until the page has handled a drop, and nothing in X says when that is. */
#define DROP_MS 100

/* After this a program or window manager that hangs is left its events, and the call goes on. */
#define ANSWER_TIMEOUT_MS 2000

#define CLASS_SIZE_MAX 512

enum touch_kind {
	TOUCH_MOVE,
	TOUCH_PRESS,
	TOUCH_RELEASE,
	TOUCH_MODIFIERS,
	TOUCH_MARK,
	TOUCH_PAUSE,
	TOUCH_TICK,
	TOUCH_AWAIT_MANAGER,
	TOUCH_AWAIT_PROGRAM,
};

struct touch {
	enum touch_kind kind;
	int number; /* A button, or milliseconds. */
	struct point point;
};

static void append(struct gesture *gesture, struct touch touch)
{
	if (gesture->error == 0)
		gesture->error = buffer_append(&gesture->touches, &touch, sizeof(touch));
}

static void add(struct gesture *gesture, enum touch_kind kind, int number)
{
	append(gesture, (struct touch){ .kind = kind, .number = number });
}

void gesture_finish(struct gesture *gesture)
{
	buffer_finish(&gesture->touches);
}

void gesture_jump(struct gesture *gesture, struct point to)
{
	append(gesture, (struct touch){ .kind = TOUCH_MOVE, .point = to });
}

/* The frame starts only once it has been read, so a busy machine slows the hand down. */
static void add_frame(struct gesture *gesture, struct point point)
{
	gesture_jump(gesture, point);
	add(gesture, TOUCH_AWAIT_MANAGER, 0);
	add(gesture, TOUCH_AWAIT_PROGRAM, 0);
	add(gesture, TOUCH_PAUSE, FRAME_MS);
}

void gesture_glide(struct gesture *gesture, const struct point *path, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		struct point from = path[i - 1];
		struct point to = path[i];
		int frames = howmany(GLIDE_FRAMES, (int)count - 1);

		for (int frame = 1; frame <= frames; frame++)
			add_frame(gesture,
				  (struct point){ from.x + (to.x - from.x) * frame / frames,
						  from.y + (to.y - from.y) * frame / frames });
	}
	for (int frame = 0; frame < REST_FRAMES; frame++)
		add_frame(gesture, path[count - 1]);
}

void gesture_begin(struct gesture *gesture)
{
	add(gesture, TOUCH_MODIFIERS, 0);
}

static bool is_chromium_at(struct xlink *link, struct point point)
{
	static const char name[] = "\0Chromium";
	xcb_connection_t *x = xlink_connection(link);
	xcb_window_t root = xlink_setup(link)->root;
	xcb_window_t window = root;

	for (int depth = 0; depth < XQUERY_DEPTH_MAX; depth++) {
		window = xquery_child_at(x, root, window, point.x, point.y);
		if (window == XCB_NONE)
			break;

		AUTO_XPROPERTY struct xproperty class =
			xproperty_read(x, window, XCB_ATOM_WM_CLASS, CLASS_SIZE_MAX);
		if (class.size > 0 && memmem(class.bytes, class.size, name, sizeof(name) - 1))
			return true;
	}
	return false;
}

/*
 * Programs count clicks by their time and place, so in general there is nothing for it but to
 * wait. Chromium 156 also wants the same modifiers on both, and has one that it does not show to
 * pages. So there every other press carries that one as a mark, and nothing waits.
 */
void gesture_separate(struct gesture *gesture, struct devices *devices, uint8_t button,
		      struct point point)
{
	const struct press *last = &devices->last_press;
	uint64_t now_ms = loop_now_ms();
	uint64_t clear_at_ms = last->at_ms + DOUBLE_CLICK_MS;

	if (last->at_ms - last->previous_at_ms <= GTK_DOUBLE_CLICK_MS)
		clear_at_ms = MAX(clear_at_ms, last->previous_at_ms + GTK_TRIPLE_CLICK_MS);

	if (last->button != button || now_ms >= clear_at_ms ||
	    abs(last->point.x - point.x) > DOUBLE_CLICK_PIXELS ||
	    abs(last->point.y - point.y) > DOUBLE_CLICK_PIXELS)
		return;

	if (!is_chromium_at(devices->link, point)) {
		add(gesture, TOUCH_PAUSE, (int)(clear_at_ms - now_ms));
		return;
	}

	/* It would not remember a press that has the last one's time, and miscount the next. */
	add(gesture, TOUCH_TICK, 0);
	if (!last->was_marked)
		add(gesture, TOUCH_MARK, 0);
}

/*
 * The window manager sees each press first, to move the focus, and the pointer is frozen until it
 * passes the press on. The keyboard is not, so without a wait for it keys would overtake the click.
 */
static void add_click(struct gesture *gesture, uint8_t button)
{
	add(gesture, TOUCH_PRESS, button);
	add(gesture, TOUCH_RELEASE, button);
	add(gesture, TOUCH_AWAIT_MANAGER, 0);
}

void gesture_press(struct gesture *gesture, uint8_t button)
{
	add(gesture, TOUCH_PRESS, button);
	add(gesture, TOUCH_AWAIT_MANAGER, 0);
}

void gesture_release(struct gesture *gesture, uint8_t button)
{
	add(gesture, TOUCH_RELEASE, button);
	add(gesture, TOUCH_AWAIT_MANAGER, 0);
}

void gesture_drop(struct gesture *gesture, uint8_t button)
{
	gesture_release(gesture, button);
	add(gesture, TOUCH_AWAIT_PROGRAM, 0);
	add(gesture, TOUCH_PAUSE, DROP_MS);
}

void gesture_click(struct gesture *gesture, uint8_t button, int count)
{
	/* Chromium would forget a first press that has the time of any other, near or far. */
	if (count > 1)
		add(gesture, TOUCH_TICK, 0);

	for (int i = 0; i < count; i++) {
		add_click(gesture, button);
		if (count > 1)
			add(gesture, TOUCH_PAUSE, CLICK_GAP_MS);
	}
}

void gesture_turn_wheel(struct gesture *gesture, uint8_t button, int notches)
{
	for (int i = 0; i < notches; i++)
		add_click(gesture, button);
}

static int await_answer(struct gesture *gesture, struct action *action, bool *hangs)
{
	gesture->awaited = hangs;
	return action_wait(action, ANSWER_TIMEOUT_MS);
}

static int await_manager(struct gesture *gesture, struct action *action)
{
	if (gesture->manager_hangs)
		return ACTION_DONE;
	ping_window_manager(action->ping);
	return await_answer(gesture, action, &gesture->manager_hangs);
}

static int await_program(struct gesture *gesture, struct action *action)
{
	int r = gesture->program_hangs ? 0 : ping_focused_program(action->ping);
	if (r < 0)
		return r;
	return r == 0 ? ACTION_DONE : await_answer(gesture, action, &gesture->program_hangs);
}

/* Of the clock that the X server stamps events with. A timer would take twice as long. */
static void await_next_millisecond(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	nanosleep(&(struct timespec){ .tv_nsec = NS_PER_MS - now.tv_nsec % NS_PER_MS }, NULL);
}

static int play_touch(struct gesture *gesture, struct action *action, const struct touch *touch)
{
	switch (touch->kind) {
	case TOUCH_MOVE:
		devices_move(action->devices, touch->point);
		break;
	case TOUCH_PRESS:
		devices_press_button(action->devices, (uint8_t)touch->number);
		break;
	case TOUCH_RELEASE:
		devices_release_button(action->devices, (uint8_t)touch->number);
		break;
	case TOUCH_MODIFIERS:
		devices_press_chord(action->devices, &gesture->modifiers);
		break;
	case TOUCH_MARK:
		devices_set_mark(action->devices, true);
		break;
	case TOUCH_TICK:
		await_next_millisecond();
		break;
	case TOUCH_PAUSE:
		return action_wait(action, (uint64_t)touch->number);
	case TOUCH_AWAIT_MANAGER:
		return await_manager(gesture, action);
	case TOUCH_AWAIT_PROGRAM:
		return await_program(gesture, action);
	}
	return ACTION_DONE;
}

int gesture_play(struct gesture *gesture, struct action *action, struct fault *fault)
{
	const struct touch *touches = (const struct touch *)gesture->touches.data;
	size_t count = gesture->touches.size / sizeof(*touches);

	if (gesture->error < 0)
		return fault_errno(fault, gesture->error, "Cannot plan the mouse's movement");

	/* A plain click ends here, with an answer that came through the server after it. */
	if (gesture->awaited) {
		bool is_missed = ping_cancel(action->ping);

		*take_ptr(&gesture->awaited) = is_missed;
		action->is_synced = !is_missed && gesture->played == count &&
				    gesture->modifiers.count == 0 && !action->devices->is_marked;
	}

	while (gesture->played < count) {
		int r = play_touch(gesture, action, &touches[gesture->played++]);
		if (r != ACTION_DONE)
			return r;
	}

	devices_release_chord(action->devices, &gesture->modifiers);
	if (action->devices->is_marked)
		devices_set_mark(action->devices, false);
	return ACTION_DONE;
}
