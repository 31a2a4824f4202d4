/* Runs actions one at a time, in the order in which they came. */
#pragma once

#include "display/action.h"

#define INPUT_QUEUE_MAX 256

struct input;

/* It lasts as long as the process. */
struct input *input_new(struct xlink *link);

/* Takes call, and answers it once the X server has carried out the action, or it has failed. */
void input_submit(struct input *input, const struct action_type *type, struct peer_call *call);
