#include "session/rootfs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "common/file.h"
#include "common/own.h"
#include "session/template.h"
#include "session/tree.h"

/*
 * All paths are relative to the template, so that the mount options, which the session can read,
 * tell nothing of the host. The tmpfs is mounted at STAGE while the tree is put together.
 */
#define STAGE TEMPLATE_STAGE "/"
#define TREE STAGE "tree"
#define UPPER STAGE "upper/"

/* The original view has a second skeleton, as a lower layer, in place of the upper one. */
#define ORIGINAL_TREE STAGE "original"
#define ORIGINAL_TOP STAGE "top/"

/* One file for each page, which is the least that a file with any content takes. */
#define FILES_PER_MB 256

#define LOWERS_MAX 2

static const struct overlay {
	const char *name;
	const char *target;
	const char *lowers[LOWERS_MAX]; /* From the top down. Without the last it is left out. */
} overlays[] = {
	{ "root", "/", { TEMPLATE_ROOT } },
	{ "usr", "/usr", { TEMPLATE_USR, "/usr" } },
	{ "dpkg", "/var/lib/dpkg", { TEMPLATE_DPKG, "/var/lib/dpkg" } },
};

struct directory {
	const char *path;
	mode_t mode;
	uid_t owner;
};

/* A directory in an upper layer decides the owner, so these are writable without id-mapping. */
static const struct directory skeleton[] = {
	{ "", 0755, 0 },
	{ "root", 0755, 0 },
	{ "root/etc", 0755, 0 },
	{ "root/etc/ssl", 0755, 0 },
	{ "root/etc/ssl/certs", 0755, 0 },
	{ "root/home", 0755, 0 },
	{ "root" AGENT_HOME, 0755, AGENT_UID },
	{ "root/mnt", 0755, 0 },
	{ "root/opt", 0755, 0 },
	{ "root/root", 0700, 0 },
	{ "root/run", 0755, 0 },
	{ "root/run/lock", 01777, 0 },
	{ "root/srv", 0755, 0 },
	{ "root/tmp", 01777, 0 },
	{ "root/tmp/.X11-unix", 01777, 0 },
	{ "root/var", 0755, 0 },
	{ "root/var/cache", 0755, 0 },
	{ "root/var/lib", 0755, 0 },
	{ "root/var/log", 0755, 0 },
	{ "root/var/tmp", 01777, 0 },
	{ "usr", 0755, 0 },
	{ "usr/local", 0755, 0 },
	{ "usr/local/bin", 0755, 0 },
	{ "usr/local/etc", 0755, 0 },
	{ "usr/local/include", 0755, 0 },
	{ "usr/local/lib", 0755, 0 },
	{ "usr/local/sbin", 0755, 0 },
	{ "usr/local/share", 0755, 0 },
	{ "usr/local/share/ca-certificates", 0755, 0 },
	{ "usr/local/src", 0755, 0 },
	{ "dpkg", 0755, 0 },
};

static const struct directory staged[] = {
	{ TREE, 0755, 0 },
	{ ORIGINAL_TREE, 0755, 0 },
	{ STAGE "tmp", 01777, 0 },
	{ STAGE "tmp/.X11-unix", 01777, 0 },
	{ STAGE "dev", 0755, 0 },
	{ STAGE "dev/pts", 0755, 0 },
	{ STAGE "dev/shm", 01777, 0 },
};

static const char *const devices[] = {
	"/dev/full", "/dev/null", "/dev/random", "/dev/tty", "/dev/urandom", "/dev/zero",
};

static const struct {
	const char *path;
	const char *target;
} device_links[] = {
	{ TREE "/dev/fd", "/proc/self/fd" },	   { TREE "/dev/ptmx", "pts/ptmx" },
	{ TREE "/dev/stdin", "/proc/self/fd/0" },  { TREE "/dev/stdout", "/proc/self/fd/1" },
	{ TREE "/dev/stderr", "/proc/self/fd/2" },
};

static bool overlay_is_wanted(const struct overlay *overlay)
{
	for (size_t i = 0; i < LOWERS_MAX && overlay->lowers[i]; i++)
		if (access(overlay->lowers[i], F_OK) < 0)
			return false;
	return true;
}

/* Where the id-mapped view of a lower layer is mounted. */
static char *mapped_path(const struct overlay *overlay, size_t index)
{
	return must_format(STAGE "mapped/%s/%zu", overlay->name, index);
}

