#include "session/store/packer.h"

#include <fcntl.h>
#include <search.h>
#include <string.h>
#include <sys/param.h>
#include <sys/xattr.h>

#include "common/file.h"
#include "common/own.h"
#include "common/text.h"
#include "session/digest.h"
#include "session/store/acl.h"
#include "session/store/pax.h"
#include "session/store/whiteout.h"

#define PIECE_SIZE (256 * KIB)
#define PATH_SHOWN 300

struct packer {
	const struct packer_request *request;
	struct buffer unsent;
	EVP_MD_CTX *digest;
	uint64_t size;
	bool has_output_failed;
	void *originals; /* A tree of the files with several links. */
};

struct original {
	dev_t device;
	ino_t inode;
	char path[];
};

static int flush(struct packer *packer)
{
	const struct packer_request *request = packer->request;
	size_t size = packer->unsent.size;
	int r = request->out_fd < 0 ? 0
				    : file_write_all(request->out_fd, packer->unsent.data, size);

	digest_add(packer->digest, packer->unsent.data, size);
	packer->unsent.size = 0;
	packer->size += size;
	packer->has_output_failed = r < 0;
	if (request->expected_size > 0)
		progress_set_percent(request->progress,
				     (uint32_t)(100 * packer->size / request->expected_size));
	progress_add(request->progress, size, 0);
	return r;
}

static int flush_if_full(struct packer *packer)
{
	return packer->unsent.size < PIECE_SIZE ? 0 : flush(packer);
}

static int add_zeroes(struct packer *packer, size_t size)
{
	static const char zeroes[PAX_END_SIZE];

	return buffer_append(&packer->unsent, zeroes, size);
}

static int add_extent(struct packer *packer, int fd, struct pax_extent extent)
{
	struct buffer *unsent = &packer->unsent;
	int r = 0;

	while (extent.size > 0 && r == 0) {
		size_t wanted = MIN((size_t)extent.size, PIECE_SIZE);
		if (buffer_reserve(unsent, wanted) < 0)
			return -ENOMEM;

		ssize_t size = pread(fd, unsent->data + unsent->size, wanted, extent.offset);
		if (size <= 0)
			return size < 0 ? -errno : -ESTALE;
		unsent->size += (size_t)size;
		extent.offset += size;
		extent.size -= size;
		r = flush_if_full(packer);
	}
	return r;
}

/* Returns how many of its bytes are in no hole. */
static int64_t find_extents(int fd, off_t size, struct buffer *extents)
{
	int64_t total = 0;

	for (off_t end = 0; end < size;) {
		off_t start = lseek(fd, end, SEEK_DATA);
		if (start < 0)
			return errno == ENXIO ? total : -errno;
		end = lseek(fd, start, SEEK_HOLE);
		if (end <= start || end > size)
			return -ESTALE;

		const struct pax_extent extent = { start, end - start };
		if (buffer_append(extents, &extent, sizeof(extent)) < 0)
			return -ENOMEM;
		total += extent.size;
	}
	return total;
}

static int add_file(struct packer *packer, struct pax_entry entry, int fd, off_t size)
{
	AUTO_BUFFER struct buffer extents = { 0 };

	int64_t stored = find_extents(fd, size, &extents);
	if (stored < 0)
		return (int)stored;
	entry.size = size;
	entry.extents = stored < size ? &extents : NULL;

	const struct pax_extent *list = (const void *)extents.data;
	int r = pax_format(&entry, &packer->unsent);
	for (size_t i = 0; list && i < extents.size / sizeof(*list) && r == 0; i++)
		r = add_extent(packer, fd, list[i]);
	return r ?: add_zeroes(packer, pax_padding((uint64_t)stored));
}

/* Any other is the file system's or the host's, such as a label of SELinux. */
static bool is_carried(const char *name)
{
	return acl_is_name(name) || text_equal(name, "security.capability") ||
	       (text_after(name, "user.") && !text_after(name, "user.overlay."));
}

static int read_attributes(int fd, struct buffer *attributes)
{
	static char names[XATTR_LIST_MAX];
	static uint8_t value[XATTR_SIZE_MAX];
	int r = 0;

	ssize_t length = flistxattr(fd, names, sizeof(names));
	if (length < 0)
		return errno == EOPNOTSUPP ? 0 : -errno;

	for (const char *name = names; name < names + length && r == 0; name += strlen(name) + 1) {
		if (!is_carried(name))
			continue;

		ssize_t size = fgetxattr(fd, name, value, sizeof(value));
		if (size < 0)
			return -errno;
		if (!acl_is_name(name) || acl_to_archive(value, (size_t)size))
			r = pax_add_attribute(attributes, name, value, (size_t)size);
	}
	return r;
}

