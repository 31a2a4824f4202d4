/* The checks that build a real sandbox or cgroup, with the code that the keeper uses. */
#pragma once

#include "session/check.h"

/* Runs the check's script in a sandbox, which has no network but its loopback. */
check_fn trial_script;

check_fn trial_id_mapping;
check_fn trial_volume;
check_fn trial_limit;
