#include "session/shares.h"

#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "common/own.h"
#include "common/text.h"
#include "session/offer.h"
#include "session/overlay.h"
#include "session/skeleton.h"

static int refuse_name(char *const *offers, const char *name, struct fault *fault)
{
	AUTO_BUFFER struct buffer known = { 0 };

	for (; *offers; offers++)
		if (buffer_printf(&known, "%s%.*s", known.size ? ", " : "",
				  (int)strcspn(*offers, "="), *offers) < 0)
			break;
	return fault_set(
		fault, FAULT_NOT_FOUND,
		"There is no share \"%s\". `deskbox serve --share NAME=DIR` offers one, and "
		"this manager has %.*s%s.",
		name, (int)known.size, (const char *)known.data ?: "", known.size ? "" : "none");
}

static bool has_name(const struct shares *shares, const char *name)
{
	for (size_t i = 0; i < shares->count; i++)
		if (text_equal(shares->list[i].name, name))
			return true;
	return false;
}

int shares_choose(struct shares *ret, char *const *offers, const json_t *names, struct fault *fault)
{
	struct shares shares = { 0 };

	if (json_array_size(names) > FOLDER_SHARES_MAX)
		return fault_set(fault, FAULT_INVALID_PARAMS, "A session may have %d shares.",
				 FOLDER_SHARES_MAX);
	for (size_t i = 0; i < json_array_size(names); i++) {
		const char *name = json_string_value(json_array_get(names, i));
		struct share *share = &shares.list[shares.count];

		if (store_check_name("share", name, fault) < 0)
			return -EINVAL;
		if (has_name(&shares, name))
			continue;
		share->path = offer_find(offers, name);
		if (!share->path)
			return refuse_name(offers, name, fault);
		snprintf(share->name, sizeof(share->name), "%s", name);
		shares.count++;
	}
	*ret = shares;
	return 0;
}

json_t *shares_names(const struct shares *shares)
{
	json_t *names = json_array();

	for (size_t i = 0; i < shares->count; i++)
		json_array_append_new(names, json_string(shares->list[i].name));
	return names;
}

static int make_directory(const char *prefix, const char *name, mode_t mode,
			  const struct identity *identity)
{
	const struct stage_directory list[] = { { name, mode, AGENT_UID }, { 0 } };

	return stage_make(prefix, list, identity);
}

/* In a lower layer, so that a snapshot has no trace of them. */
int shares_make_mount_points(const struct shares *shares, const struct identity *identity)
{
	static const char home[] = SKELETON_TOP "root" FOLDER_HOME "/";
	static const char originals[] = SKELETON_TOP "root" FOLDER_ORIGINALS "/";

	int r = shares->count > 0 ? make_directory(originals, "", 0755, identity) : 0;
	for (size_t i = 0; i < shares->count && r == 0; i++)
		r = make_directory(home, shares->list[i].name, 0755, identity)
			    ?: make_directory(originals, shares->list[i].name, 0755, identity);
	return r;
}

static int add_directory(struct overlay *overlay, int fd, const struct stat *status,
			 const struct identity *identity)
{
	if (!identity_has_block(identity))
		return overlay_add(overlay, fd, -1);

	AUTO_CLOSE int userns_fd = identity_map_owner(identity, status->st_uid, status->st_gid);
	return userns_fd < 0 ? userns_fd : overlay_add(overlay, fd, userns_fd);
}

/* The original is an overlay too, with an empty layer since it needs two. */
static int mount_both(const char *name, int fd, const struct identity *identity)
{
	AUTO_OVERLAY struct overlay overlay = { 0 };
	AUTO_FREE char *empty = must_format(STAGE "share=%s", name);
	AUTO_FREE char *place = must_format(STAGE_DISK "share=%s", name);
	AUTO_FREE char *upper = must_format("%s/upper", place);
	AUTO_FREE char *target = must_format(FOLDER_HOME "/%s", name);
	AUTO_FREE char *original = must_format(FOLDER_ORIGINALS "/%s", name);
	struct stat status;

	if (fstat(fd, &status) < 0)
		return -errno;

	mode_t mode = (status.st_mode & ACCESSPERMS) | S_IRWXU;
	return make_directory(empty, "", mode, identity)
		       ?: make_directory(place, "", 0700, identity)
		       ?: make_directory(upper, "", mode, identity)
		       ?: overlay_add_staged(&overlay, empty)
		       ?: add_directory(&overlay, fd, &status, identity)
		       ?: overlay_mount(&overlay, upper, STAGE_TREE, target, MS_NODEV | MS_NOSUID)
		       ?: overlay_mount(&overlay, NULL, STAGE_TREE, original, MS_NODEV | MS_NOSUID);
}

int shares_mount(const struct shares *shares, const struct identity *identity, struct fault *fault)
{
	for (const struct share *share = shares->list; share < shares->list + shares->count;
	     share++) {
		AUTO_CLOSE int fd = offer_open(share->name, share->path, fault);
		if (fd < 0)
			return fd;

		int r = mount_both(share->name, fd, identity);
		if (r == -EOPNOTSUPP || r == -EINVAL)
			return fault_set(
				fault, FAULT_UNSUPPORTED,
				"Cannot share %.900s as \"%s\": the kernel cannot %s its file "
				"system. Use `deskbox create --copy`.",
				share->path, share->name,
				r == -EINVAL ? "put an overlay on" : "id-map");
		if (r < 0)
			return fault_errno(fault, r, "Cannot mount the share \"%s\"", share->name);
	}
	return 0;
}
