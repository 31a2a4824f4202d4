/* Building a session, one worker after another. */
#pragma once

#include "manager/client.h"
#include "manager/session.h"

enum build_plan {
	BUILD_COLD = 1,	 /* All of it. */
	BUILD_WARM = 2,	 /* What can be done before there is a caller. It is left uncommitted. */
	BUILD_CLAIM = 4, /* The rest, on a warm session. */
};

/* Its owner fills in the first part, and keeps all that it points to alive until on_done. */
struct build {
	enum build_plan plan;
	struct session *session;
	const json_t *params;	     /* Those of session.create, checked and prepared. */
	const json_t *given;	     /* As they came. A limit among these has to be enforced. */
	const struct client *client; /* The build stops if it hangs up. NULL for none. */

	/*
	 * Borrows the last step's result, which after a commit is the keeper's description. NULL
	 * means that a step failed, and that nothing is left of the session.
	 */
	void (*on_done)(void *context, json_t *result);
	void *context;

	struct fault fault;
	bool would_recur; /* The fault lies with the parameters or the site, not with this session.
			   */

	size_t step;
	json_t *base;
	json_t *certificate;
};

void build_start(struct build *build);
