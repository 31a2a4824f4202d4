/* The launcher's look at the machine: whether sessions can start, and on which root by default. */
#pragma once

#include "common/launch.h"

/*
 * Runs the quick checks, and sets ready's image and host_has_desktop. image is the value of
 * --image, or NULL. Logs one line, for a failure or as a warning.
 */
int choice_make(struct launch_ready *ready, int data_fd, const char *image);
