#include "session/rootfs.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "common/own.h"
#include "session/devices.h"
#include "session/overlay.h"
#include "session/runtime.h"
#include "session/skeleton.h"
#include "session/tree.h"

#define UPPER "upper/"
#define TREE STAGE_TREE

static const struct part {
	const char *name;
	const char *target;
	const char *template; /* Without an image: our own layer, or NULL. */
	bool is_hosts;	      /* Beneath that is the host's directory at `target`. */
	mode_t mode;
} parts[ROOTFS_PART_COUNT] = {
	[ROOTFS_ROOT] = { "root", "/", TEMPLATE_ROOT, false, 0755 },
	[ROOTFS_USR] = { "usr", "/usr", TEMPLATE_USR, true, 0755 },
	[ROOTFS_DPKG] = { "dpkg", "/var/lib/dpkg", TEMPLATE_DPKG, true, 0755 },
	[ROOTFS_TMP] = { "tmp", "/tmp", NULL, false, 01777 },
};

static const struct stage_directory trees[] = {
	{ STAGE_TREE, 0755, 0 },
	{ STAGE_ORIGINAL, 0755, 0 },
	{ STAGE_DISK, 0700, 0 },
	{ STAGE_MEMORY, 0700, 0 },
	{ 0 },
};

static const struct stage_directory on_disk[] = {
	{ STAGE_DISK UPPER, 0755, 0 },
	{ STAGE_MEMORY "dev", 0755, 0 },
	{ STAGE_MEMORY "dev/pts", 0755, 0 },
	{ STAGE_MEMORY "dev/shm", 01777, 0 },
	{ 0 },
};

/* One attempt at a root. */
struct assembly {
	const struct rootfs_spec *spec; /* NULL for a view, which has no disk. */
	const struct identity *identity;
	const struct stack *stack;
	size_t skipped;

	/* What the store's layers are mapped to, and what the host's and the template's are; or -1.
	 */
	int store_userns_fd;
	int host_userns_fd;

	struct rootfs rootfs;
	struct fault *fault;
};

const char *rootfs_target(enum rootfs_part part)
{
	return parts[part].target;
}

/* Returns whether the layer has anything for that part. */
static int add_stored_layer(struct overlay *overlay, const struct assembly *assembly,
			    const struct part *part, const struct layer *layer)
{
	AUTO_CLOSE int outer_fd = layer_open_files(&assembly->stack->catalog, layer->id);
	AUTO_CLOSE int files_fd = outer_fd < 0 ? outer_fd : tree_reopen(outer_fd);
	if (files_fd < 0)
		return files_fd;

	AUTO_CLOSE int fd = tree_open_beneath(files_fd, part->target);
	if (tree_is_absent(fd))
		return false;

	int r = fd < 0 ? fd : tree_check_empty(fd);
	if (r != -ENOTEMPTY)
		return r;
	return overlay_add(overlay, fd, assembly->store_userns_fd) ?: true;
}

/* Returns how many of the layers from `first` up to `end` it has added. */
static int add_stored(struct overlay *overlay, const struct assembly *assembly,
		      const struct part *part, size_t first, size_t end)
{
	const struct stack *stack = assembly->stack;
	int count = 0;

	for (size_t i = first; i < end; i++) {
		int r = add_stored_layer(overlay, assembly, part, &stack->layers[i]);

		/* Unmapped, its files would be nobody's, and the private ones out of reach. */
		if (r == -EOPNOTSUPP)
			return fault_set(assembly->fault, FAULT_UNSUPPORTED,
					 "The %s \"%s\" would lose its owners, since the kernel "
					 "cannot id-map %s: put --data-dir on a file system such "
					 "as ext4, XFS or Btrfs.",
					 record_noun(stack->kind), stack->name,
					 stack->catalog.path);
		if (r < 0)
			return fault_errno(
				assembly->fault, r, "Cannot use the layer %s of the %s \"%s\"",
				stack->layers[i].id, record_noun(stack->kind), stack->name);
		count += r;
	}
	return count;
}

static int add_skeleton(struct overlay *overlay, const char *skeleton, const struct part *part)
{
	AUTO_FREE char *path = must_format("%s%s", skeleton, part->name);

	return access(path, F_OK) < 0 ? 0 : overlay_add_staged(overlay, path);
}

