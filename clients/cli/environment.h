/* Environment variables, where an empty one counts as unset. */
#pragma once

#include <stdlib.h>

static inline const char *environment_get(const char *name)
{
	const char *value = getenv(name);

	return value && value[0] ? value : NULL;
}
