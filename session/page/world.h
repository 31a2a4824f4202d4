/*
 * Runs the jobs of world/entry.js in a document's isolated world, one at a time for an errand.
 * The state of such an errand begins with a struct world_call, and its kind calls world_finish.
 */
#pragma once

#include "session/page/documents.h"
#include "session/page/errand.h"

/* A cross-origin frame can hang while its page does not. It gets a sixth of the timeout, or this.
 */
#define WORLD_FRAME_PATIENCE_MAX_MS 10000

/*
 * value is the job's result, borrowed. Without one, fault says why: stale_ref if the document has
 * gone, and timeout if it is that of a frame and does not answer.
 */
typedef void world_done_fn(struct errand *errand, const json_t *value, const struct fault *fault);

struct world_call {
	json_int_t document_id; /* The one that answered. The rest is private. */

	const char *job;
	json_t *request;
	world_done_fn *on_done;
	json_int_t question;
	struct timer *patience;

	/* While frame_id is set, whichever document that frame holds will do. */
	char *frame_id;
	json_int_t parent_id;
	char *session;
	json_int_t context_id;
	unsigned int openings;

	unsigned int surveys;
	json_t *lesson; /* The arguments of learn, so far. */
	json_t *roots;	/* The closed shadow roots that are not among those yet. */
};

/* Takes call. If that has a `ref`, the errand runs on the ref's tab. */
void world_start(const struct errand_kind *kind, struct peer_call *call);

/* The element of the call's `ref`. If that has gone, it fails the errand. */
int world_element(struct errand *errand, struct element *ret);

/* These take request. on_done may be called before they return. */
void world_run(struct errand *errand, json_int_t document_id, const char *job, json_t *request,
	       world_done_fn *on_done);

/* In the frame's present document. With a parent_id of 0 it is the tab's main frame. */
void world_run_in_frame(struct errand *errand, json_int_t parent_id, const char *frame_id,
			const char *job, json_t *request, world_done_fn *on_done);

/*
 * The parameters of Runtime.callFunctionOn for another member of `entry`, whose result is wanted as
 * an object of the world. Takes arguments, a list of CDP's call arguments.
 */
json_t *world_member_params(const struct errand *errand, const struct document *document,
			    const char *member, json_t *arguments);

/* Lets go of such objects. */
void world_release(const struct errand *errand, const struct document *document);

void world_finish(struct errand *errand);