static int add_from_host(struct overlay *overlay, const char *path, int userns_fd)
{
	AUTO_CLOSE int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? -errno : overlay_add(overlay, fd, userns_fd);
}

static int add_bottom(struct overlay *overlay, const struct assembly *assembly,
		      const struct part *part)
{
	if (assembly->stack->image)
		return add_skeleton(overlay, SKELETON_DEFAULTS, part);

	int r = part->template ? add_from_host(overlay, part->template, assembly->host_userns_fd)
			       : 0;
	return r == 0 && part->is_hosts
		       ? add_from_host(overlay, part->target, assembly->host_userns_fd)
		       : r;
}

static int fail_part(const struct assembly *assembly, const struct part *part, int error)
{
	return fault_errno(assembly->fault, error, "Cannot mount the session's %s", part->target);
}

/* Returns how many of them are the store's. */
static int add_lowers(struct overlay *overlay, const struct assembly *assembly,
		      const struct part *part)
{
	const struct stack *stack = assembly->stack;

	int r = add_skeleton(overlay, SKELETON_TOP, part);
	if (r < 0)
		return fail_part(assembly, part, r);

	int snapshots = add_stored(overlay, assembly, part, assembly->skipped, stack->depth);
	if (snapshots < 0)
		return snapshots;
	r = add_skeleton(overlay, SKELETON_OWN, part);
	if (r < 0)
		return fail_part(assembly, part, r);

	int images = add_stored(overlay, assembly, part, stack->depth, stack->count);
	if (images < 0)
		return images;
	r = add_bottom(overlay, assembly, part);
	return r < 0 ? fail_part(assembly, part, r) : snapshots + images;
}

/* overlay is NULL for a part that has no lower layer. */
static int mount_writable(struct overlay *overlay, const struct assembly *assembly,
			  const struct part *part)
{
	AUTO_FREE char *upper = must_format(STAGE_DISK UPPER "%s", part->name);
	AUTO_FREE char *target = must_format(TREE "%s", part->target);
	bool allows_setuid = assembly->host_userns_fd >= 0 && part != &parts[ROOTFS_TMP];
	const struct stage_directory root[] = { { "", part->mode, 0 }, { 0 } };
	const struct stage_directory sockets[] = { { "/.X11-unix", 01777, 0 }, { 0 } };

	int r = stage_make(upper, root, assembly->identity);
	if (r == 0 && part == &parts[ROOTFS_TMP])
		r = stage_make(upper, sockets, assembly->identity);
	if (r < 0)
		return r;
	if (!overlay)
		return mount(upper, target, NULL, MS_BIND, NULL) < 0 ? -errno : 0;
	return overlay_mount(overlay, upper, TREE, part->target,
			     MS_NODEV | (allows_setuid ? 0 : MS_NOSUID));
}

/* A snapshot may have moved a directory above it away. */
static bool has_mount_point(const struct part *part)
{
	AUTO_CLOSE int root_fd = tree_open(AT_FDCWD, STAGE_ORIGINAL);
	AUTO_CLOSE int fd = tree_open_beneath(root_fd, part->target);

	return !tree_is_absent(fd);
}

static int mount_part(const struct assembly *assembly, const struct part *part)
{
	AUTO_OVERLAY struct overlay overlay = { 0 };

	if (part->is_hosts &&
	    (assembly->stack->image || access(part->target, F_OK) < 0 || !has_mount_point(part)))
		return 0;

	int stored = add_lowers(&overlay, assembly, part);
	if (stored < 0)
		return stored;

	bool is_plain = part == &parts[ROOTFS_TMP] && stored == 0;
	int r = assembly->spec ? mount_writable(is_plain ? NULL : &overlay, assembly, part) : 0;
	if (r == 0 && !is_plain)
		r = overlay_mount(&overlay, NULL, STAGE_ORIGINAL, part->target,
				  MS_NODEV | MS_NOSUID | MS_NOEXEC);
	return r < 0 ? fail_part(assembly, part, r) : 0;
}

static int mount_dev(void)
{
	if (mount(STAGE_MEMORY "dev", TREE "/dev", NULL, MS_BIND, NULL) < 0)
		return -errno;

	return devices_mount(TREE) ?: devices_link_descriptors(TREE);
}

