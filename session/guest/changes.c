/*
 * Compares the session's files with a read-only view of them as they began, which the keeper made
 * from the same lower layers. Nothing here knows how overlayfs records a deletion or a rename. It
 * is cheap because a write copies up each directory above it, so a directory that is still the very
 * one of the lower layer has no change below it.
 *
 * The view has no folders (common/folder.h). Each of those is compared with its own original.
 */
#include "session/guest/changes.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "common/field.h"
#include "common/filename.h"
#include "common/folder.h"
#include "common/limits.h"
#include "common/own.h"
#include "common/text.h"
#include "session/guest/entries.h"
#include "session/guest/listing.h"
#include "session/guest/path.h"
#include "session/guest/settings.h"
#include "session/guest/walk.h"

#define COMPARE_SIZE (64 * KIB)

enum {
	BEFORE,
	NOW,
	VIEWS
};

/* One name in one view. */
struct side {
	int dir_fd;	/* Negative if the view has no such directory. */
	uint32_t inode; /* In its layer, or 0 if unknown. Overlayfs may use the higher bits. */
	bool exists;
	struct stat status;
};

struct comparison {
	struct listing changes;
	size_t skipped;
	bool has_details;
	int originals_fd; /* Negative if the session has no folders. */
	char path[PATH_MAX + NAME_MAX + 2];
};

static bool is_directory(const struct side *side)
{
	return side->exists && S_ISDIR(side->status.st_mode);
}

