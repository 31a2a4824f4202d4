#include "session/store/extraction.h"

#include <fcntl.h>
#include <string.h>
#include <sys/xattr.h>

#include "common/file.h"
#include "common/hash.h"
#include "common/own.h"
#include "common/text.h"
#include "session/identity.h"
#include "session/store/acl.h"
#include "session/store/route.h"
#include "session/tree.h"

#define NOBODY (IDENTITY_INSIDE_COUNT - 1)
#define CAPABILITY "security.capability"

/* What a write after a hole may take on the disk, however short it is. */
#define EXTENT_COST (4 * KIB)

#define refuse(x, ...) fault_set((x)->fault, FAULT_INVALID_PARAMS, __VA_ARGS__)

static int refuse_parcel(struct extraction *x)
{
	return refuse(x, "The archive is damaged near \"%.300s\": save or copy it again.", x->path);
}

static int explain(struct extraction *x, int error)
{
	if (error == -EDQUOT || error == -ENOSPC)
		return fault_errno(x->fault, error, "The store's disk has no room for the archive");
	if (error == -ENOENT || error == -ENOTDIR || error == -ELOOP || error == -EXDEV)
		return refuse(
			x,
			"The archive's \"%.300s\" lies beneath a file, or a link that leads to "
			"no directory of the archive.",
			x->path);
	return error < 0 ? fault_errno(x->fault, error, "Cannot write \"%.300s\"", x->path) : 0;
}

static int clean(struct extraction *x, const char *path, char ret[PARCEL_PATH_SIZE])
{
	int r = parcel_clean_path(path, ret);

	if (r == -EXDEV)
		return refuse(x,
			      "The archive's path \"%.300s\" has \"..\", which could lead outside.",
			      path);
	if (r < 0)
		return refuse(
			x,
			"The archive's path \"%.300s\" is over %d bytes or %d directories, or "
			"has a name of over %d bytes.",
			path, PARCEL_PATH_SIZE - 1, PARCEL_DEPTH_MAX, NAME_MAX);
	return 0;
}

static int check_limits(struct extraction *x)
{
	if (x->entries > x->entries_max)
		return refuse(x,
			      "The archive has over %ju entries: if that is expected, raise "
			      "--max-entries.",
			      (uintmax_t)x->entries_max);
	if (x->written > x->size_max)
		return refuse(x,
			      "The archive expands to over %ju MiB: if that is expected, raise "
			      "--max-mb.",
			      (uintmax_t)(x->size_max / MIB));
	return 0;
}

static int enter_parent(struct extraction *x, char *directory)
{
	if (x->parent_fd >= 0 && text_equal(directory, x->parent))
		return 0;

	close_fd(&x->parent_fd);
	int fd = route_reach(x, directory);
	if (fd < 0)
		return fd;
	x->parent_fd = fd;
	memcpy(x->parent, directory, strlen(directory) + 1);
	return 0;
}

static struct timespec find_time(const struct parcel_entry *entry)
{
	bool is_valid = entry->modified_ns >= 0 && entry->modified_ns < 1000000000;

	return (struct timespec){ entry->modified_s, is_valid ? entry->modified_ns : 0 };
}

/* An ordinary user keeps every file. name is "" for fd itself. */
static int give(struct extraction *x, int fd, const char *name)
{
	struct parcel_entry *entry = &x->entry;
	bool has_user = entry->uid >= 0 && entry->uid <= NOBODY;
	bool has_group = entry->gid >= 0 && entry->gid <= NOBODY;

	if (!x->gives_owners)
		return 0;
	if (!has_user || !has_group) {
		omissions_add(&x->omissions, OMITTED_OWNER, x->path);
		entry->mode &= ~(uint32_t)(S_ISUID | S_ISGID);
	}
	if (fchownat(fd, name, has_user ? (uid_t)entry->uid : NOBODY,
		     has_group ? (gid_t)entry->gid : NOBODY,
		     AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW) < 0)
		return -errno;
	return 0;
}

static int create_directory(struct extraction *x, const char *name)
{
	int fd = route_make_directory(x, x->parent_fd, name);

	if (fd < 0)
		return fd;
	x->fd = fd;
	return give(x, fd, "")
		       ?: settling_note(&x->settling, fd, x->entry.mode & ALLPERMS,
					find_time(&x->entry));
}

