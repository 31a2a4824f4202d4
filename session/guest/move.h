/* The work of file.move. */
#pragma once

#include "session/guest/job.h"

job_fn move_file;
