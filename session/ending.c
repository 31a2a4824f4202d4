#include "session/ending.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "common/file.h"
#include "common/launch.h"
#include "common/own.h"

struct dated {
	const char *id;
	int64_t time_ns;
};

void ending_record(int endings_fd, const char *id, const char *reason)
{
	(void)file_create(endings_fd, id, 0644, reason, strlen(reason));
}

static int is_ending(const struct dirent *entry)
{
	return launch_id_is_valid(entry->d_name);
}

static int newest_first(const void *a, const void *b)
{
	int64_t a_ns = ((const struct dated *)a)->time_ns;
	int64_t b_ns = ((const struct dated *)b)->time_ns;

	return (a_ns < b_ns) - (a_ns > b_ns);
}

static void remove_oldest(int endings_fd, struct dirent **entries, size_t count)
{
	AUTO_FREE struct dated *endings = must_alloc(count * sizeof(*endings));
	struct stat status;

	for (size_t i = 0; i < count; i++) {
		endings[i].id = entries[i]->d_name;
		if (fstatat(endings_fd, endings[i].id, &status, 0) == 0)
			endings[i].time_ns = file_modified_ns(&status);
	}
	qsort(endings, count, sizeof(*endings), newest_first);
	for (size_t i = ENDINGS_MAX; i < count; i++)
		unlinkat(endings_fd, endings[i].id, 0);
}

void ending_prune(int endings_fd)
{
	struct dirent **entries = NULL;
	int count = scandirat(endings_fd, ".", &entries, is_ending, NULL);

	if (count > ENDINGS_MAX)
		remove_oldest(endings_fd, entries, (size_t)count);
	for (int i = 0; i < count; i++)
		free(entries[i]);
	free(entries);
}
