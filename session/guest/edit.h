/* The work of file.edit. */
#pragma once

#include "session/guest/job.h"

job_fn edit_file;
