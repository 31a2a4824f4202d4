#include "session/guest/files.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/field.h"
#include "common/file.h"
#include "common/limits.h"
#include "common/own.h"
#include "session/guest/draft.h"
#include "session/guest/path.h"
#include "session/guest/regular.h"
#include "session/guest/words.h"

/* As base64, this much still fits in a message. */
#define READ_MAX (47 * MIB)
#define READ_SIZE (256 * KIB)

static int read_range(int fd, off_t offset, size_t length, struct buffer *out)
{
	while (out->size < length) {
		size_t wanted = length - out->size < READ_SIZE ? length - out->size : READ_SIZE;

		int r = buffer_reserve(out, wanted);
		if (r < 0)
			return r;

		ssize_t n = pread(fd, out->data + out->size, wanted, offset + (off_t)out->size);
		if (n <= 0)
			return n < 0 ? -errno : 0;
		out->size += (size_t)n;
	}
	return 0;
}

static int too_large(struct fault *fault, const char *path)
{
	return fault_set(
		fault, FAULT_TOO_LARGE,
		"Cannot read more than %zu bytes of %.1000s in one call: read it in parts, "
		"with \"offset\" and \"length\".",
		READ_MAX, path);
}

int files_read(const struct peer_call *call, json_t *result, struct buffer *tail,
	       struct fault *fault)
{
	const char *path = field_text(call->params, "path");
	json_int_t offset = field_integer(call->params, "offset");
	json_int_t length = field_integer(call->params, "length");
	struct stat status;

	if (words_check_path(json_object_get(call->params, "path"), fault) < 0)
		return -EINVAL;
	if (offset < 0 || offset > LLONG_MAX / 2 || length < 0)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "\"offset\" and \"length\" must be from 0 to %lld.",
				 LLONG_MAX / 2);

	AUTO_CLOSE int fd = regular_open(path, &status, fault);
	if (fd < 0)
		return fd;

	/* One byte more than the limit shows a file that is longer than it says, as in /proc. */
	bool bounded = field_exists(call->params, "length") && (size_t)length <= READ_MAX;
	size_t wanted = bounded ? (size_t)length : READ_MAX + 1;
	if (!bounded && status.st_size - offset > (off_t)READ_MAX)
		return too_large(fault, path);

	int r = read_range(fd, offset, wanted, tail);
	if (r < 0)
		return path_fault(fault, r, "read", path);
	if (tail->size > READ_MAX)
		return too_large(fault, path);

	json_int_t end = offset + (json_int_t)tail->size;
	bool end_is_better = tail->size > 0 && (tail->size < wanted || end > status.st_size);
	json_object_set_new(result, "size", json_integer(end_is_better ? end : status.st_size));
	return 0;
}

int files_write(const struct peer_call *call, json_t *result, struct buffer *tail,
		struct fault *fault)
{
	const char *path = field_text(call->params, "path");
	json_int_t wanted_mode = field_integer(call->params, "mode");

	(void)tail;
	if (words_check_path(json_object_get(call->params, "path"), fault) < 0)
		return -EINVAL;
	if (wanted_mode < 0 || wanted_mode > ALLPERMS)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "\"mode\" must be from 0 to 4095, which is 7777 in octal.");

	int mode = field_exists(call->params, "mode") ? (int)wanted_mode : DRAFT_MODE_KEEP;
	if (draft_replace(path, mode, call->data, call->size, fault) < 0)
		return -EINVAL;

	json_object_set_new(result, "size", json_integer((json_int_t)call->size));
	return 0;
}
