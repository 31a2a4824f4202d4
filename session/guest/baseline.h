/* The work of file.baseline, which gives a directory of /mnt its original: see common/folder.h. */
#pragma once

#include "session/guest/job.h"

job_fn baseline_take;
