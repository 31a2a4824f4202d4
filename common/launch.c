#include "common/launch.h"

#include <string.h>

#include "common/file.h"
#include "common/own.h"

struct dated {
	const char *id;
	int64_t time_ns;
};

bool launch_id_is_valid(const char *id)
{
	size_t length = strnlen(id, SESSION_ID_SIZE);

	return length > 0 && length < SESSION_ID_SIZE && id[0] != '-' &&
	       strspn(id, "abcdefghijklmnopqrstuvwxyz0123456789-") == length;
}

static int is_id(const struct dirent *entry)
{
	return launch_id_is_valid(entry->d_name);
}

static int oldest_first(const void *a, const void *b)
{
	int64_t a_ns = ((const struct dated *)a)->time_ns;
	int64_t b_ns = ((const struct dated *)b)->time_ns;

	return (a_ns > b_ns) - (a_ns < b_ns);
}

static void append_oldest(json_t *ids, size_t wanted, int dir_fd, struct dirent **entries,
			  size_t count)
{
	AUTO_FREE struct dated *dated = must_alloc(count * sizeof(*dated));
	struct stat status;

	for (size_t i = 0; i < count; i++) {
		dated[i].id = entries[i]->d_name;
		if (fstatat(dir_fd, dated[i].id, &status, 0) == 0)
			dated[i].time_ns = file_modified_ns(&status);
	}
	qsort(dated, count, sizeof(*dated), oldest_first);
	for (size_t i = 0; i < wanted; i++)
		json_array_append_new(ids, json_string(dated[i].id));
}

int launch_list_ids(int dir_fd, size_t omitted, json_t **ret)
{
	struct dirent **entries;

	int count = scandirat(dir_fd, ".", &entries, is_id, NULL);
	if (count < 0)
		return -errno;

	*ret = json_array();
	if ((size_t)count > omitted)
		append_oldest(*ret, (size_t)count - omitted, dir_fd, entries, (size_t)count);
	for (int i = 0; i < count; i++)
		free(entries[i]);
	free(entries);
	return 0;
}
