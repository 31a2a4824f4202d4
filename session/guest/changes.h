/* The work of file.changes. */
#pragma once

#include "session/guest/job.h"

job_fn changes_list;
