/*
 * What a hand does with the mouse in one call. An action first plans its gesture, as a list of
 * touches, and then plays it. Planning needs the link entered, and sends no input.
 */
#pragma once

#include "display/action.h"

/* All zeroes is an empty gesture. */
struct gesture {
	struct chord modifiers; /* Held from gesture_begin to the end. */

	struct buffer touches;
	size_t played;
	int error; /* The first in planning, which gesture_play reports. */

	bool *awaited; /* One of the next two, while a ping is out. */
	bool manager_hangs;
	bool program_hangs;
};

void gesture_finish(struct gesture *gesture);

/* Puts the pointer at a point at once. */
void gesture_jump(struct gesture *gesture, struct point to);

/* Moves through the points at a hand's pace, and rests at the last: for a button that is down. */
void gesture_glide(struct gesture *gesture, const struct point *path, size_t count);

/* Presses the modifiers. */
void gesture_begin(struct gesture *gesture);

/* Sees to it that no program counts the next press, at this point, together with the last one. */
void gesture_separate(struct gesture *gesture, struct devices *devices, uint8_t button,
		      struct point point);

void gesture_press(struct gesture *gesture, uint8_t button);
void gesture_release(struct gesture *gesture, uint8_t button);

/* The release that ends a drag. The program then gets time to act on it. */
void gesture_drop(struct gesture *gesture, uint8_t button);

void gesture_click(struct gesture *gesture, uint8_t button, int count);
void gesture_turn_wheel(struct gesture *gesture, uint8_t button, int notches);

/* The step of an action. */
int gesture_play(struct gesture *gesture, struct action *action, struct fault *fault);