static int map_lower(const struct overlay *overlay, size_t index, int userns_fd)
{
	AUTO_FREE char *path = mapped_path(overlay, index);
	struct mount_attr attributes = {
		.attr_set = MOUNT_ATTR_IDMAP | MOUNT_ATTR_RDONLY,
		.userns_fd = (unsigned int)userns_fd,
	};

	int r = file_make_directories(AT_FDCWD, path, 0700);
	if (r < 0)
		return r;

	AUTO_CLOSE int fd =
		open_tree(AT_FDCWD, overlay->lowers[index], OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
	if (fd < 0 || mount_setattr(fd, "", AT_EMPTY_PATH, &attributes, sizeof(attributes)) < 0 ||
	    move_mount(fd, "", AT_FDCWD, path, MOVE_MOUNT_F_EMPTY_PATH) < 0)
		return -errno;
	return 0;
}

/* Returns NULL with no memory. */
static char *lower_list(const struct overlay *overlay, bool id_mapped, struct buffer *out)
{
	for (size_t i = 0; i < LOWERS_MAX && overlay->lowers[i]; i++) {
		AUTO_FREE char *mapped = mapped_path(overlay, i);

		if (buffer_printf(out, "%s%s", i ? ":" : "",
				  id_mapped ? mapped : overlay->lowers[i]) < 0)
			return NULL;
	}
	return buffer_terminate(out) < 0 ? NULL : (char *)out->data;
}

static int mount_original(const struct overlay *overlay, const struct identity *identity,
			  const char *lowers)
{
	AUTO_FREE char *target = must_format(ORIGINAL_TREE "%s", overlay->target);
	AUTO_FREE char *options =
		must_format("lowerdir=" ORIGINAL_TOP "%s:%s%s", overlay->name, lowers,
			    identity_has_block(identity) ? "" : ",userxattr");
	unsigned long flags = MS_RDONLY | MS_NODEV | MS_NOSUID | MS_NOEXEC;

	return mount("overlay", target, "overlay", flags, options) < 0 ? -errno : 0;
}

/* userns_fd is -1 for layers as they are. */
static int mount_overlay(const struct overlay *overlay, const struct identity *identity,
			 int userns_fd)
{
	AUTO_FREE char *target = must_format(TREE "%s", overlay->target);
	AUTO_FREE char *work = must_format(STAGE "work/%s", overlay->name);
	AUTO_BUFFER struct buffer list = { 0 };

	int r = file_make_directories(AT_FDCWD, work, 0700);
	for (size_t i = 0; userns_fd >= 0 && r == 0 && i < LOWERS_MAX && overlay->lowers[i]; i++)
		r = map_lower(overlay, i, userns_fd);
	if (r < 0)
		return r;

	const char *lowers = lower_list(overlay, userns_fd >= 0, &list);
	if (!lowers)
		return -ENOMEM;

	/* With metacopy, a host file that changes under a chmod-ed copy is cut by the next write.
	 */
	AUTO_FREE char *options = must_format(
		"lowerdir=%s,upperdir=" UPPER "%s,workdir=%s,%s", lowers, overlay->name, work,
		identity_has_block(identity) ? "redirect_dir=on,metacopy=off" : "userxattr");
	unsigned long flags = MS_NODEV | (userns_fd >= 0 ? 0 : MS_NOSUID);
	if (mount("overlay", target, "overlay", flags, options) < 0)
		return -errno;
	return mount_original(overlay, identity, lowers);
}

static int mount_overlays(const struct identity *identity, int userns_fd, struct fault *fault)
{
	for (size_t i = 0; i < ARRAY_SIZE(overlays); i++) {
		if (!overlay_is_wanted(&overlays[i]))
			continue;

		int r = mount_overlay(&overlays[i], identity, userns_fd);
		if (r < 0)
			return fault_errno(fault, r, "Cannot mount the session's overlay for %s",
					   overlays[i].target);
	}
	return 0;
}

static int make_directories(const char *prefix, const struct directory *list, size_t count,
			    const struct identity *identity)
{
	for (size_t i = 0; i < count; i++) {
		AUTO_FREE char *path = must_format("%s%s", prefix, list[i].path);

		if (mkdir(path, 0700) < 0 || chmod(path, list[i].mode) < 0)
			return -errno;

		int r = identity_give(identity, path, list[i].owner);
		if (r < 0)
			return r;
	}
	return 0;
}

static int make_skeleton(const char *layers, const struct identity *identity)
{
	AUTO_FREE char *python = must_format("%susr/local/bin/python", layers);

	int r = make_directories(layers, skeleton, ARRAY_SIZE(skeleton), identity);
	if (r < 0)
		return r;

	/* Debian has no `python` unless asked for one, and scripts and models expect it. */
	if (access("/usr/bin/python", F_OK) < 0 && symlink("/usr/bin/python3", python) < 0)
		return -errno;
	return 0;
}

static int mount_tmp_and_dev(void)
{
	if (mount(STAGE "tmp", TREE "/tmp", NULL, MS_BIND, NULL) < 0 ||
	    mount(STAGE "dev", TREE "/dev", NULL, MS_BIND, NULL) < 0)
		return -errno;

	for (size_t i = 0; i < ARRAY_SIZE(devices); i++) {
		AUTO_FREE char *path = must_format(TREE "%s", devices[i]);

		if (mknod(path, S_IFREG, 0) < 0 || mount(devices[i], path, NULL, MS_BIND, NULL) < 0)
			return -errno;
	}
	for (size_t i = 0; i < ARRAY_SIZE(device_links); i++)
		if (symlink(device_links[i].target, device_links[i].path) < 0)
			return -errno;
	return 0;
}

static int assemble(struct rootfs *ret, const struct identity *identity, int userns_fd,
		    struct fault *fault)
{
	int r = make_directories("", staged, ARRAY_SIZE(staged), identity) ?: make_skeleton(UPPER, identity) ?: make_skeleton(ORIGINAL_TOP, identity);
	if (r < 0)
		return fault_errno(fault, r, "Cannot make the session's directories");
	r = mount_overlays(identity, userns_fd, fault);
	if (r < 0)
		return r;
	r = mount_tmp_and_dev();
	if (r < 0)
		return fault_errno(fault, r, "Cannot mount the session's /tmp and /dev");

	AUTO_CLOSE int disk_fd = tree_open(AT_FDCWD, STAGE);
	if (disk_fd < 0)
		return fault_errno(fault, disk_fd, "Cannot open the session's disk");

	unsigned int flags = OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE;
	AUTO_CLOSE int original_fd = open_tree(AT_FDCWD, ORIGINAL_TREE, flags);
	int tree_fd = original_fd < 0 ? -1 : open_tree(AT_FDCWD, TREE, flags);
	if (tree_fd < 0)
		return fault_errno(fault, -errno, "Cannot detach the session's root");

	*ret = (struct rootfs){ tree_fd, take_fd(&original_fd), take_fd(&disk_fd),
				.id_mapped = userns_fd >= 0 };
	return 0;
}

static int build_on_new_disk(struct rootfs *ret, const struct identity *identity, int userns_fd,
			     uint64_t disk_mb, struct fault *fault)
{
	AUTO_FREE char *options = must_format("mode=0700,size=%" PRIu64 "m,nr_inodes=%" PRIu64,
					      disk_mb, disk_mb * FILES_PER_MB);

	if (mount("tmpfs", STAGE, "tmpfs", MS_NOSUID | MS_NODEV, options) < 0)
		return fault_errno(fault, -errno, "Cannot mount the session's disk");

	int r = assemble(ret, identity, userns_fd, fault);
	umount2(STAGE, MNT_DETACH);
	return r;
}

int rootfs_build(struct rootfs *ret, const struct identity *identity, int userns_fd,
		 uint64_t disk_mb, struct fault *fault)
{
	/* Only trying tells whether this kernel can id-map each of these file systems. */
	if (identity_has_block(identity) &&
	    build_on_new_disk(ret, identity, userns_fd, disk_mb, fault) == 0)
		return 0;
	return build_on_new_disk(ret, identity, -1, disk_mb, fault);
}

void rootfs_finish(struct rootfs *rootfs)
{
	close_fd(&rootfs->tree_fd);
	close_fd(&rootfs->original_fd);
	close_fd(&rootfs->disk_fd);
}

int rootfs_resize(const struct rootfs *rootfs, uint64_t disk_mb)
{
	AUTO_FREE char *size = must_format("%" PRIu64 "m", disk_mb);
	AUTO_FREE char *files = must_format("%" PRIu64, disk_mb * FILES_PER_MB);
	AUTO_CLOSE int fd = fspick(rootfs->disk_fd, "", FSPICK_EMPTY_PATH | FSPICK_CLOEXEC);

	if (fd < 0 || fsconfig(fd, FSCONFIG_SET_STRING, "size", size, 0) < 0 ||
	    fsconfig(fd, FSCONFIG_SET_STRING, "nr_inodes", files, 0) < 0 ||
	    fsconfig(fd, FSCONFIG_CMD_RECONFIGURE, NULL, NULL, 0) < 0)
		return -errno;
	return 0;
}

int64_t rootfs_usage(const struct rootfs *rootfs)
{
	struct statfs status;

	if (fstatfs(rootfs->disk_fd, &status) < 0)
		return -errno;
	return (int64_t)(status.f_blocks - status.f_bfree) * status.f_bsize;
}
