#include "common/node.h"

#include <string.h>

static bool is_name(const char *text, size_t length)
{
	return length > 0 && length <= NODE_NAME_MAX && text[0] != '-' && text[length - 1] != '-' &&
	       strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-") >= length;
}

bool node_name_is_valid(const char *name)
{
	return is_name(name, strlen(name));
}

bool node_from_session(const char *id, char ret_name[NODE_NAME_SIZE])
{
	const char *hyphen = strrchr(id, '-');

	if (!hyphen || !is_name(id, (size_t)(hyphen - id)) ||
	    strspn(hyphen + 1, "0123456789abcdef") != NODE_ID_DIGITS || hyphen[1 + NODE_ID_DIGITS])
		return false;
	memcpy(ret_name, id, (size_t)(hyphen - id));
	ret_name[hyphen - id] = '\0';
	return true;
}
