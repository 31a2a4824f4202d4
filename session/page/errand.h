/*
 * One browser.* call on its way through Chromium: a chain of CDP calls on one tab, with a deadline.
 *
 * Whatever would keep the chain from ending fails the call at once, with a message that says what
 * happened and what to do: an open dialog, a crashed or busy page, a closed tab, a dead browser.
 * After that none of its steps is called again.
 */
#pragma once

#include "common/peer.h"
#include "session/page/tabs.h"

struct errand {
	struct peer_call *call;

	/*
	 * The call's `tab`, or the active one. We are attached to its page, and the errand fails if
	 * that goes. An errand may put another such tab here, or NULL.
	 */
	struct tab *tab;
	void *state; /* state_size zeroed bytes, freed with the errand. */
};

/* Either result is an object or error is Chromium's message. Both are borrowed. */
typedef void errand_step_fn(struct errand *errand, const json_t *result, const char *error);

struct errand_kind {
	void (*run)(struct errand *errand);
	size_t state_size;

	/* The rest are optional. */

	/* Releases what state holds, however it ends once it has run. `call` may be gone. */
	void (*finish)(struct errand *errand);

	/* Gets every event of the browser. */
	void (*on_event)(struct errand *errand, const char *session, const char *method,
			 const json_t *params);

	/*
	 * A dialog has opened meanwhile. Without this, or if it returns false, the errand fails. If
	 * it returns true it may have ended the errand.
	 */
	bool (*on_dialog)(struct errand *errand);

	/* The time is up. As for on_dialog, and true gives the errand a little longer. */
	bool (*on_deadline)(struct errand *errand);

	/* It needs no answer from the page, so it runs on one that is stopped, busy or crashed. */
	bool works_on_dead_page;

	/* Its own work may keep the page busy for long, so only the deadline ends that. */
	bool is_heavy;

	/* It is about the browser. `tab` is NULL, and the list of tabs.h is up to date. */
	bool needs_no_tab;
};

/* After tabs_start. */
void errand_init(void);

/* Takes call, whose `timeout_ms` is the deadline. Waits for a browser that is on its way back. */
void errand_start(const struct errand_kind *kind, struct peer_call *call);

/*
 * Takes params. session is NULL for the browser itself. Several calls may wait at once. With no
 * on_answer the answer is ignored.
 */
void errand_ask(struct errand *errand, const char *session, const char *method, json_t *params,
		errand_step_fn *on_answer);

/* Calls step, with no result and no error, after so long. An errand has one such timer. */
void errand_pause(struct errand *errand, uint64_t delay_ms, errand_step_fn *step);
void errand_stop_pause(struct errand *errand);

/* Evaluates a string constant by value, in an isolated world of the page. One at a time. */
void errand_evaluate(struct errand *errand, const char *expression, errand_step_fn *on_answer);

/* Brings the list of tabs.h up to date, and then calls step with no result and no error. */
void errand_survey(struct errand *errand, errand_step_fn *step);

/* No step that is awaited now will be called. */
void errand_drop_work(struct errand *errand);

/* Each of these ends the errand and frees it. They take result, where NULL is an empty object. */
void errand_reply(struct errand *errand, json_t *result);
void errand_reply_data(struct errand *errand, json_t *result, const void *data, size_t size);
void errand_fail_with(struct errand *errand, const struct fault *fault);
void errand_fail(struct errand *errand, enum fault_kind kind, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
