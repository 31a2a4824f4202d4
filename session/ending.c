#include "session/ending.h"

#include <string.h>

#include "common/file.h"
#include "common/launch.h"
#include "common/own.h"

void ending_record(int endings_fd, const char *id, const char *reason)
{
	(void)file_create(endings_fd, id, 0644, reason, strlen(reason));
}

void ending_prune(int endings_fd)
{
	AUTO_JSON json_t *ids = NULL;

	if (launch_list_ids(endings_fd, ENDINGS_MAX, &ids) < 0)
		return;
	for (size_t i = 0; i < json_array_size(ids); i++)
		unlinkat(endings_fd, json_string_value(json_array_get(ids, i)), 0);
}
