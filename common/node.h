/* The names of the managers in a fleet. A session's id is one of them, a hyphen and hex digits. */
#pragma once

#include <stdbool.h>

#include "common/limits.h"

#define NODE_NAME_SIZE (NODE_NAME_MAX + 1)
#define NODE_ID_DIGITS 32

/* With a name after it, this leads to that node through a load balancer. */
#define NODE_PATH_PREFIX "/v1/nodes/"

/* Lower-case letters, digits and inner hyphens: safe in a URL, a file name and a message. */
bool node_name_is_valid(const char *name);

/* The digits are of fixed length, so "a" and "a-1" never own the same id. False if it is no id. */
bool node_from_session(const char *id, char ret_name[NODE_NAME_SIZE]);
