/* Regular files, the only kind whose contents the file methods touch. */
#pragma once

#include <sys/stat.h>

#include "common/fault.h"

/* Sets "Cannot VERB PATH: ..." for a directory, a FIFO, a socket or a device. */
int regular_check(const struct stat *status, const char *verb, const char *path,
		  struct fault *fault);

/* Returns a descriptor for reading. */
int regular_open(const char *path, struct stat *ret_status, struct fault *fault);
