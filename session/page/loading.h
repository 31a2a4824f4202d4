/* The part of an errand that sends its tab to another page, and waits until that is shown. */
#pragma once

#include "session/page/errand.h"

/* The errand's state starts with this. */
struct loading {
	/* How long a page gets to finish loading: once it has drawn something, and before. */
	uint64_t painted_wait_ms;
	uint64_t unpainted_wait_ms;
	bool leaves_keyboard; /* It is not moved to the page. */
	errand_step_fn *on_done;

	bool arrived; /* The navigation has ended, in a page, an error page or the old page. */
	bool in_progress;
	bool painted;
	bool is_download;
	json_int_t status; /* 0 unless a response has told. */
	char error[64];	   /* Such as net::ERR_CONNECTION_REFUSED, or empty. */

	/* Private. */
	char request[64];
	bool is_under_way, has_started, is_done;
};

/*
 * method is one that navigates. Takes params. on_done follows once, with Chromium's message if it
 * refused the call. The errand's pause is in use until then.
 */
void loading_start(struct errand *errand, const char *method, json_t *params);

/* Calls on_done now, unless that has been done. */
void loading_give_up(struct errand *errand);

/* The errand's on_event. */
void loading_on_event(struct errand *errand, const char *session, const char *method,
		      const json_t *params);

/* Calls step once the window has presented a new frame of the tab, which it has to show. */
void loading_await_frame(struct errand *errand, errand_step_fn *step);
