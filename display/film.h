/* Turns one state of the screen after another into the records of common/recording.h. No I/O. */
#pragma once

#include "common/buffer.h"
#include "display/canvas.h"

/* While nothing changes but a blinking caret, it is recorded only so often. */
#define FILM_CARET_GAP_MS 5000

/* A key frame is due once the patches since the last are that many, or cover that many screens. */
#define FILM_KEY_PATCHES 2000
#define FILM_KEY_SCREENS 10

struct film;

struct film *film_new(void);
void film_free(struct film *film);

/*
 * Appends to out the frame that turns what was recorded so far into screen, which is the same
 * canvas at each call. If only a caret has blinked, it may append nothing and return in how many
 * milliseconds to call again. It never does for the last frame. After an error the film is useless.
 */
int film_add(struct film *film, const struct canvas *screen, uint64_t time_ms, bool is_last,
	     struct buffer *out);
