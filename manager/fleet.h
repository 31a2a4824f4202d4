/* This manager's place in a fleet. It knows its own name, and nothing of the other nodes. */
#pragma once

#include "common/fault.h"
#include "common/node.h"

/* How long a named node drains at least, so that a load balancer hears of it before it is gone. */
#define FLEET_NOTICE_MS 2000

/* name is that of --node, or NULL. The caller keeps it alive. */
void fleet_init(const char *name);

/* NULL for a manager that stands alone. */
const char *fleet_given_name(void);

/* The same, or else "local". */
const char *fleet_name(void);

/* Sets not_found unless that is this node's name, or the id of a session that it would own. */
int fleet_check_node(const char *name, struct fault *fault);
int fleet_check_session(const char *id, struct fault *fault);
