/* Carries out viewers' events on the X server's keyboard, pointer and clipboard. */
#pragma once

#include "display/action.h"
#include "display/desk.h"

#define HANDS_BATCH_MAX 256

/* All zeroes to start with. */
struct hands {
	/* Its owner fills this while hands_are_idle, and then sets count. */
	struct desk_event events[HANDS_BATCH_MAX];
	size_t count;

	size_t done;
	size_t ready; /* The events up to here have their keys on the keymap. */

	/* The guest that holds each down, or 0. */
	uint64_t modifiers[16];
	uint64_t buttons[BUTTON_BACK + 1];

	/* What a viewer last put on the clipboard, and which one. */
	json_t *text;
	uint64_t text_guest;
};

static inline bool hands_are_idle(const struct hands *hands)
{
	return hands->count == 0;
}

/* An action's step, which is done when the hands are idle. */
int hands_step(struct hands *hands, struct action *action);

/* Drops the events that are left. */
void hands_stop(struct hands *hands);

/* Lets go of every key and button, whoever pressed it. The link is entered. */
int hands_let_go(struct hands *hands, struct devices *devices);
