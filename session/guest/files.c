#include "session/guest/files.h"

#include <sys/param.h>
#include <sys/statvfs.h>

#include "common/field.h"
#include "common/file.h"
#include "common/filename.h"
#include "common/limits.h"
#include "common/own.h"
#include "common/transfer.h"
#include "session/guest/draft.h"
#include "session/guest/job.h"
#include "session/guest/path.h"
#include "session/guest/regular.h"

#define PIECE_SIZE (128 * KIB)

/* A file in /proc or /sys claims to be empty, or one page long. Only reading it tells its size. */
#define DOUBTFUL_SIZE_MAX (64 * KIB)
#define MEASURED_SIZE_MAX (32 * MIB)

struct source {
	const char *path;
	int fd;
	uint64_t file_size;
	uint64_t offset;
	uint64_t length; /* At most. */
	uint64_t max;	 /* More than this is an error. */
};

static uint64_t limit_in(const json_t *params, const char *name)
{
	return field_exists(params, name) ? (uint64_t)field_integer(params, name) : UINT64_MAX;
}

static int send_bytes(const void *data, size_t size, struct fault *fault)
{
	int r = file_write_all(JOB_STREAM_FD, data, size);

	return r < 0 ? fault_errno(fault, r, "The transfer was given up") : 0;
}

static int send_head(uint64_t size, uint64_t file_size, struct fault *fault)
{
	const struct transfer_head head = { size, file_size };

	return send_bytes(&head, sizeof(head), fault);
}

/* Fills out, which is empty, with length bytes or up to the end of the file. */
static int read_range(const struct source *source, uint64_t offset, size_t length,
		      struct buffer *out, struct fault *fault)
{
	while (out->size < length) {
		size_t wanted = MIN(length - out->size, PIECE_SIZE);

		int r = buffer_reserve(out, wanted);
		if (r < 0)
			return path_fault(fault, r, "read", source->path);

		ssize_t n = pread(source->fd, out->data + out->size, wanted,
				  (off_t)(offset + out->size));
		if (n <= 0)
			return n < 0 ? path_fault(fault, -errno, "read", source->path) : 0;
		out->size += (size_t)n;
	}
	return 0;
}

static int too_large(const struct source *source, uint64_t max, struct fault *fault)
{
	return path_refuse(fault, FAULT_TOO_LARGE, "read", source->path,
			   "that is more than %ju bytes in one call, so read it in parts, with "
			   "\"offset\" and \"length\"",
			   (uintmax_t)max);
}

static int send_measured(const struct source *source, struct fault *fault)
{
	AUTO_BUFFER struct buffer contents = { 0 };
	size_t max = MIN(source->max, MEASURED_SIZE_MAX);
	size_t wanted = MIN(source->length, max + 1);

	if (read_range(source, source->offset, wanted, &contents, fault) < 0)
		return -EIO;
	if (contents.size > max)
		return too_large(source, max, fault);

	uint64_t end = source->offset + contents.size;
	bool end_is_better =
		contents.size > 0 && (contents.size < wanted || end > source->file_size);
	return send_head(contents.size, end_is_better ? end : source->file_size, fault)
		       ?: send_bytes(contents.data, contents.size, fault);
}

/* Not sendfile: it lends out the file's pages, which a truncation then fills with zeroes. */
static int send_in_pieces(const struct source *source, struct fault *fault)
{
	AUTO_BUFFER struct buffer piece = { 0 };
	uint64_t offset = MIN(source->offset, source->file_size);
	uint64_t left = MIN(source->length, source->file_size - offset);

	if (left > source->max)
		return too_large(source, source->max, fault);

	int r = send_head(left, source->file_size, fault);
	for (; r == 0 && left > 0; offset += piece.size, left -= piece.size) {
		piece.size = 0;
		r = read_range(source, offset, MIN(left, PIECE_SIZE), &piece, fault);
		if (r == 0 && piece.size == 0)
			r = path_refuse(fault, FAULT_INTERNAL, "read", source->path,
					"it shrank meanwhile, so try again");
		if (r == 0)
			r = send_bytes(piece.data, piece.size, fault);
	}
	return r;
}

int files_read(const struct peer_call *call, json_t *result, struct buffer *tail,
	       struct fault *fault)
{
	AUTO_FREE char *path = path_param(call->params, "path", fault);
	struct stat status;

	(void)result;
	(void)tail;
	if (!path)
		return -EINVAL;

	AUTO_CLOSE int fd = regular_open(path, &status, fault);
	if (fd < 0)
		return fd;

	const struct source source = {
		.path = path,
		.fd = fd,
		.file_size = (uint64_t)status.st_size,
		.offset = (uint64_t)field_integer(call->params, "offset"),
		.length = limit_in(call->params, "length"),
		.max = limit_in(call->params, "max"),
	};
	return source.file_size <= DOUBTFUL_SIZE_MAX ? send_measured(&source, fault)
						     : send_in_pieces(&source, fault);
}

/* Spares the client an upload that is bound to fail, and the session a disk that is full. */
static int check_room(const struct draft *draft, uint64_t size, struct fault *fault)
{
	struct statvfs disk;

	if (fstatvfs(draft->file.fd, &disk) < 0 || disk.f_blocks == 0 ||
	    size <= (uint64_t)disk.f_bavail * disk.f_frsize)
		return 0;
	return path_refuse(fault, FAULT_NO_SPACE, "write", draft->path,
			   "it needs %ju bytes and %ju are free, so remove something or create the "
			   "session with more \"disk_mb\"",
			   (uintmax_t)size, (uintmax_t)disk.f_bavail * disk.f_frsize);
}

static int receive(const struct draft *draft, uint64_t left, struct fault *fault)
{
	AUTO_FREE uint8_t *piece = must_alloc(PIECE_SIZE);

	while (left > 0) {
		ssize_t n = read(JOB_STREAM_FD, piece, MIN(left, PIECE_SIZE));
		if (n <= 0)
			return path_refuse(fault, FAULT_INTERNAL, "write", draft->path,
					   "the upload was cut off");

		int r = file_write_all(draft->file.fd, piece, (size_t)n);
		if (r < 0)
			return path_fault(fault, r, "write", draft->path);
		left -= (uint64_t)n;
	}
	return 0;
}

int files_write(const struct peer_call *call, json_t *result, struct buffer *tail,
		struct fault *fault)
{
	const json_t *params = call->params;
	AUTO_FREE char *path = path_param(params, "path", fault);
	AUTO_DRAFT struct draft draft = DRAFT_EMPTY;
	uint64_t size = (uint64_t)field_integer(params, "size");
	int mode =
		field_exists(params, "mode") ? (int)field_integer(params, "mode") : DRAFT_MODE_KEEP;

	(void)result;
	(void)tail;
	if (!path)
		return -EINVAL;
	return draft_begin(&draft, path, mode, fault)
		       ?: check_room(&draft, size, fault)
		       ?: send_head(size, size, fault)
		       ?: receive(&draft, size, fault)
		       ?: draft_commit(&draft, fault);
}

int files_symlink(const struct peer_call *call, json_t *result, struct buffer *tail,
		  struct fault *fault)
{
	AUTO_FREE char *path = path_param(call->params, "path", fault);
	AUTO_FREE char *target = filename_unescape(field_text(call->params, "target"));

	(void)result;
	(void)tail;
	return path ? draft_link(path, target, fault) : -EINVAL;
}
