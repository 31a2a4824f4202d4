/*
 * The CLIPBOARD selection. X keeps no clipboard: a program claims it, and hands the text to each
 * one that asks. This is both ends of that, for text.
 */
#pragma once

#include "common/loop.h"
#include "display/xlink.h"

struct selection;

/*
 * It lasts as long as the process. During a paste on_news runs, under the rules of an
 * xlink_listener, whenever selection_continue_paste may get further.
 */
struct selection *selection_new(struct xlink *link, loop_fn *on_news, void *context);

/* The text that it serves, if `owner` is its window, or else NULL. */
const json_t *selection_text_of(const struct selection *selection, xcb_window_t owner);

/* These three need the link entered. */

/* Serves text, a JSON string, until a program claims the selection: also to the next X server. */
void selection_own(struct selection *selection, json_t *text);

void selection_start_paste(struct selection *selection);

/*
 * Returns 0 while the owner has more to send, or 1 with a JSON string that the caller owns. That is
 * empty if there is no owner, or if it has no text.
 */
int selection_continue_paste(struct selection *selection, json_t **ret, struct fault *fault);

/* However far it got. */
void selection_end_paste(struct selection *selection);
