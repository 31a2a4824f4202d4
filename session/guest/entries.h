/* The work of file.list, file.stat and file.mkdir. */
#pragma once

#include <sys/stat.h>

#include "session/guest/job.h"

job_fn entries_list;
job_fn entries_stat;
job_fn entries_mkdir;

/* The `type` of an entry with that st_mode. */
const char *entries_type_name(mode_t mode);

/* An entry as file.stat gives it, whose name is `shown`. status is that of `name` in dir_fd. */
json_t *entries_describe(int dir_fd, const char *name, const char *shown,
			 const struct stat *status);
