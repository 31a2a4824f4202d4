#include "common/store.h"

#include <string.h>

#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

bool store_name_is_valid(const char *name)
{
	return name && strspn(name, ALPHANUMERIC) > 0 && strlen(name) <= STORE_NAME_MAX &&
	       strspn(name, ALPHANUMERIC "._:-") == strlen(name);
}

int store_check_name(const char *noun, const char *name, struct fault *fault)
{
	if (store_name_is_valid(name))
		return 0;
	return fault_set(fault, FAULT_INVALID_PARAMS,
			 "\"%.140s\" is no valid %s name: use up to %d letters, digits and "
			 "\"._:-\", with a letter or a digit first.",
			 name ?: "", noun, STORE_NAME_MAX);
}