/* A file or a directory. */
static int add_opened(struct packer *packer, struct pax_entry entry,
		      const struct delta_entry *found)
{
	AUTO_BUFFER struct buffer attributes = { 0 };
	struct stat status;

	AUTO_CLOSE int fd = openat(found->dir_fd, found->name,
				   O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &status) < 0)
		return -errno;
	if (status.st_mode != entry.mode)
		return -ESTALE;

	entry.attributes = &attributes;
	return read_attributes(fd, &attributes)
		       ?: S_ISDIR(entry.mode) ? pax_format(&entry, &packer->unsent)
					      : add_file(packer, entry, fd, status.st_size);
}

static int add_link(struct packer *packer, struct pax_entry entry, const struct delta_entry *found)
{
	static char target[PATH_MAX];

	ssize_t length = readlinkat(found->dir_fd, found->name, target, sizeof(target) - 1);
	if (length < 0)
		return -errno;
	target[length] = '\0';
	entry.target = target;
	return pax_format(&entry, &packer->unsent);
}

static int compare_originals(const void *a, const void *b)
{
	const struct original *left = a, *right = b;

	if (left->device != right->device)
		return left->device < right->device ? -1 : 1;
	return (left->inode > right->inode) - (left->inode < right->inode);
}

/* Sets *ret if that file has been packed under another name. */
static int find_original(struct packer *packer, const struct delta_entry *found, const char **ret)
{
	size_t size = strlen(found->path) + 1;
	AUTO_FREE struct original *original = must_alloc(sizeof(*original) + size);

	original->device = found->status.st_dev;
	original->inode = found->status.st_ino;
	memcpy(original->path, found->path, size);

	struct original **first = tsearch(original, &packer->originals, compare_originals);
	if (!first)
		return -ENOMEM;
	if (*first == original)
		original = NULL;
	else
		*ret = (*first)->path;
	return 0;
}

/* In an ordinary user's session every file is the agent's. */
static int add_entry(struct packer *packer, const struct delta_entry *found)
{
	const struct stat *status = &found->status;
	struct pax_entry entry = {
		.path = found->path,
		.mode = status->st_mode,
		.uid = geteuid() == 0 ? status->st_uid : AGENT_UID,
		.gid = geteuid() == 0 ? status->st_gid : AGENT_UID,
		.modified = status->st_mtim,
	};

	if (S_ISDIR(entry.mode))
		return add_opened(packer, entry, found);
	if (!S_ISREG(entry.mode) && !S_ISLNK(entry.mode) && !S_ISFIFO(entry.mode))
		return 0;
	if (status->st_nlink > 1 && find_original(packer, found, &entry.original) < 0)
		return -ENOMEM;
	if (found->dir_fd < 0 || entry.original || S_ISFIFO(entry.mode))
		return pax_format(&entry, &packer->unsent);
	return (S_ISLNK(entry.mode) ? add_link : add_opened)(packer, entry, found);
}

static int visit(const struct delta_entry *entry, void *context)
{
	struct packer *packer = context;

	progress_end_file(packer->request->progress);
	return add_entry(packer, entry) ?: flush_if_full(packer);
}

static int explain(int error, const char *path, struct fault *fault)
{
	AUTO_FREE char *what = must_format("Cannot export /%.*s%s", PATH_SHOWN, path,
					   strlen(path) > PATH_SHOWN ? "..." : "");
	const char *remedy = "in a session, and take a snapshot of that";

	switch (error) {
	case -ENAMETOOLONG:
		return fault_set(fault, FAULT_TOO_LARGE,
				 "%s, which is over %d bytes or %d directories, or has too long a "
				 "name: move it %s.",
				 what, PARCEL_PATH_SIZE - 1, PARCEL_DEPTH_MAX, remedy);
	case -EILSEQ:
		return fault_set(fault, FAULT_INVALID_PATH,
				 "%s, since in an OCI layer a name that starts with \"%s\" is a "
				 "deletion: rename it %s.",
				 what, WHITEOUT_PREFIX, remedy);
	case -E2BIG:
		return fault_set(fault, FAULT_TOO_LARGE,
				 "%s, whose extended attributes are over %zu KiB: remove some %s.",
				 what, PAX_RECORDS_MAX / KIB, remedy);
	default:
		return fault_errno(fault, error, "%s", what);
	}
}

int packer_run(const struct packer_request *request, struct packed *ret, struct fault *fault)
{
	struct packer packer = { .request = request, .digest = digest_new() };
	struct delta delta = {
		.stack = request->stack,
		.view_fd = request->view_fd,
		.base_fd = request->base_fd,
		.visit = visit,
		.context = &packer,
	};

	int r = delta_walk(&delta) ?: add_zeroes(&packer, PAX_END_SIZE) ?: flush(&packer);
	if (r == 0) {
		digest_format(packer.digest, ret->digest);
		ret->size = packer.size;
	}
	EVP_MD_CTX_free(packer.digest);
	buffer_finish(&packer.unsent);
	tdestroy(packer.originals, free);

	if (packer.has_output_failed)
		return fault_errno(fault, r, "Cannot write the archive");
	return r < 0 ? explain(r, delta.path, fault) : 0;
}
