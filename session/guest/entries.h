/* The work of file.list, file.stat and file.mkdir. */
#pragma once

#include <sys/types.h>

#include "session/guest/job.h"

job_fn entries_list;
job_fn entries_stat;
job_fn entries_mkdir;

/* The `type` of an entry with that st_mode. */
const char *entries_type_name(mode_t mode);
