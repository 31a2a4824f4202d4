/* clipboard.get and clipboard.set. */
#include "common/limits.h"
#include "common/own.h"
#include "display/action.h"

#define PASTE_TIMEOUT_MS 3000

/* Room for CLIPBOARD_MAX with every byte escaped, but not for the six of a control character. */
#define RESULT_JSON_MAX (2 * (size_t)CLIPBOARD_MAX + KIB)

struct clipboard {
	json_t *text;
	uint64_t give_up_at_ms; /* 0 unless a paste has begun. */
};

static int clipboard_start(struct action *action, const json_t *params, struct fault *fault)
{
	struct clipboard *clipboard = action->state;

	(void)fault;
	clipboard->text = json_incref(json_object_get(params, "text"));
	return 0;
}

static void clipboard_finish(struct action *action)
{
	struct clipboard *clipboard = action->state;

	json_decref(clipboard->text);
	if (clipboard->give_up_at_ms > 0)
		selection_end_paste(action->selection);
}

static int get_step(struct action *action, struct fault *fault)
{
	struct clipboard *clipboard = action->state;
	uint64_t now_ms = loop_now_ms();
	json_t *text;

	if (clipboard->give_up_at_ms == 0) {
		clipboard->give_up_at_ms = now_ms + PASTE_TIMEOUT_MS;
		selection_start_paste(action->selection);
	}

	int r = selection_continue_paste(action->selection, &text, fault);
	if (r < 0)
		return r;
	if (r == 0 && now_ms < clipboard->give_up_at_ms)
		return action_wait(action, clipboard->give_up_at_ms - now_ms);
	if (r == 0)
		return fault_set(fault, FAULT_TIMEOUT,
				 "The program that owns the clipboard did not hand over its text "
				 "within %d seconds.",
				 PASTE_TIMEOUT_MS / 1000);

	action->result = json_pack("{so}", "text", text);
	if (json_dumpb(action->result, NULL, 0, JSON_COMPACT) > RESULT_JSON_MAX)
		return fault_set(fault, FAULT_TOO_LARGE,
				 "The clipboard holds so much that is not text that it takes more "
				 "than %zu bytes as JSON; paste it into a file and read that.",
				 RESULT_JSON_MAX);
	return ACTION_DONE;
}

const struct action_type action_clipboard_get = {
	.state_size = sizeof(struct clipboard),
	.start = clipboard_start,
	.step = get_step,
	.finish = clipboard_finish,
};

static int set_step(struct action *action, struct fault *fault)
{
	struct clipboard *clipboard = action->state;

	(void)fault;
	selection_own(action->selection, clipboard->text);
	return ACTION_DONE;
}

const struct action_type action_clipboard_set = {
	.state_size = sizeof(struct clipboard),
	.start = clipboard_start,
	.step = set_step,
	.finish = clipboard_finish,
};
