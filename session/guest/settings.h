/* The files that the guest writes as a session starts. Those for the desktop are built into it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

#include "common/buffer.h"
#include "common/fault.h"

#define SETTINGS_JWM_PATH "/etc/jwm/deskbox.xml"

/* Writes them under /etc. It follows links, so call it before any command has run. */
int settings_install(struct fault *fault);

/* Makes or replaces one file that all may read, and the directories above it. */
int settings_put(const char *path, const void *data, size_t size, struct fault *fault);

/*
 * Appends to out what an image or a snapshot has at path, which may be anything. A missing file
 * reads as empty, and leaves *ret_status alone. ret_status may be NULL.
 */
int settings_read(const char *path, size_t max, struct buffer *out, struct stat *ret_status,
		  struct fault *fault);

/* Like settings_put, with the mode and group of `like`. */
int settings_put_like(const char *path, const struct buffer *text, const struct stat *like,
		      struct fault *fault);

/* Whether path, which has that status, is as it was put, and so is nobody's change. */
bool settings_is_pristine(const char *path, const struct stat *status);