static int create_file(struct extraction *x, const char *name)
{
	x->fd = openat(x->parent_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (x->fd < 0 ||
	    ((x->entry.flags & PARCEL_IS_SPARSE) && ftruncate(x->fd, x->entry.size) < 0))
		return -errno;
	return give(x, x->fd, "");
}

/* A symbolic link or a FIFO. */
static int create_special(struct extraction *x, const char *name, const char *target)
{
	const struct timespec times[] = { find_time(&x->entry), find_time(&x->entry) };
	bool is_link = S_ISLNK(x->entry.mode);

	if ((is_link ? symlinkat(target, x->parent_fd, name) : mkfifoat(x->parent_fd, name, 0600)) <
	    0)
		return -errno;

	int r = give(x, x->parent_fd, name);
	if (r == 0 &&
	    ((!is_link && fchmodat(x->parent_fd, name, x->entry.mode & ACCESSPERMS, 0) < 0) ||
	     utimensat(x->parent_fd, name, times, AT_SYMLINK_NOFOLLOW) < 0))
		return -errno;
	return r;
}

static uint64_t hash_path(const char *path)
{
	return hash_more(HASH_START, path, strlen(path));
}

/* It still replaces what had its name. */
static int omit_device(struct extraction *x, const char *name)
{
	omissions_add(&x->omissions, OMITTED_DEVICE, x->path);
	return hashset_add(&x->devices, hash_path(x->path)) ?: tree_remove(x->parent_fd, name);
}

static int create(struct extraction *x, const char *name, const char *target)
{
	switch (x->entry.mode & S_IFMT) {
	case S_IFDIR:
		return create_directory(x, name);
	case S_IFREG:
		return create_file(x, name);
	case S_IFLNK:
	case S_IFIFO:
		return create_special(x, name, target);
	default:
		return omit_device(x, name);
	}
}

static int link_to(struct extraction *x, const char *name, const char *target)
{
	char path[PARCEL_PATH_SIZE], directory[PARCEL_PATH_SIZE];
	struct stat status;

	if (clean(x, target, path) < 0)
		return -EINVAL;

	const char *original = route_split(path, directory);
	AUTO_CLOSE int dir_fd = route_open(x, directory);
	bool exists = dir_fd >= 0 && fstatat(dir_fd, original, &status, AT_SYMLINK_NOFOLLOW) == 0;
	if (!exists && hashset_has(&x->devices, hash_path(path)))
		return explain(x, omit_device(x, name));
	if (!exists || S_ISDIR(status.st_mode) || S_ISCHR(status.st_mode))
		return refuse(
			x,
			"The archive's \"%.300s\" is a hard link to \"%.300s\", which is no file "
			"of the archive.",
			x->path, target);

	/* tar writes a link to itself for a file that it is given twice. */
	if (text_equal(path, x->path))
		return 0;

	int r = tree_remove(x->parent_fd, name);
	if (r == 0 && linkat(dir_fd, original, x->parent_fd, name, 0) < 0)
		r = -errno;
	return explain(x, r);
}

/* `name` starts with the prefix. */
static int hide(struct extraction *x, const char *name)
{
	const char *hidden = name + strlen(WHITEOUT_PREFIX);
	bool is_opaque = text_equal(name, WHITEOUT_OPAQUE);

	if (!*hidden || text_equal(hidden, ".") || text_equal(hidden, ".."))
		return refuse(x, "The archive's whiteout \"%.300s\" names no file.", x->path);
	if (x->keeps_whiteouts)
		return explain(x, is_opaque ? whiteout_keep_opaque(x->parent_fd)
					    : whiteout_keep(x->parent_fd, hidden));
	if (x->layers == 1)
		return 0;
	return explain(x, is_opaque
				  ? whiteout_apply_opaque(&x->newcomers, x->parent_fd, x->parent)
				  : whiteout_apply(&x->newcomers, x->parent_fd, x->parent, hidden));
}

static int place(struct extraction *x, const char *target)
{
	char directory[PARCEL_PATH_SIZE];
	const char *name = route_split(x->path, directory);
	bool is_whiteout = text_after(name, WHITEOUT_PREFIX);

	int r = enter_parent(x, directory);

	/* Some builders delete what was in a directory that they have just replaced with a file. */
	if (is_whiteout && (r == -ENOTDIR || r == -ENOENT || r == -ELOOP))
		return 0;
	if (r == 0 && x->layers > 1)
		r = newcomers_add(&x->newcomers, x->path);
	if (r < 0)
		return explain(x, r);
	if (is_whiteout)
		return hide(x, name);
	if (x->entry.flags & PARCEL_IS_HARD_LINK)
		return link_to(x, name, target);

	r = create(x, name, target);
	if (r == -EEXIST)
		r = tree_remove(x->parent_fd, name) ?: create(x, name, target);
	return explain(x, r);
}

/* The mode comes last, since a write or a change of owner would take the set-id bits away. */
static int close_entry(struct extraction *x)
{
	const struct timespec times[] = { find_time(&x->entry), find_time(&x->entry) };
	AUTO_CLOSE int fd = take_fd(&x->fd);

	if (fd < 0 || !S_ISREG(x->entry.mode))
		return 0;
	if (!(x->entry.flags & PARCEL_IS_SPARSE) && x->offset != (uint64_t)x->entry.size)
		return refuse_parcel(x);
	if (fchmod(fd, x->entry.mode & ALLPERMS) < 0 || futimens(fd, times) < 0 ||
	    close(take_fd(&fd)) < 0)
		return explain(x, -errno);
	return 0;
}

static int take_entry(struct extraction *x, struct parcel parcel)
{
	const char *path, *target;

	if (close_entry(x) < 0)
		return -EINVAL;
	if (!parcel_take(&parcel, &x->entry, sizeof(x->entry)) ||
	    !parcel_take_text(&parcel, &path) || !parcel_take_text(&parcel, &target))
		return refuse_parcel(x);
	if (clean(x, path, x->path) < 0)
		return -EINVAL;
	if (x->entry.size < 0 || (S_ISLNK(x->entry.mode) && !*target))
		return refuse_parcel(x);

	x->offset = 0;
	x->entries++;
	if (x->entry.flags & PARCEL_HAS_ACL)
		omissions_add(&x->omissions, OMITTED_ATTRIBUTE, x->path);

	/* The root's own mode and owner are always the session's. */
	if (!x->path[0] && !S_ISDIR(x->entry.mode))
		return refuse(x, "The archive's root is not a directory.");
	return (x->path[0] ? place(x, target) : 0) ?: check_limits(x);
}

static int take_data(struct extraction *x, struct parcel parcel)
{
	uint64_t offset, size = (uint64_t)x->entry.size;

	if (!parcel_take(&parcel, &offset, sizeof(offset)))
		return refuse_parcel(x);
	if (x->fd < 0 || !S_ISREG(x->entry.mode))
		return 0;
	if (offset < x->offset || offset > size || parcel.size > size - offset)
		return refuse_parcel(x);

	x->written += parcel.size + (offset == x->offset ? 0 : EXTENT_COST);
	if (check_limits(x) < 0)
		return -EINVAL;
	if (offset != x->offset && lseek(x->fd, (off_t)offset, SEEK_SET) < 0)
		return explain(x, -errno);
	x->offset = offset + parcel.size;
	return explain(x, file_write_all(x->fd, parcel.data, parcel.size));
}

/* An ACL also sets the mode, which has to let an ordinary user write until it is given last. */
static bool keep_acl(struct extraction *x, const char *name, struct parcel parcel)
{
	static uint8_t value[XATTR_SIZE_MAX];

	if (parcel.size > sizeof(value))
		return false;
	memcpy(value, parcel.data, parcel.size);
	if (!acl_from_archive(value, parcel.size))
		return false;
	if (text_equal(name, ACL_DEFAULT_NAME))
		return S_ISDIR(x->entry.mode) &&
		       settling_note_acl(&x->settling, x->fd, value, parcel.size) == 0;
	return fsetxattr(x->fd, name, value, parcel.size, 0) == 0 && fchmod(x->fd, 0700) == 0;
}

static bool keep_attribute(struct extraction *x, const char *name, struct parcel parcel)
{
	if (acl_is_name(name))
		return keep_acl(x, name, parcel);
	return (text_equal(name, CAPABILITY) || text_after(name, "user.")) &&
	       fsetxattr(x->fd, name, parcel.data, parcel.size, 0) == 0;
}

/* An overlay's attributes could hide files, or show those of another layer. */
static int take_attribute(struct extraction *x, struct parcel parcel)
{
	enum omission omission = OMITTED_ATTRIBUTE;
	const char *name;

	if (!parcel_take_text(&parcel, &name))
		return refuse_parcel(x);
	if (x->entry.flags & PARCEL_IS_HARD_LINK)
		return 0;

	x->written += parcel.size;
	if (text_after(name, "trusted.overlay.") || text_after(name, "user.overlay.")) {
		omission = OMITTED_OVERLAY_ATTRIBUTE;
	} else if (text_equal(name, CAPABILITY) && !x->gives_owners) {
		omission = OMITTED_CAPABILITY;
	} else if (x->fd >= 0 && keep_attribute(x, name, parcel)) {
		return check_limits(x);
	}
	omissions_add(&x->omissions, omission, x->path);
	return 0;
}

int extraction_take(struct extraction *x, struct parcel parcel)
{
	if (x->root_fd < 0)
		return refuse_parcel(x);

	switch (parcel.type) {
	case PARCEL_ENTRY:
		return take_entry(x, parcel);
	case PARCEL_DATA:
		return take_data(x, parcel);
	case PARCEL_ATTRIBUTE:
		return take_attribute(x, parcel);
	default:
		return refuse_parcel(x);
	}
}

int extraction_start_layer(struct extraction *x, int root_fd)
{
	hashset_finish(&x->newcomers);
	close_fd(&x->parent_fd);
	x->gives_owners = geteuid() == 0;
	x->root_fd = root_fd;
	x->layers++;
	return close_entry(x);
}

int extraction_close_tree(struct extraction *x)
{
	if (close_entry(x) < 0)
		return -EINVAL;

	int r = x->root_fd < 0 ? 0 : settling_apply(&x->settling, x->root_fd, &x->size);
	extraction_finish(x);
	if (r == -ENAMETOOLONG)
		return refuse(x, "The archive's directories go over %d deep.", PARCEL_DEPTH_MAX);
	return r < 0 ? fault_errno(x->fault, r, "Cannot set the modes of the archive's directories")
		     : 0;
}

void extraction_finish(struct extraction *x)
{
	close_fd(&x->fd);
	close_fd(&x->parent_fd);
	hashset_finish(&x->newcomers);
	hashset_finish(&x->devices);
	settling_finish(&x->settling);
	x->root_fd = -1;
	x->layers = 0;
}
