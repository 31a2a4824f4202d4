/* The work of file.glob and file.grep. */
#pragma once

#include "session/guest/job.h"

job_fn search_glob;
job_fn search_grep;
