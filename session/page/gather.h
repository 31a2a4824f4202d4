/*
 * Runs a job in a document and in the frames that its answer names, and hands on the other parts of
 * the answers in the page's order. They meet only here, so no frame's process sees another's text.
 */
#pragma once

#include "session/page/world.h"

#define GATHER_DEPTH_MAX 16

struct gather_kind {
	const char *job;

	/* Optional: adds to the request for each document. */
	void (*amend)(struct errand *errand, json_t *request);

	/* Returns whether it wants more. document is NULL if that has gone meanwhile. */
	bool (*take)(struct errand *errand, struct document *document, const json_t *part);

	/* The same for a frame that gave no answer, or lies too deep. */
	bool (*miss)(struct errand *errand, const json_t *request);

	/* Ends the errand. */
	void (*end)(struct errand *errand);
};

/* The state of the errand begins with this, and its kind calls gather_finish. */
struct gathering {
	struct world_call call;
	const struct gather_kind *kind;
	json_t *request; /* The one that is being made. */

	size_t depth;
	struct gather_level {
		json_int_t document_id;
		json_t *parts;
		size_t next;
	} levels[GATHER_DEPTH_MAX];
};

/* Takes request. With a document_id of 0 it starts from the main frame. */
void gather_start(struct errand *errand, const struct gather_kind *kind, json_int_t document_id,
		  json_t *request);
void gather_finish(struct errand *errand);