static bool same_time(struct timespec a, struct timespec b)
{
	return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

/* The time alone would miss one lower directory renamed in place of another that is as old. */
static bool is_untouched(const struct side *sides)
{
	return sides[BEFORE].exists && sides[NOW].exists && sides[NOW].inode != 0 &&
	       sides[BEFORE].inode == sides[NOW].inode &&
	       same_time(sides[BEFORE].status.st_ctim, sides[NOW].status.st_ctim);
}

/* A write copies nothing up beyond its own mount. */
static bool leads_to_mount(const char *path)
{
	return text_equal(path, "/mnt") || text_equal(path, "/var") || text_equal(path, "/var/lib");
}

static bool contents_differ(const struct side *sides, const char *name)
{
	static char blocks[VIEWS][COMPARE_SIZE];
	int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;

	AUTO_CLOSE int before = openat(sides[BEFORE].dir_fd, name, flags);
	AUTO_CLOSE int now = openat(sides[NOW].dir_fd, name, flags);
	if (before < 0 || now < 0)
		return !same_time(sides[BEFORE].status.st_mtim, sides[NOW].status.st_mtim);

	for (;;) {
		ssize_t n = read(before, blocks[BEFORE], COMPARE_SIZE);

		if (n < 0 || read(now, blocks[NOW], COMPARE_SIZE) != n ||
		    memcmp(blocks[BEFORE], blocks[NOW], (size_t)n) != 0)
			return true;
		if (n == 0)
			return false;
	}
}

static bool targets_differ(const struct side *sides, const char *name)
{
	static char targets[VIEWS][PATH_MAX];
	ssize_t n = readlinkat(sides[BEFORE].dir_fd, name, targets[BEFORE], PATH_MAX);

	return n < 0 || readlinkat(sides[NOW].dir_fd, name, targets[NOW], PATH_MAX) != n ||
	       memcmp(targets[BEFORE], targets[NOW], (size_t)n) != 0;
}

/* NULL for none. */
static const char *name_change(const struct side *sides, const char *name)
{
	const struct stat *a = &sides[BEFORE].status, *b = &sides[NOW].status;

	if (!sides[BEFORE].exists || !sides[NOW].exists)
		return sides[NOW].exists ? "added" : sides[BEFORE].exists ? "deleted" : NULL;

	bool differs = a->st_mode != b->st_mode || a->st_uid != b->st_uid || a->st_gid != b->st_gid;
	if (!differs && S_ISREG(a->st_mode))
		differs = a->st_size != b->st_size || contents_differ(sides, name);
	if (!differs && S_ISLNK(a->st_mode))
		differs = targets_differ(sides, name);
	return differs ? "modified" : NULL;
}

static json_t *describe(const struct comparison *comparison, const struct side *side,
			const char *name)
{
	return comparison->has_details && side->exists
		       ? entries_describe(side->dir_fd, name, name, &side->status)
		       : NULL;
}

static bool report(struct comparison *comparison, const struct side *sides, const char *name)
{
	const char *change = name_change(sides, name);
	mode_t mode = sides[sides[NOW].exists ? NOW : BEFORE].status.st_mode;

	return !change ||
	       listing_add(&comparison->changes,
			   json_pack("{so ss ss so* so*}", "path",
				     path_to_json(comparison->path[0] ? comparison->path : "/"),
				     "change", change, "type", entries_type_name(mode), "before",
				     describe(comparison, &sides[BEFORE], name), "now",
				     describe(comparison, &sides[NOW], name)));
}

/* If comparison->path is at or below a folder, returns the path from FOLDER_HOME. */
static const char *find_in_folder(const struct comparison *comparison)
{
	const char *rest = text_after(comparison->path, FOLDER_HOME "/");
	AUTO_FREE char *name = rest ? must_format("%.*s", (int)strcspn(rest, "/"), rest) : NULL;

	return name && faccessat(comparison->originals_fd, name, F_OK, 0) == 0 ? rest : NULL;
}

/*
 * An overlay remembers what it has looked up. So where the host has since replaced or made a file
 * of a share, the session has one with no links, or none though it is listed.
 */
static bool is_hosts_doing(const struct side *now)
{
	return now->exists ? !is_directory(now) && now->status.st_nlink == 0 : now->inode != 0;
}

static int look(struct side *sides, const char *name)
{
	for (struct side *side = sides; side < sides + VIEWS; side++) {
		side->exists = side->dir_fd >= 0 &&
			       fstatat(side->dir_fd, name, &side->status, AT_SYMLINK_NOFOLLOW) == 0;
		if (side->dir_fd >= 0 && !side->exists && errno != ENOENT)
			return -errno;
	}
	return 0;
}

/*
 * These return false once the list is full. comparison->path is that of `name`. `after` is the path
 * from there of the last change that the caller has: "" for name itself, NULL if name comes later.
 */
static bool compare_below(struct comparison *comparison, const struct side *sides, const char *name,
			  const char *after);

static bool compare_entry(struct comparison *comparison, struct side *sides, const char *name,
			  const char *after)
{
	if ((is_untouched(sides) && !leads_to_mount(comparison->path)) ||
	    is_hosts_doing(&sides[NOW]) ||
	    (sides[NOW].exists && settings_is_pristine(comparison->path, &sides[NOW].status)))
		return true;
	if (!after && !report(comparison, sides, name))
		return false;
	return (!is_directory(&sides[BEFORE]) && !is_directory(&sides[NOW])) ||
	       compare_below(comparison, sides, name, after);
}

/* Takes the next name in order from either list or both. Returns NULL at the end of both. */
static const char *take_name(const struct names *names, size_t *places, struct side *sides)
{
	const char *name = NULL;

	for (int i = 0; i < VIEWS; i++)
		if (places[i] < names[i].count &&
		    (!name || strcmp(names[i].list[places[i]]->d_name, name) < 0))
			name = names[i].list[places[i]]->d_name;

	for (int i = 0; i < VIEWS; i++) {
		if (places[i] < names[i].count &&
		    text_equal(names[i].list[places[i]]->d_name, name))
			sides[i].inode = (uint32_t)names[i].list[places[i]++]->d_ino;
		else
			sides[i] = (struct side){ .dir_fd = -1 };
	}
	return name;
}

static bool compare_names(struct comparison *comparison, const int *fds, const struct names *names,
			  const char *after)
{
	char *end = comparison->path + strlen(comparison->path);
	size_t places[VIEWS] = { 0 };

	for (;;) {
		struct side sides[VIEWS] = { { .dir_fd = fds[BEFORE] }, { .dir_fd = fds[NOW] } };
		const char *rest;

		const char *name = take_name(names, places, sides);
		if (!name)
			return true;
		if (!walk_is_due(name, after, &rest))
			continue;

		snprintf(end, NAME_MAX + 2, "/%s", name);
		if (path_is_clutter(comparison->path))
			continue;
		if (text_equal(find_in_folder(comparison), name))
			sides[BEFORE] = (struct side){ .dir_fd = comparison->originals_fd };
		if (look(sides, name) < 0)
			comparison->skipped++;
		else if (!compare_entry(comparison, sides, name, rest))
			return false;
	}
}

static bool compare_below(struct comparison *comparison, const struct side *sides, const char *name,
			  const char *after)
{
	struct names names[VIEWS] = { 0 };
	int fds[VIEWS] = { -1, -1 };

	int r = strlen(comparison->path) < PATH_MAX ? 0 : -ENAMETOOLONG;
	for (int i = 0; i < VIEWS && r == 0; i++) {
		if (!is_directory(&sides[i]))
			continue;
		fds[i] = walk_open(sides[i].dir_fd, name);
		r = fds[i] < 0 ? fds[i] : names_read(&names[i], fds[i]);
	}
	comparison->skipped += r < 0;

	bool has_room = r < 0 || compare_names(comparison, fds, names, after);
	for (int i = 0; i < VIEWS; i++) {
		names_finish(&names[i]);
		close_fd(&fds[i]);
	}
	return has_room;
}

/* Like realpath, but the end of the path may be missing, and "/" becomes "". */
static char *resolve(const char *path)
{
	char *real = realpath(path, NULL);

	if (text_equal(real, "/"))
		real[0] = '\0';
	if (real || (errno != ENOENT && errno != ENOTDIR))
		return real;

	const char *name = strrchr(path, '/') + 1;
	if (text_equal(name, ".."))
		return NULL;

	AUTO_FREE char *parent =
		must_format("%.*s", name - 1 > path ? (int)(name - 1 - path) : 1, path);
	AUTO_FREE char *start = resolve(parent);
	return start && name[0] && !text_equal(name, ".") ? path_join(start, name)
							  : take_ptr(&start);
}

/* Opens the directory that holds path, through no link: in the old view one would lead astray. */
static int open_parent(int root_fd, const char *path)
{
	AUTO_FREE char *copy = must_strdup(path);
	AUTO_CLOSE int fd = openat(root_fd, ".", O_PATH | O_CLOEXEC);

	for (char *rest = copy, *name; fd >= 0 && (name = strsep(&rest, "/")) && rest;) {
		AUTO_CLOSE int outer = take_fd(&fd);

		fd = openat(outer, name[0] ? name : ".",
			    O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	}
	return take_fd(&fd);
}

static int compare_from(struct comparison *comparison, const char *path, const char *after)
{
	const char *name = path[0] ? strrchr(path, '/') + 1 : ".";

	if (snprintf(comparison->path, PATH_MAX, "%s", path) >= PATH_MAX)
		return -ENAMETOOLONG;

	const char *in_folder = find_in_folder(comparison);
	AUTO_CLOSE int root_fd = open("/", O_PATH | O_CLOEXEC);
	AUTO_CLOSE int before_fd = in_folder ? open_parent(comparison->originals_fd, in_folder)
					     : open_parent(JOB_ORIGINAL_FD, path);
	AUTO_CLOSE int now_fd = open_parent(root_fd, path);
	struct side sides[VIEWS] = { { .dir_fd = before_fd }, { .dir_fd = now_fd } };

	int r = look(sides, name);
	if (r < 0)
		return r;
	if (!sides[BEFORE].exists && !sides[NOW].exists)
		return -ENOENT;
	compare_entry(comparison, sides, name, after);
	return 0;
}

int changes_list(const struct peer_call *call, json_t *result, struct buffer *tail,
		 struct fault *fault)
{
	static const char verb[] = "list the changes in";
	AUTO_CLOSE int originals_fd = walk_open(AT_FDCWD, FOLDER_ORIGINALS);
	struct comparison comparison = {
		.changes = listing_start(result, "changes", call->params),
		.has_details = field_is_true(call->params, "details"),
		.originals_fd = originals_fd,
	};
	AUTO_FREE char *path = path_param(call->params, "path", fault);
	AUTO_FREE char *after = filename_unescape(field_text(call->params, "after") ?: "");

	(void)tail;
	if (!path)
		return -EINVAL;
	if (strlen(path) >= PATH_MAX)
		return path_fault(fault, -ENAMETOOLONG, verb, path);

	AUTO_FREE char *real = resolve(path);
	if (!real)
		return path_fault(fault, -errno, verb, path);

	const char *rest = after[0] ? text_after(after, real) : NULL;
	if (after[0] && (!rest || (rest[0] && rest[0] != '/')))
		return path_refuse(fault, FAULT_INVALID_PARAMS, verb, path,
				   "\"after\" has to be a path from an earlier answer for it");

	int r = compare_from(&comparison, real, rest && rest[0] ? rest + 1 : rest);
	json_object_set_new(result, "skipped", json_integer((json_int_t)comparison.skipped));
	return r < 0 ? path_fault(fault, r, verb, path) : 0;
}
