/* The merged files of an image or a snapshot, read-only, for a process that runs no session. */
#pragma once

#include "session/stack.h"

/*
 * Once for a process, while it has one thread. It moves into a workshop (identity.h) and changes
 * its working directory and umask, so open the user's files first. An ordinary user can then read
 * all its own files, whatever their modes. The stack is not empty.
 */
int view_prepare(const struct stack *stack, struct fault *fault);

/*
 * Returns an O_PATH descriptor of the root as a session on that stack would begin, but without the
 * top `skipped` layers: stack->depth gives the base alone. Whiteouts and redirects are resolved,
 * and owners are as the layers have them. /usr and others may be mounts of their own within it,
 * which last until it is closed. Open what is in it by tree_open_beneath, or name by name.
 */
int view_open(const struct stack *stack, size_t skipped, struct fault *fault);