static int mount_disk(struct assembly *assembly)
{
	int r = disk_mount(&assembly->rootfs.disk, &assembly->spec->disk,
			   assembly->spec->disk_places, assembly->fault);
	if (r < 0)
		return r;

	r = stage_make("", on_disk, assembly->identity);
	return r < 0 ? fault_errno(assembly->fault, r, "Cannot lay out the session's disk") : 0;
}

static int detach(const char *path, int *ret_fd, struct fault *fault)
{
	*ret_fd = open_tree(AT_FDCWD, path, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE);
	return *ret_fd < 0 ? fault_errno(fault, -errno, "Cannot detach the session's root") : 0;
}

/* What a session has beyond the parts, and a view has not. */
static int furnish(struct assembly *assembly)
{
	int r = mount_dev() ?: runtime_mount(TREE);
	if (r < 0)
		return fault_errno(assembly->fault, r, "Cannot mount the session's /dev");
	r = gpu_mount(&assembly->spec->gpu, assembly->identity, assembly->fault)
		    ?: shares_mount(&assembly->spec->shares, assembly->identity, assembly->fault);
	if (r < 0)
		return r;
	return detach(STAGE_TREE, &assembly->rootfs.tree_fd, assembly->fault);
}

static int assemble(struct assembly *assembly)
{
	int r = stage_make("", trees, assembly->identity)
			?: skeleton_make(assembly->identity, assembly->stack);
	if (r == 0 && assembly->spec)
		r = shares_make_mount_points(&assembly->spec->shares, assembly->identity);
	if (r < 0)
		return fault_errno(assembly->fault, r, "Cannot make the session's directories");

	if (assembly->spec)
		r = gpu_link(&assembly->spec->gpu, assembly->identity,
			     assembly->stack->image != NULL, assembly->fault)
			    ?: mount_disk(assembly);
	for (size_t i = 0; i < ARRAY_SIZE(parts) && r == 0; i++)
		r = mount_part(assembly, &parts[i]);
	if (r == 0 && assembly->spec)
		r = furnish(assembly);
	return r ?: detach(STAGE_ORIGINAL, &assembly->rootfs.original_fd, assembly->fault);
}

static int assemble_on_new_stage(struct assembly *assembly)
{
	if (mount("tmpfs", STAGE, "tmpfs", MS_NOSUID | MS_NODEV, "mode=0700") < 0)
		return fault_errno(assembly->fault, -errno, "Cannot mount a tmpfs for the session");

	assembly->rootfs = ROOTFS_EMPTY;
	assembly->rootfs.id_mapped = assembly->host_userns_fd >= 0;

	int r = assemble(assembly);
	umount2(STAGE, MNT_DETACH);
	if (r < 0)
		rootfs_finish(&assembly->rootfs);
	return r;
}

int rootfs_build(struct rootfs *ret, const struct rootfs_spec *spec,
		 const struct identity *identity, int userns_fd, struct fault *fault)
{
	static const struct stack none = { .catalog.fd = -1 };
	int mapping_fd = identity_has_block(identity) ? userns_fd : -1;
	struct assembly assembly = {
		.spec = spec,
		.identity = identity,
		.stack = spec->stack ?: &none,
		.store_userns_fd = mapping_fd,
		.host_userns_fd = mapping_fd,
		.fault = fault,
	};

	/* Only trying tells whether this kernel can id-map each of the host's file systems. */
	int r = assemble_on_new_stage(&assembly);
	if (r < 0 && mapping_fd >= 0 && !assembly.stack->image) {
		assembly.host_userns_fd = -1;
		r = assemble_on_new_stage(&assembly);
	}
	if (r == 0)
		*ret = assembly.rootfs;
	return r;
}

int rootfs_build_view(const struct stack *stack, size_t skipped, struct fault *fault)
{
	struct assembly assembly = {
		.identity = &(struct identity){ 0 },
		.stack = stack,
		.skipped = skipped,
		.store_userns_fd = -1,
		.host_userns_fd = -1,
		.fault = fault,
	};

	return assemble_on_new_stage(&assembly) ?: assembly.rootfs.original_fd;
}

void rootfs_finish(struct rootfs *rootfs)
{
	close_fd(&rootfs->tree_fd);
	close_fd(&rootfs->original_fd);
	disk_finish(&rootfs->disk);
}

int rootfs_open_upper(const struct rootfs *rootfs, enum rootfs_part part)
{
	AUTO_FREE char *path = must_format(UPPER "%s", parts[part].name);

	return tree_open(rootfs->disk.fd, path);
}
