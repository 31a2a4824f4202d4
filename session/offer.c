#include "session/offer.h"

#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>

#include "common/own.h"
#include "common/store.h"
#include "common/text.h"
#include "session/identity.h"
#include "session/tree.h"

/* Two paths, in which a byte may take four. What follows them may be cut. */
#define MOUNT_LINE_SIZE (8 * PATH_MAX)

#define refuse(fault, name, path, format, ...)                                                    \
	fault_set(fault, FAULT_UNSUPPORTED, "Cannot share %.900s as \"%s\": " format, path, name, \
		  __VA_ARGS__)

static bool is_below(const char *path, const char *directory)
{
	const char *rest = text_after(path, directory);

	return rest && rest[0] && (rest[0] == '/' || text_equal(directory, "/"));
}

/* An overlay would show what the mount covers, which its maker may have meant to hide. */
static int check_no_mounts(const char *name, const char *path, struct fault *fault)
{
	char line[MOUNT_LINE_SIZE];
	struct mntent entry;
	int r = 0;

	FILE *mounts = setmntent("/proc/self/mounts", "re");
	if (!mounts)
		return fault_errno(fault, -errno, "Cannot list the host's mounts");
	while (r == 0 && getmntent_r(mounts, &entry, line, sizeof(line)))
		if (is_below(entry.mnt_dir, path))
			r = refuse(fault, name, path,
				   "a file system is mounted within it, at %.900s. Share a smaller "
				   "directory, or use `deskbox create --copy`.",
				   entry.mnt_dir);
	endmntent(mounts);
	return r;
}

/* Through no link, or whoever owns a directory above it could point root at any other. */
int offer_open(const char *name, const char *path, struct fault *fault)
{
	AUTO_CLOSE int root_fd = tree_open(AT_FDCWD, "/");
	AUTO_CLOSE int place_fd = root_fd < 0 ? root_fd : tree_open_beneath(root_fd, path);
	AUTO_CLOSE int fd = place_fd < 0 ? place_fd : tree_open(place_fd, ".");

	if (fd < 0)
		return refuse(fault, name, path, "%s.",
			      fd == -ELOOP ? "a symbolic link has taken a directory's place"
					   : strerror(-fd));
	return check_no_mounts(name, path, fault) ?: take_fd(&fd);
}

const char *offer_find(char *const *list, const char *name)
{
	AUTO_FREE char *prefix = must_format("%s=", name);

	for (; *list; list++)
		if (text_after(*list, prefix))
			return *list + strlen(prefix);
	return NULL;
}

/* Those hold the token, the other sessions' recordings, and their snapshots. */
static int check_apart(const char *name, const char *path, int own_fd, const char *flag,
		       struct fault *fault)
{
	AUTO_FREE char *own = tree_path(own_fd);

	if (!own)
		return fault_errno(fault, -errno, "Cannot find the directory of %s", flag);
	if (text_equal(own, path) || is_below(own, path) || is_below(path, own))
		return refuse(fault, name, path,
			      "it overlaps deskbox's own %.900s. Share another directory, or move "
			      "that with %s.",
			      own, flag);
	return 0;
}

/* Only trying tells. */
static int check_mappable(const char *name, const char *path, int fd, struct fault *fault)
{
	AUTO_CLOSE int userns_fd =
		identity_map_owner(&(struct identity){ IDENTITY_SPARE_BASE }, 0, 0);
	AUTO_CLOSE int mount_fd =
		open_tree(fd, "", AT_EMPTY_PATH | OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
	struct mount_attr mapping = { .attr_set = MOUNT_ATTR_IDMAP,
				      .userns_fd = (unsigned int)userns_fd };

	/* If the others fail then no session can start, and the launcher's checks say why. */
	if (userns_fd < 0 || mount_fd < 0 ||
	    mount_setattr(mount_fd, "", AT_EMPTY_PATH, &mapping, sizeof(mapping)) == 0)
		return 0;
	return refuse(fault, name, path,
		      "the kernel cannot id-map its file system (%s). Use `deskbox create --copy`.",
		      strerror(errno));
}

static int add(struct offers *offers, size_t place, const char *value, int state_fd, int data_fd,
	       struct fault *fault)
{
	const char *equals = strchrnul(value, '=');
	AUTO_FREE char *name = must_format("%.*s", (int)(equals - value), value);

	if (!equals[0] || !equals[1])
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "--share takes NAME=DIR, such as app=/srv/app, not \"%s\".",
				 value);
	if (store_check_name("share", name, fault) < 0)
		return -EINVAL;
	if (offer_find(offers->list, name))
		return fault_set(fault, FAULT_INVALID_PARAMS, "--share names \"%s\" twice.", name);

	AUTO_FREE char *path = realpath(equals + 1, NULL);
	if (!path)
		return refuse(fault, name, equals + 1, "%s.", strerror(errno));
	if (check_apart(name, path, state_fd, "--state-dir", fault) < 0 ||
	    check_apart(name, path, data_fd, "--data-dir", fault) < 0)
		return -EINVAL;

	AUTO_CLOSE int fd = offer_open(name, path, fault);
	if (fd < 0 || (geteuid() == 0 && check_mappable(name, path, fd, fault) < 0))
		return -EINVAL;
	offers->list[place] = must_format("%s=%s", name, path);
	return 0;
}

int offers_init(struct offers *offers, const json_t *values, int state_fd, int data_fd,
		struct fault *fault)
{
	const json_t *value;
	size_t i;

	*offers = (struct offers){ 0 };
	if (json_array_size(values) > FOLDER_OFFERS_MAX)
		return fault_set(fault, FAULT_INVALID_PARAMS, "--share may be given %d times.",
				 FOLDER_OFFERS_MAX);
	json_array_foreach(values, i, value)
		if (add(offers, i, json_string_value(value), state_fd, data_fd, fault) < 0)
			return -EINVAL;
	return 0;
}

void offers_finish(struct offers *offers)
{
	for (char **offer = offers->list; *offer; offer++)
		free(take_ptr(offer));
}
