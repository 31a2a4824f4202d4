/* The work of file.list, file.stat and file.mkdir. */
#pragma once

#include "session/guest/job.h"

job_fn entries_list;
job_fn entries_stat;
job_fn entries_mkdir;
