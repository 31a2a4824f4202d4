/*
 * The documents in which our script runs, and the refs of their elements. The script knows an
 * element by a handle, which counts from 0 in each document. A ref counts for the whole session.
 */
#pragma once

#include <jansson.h>
#include <sys/queue.h>

#include "common/buffer.h"
#include "common/fault.h"

#define DOCUMENT_HANDLES_MAX 2000000

/* A pointer to one is valid until the loop next runs. Keep its id for longer. */
struct document {
	LIST_ENTRY(document) link;
	json_int_t id;
	json_int_t parent_id; /* 0 for a tab's main frame. */
	char *tab_name;
	char *frame_id;
	char *session;

	/* Chromium gives a context's id again in the next process, but never an object's. */
	json_int_t context_id;
	char *entry_id;

	struct buffer refs; /* A json_int_t for each handle: its ref, or 0. */
};

/* What a ref stands for. */
struct element {
	json_int_t document_id;
	json_int_t handle;
};

/* Copies all but id and refs. */
struct document *documents_add(const struct document *like);

/* Each gives NULL if there is none. */
struct document *documents_find(json_int_t id);
struct document *documents_in_frame(const char *session, const char *frame_id);

/* The documents of their frames go too. The first accepts NULL. */
void documents_forget(struct document *document);
void documents_forget_session(const char *session);

/* The number of a handle's ref, which is given out now if it has none. Or a negative errno. */
json_int_t documents_ref(struct document *document, json_int_t handle);

/* Takes a ref as the API has it. Fails with invalid_params, not_found or stale_ref. */
int documents_resolve(const char *ref, struct element *ret, struct fault *fault);

/* Sets stale_ref. */
int documents_stale(const char *ref, struct fault *fault);
