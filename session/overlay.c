#include "session/overlay.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mount.h>

#include "common/file.h"
#include "common/own.h"
#include "session/stage.h"
#include "session/tree.h"

/* The kernel cuts what is longer without a word. */
#define OPTIONS_MAX 4095

void overlay_finish(struct overlay *overlay)
{
	buffer_finish(&overlay->lowers);
}

int overlay_add_staged(struct overlay *overlay, const char *path)
{
	return buffer_printf(&overlay->lowers, "%s%s", overlay->lowers.size ? ":" : "", path);
}

int overlay_add(struct overlay *overlay, int dir_fd, int userns_fd)
{
	static unsigned int count;
	struct mount_attr mapping = {
		.attr_set = MOUNT_ATTR_IDMAP | MOUNT_ATTR_RDONLY,
		.userns_fd = (unsigned int)userns_fd,
	};

	AUTO_CLOSE int fd =
		open_tree(dir_fd, "", AT_EMPTY_PATH | OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
	if (fd < 0)
		return -errno;
	if (userns_fd >= 0 && mount_setattr(fd, "", AT_EMPTY_PATH, &mapping, sizeof(mapping)) < 0)
		return errno == EINVAL || errno == EPERM ? -EOPNOTSUPP : -errno;

	AUTO_FREE char *path = must_format(STAGE "%u", count++);
	if (mkdir(path, 0700) < 0 ||
	    move_mount(fd, "", AT_FDCWD, path, MOVE_MOUNT_F_EMPTY_PATH) < 0)
		return -errno;
	return overlay_add_staged(overlay, path);
}

/* With metacopy, a host file that changes under a chmod-ed copy is cut by the next write. */
static int list_options(const struct overlay *overlay, const char *upper, struct buffer *out)
{
	int r = buffer_printf(out, "lowerdir=%.*s,%s", (int)overlay->lowers.size,
			      (const char *)overlay->lowers.data,
			      geteuid() == 0 ? "redirect_dir=on,metacopy=off" : "userxattr");
	if (r == 0 && upper) {
		AUTO_FREE char *work = must_format("%s.work", upper);

		r = mkdir(work, 0700) < 0
			    ? -errno
			    : buffer_printf(out, ",upperdir=%s,workdir=%s", upper, work);
	}
	return r ?: out->size > OPTIONS_MAX ? -E2BIG : buffer_terminate(out);
}

int overlay_mount(struct overlay *overlay, const char *upper, const char *root, const char *target,
		  unsigned long flags)
{
	AUTO_BUFFER struct buffer options = { 0 };

	AUTO_CLOSE int root_fd = tree_open(AT_FDCWD, root);
	AUTO_CLOSE int target_fd = root_fd < 0 ? root_fd : tree_open_beneath(root_fd, target);
	int r = target_fd < 0 ? target_fd : list_options(overlay, upper, &options);
	if (r < 0)
		return r;

	AUTO_FREE char *handle = must_format("/proc/self/fd/%d", target_fd);
	if (mount("overlay", handle, "overlay", flags | (upper ? 0 : MS_RDONLY), options.data) < 0)
		return -errno;
	return 0;
}
