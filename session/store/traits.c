#include "session/store/traits.h"

#include <endian.h>
#include <fcntl.h>
#include <string.h>
#include <sys/xattr.h>

#include <linux/capability.h>
#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>

#include "common/own.h"
#include "common/text.h"
#include "session/identity.h"
#include "session/store/acl.h"

#define CAPABILITY "security.capability"

/* How a session sees an id that is not one of its own. */
#define NOBODY 65534

#define ACL_ENTRIES_MAX (XATTR_SIZE_MAX / sizeof(struct posix_acl_xattr_entry))

struct value {
	size_t size;
	union {
		char bytes[XATTR_SIZE_MAX];
		struct vfs_ns_cap_data capability;
		struct {
			struct posix_acl_xattr_header header;
			struct posix_acl_xattr_entry entries[ACL_ENTRIES_MAX];
		} acl;
	};
};

static uint32_t id_inside(uint32_t id, uid_t base)
{
	return id >= base && id - base < IDENTITY_INSIDE_COUNT ? id - base : NOBODY;
}

static void shift_acl(struct value *value, uid_t base)
{
	size_t count = value->size / sizeof(struct posix_acl_xattr_entry);

	for (size_t i = 0; i < count; i++) {
		struct posix_acl_xattr_entry *entry = &value->acl.entries[i];

		if (le16toh(entry->e_tag) == ACL_USER || le16toh(entry->e_tag) == ACL_GROUP)
			entry->e_id = htole32(id_inside(le32toh(entry->e_id), base));
	}
}

/* Version 3 names the root for whom it counts. Version 2 is for whoever the layer's root is. */
static void shift_capability(struct value *value, uid_t base)
{
	struct vfs_ns_cap_data *data = &value->capability;

	if (value->size != XATTR_CAPS_SZ_3)
		return;
	data->rootid = htole32(id_inside(le32toh(data->rootid), base));
	if (data->rootid == 0) {
		data->magic_etc = htole32(VFS_CAP_REVISION_2 |
					  (le32toh(data->magic_etc) & VFS_CAP_FLAGS_EFFECTIVE));
		value->size = XATTR_CAPS_SZ_2;
	}
}

/*
 * Of overlayfs's own, a layer needs only these. An ordinary user's session can write any in /tmp,
 * which is no overlay, and there a directory can hide nothing but the session's own files.
 */
static bool is_overlay_mark(const char *name, const struct value *value, uid_t base)
{
	if (text_equal(name, base ? "trusted.overlay.opaque" : "user.overlay.opaque"))
		return value->size == 1 && value->bytes[0] == 'y';
	return base && text_equal(name, "trusted.overlay.redirect");
}

/* Returns whether the attribute is kept, and makes its value what the copy needs. */
static bool translate(const char *name, struct value *value, const struct stat *status, uid_t base)
{
	if (acl_is_name(name)) {
		if (base)
			shift_acl(value, base);
		return true;
	}
	if (text_equal(name, CAPABILITY) && base) {
		shift_capability(value, base);
		return true;
	}
	if (text_after(name, "user.") && !text_after(name, "user.overlay."))
		return true;
	return S_ISDIR(status->st_mode) && is_overlay_mark(name, value, base);
}

static int copy_attributes(int from_fd, int to_fd, const struct stat *status, uid_t base)
{
	static char names[XATTR_LIST_MAX];
	static struct value value;

	ssize_t length = flistxattr(from_fd, names, sizeof(names));
	if (length < 0)
		return errno == EOPNOTSUPP ? 0 : -errno;

	for (const char *name = names; name < names + length; name += strlen(name) + 1) {
		ssize_t size = fgetxattr(from_fd, name, value.bytes, sizeof(value.bytes));
		if (size < 0)
			return -errno;
		value.size = (size_t)size;
		if (translate(name, &value, status, base) &&
		    fsetxattr(to_fd, name, value.bytes, value.size, 0) < 0)
			return -errno;
	}
	return 0;
}

/* In this order: a new owner takes away the capabilities and the set-id bits. */
int traits_copy(int from_fd, int to_fd, const struct stat *status, uid_t base)
{
	if (base &&
	    fchown(to_fd, id_inside(status->st_uid, base), id_inside(status->st_gid, base)) < 0)
		return -errno;

	int r = copy_attributes(from_fd, to_fd, status, base);
	if (r < 0)
		return r;
	if (fchmod(to_fd, status->st_mode & ALLPERMS) < 0 ||
	    futimens(to_fd, (struct timespec[]){ status->st_atim, status->st_mtim }) < 0)
		return -errno;
	return 0;
}

int traits_copy_at(int dir_fd, const char *name, const struct stat *status, uid_t base)
{
	const struct timespec times[] = { status->st_atim, status->st_mtim };

	if (base && fchownat(dir_fd, name, id_inside(status->st_uid, base),
			     id_inside(status->st_gid, base), AT_SYMLINK_NOFOLLOW) < 0)
		return -errno;
	if (!S_ISLNK(status->st_mode) && fchmodat(dir_fd, name, status->st_mode & ALLPERMS, 0) < 0)
		return -errno;
	return utimensat(dir_fd, name, times, AT_SYMLINK_NOFOLLOW) < 0 ? -errno : 0;
}

int traits_forget(int dir_fd)
{
	static const char *const names[] = { ACL_ACCESS_NAME, ACL_DEFAULT_NAME };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (fremovexattr(dir_fd, names[i]) < 0 && errno != ENODATA && errno != EOPNOTSUPP)
			return -errno;
	return 0;
}
