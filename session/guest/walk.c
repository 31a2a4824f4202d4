#include "session/guest/walk.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "common/limits.h"
#include "common/own.h"

#define READ_SIZE (32 * KIB)

struct walker {
	const struct walk *walk;
	char path[PATH_MAX + NAME_MAX + 1];
};

static int read_records(int dir_fd, struct buffer *out)
{
	for (;;) {
		int r = buffer_reserve(out, READ_SIZE);
		if (r < 0)
			return r;

		ssize_t n = getdents64(dir_fd, out->data + out->size, buffer_room(out));
		if (n <= 0)
			return n < 0 ? -errno : 0;
		out->size += (size_t)n;
	}
}

static int compare_names(const void *a, const void *b)
{
	return strcmp((*(const struct dirent64 *const *)a)->d_name,
		      (*(const struct dirent64 *const *)b)->d_name);
}

static void learn_type(int dir_fd, struct dirent64 *record)
{
	struct stat status;

	if (record->d_type == DT_UNKNOWN &&
	    fstatat(dir_fd, record->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
		record->d_type = (unsigned char)IFTODT(status.st_mode);
}

int names_read(struct names *ret, int dir_fd)
{
	AUTO_BUFFER struct buffer records = { 0 };
	size_t count = 0;

	int r = read_records(dir_fd, &records);
	if (r < 0)
		return r;

	size_t most = records.size / offsetof(struct dirent64, d_name) + 1;
	const struct dirent64 **list = reallocarray(NULL, most, sizeof(void *));
	if (!list)
		return -ENOMEM;

	for (size_t at = 0; at < records.size;) {
		struct dirent64 *record = (struct dirent64 *)(records.data + at);

		at += record->d_reclen;
		if (strcmp(record->d_name, ".") == 0 || strcmp(record->d_name, "..") == 0)
			continue;
		learn_type(dir_fd, record);
		list[count++] = record;
	}
	qsort(list, count, sizeof(void *), compare_names);
	*ret = (struct names){ buffer_take(&records), list, count };
	return 0;
}

void names_finish(struct names *names)
{
	buffer_finish(&names->records);
	free(take_ptr(&names->list));
	names->count = 0;
}

int walk_open(int dir_fd, const char *name)
{
	int fd = openat(dir_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

bool walk_is_due(const char *name, const char *after, const char **ret_rest)
{
	*ret_rest = NULL;
	if (!after)
		return true;

	size_t length = strcspn(after, "/");
	int order = strncmp(name, after, length) ?: name[length] != '\0';
	if (order == 0)
		*ret_rest = after + length + (after[length] == '/');
	return order >= 0;
}

static int walk_names(struct walker *walker, const struct names *names, struct walk_entry entry,
		      size_t length, const char *after);

/* length is that of the entry's path. */
static int enter(struct walker *walker, const struct walk_entry *entry, size_t length,
		 const char *after)
{
	const struct walk *walk = walker->walk;
	AUTO_NAMES struct names names = { 0 };
	AUTO_CLOSE int fd =
		length < PATH_MAX ? walk_open(entry->dir_fd, entry->name) : -ENAMETOOLONG;

	int error = fd < 0 ? fd : names_read(&names, fd);
	struct walk_entry inner = { .dir_fd = fd, .path = walker->path };

	walker->path[length] = '/';
	int r = walk_names(walker, &names, inner, length + 1, after);
	walker->path[length] = '\0';
	if (r < 0 || r == WALK_STOP || !walk->leave)
		return r;
	return walk->leave(entry, error, walk->context);
}

/* The directory's own path and a slash are the first `length` bytes of walker->path. */
static int walk_names(struct walker *walker, const struct names *names, struct walk_entry entry,
		      size_t length, const char *after)
{
	const struct walk *walk = walker->walk;

	for (size_t i = 0; i < names->count; i++) {
		entry.name = names->list[i]->d_name;
		entry.type = names->list[i]->d_type;

		const char *rest;
		size_t size = strlen(entry.name);
		if (!walk_is_due(entry.name, after, &rest) || size > NAME_MAX)
			continue;
		memcpy(walker->path + length, entry.name, size + 1);

		int r = rest ? WALK_ON : walk->visit(&entry, walk->context);
		if (r == WALK_ON && entry.type == DT_DIR && !walk->is_flat)
			r = enter(walker, &entry, length + size, rest);
		if (r < 0 || r == WALK_STOP)
			return r;
	}
	return WALK_ON;
}

int walk_run(const struct walk *walk, int dir_fd)
{
	AUTO_NAMES struct names names = { 0 };
	struct walker walker = { .walk = walk };
	struct walk_entry entry = { .dir_fd = dir_fd, .path = walker.path };

	int r = names_read(&names, dir_fd);
	if (r == 0)
		r = walk_names(&walker, &names, entry, 0, walk->after);
	return r < 0 ? r : 0;
}
