#include "session/unpack/tar.h"

#include <string.h>
#include <sys/param.h>

#include "common/own.h"
#include "common/text.h"

#define TAR_BLOCK_SIZE 512

/* What libarchive has been given. */
struct supply {
	struct flow *flow;
	const uint8_t *block;
	size_t size;
	uint64_t total;
};

struct archive *tar_new(void)
{
	struct archive *tar = archive_read_new();

	if (!tar || archive_read_support_format_tar(tar) != ARCHIVE_OK ||
	    archive_read_support_format_empty(tar) != ARCHIVE_OK)
		abort();
	return tar;
}

void tar_free(struct archive **tar)
{
	archive_read_free(take_ptr(tar));
}

/*
 * In the C locale libarchive warns of each name that is not ASCII, and keeps its bytes. In a UTF-8
 * locale it would normalize them, and so rename files.
 */
static bool is_about_locale(struct archive *tar)
{
	return strstr(archive_error_string(tar) ?: "", "current locale");
}

int tar_next(struct archive *tar, struct archive_entry **ret)
{
	int r = archive_read_next_header(tar, ret);

	if (r == ARCHIVE_EOF)
		return 0;
	if (r != ARCHIVE_OK && !(r == ARCHIVE_WARN && is_about_locale(tar)))
		return -EBADMSG;
	return archive_entry_pathname(*ret) ? 1 : -EBADMSG;
}

static la_ssize_t on_read(struct archive *tar, void *context, const void **ret)
{
	struct supply *supply = context;
	ssize_t size = flow_read(supply->flow, ret);

	(void)tar;
	if (size < 0)
		return ARCHIVE_FATAL;
	supply->block = *ret;
	supply->size = (size_t)size;
	supply->total += (size_t)size;
	return size;
}

static int send_header(struct reading *reading, struct archive_entry *entry)
{
	const char *path = archive_entry_pathname(entry);
	const char *original = archive_entry_hardlink(entry);
	const char *target = original ?: archive_entry_symlink(entry) ?: "";
	AUTO_BUFFER struct buffer names = { 0 };
	const struct parcel_entry header = {
		.size = archive_entry_size(entry),
		.uid = archive_entry_uid(entry),
		.gid = archive_entry_gid(entry),
		.modified_s = archive_entry_mtime(entry),
		.modified_ns = archive_entry_mtime_nsec(entry),
		.mode = archive_entry_mode(entry),
		.flags = (original ? PARCEL_IS_HARD_LINK : 0U) |
			 (archive_entry_sparse_count(entry) > 0 ? PARCEL_IS_SPARSE : 0U) |
			 (archive_entry_acl_types(entry) ? PARCEL_HAS_ACL : 0U),
	};

	if (buffer_append(&names, path, strlen(path) + 1) < 0 ||
	    buffer_append(&names, target, strlen(target) + 1) < 0)
		return fault_errno(&reading->fault, -ENOMEM, "Cannot read the archive");
	return reading_send(reading, PARCEL_ENTRY, &header, sizeof(header), names.data, names.size);
}

static int send_data(struct reading *reading, struct archive *tar)
{
	for (;;) {
		const void *block;
		size_t size;
		la_int64_t offset;

		int r = archive_read_data_block(tar, &block, &size, &offset);
		if (r != ARCHIVE_OK)
			return r == ARCHIVE_EOF ? 0 : -EBADMSG;
		if (size > 0 &&
		    reading_send(reading, PARCEL_DATA, &offset, sizeof(offset), block, size) < 0)
			return -EINVAL;
	}
}

static int send_attributes(struct reading *reading, struct archive_entry *entry)
{
	const char *name;
	const void *value;
	size_t size;
	int r = 0;

	archive_entry_xattr_reset(entry);
	while (r == 0 && archive_entry_xattr_next(entry, &name, &value, &size) == ARCHIVE_OK)
		r = reading_send(reading, PARCEL_ATTRIBUTE, name, strlen(name) + 1, value, size);
	return r;
}

/* A layout that starts with some other file has been taken for a root. */
static int check_not_layout(struct reading *reading, struct archive_entry *entry)
{
	const char *path = archive_entry_pathname(entry);

	if (!text_equal(text_after(path, "./") ?: path, "oci-layout"))
		return 0;
	return reading_refuse(reading,
			      "The archive mixes an OCI layout with other files: pack only "
			      "oci-layout, index.json and blobs.");
}

static int send_entries(struct reading *reading, struct archive *tar, bool is_in_bundle)
{
	struct archive_entry *entry;
	int r;

	while ((r = tar_next(tar, &entry)) > 0) {
		r = (is_in_bundle ? 0 : check_not_layout(reading, entry)) ?: send_header(reading, entry)
			    ?: send_data(reading, tar) ?: send_attributes(reading, entry);
		if (r < 0)
			break;
	}
	return r;
}

/* A block of zeroes in the middle would silently drop all that follows it. */
static int check_end(struct reading *reading, struct archive *tar, struct supply *supply,
		     const char *what)
{
	la_int64_t used = archive_filter_bytes(tar, 0);
	size_t left = MIN(supply->total - (uint64_t)used, supply->size);
	const void *block;

	if (used - archive_read_header_position(tar) < TAR_BLOCK_SIZE)
		return reading_refuse_damaged(reading, what, "tar's end mark is missing");
	for (;;) {
		const uint8_t *rest = left > 0 ? supply->block + supply->size - left : NULL;

		if (rest && (rest[0] != 0 || memcmp(rest, rest + 1, left - 1) != 0))
			return reading_refuse_damaged(reading, what, "more follows tar's end mark");
		if (on_read(tar, supply, &block) <= 0)
			return flow_has_failed(supply->flow) ? -EINVAL : 0;
		left = supply->size;
	}
}

int tar_send_layer(struct reading *reading, struct flow *flow, const char *what, bool has_digest)
{
	struct supply supply = { .flow = flow };
	AUTO_TAR struct archive *tar = tar_new();

	if (archive_read_open(tar, &supply, NULL, on_read, NULL) != ARCHIVE_OK)
		return flow_has_failed(flow)
			       ? -EINVAL
			       : reading_refuse(reading, "%s is not a tar file, or is cut off.",
						what);

	int r = reading_send(reading, PARCEL_LAYER, NULL, 0, NULL, 0)
			?: send_entries(reading, tar, has_digest);
	if (flow_has_failed(flow))
		return -EINVAL;
	if (r == -EBADMSG)
		return reading_refuse_damaged(reading, what, archive_error_string(tar));
	return r < 0 || has_digest ? r : check_end(reading, tar, &supply, what);
}
