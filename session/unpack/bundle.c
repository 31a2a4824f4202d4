#include "session/unpack/bundle.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>

#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "session/digest.h"
#include "session/unpack/tar.h"

#define LINKS_MAX 8
#define ID_DIGITS 64

struct cursor {
	const struct span *span;
	uint64_t offset;
	uint8_t block[4 * KIB];
};

static const char *const root_names[] = { "bin", "etc", "usr", NULL };
static const char *const bundle_names[] = {
	"blobs",      "index.json",   "ingest",	  "manifest.json",
	"oci-layout", "repositories", "sha256:*", NULL,
};

/* By the first name in path. */
static bool is_among(const char *path, const char *const *patterns)
{
	while (*patterns && fnmatch(*patterns, path, FNM_LEADING_DIR) != 0)
		patterns++;
	return *patterns;
}

/* Hidden names say nothing: macOS puts its own before the others. */
bool bundle_is_likely(const void *start, size_t size)
{
	AUTO_TAR struct archive *tar = tar_new();
	struct archive_entry *entry;
	char path[PARCEL_PATH_SIZE];

	if (archive_read_open_memory(tar, start, size) != ARCHIVE_OK)
		return false;
	while (tar_next(tar, &entry) > 0 &&
	       parcel_clean_path(archive_entry_pathname(entry), path) == 0)
		if (path[0] && path[0] != '.')
			return is_among(path, bundle_names) ||
			       strspn(path, "0123456789abcdef") == ID_DIGITS;
	return false;
}

static la_ssize_t on_read(struct archive *tar, void *context, const void **ret)
{
	struct cursor *cursor = context;
	ssize_t size =
		span_read(cursor->span, cursor->offset, cursor->block, sizeof(cursor->block));

	if (size < 0) {
		archive_set_error(tar, (int)-size, "%s", strerror((int)-size));
		return ARCHIVE_FATAL;
	}
	cursor->offset += (size_t)size;
	*ret = cursor->block;
	return size;
}

/* Never past the end, so that libarchive notices a cut. */
static la_int64_t on_skip(struct archive *tar, void *context, la_int64_t wanted)
{
	struct cursor *cursor = context;
	uint64_t size = MIN((uint64_t)wanted, cursor->span->size - cursor->offset);

	(void)tar;
	cursor->offset += size;
	return (la_int64_t)size;
}

/* A layer that occurs twice is saved once, with a link such as ID/layer.tar -> ../ID/layer.tar. */
static json_t *describe_link(const char *path, const char *target)
{
	AUTO_FREE char *joined = must_format("/%s", path);
	char clean[PARCEL_PATH_SIZE];

	*strrchr(joined, '/') = '\0';
	for (; text_after(target, "../") && *joined; target += strlen("../"))
		*strrchr(joined, '/') = '\0';

	AUTO_FREE char *whole = must_format("%s/%s", target[0] == '/' ? "" : joined, target);
	return parcel_clean_path(whole, clean) < 0 ? NULL : json_pack("{ss}", "link", clean);
}

/* NULL for what cannot be part of an image. */
static json_t *describe(struct archive *tar, struct archive_entry *entry, const char *path)
{
	if (archive_entry_hardlink(entry))
		return describe_link("", archive_entry_hardlink(entry));
	if (archive_entry_symlink(entry))
		return describe_link(path, archive_entry_symlink(entry));
	if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_sparse_count(entry) > 0)
		return NULL;
	return json_pack("{sI sI}", "offset", (json_int_t)archive_filter_bytes(tar, 0), "size",
			 (json_int_t)archive_entry_size(entry));
}

int bundle_index(struct bundle *bundle)
{
	struct cursor cursor = { .span = &bundle->span };
	AUTO_TAR struct archive *tar = tar_new();
	struct archive_entry *entry;
	char path[PARCEL_PATH_SIZE];

	bundle->members = json_object();
	int r = archive_read_open2(tar, &cursor, NULL, on_read, on_skip, NULL);
	while (r >= 0 && (r = tar_next(tar, &entry)) > 0) {
		if (json_object_size(bundle->members) >= BUNDLE_MEMBERS_MAX)
			return reading_refuse(bundle->reading,
					      "The archive has over %d manifests and layers.",
					      BUNDLE_MEMBERS_MAX);
		if (parcel_clean_path(archive_entry_pathname(entry), path) < 0)
			continue;
		bundle->has_root = is_among(path, root_names);
		if (bundle->has_root)
			break;
		json_object_set_new(bundle->members, path, describe(tar, entry, path));
	}
	if (r < 0)
		return reading_refuse_damaged(bundle->reading, "The archive",
					      archive_error_string(tar));
	return 0;
}

void bundle_finish(struct bundle *bundle)
{
	json_decref(take_ptr(&bundle->members));
}

static const json_t *look_up(const struct bundle *bundle, const char *path)
{
	char clean[PARCEL_PATH_SIZE];

	for (int links = 0; links <= LINKS_MAX && parcel_clean_path(path, clean) == 0; links++) {
		const json_t *member = json_object_get(bundle->members, clean);

		path = field_text(member, "link");
		if (!path)
			return member;
	}
	return NULL;
}

bool bundle_has(const struct bundle *bundle, const char *path)
{
	return look_up(bundle, path);
}

int bundle_find(const struct bundle *bundle, const char *path, struct span *ret)
{
	const json_t *member = look_up(bundle, path);

	if (!member)
		return reading_refuse(
			bundle->reading,
			"The archive lacks its part \"%.200s\": save or copy it again.", path);
	*ret = (struct span){
		.fd = bundle->span.fd,
		.offset = bundle->span.offset + (uint64_t)field_integer(member, "offset"),
		.size = (uint64_t)field_integer(member, "size"),
	};
	return 0;
}

int bundle_check_digest(const struct bundle *bundle, const char *path, const char *found,
			const char *expected)
{
	if (text_equal(found, expected))
		return 0;
	return reading_refuse(
		bundle->reading,
		"The archive's part \"%.200s\" has the digest %s, not %s: save or copy "
		"it again.",
		path, found, expected);
}

int bundle_load(const struct bundle *bundle, const char *path, const char *digest, json_t **ret,
		char *ret_digest)
{
	AUTO_BUFFER struct buffer text = { 0 };
	char found[PARCEL_DIGEST_SIZE];
	struct span span;
	json_error_t error;

	if (bundle_find(bundle, path, &span) < 0)
		return -EINVAL;
	if (span.size > BUNDLE_JSON_MAX)
		return reading_refuse(bundle->reading, "The archive's \"%.200s\" is over %zu MiB.",
				      path, BUNDLE_JSON_MAX / MIB);

	ssize_t size =
		buffer_reserve(&text, span.size + 1) ?: span_read(&span, 0, text.data, span.size);
	if (size < 0)
		return fault_errno(&bundle->reading->fault, (int)size, "Cannot read the archive");
	digest_of(text.data, (size_t)size, found);
	if (digest && bundle_check_digest(bundle, path, found, digest) < 0)
		return -EINVAL;

	*ret = json_loadb((const char *)text.data, (size_t)size, JSON_ALLOW_NUL, &error);
	if (!*ret)
		return reading_refuse(bundle->reading, "The archive's \"%.200s\" is not JSON: %s.",
				      path, error.text);
	if (ret_digest)
		memcpy(ret_digest, found, sizeof(found));
	return 0;
}
