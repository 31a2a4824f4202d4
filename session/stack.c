#include "session/stack.h"

#include <sys/file.h>

#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "session/base.h"
#include "session/tree.h"

static int hold_layers(struct stack *stack, struct fault *fault)
{
	AUTO_CLOSE int lock_fd = -1;

	/* A store that has not been made has no lock, and no name to find. */
	if (stack->catalog.fd >= 0 && (lock_fd = catalog_lock(&stack->catalog, LOCK_SH, fault)) < 0)
		return lock_fd;
	if (catalog_read(&stack->catalog, stack->kind, stack->name, &stack->record, fault) < 0)
		return -EINVAL;

	AUTO_JSON json_t *ids = record_layers(stack->kind, stack->record);
	for (; stack->count < json_array_size(ids); stack->count++) {
		const char *id = json_string_value(json_array_get(ids, stack->count));

		int r = layer_hold(&stack->layers[stack->count], &stack->catalog, id);
		if (r < 0)
			return fault_errno(fault, r, "Cannot use the layer %s of the %s \"%s\"", id,
					   record_noun(stack->kind), stack->name);
	}
	return 0;
}

static void find_image(struct stack *stack)
{
	json_t *base = json_object_get(stack->record, "base");

	if (stack->kind == RECORD_IMAGE) {
		stack->image = json_copy(stack->record);
		json_object_set_new(stack->image, "image", json_string(stack->name));
	} else if (field_exists(base, "image")) {
		stack->image = json_incref(base);
	}
	stack->depth = stack->count - (stack->image != NULL);
}

int stack_image_check_directory(const struct stack *stack, const char *path)
{
	AUTO_CLOSE int files_fd = layer_open_files(&stack->catalog, stack->layers[stack->depth].id);
	AUTO_CLOSE int fd = files_fd < 0 ? files_fd : tree_open_beneath(files_fd, path);

	return fd == -ELOOP ? -ENOTDIR : fd < 0 ? fd : 0;
}

int stack_open(struct stack *stack, int data_fd, const char *image, const char *snapshot,
	       struct fault *fault)
{
	bool wants_host = text_equal(image, STORE_IMAGE_HOST);

	if ((!image || wants_host) && !snapshot)
		return 0;

	stack->kind = snapshot ? RECORD_SNAPSHOT : RECORD_IMAGE;
	stack->name = must_strdup(snapshot ?: image);
	if (catalog_open(&stack->catalog, data_fd, false, fault) < 0 ||
	    hold_layers(stack, fault) < 0)
		return -EINVAL;
	find_image(stack);

	const char *own = field_text(stack->image, "image");
	if (!image || text_equal(image, own ?: STORE_IMAGE_HOST))
		return 0;

	AUTO_FREE char *base =
		own ? must_format("the image \"%s\"", own) : must_strdup("the host's /usr");
	return fault_set(fault, FAULT_INVALID_PARAMS,
			 "The snapshot \"%s\" was taken on %s, not on \"%.140s\": leave \"image\" "
			 "out.",
			 snapshot, base, image);
}

void stack_release(struct stack *stack)
{
	for (size_t i = 0; i < stack->count; i++)
		layer_release(&stack->layers[i]);
}

void stack_finish(struct stack *stack)
{
	stack_release(stack);
	catalog_finish(&stack->catalog);
	json_decref(stack->record);
	json_decref(stack->image);
	free(stack->name);
	*stack = STACK_EMPTY;
}

bool stack_is_current(const struct stack *stack)
{
	AUTO_JSON json_t *now = NULL;
	struct fault ignored;

	return !stack->record ||
	       (catalog_read(&stack->catalog, stack->kind, stack->name, &now, &ignored) == 0 &&
		json_equal(now, stack->record));
}

json_t *stack_snapshot_layers(const struct stack *stack)
{
	json_t *ids = json_array();

	for (size_t i = 0; i < stack->depth; i++)
		json_array_append_new(ids, json_string(stack->layers[i].id));
	return ids;
}

void stack_describe(const struct stack *stack, json_t *description)
{
	json_object_set(description, "image",
			json_object_get(stack->image, "image") ?: json_null());
	json_object_set_new(description, "snapshot",
			    stack->depth > 0 ? json_string(stack->name) : json_null());
	json_object_set_new(description, "warning", base_warning(stack->name, stack->record));
}
