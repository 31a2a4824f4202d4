/* Paths as the API has them (see common/filename.h), and what went wrong with one. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "common/fault.h"

/* Returns the bytes of that parameter, an absolute path, or NULL with a fault. The caller frees. */
char *path_param(const json_t *params, const char *name, struct fault *fault);

/* A name or a path for a result. */
json_t *path_to_json(const char *path);

/* Returns the two with one slash between them. The caller frees it. */
char *path_join(const char *directory, const char *name);

/*
 * True for a directory of the kernel's or the desktop's own files, which searches and file.changes
 * enter only if they start there. The path goes through no link.
 */
bool path_is_clutter(const char *path);

/* Opens a directory for reading, through links. `verb` is for the fault. */
int path_open_directory(const char *path, const char *verb, struct fault *fault);

/* Sets "Cannot VERB PATH: cause." with the kind that fits error, a negative errno. Returns it. */
int path_fault(struct fault *fault, int error, const char *verb, const char *path);

/* The same with a kind and a cause of the caller's. Returns -EINVAL. */
int path_refuse(struct fault *fault, enum fault_kind kind, const char *verb, const char *path,
		const char *format, ...) __attribute__((format(printf, 5, 6)));
