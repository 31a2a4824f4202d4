/*
 * The read-only layers that deskbox makes itself, shared by all the sessions of one launcher. They
 * hold our own /etc and /var, with a copy of those host files that the programs in /usr depend on.
 */
#pragma once

#include "common/fault.h"

/* A template's directories: the root, what goes on top of two host directories, a mount point. */
#define TEMPLATE_ROOT "root"
#define TEMPLATE_USR "usr"
#define TEMPLATE_DPKG "dpkg"
#define TEMPLATE_STAGE "stage"

#define SESSION_HOSTNAME "deskbox"

/* Fills an empty directory. The umask must be 022. */
int template_build(int template_fd, struct fault *fault);
