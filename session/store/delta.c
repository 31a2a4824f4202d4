#include "session/store/delta.h"

#include <fcntl.h>
#include <string.h>
#include <sys/xattr.h>

#include "common/buffer.h"
#include "common/own.h"
#include "common/text.h"
#include "session/store/whiteout.h"
#include "session/tree.h"

struct directory {
	int fd;	     /* In the view. */
	int base_fd; /* Negative if the base has none here. */
	size_t depth;

	/* It is the root of an overlay, which always merges all its layers. */
	bool is_part;

	/* Nothing of the base's directory shows in it, so all that it has is new. */
	bool is_whole;

	struct buffer names; /* Pointers to strings, some of them equal. */
};

static char **list_of(const struct directory *directory, size_t *ret_count)
{
	*ret_count = directory->names.size / sizeof(char *);
	return (char **)directory->names.data;
}

static void directory_finish(struct directory *directory)
{
	size_t count;
	char **names = list_of(directory, &count);

	for (size_t i = 0; i < count; i++)
		free(names[i]);
	buffer_finish(&directory->names);
	close_fd(&directory->fd);
	close_fd(&directory->base_fd);
}

#define AUTO_DIRECTORY __attribute__((cleanup(directory_finish)))

static int add_name(int dir_fd, const char *name, void *names)
{
	char *copy = strdup(name);

	(void)dir_fd;
	if (copy && buffer_append(names, &copy, sizeof(copy)) == 0)
		return 0;
	free(copy);
	return -ENOMEM;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Whether a layer's directory is cut off from those at the same path below it. */
static bool is_detached(int fd)
{
	if (geteuid() != 0)
		return fgetxattr(fd, "user.overlay.opaque", NULL, 0) > 0;
	return fgetxattr(fd, "trusted.overlay.opaque", NULL, 0) > 0 ||
	       fgetxattr(fd, "trusted.overlay.redirect", NULL, 0) > 0;
}

static int list_layer(const struct delta *delta, const struct layer *layer,
		      struct directory *directory)
{
	AUTO_CLOSE int files_fd = layer_open_files(&delta->stack->catalog, layer->id);
	if (files_fd < 0)
		return files_fd;

	AUTO_CLOSE int place_fd = tree_open_beneath(files_fd, *delta->path ? delta->path : ".");
	if (place_fd == -ENOENT)
		return 0;
	if (place_fd == -ENOTDIR || place_fd == -ELOOP) {
		directory->is_whole = !directory->is_part;
		return 0;
	}

	AUTO_CLOSE int fd = place_fd < 0 ? place_fd : tree_open(place_fd, ".");
	if (fd < 0)
		return fd;
	directory->is_whole = !directory->is_part && is_detached(fd);
	return tree_list(fd, add_name, &directory->names);
}

/* Finds the names that may differ from the base's. */
static int list(const struct delta *delta, struct directory *directory)
{
	int r = 0;

	for (size_t i = 0; i < delta->stack->depth && !directory->is_whole && r == 0; i++)
		r = list_layer(delta, &delta->stack->layers[i], directory);
	return r ?: directory->is_whole ? tree_list(directory->fd, add_name, &directory->names) : 0;
}

static int descend(struct delta *delta, const struct directory *directory, const char *prefix,
		   const char *name)
{
	size_t length = strlen(delta->path), room = sizeof(delta->path) - length;

	int added = snprintf(delta->path + length, room, "%s%s%s", length ? "/" : "", prefix, name);
	if ((size_t)added >= room || directory->depth >= PARCEL_DEPTH_MAX ||
	    strlen(prefix) + strlen(name) > NAME_MAX)
		return -ENAMETOOLONG;
	return 0;
}

static int visit_whiteout(struct delta *delta, const struct directory *directory,
			  const char *prefix, const char *name)
{
	const struct delta_entry entry = { delta->path, -1, NULL, { .st_mode = S_IFREG } };
	size_t length = strlen(delta->path);

	int r = descend(delta, directory, prefix, name) ?: delta->visit(&entry, delta->context);
	if (r == 0)
		delta->path[length] = '\0';
	return r;
}

static int walk(struct delta *delta, struct directory *directory);

static int enter(struct delta *delta, const struct directory *outer, const char *name, bool is_part)
{
	AUTO_DIRECTORY struct directory inner = {
		.fd = tree_open(outer->fd, name),
		.base_fd = outer->base_fd < 0 ? -1 : tree_open(outer->base_fd, name),
		.depth = outer->depth + 1,
		.is_part = is_part,
		.is_whole = outer->is_whole && !is_part,
	};

	if (outer->base_fd >= 0 && inner.base_fd < 0 && !tree_is_absent(inner.base_fd))
		return inner.base_fd;

	int r = inner.fd < 0 ? inner.fd : list(delta, &inner);
	if (r == 0 && inner.is_whole && !outer->is_whole)
		r = visit_whiteout(delta, &inner, "", WHITEOUT_OPAQUE);
	return r ?: walk(delta, &inner);
}

/* A whiteout of nothing would tell a deleted file's name, and overlayfs may even list it. */
static int visit_missing(struct delta *delta, const struct directory *directory, const char *name)
{
	struct stat status;

	if (directory->is_whole || directory->base_fd < 0)
		return 0;
	if (fstatat(directory->base_fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT ? 0 : -errno;
	return visit_whiteout(delta, directory, WHITEOUT_PREFIX, name);
}

static bool is_mount(int dir_fd, const char *name)
{
	struct statx status;

	return statx(dir_fd, name, AT_SYMLINK_NOFOLLOW, 0, &status) == 0 &&
	       (status.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

static int visit_name(struct delta *delta, const struct directory *directory, const char *name)
{
	struct delta_entry entry = { delta->path, directory->fd, name, { 0 } };
	size_t length = strlen(delta->path);

	if (fstatat(directory->fd, name, &entry.status, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT ? visit_missing(delta, directory, name) : -errno;

	/* A part's directory is made with the view, and its time would set each export apart. */
	bool is_part = S_ISDIR(entry.status.st_mode) && is_mount(directory->fd, name);
	if (is_part)
		entry.status.st_mtim = (struct timespec){ 0 };

	int r = descend(delta, directory, "", name);
	if (r == 0)
		r = text_after(name, WHITEOUT_PREFIX) ? -EILSEQ
						      : delta->visit(&entry, delta->context);
	if (r == 0 && S_ISDIR(entry.status.st_mode))
		r = enter(delta, directory, name, is_part);
	if (r == 0)
		delta->path[length] = '\0';
	return r;
}

static int walk(struct delta *delta, struct directory *directory)
{
	size_t count;
	char **names = list_of(directory, &count);
	int r = 0;

	if (count > 1)
		qsort(names, count, sizeof(*names), compare_names);
	for (size_t i = 0; i < count && r == 0; i++)
		if (i == 0 || !text_equal(names[i], names[i - 1]))
			r = visit_name(delta, directory, names[i]);
	return r;
}

int delta_walk(struct delta *delta)
{
	AUTO_DIRECTORY struct directory root = {
		.fd = tree_open(delta->view_fd, "."),
		.base_fd = tree_open(delta->base_fd, "."),
		.is_part = true,
	};

	delta->path[0] = '\0';
	if (root.fd < 0 || root.base_fd < 0)
		return root.fd < 0 ? root.fd : root.base_fd;
	return list(delta, &root) ?: walk(delta, &root);
}
