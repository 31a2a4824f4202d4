/*
 * The layers of the store that one session is built on, held so that they cannot vanish under it.
 * With neither an image nor a snapshot it is empty, and the store is never opened.
 */
#pragma once

#include "session/layer.h"

struct stack {
	struct catalog catalog;

	/* What was asked for: the snapshot if there is one. name is NULL for an empty stack. */
	enum record_kind kind;
	char *name;
	json_t *record;

	/*
	 * The image's record, with its name as `image`, or NULL on the host's /usr. It has `env`
	 * and `workdir` even if the image has been deleted, and is the `base` of a new snapshot.
	 */
	json_t *image;

	/* From the top down: `depth` layers of snapshots, and then the image's if there is one. */
	struct layer layers[RECORD_LAYERS_MAX + 1];
	size_t depth;
	size_t count;
};

#define STACK_EMPTY ((struct stack){ .catalog.fd = -1 })
#define AUTO_STACK __attribute__((cleanup(stack_finish)))

/*
 * Finds and holds the layers, in the store of the data directory data_fd. Either name may be NULL.
 * A snapshot brings its own base, and any other image is invalid_params. stack is STACK_EMPTY, and
 * stack_finish is due either way.
 */
int stack_open(struct stack *stack, int data_fd, const char *image, const char *snapshot,
	       struct fault *fault);

/* Lets go of the layers, and keeps the rest. */
void stack_release(struct stack *stack);
void stack_finish(struct stack *stack);

/* Looks into the image's layer. Gives -ENOENT, or -ENOTDIR for anything else, a link included. */
int stack_image_check_directory(const struct stack *stack, const char *path);

/* False once its name has been deleted or replaced. */
bool stack_is_current(const struct stack *stack);

/* A new array with the ids of its snapshots' layers. A new snapshot puts its own in front. */
json_t *stack_snapshot_layers(const struct stack *stack);

/* Sets `image` and `snapshot` to their names, or to null, and `warning` if the base has changed. */
void stack_describe(const struct stack *stack, json_t *description);
