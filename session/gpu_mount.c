#include <fcntl.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "common/own.h"
#include "common/text.h"
#include "session/gpu.h"
#include "session/skeleton.h"

#define DRIVER_DIRECTORY "/dev/driver"

/* The session's /dev is on a file system that allows no devices. */
#define STAGE_NODES STAGE "nodes"

/* Those of the path's directories that are missing, for root inside. */
static int make_parents(const char *path, const struct identity *identity)
{
	for (const char *end = strchr(path, '/'); end; end = strchr(end + 1, '/')) {
		AUTO_FREE char *parent = must_format("%.*s", (int)(end - path), path);
		const struct stage_directory list[] = { { parent, 0755, 0 }, { 0 } };

		int r = stage_make("", list, identity);
		if (r < 0 && r != -EEXIST)
			return r;
	}
	return 0;
}

/* A directory of ours would hide a link of the host's, such as Arch's /usr/lib64. */
static bool would_hide_link(const char *place)
{
	struct stat status;

	for (const char *end = strchr(place + 1, '/'); end; end = strchr(end + 1, '/')) {
		AUTO_FREE char *parent = must_format("%.*s", (int)(end - place), place);

		if (lstat(parent, &status) == 0 && S_ISLNK(status.st_mode))
			return true;
	}
	return false;
}

static int link_file(const char *place, const struct identity *identity, bool on_image)
{
	bool is_in_usr = text_after(place, "/usr/");
	AUTO_FREE char *target = must_format(DRIVER_DIRECTORY "/%s", basename(place));
	AUTO_FREE char *path = on_image	   ? must_format(SKELETON_DEFAULTS "root%s", place)
			       : is_in_usr ? must_format(SKELETON_OWN "%s", place + 1)
					   : must_format(SKELETON_OWN "root%s", place);

	if (!on_image && is_in_usr && would_hide_link(place))
		return 0;

	int r = make_parents(path, identity);
	if (r < 0)
		return r;
	return symlink(target, path) < 0 ? -errno : identity_give(identity, path, 0);
}

int gpu_link(const struct gpu *gpu, const struct identity *identity, bool on_image,
	     struct fault *fault)
{
	const char *place;
	json_t *source;

	json_object_foreach(gpu->files, place, source) {
		int r = link_file(place, identity, on_image);
		if (r < 0)
			return fault_errno(fault, r, "Cannot give the session %s", place);
	}
	return 0;
}

/* Read-only, which keeps a node's mode and owner as they are, and does not hinder its use. */
static int bind_file(const char *source, const char *path, uint64_t flags,
		     const struct identity *identity)
{
	struct mount_attr attributes = { .attr_set =
						 MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID | flags };

	int r = make_parents(path, identity);
	if (r < 0)
		return r;
	if (mknod(path, S_IFREG, 0) < 0 || mount(source, path, NULL, MS_BIND, NULL) < 0 ||
	    mount_setattr(AT_FDCWD, path, 0, &attributes, sizeof(attributes)) < 0)
		return -errno;
	return 0;
}

static int copy_node(const char *node, const char *copy, const struct identity *identity)
{
	struct stat status;

	if (stat(node, &status) < 0 || mknod(copy, S_IFCHR, status.st_rdev) < 0 ||
	    chmod(copy, 0666) < 0)
		return -errno;
	return identity_give(identity, copy, 0);
}

/*
 * A block of ids is in none of the host's groups, so it gets a node of its own that all may open.
 * An ordinary user's session has that user's groups, and gets the host's node.
 */
static int mount_node(const char *node, const struct identity *identity)
{
	AUTO_FREE char *path = must_format(STAGE_TREE "%s", node);
	AUTO_FREE char *copy = must_format(STAGE_NODES "/%s", basename(node));

	if (!identity_has_block(identity))
		return bind_file(node, path, MOUNT_ATTR_NOEXEC, identity);
	return copy_node(node, copy, identity)
		       ?: bind_file(copy, path, MOUNT_ATTR_NOEXEC, identity);
}

static int mount_nodes(const struct gpu *gpu, const struct identity *identity, struct fault *fault)
{
	const json_t *node;
	size_t i;

	if (mkdir(STAGE_NODES, 0700) < 0 ||
	    mount("tmpfs", STAGE_NODES, "tmpfs", MS_NOSUID | MS_NOEXEC, "mode=0700") < 0)
		return fault_errno(fault, -errno, "Cannot mount a tmpfs for the GPU's nodes");

	json_array_foreach(gpu->nodes, i, node) {
		int r = mount_node(json_string_value(node), identity);
		if (r < 0)
			return fault_errno(fault, r, "Cannot give the session %s",
					   json_string_value(node));
	}
	return 0;
}

int gpu_mount(const struct gpu *gpu, const struct identity *identity, struct fault *fault)
{
	const char *place;
	json_t *source;

	json_object_foreach(gpu->files, place, source) {
		AUTO_FREE char *path =
			must_format(STAGE_TREE DRIVER_DIRECTORY "/%s", basename(place));

		/* A library has two places, and one mount. */
		int r = bind_file(json_string_value(source), path, MOUNT_ATTR_NODEV, identity);
		if (r < 0 && r != -EEXIST)
			return fault_errno(fault, r, "Cannot give the session %s",
					   json_string_value(source));
	}
	return gpu_is_present(gpu) ? mount_nodes(gpu, identity, fault) : 0;
}
