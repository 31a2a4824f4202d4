#include "common/launch.h"

#include <string.h>

bool launch_id_is_valid(const char *id)
{
	size_t length = strnlen(id, SESSION_ID_SIZE);

	return length > 0 && length < SESSION_ID_SIZE && id[0] != '-' &&
	       strspn(id, "abcdefghijklmnopqrstuvwxyz0123456789-") == length;
}
