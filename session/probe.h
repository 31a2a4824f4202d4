/* The checks that try one feature by itself. */
#pragma once

#include "session/check.h"

check_fn probe_kernel;
check_fn probe_user_namespaces;
check_fn probe_host_ids;
check_fn probe_namespaces;
check_fn probe_overlay;
check_fn probe_veth;
check_fn probe_seccomp;
check_fn probe_merged_usr;
check_fn probe_own_programs;
check_fn probe_program;
