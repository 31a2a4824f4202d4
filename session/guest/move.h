/* The work of file.move. */
#pragma once

#include "session/guest/job.h"

job_fn move_file;

/* Copies `name`, whose d_type is given. A directory stays empty, and has no attributes yet. */
int move_copy_entry(int dir_fd, const char *name, unsigned char type, const char *to);

/* The mode and the times. */
int move_copy_attributes(int dir_fd, const char *name, const char *to);
