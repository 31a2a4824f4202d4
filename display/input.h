/* Runs actions one at a time, in the order in which they came. */
#pragma once

#include "display/action.h"

#define INPUT_QUEUE_MAX 256

struct input;

/* It lasts as long as the process. */
struct input *input_new(struct xlink *link);

/* Takes call, and answers it once the X server has carried out the action, or it has failed. */
void input_submit(struct input *input, const char *method, struct peer_call *call);

/* fault is NULL if the action was done. */
typedef void input_end_fn(const struct fault *fault, void *context);

/* Queues an action of the worker's own, for which there is always room. on_end runs once, later. */
void input_run(struct input *input, const struct action_type *type, input_end_fn *on_end,
	       void *context);

/* Ends the running call and those queued with human_in_control, but for those that only look. */
void input_interrupt(struct input *input);

const struct selection *input_selection(const struct input *input);

/*
 * A dry run, which has no effect and is safe while an action is running. It finds every error that
 * can be known beforehand, such as an unknown key, but none that depends on what may change before
 * the action's turn, such as whether a window exists. The link must be open and not entered, and
 * may be closed after an error.
 */
int input_check(struct input *input, const char *method, json_t *params, struct fault *fault);
