#include "session/guest/edit.h"

#include <string.h>
#include <sys/file.h>

#include "common/field.h"
#include "common/file.h"
#include "common/limits.h"
#include "common/own.h"
#include "session/guest/draft.h"
#include "session/guest/path.h"
#include "session/guest/regular.h"

/* Before and after. Both are in memory at once. */
#define EDITED_MAX (64 * MIB)

struct edit {
	const char *path;
	const char *old;
	size_t old_size;
	const char *new;
	size_t new_size;
	struct buffer contents;
};

static const uint8_t *find_from(const struct edit *edit, const uint8_t *from)
{
	return memmem(from, edit->contents.size - (size_t)(from - edit->contents.data), edit->old,
		      edit->old_size);
}

static size_t count_matches(const struct edit *edit)
{
	size_t count = 0;

	for (const uint8_t *at = edit->contents.data; (at = find_from(edit, at));
	     at += edit->old_size)
		count++;
	return count;
}

static size_t line_of(const struct edit *edit, const uint8_t *place)
{
	size_t number = 1;

	for (const uint8_t *at = edit->contents.data; at < place; at++)
		number += *at == '\n';
	return number;
}

static int check_matches(const struct edit *edit, bool all, struct fault *fault)
{
	const uint8_t *first = find_from(edit, edit->contents.data);

	if (!first) {
		bool differs = memmem(edit->contents.data, edit->contents.size, "\r\n", 2) &&
			       strchr(edit->old, '\n') && !strchr(edit->old, '\r');

		return path_refuse(fault, FAULT_INVALID_PARAMS, "edit", edit->path,
				   "there is no match for \"old\", %s",
				   differs ? "whose lines end in \\n where the file has \\r\\n"
					   : "which has to be exact, spaces included");
	}

	/* Two matches that overlap leave it just as unclear which is meant. */
	const uint8_t *second = all ? NULL : find_from(edit, first + 1);
	if (!second)
		return 0;

	size_t count = count_matches(edit);
	return path_refuse(fault, FAULT_INVALID_PARAMS, "edit", edit->path,
			   "there are %zu matches for \"old\", the first two at lines %zu and %zu, "
			   "so make it longer or set \"all\"",
			   count > 2 ? count : 2, line_of(edit, first), line_of(edit, second));
}

static int substitute(const struct edit *edit, struct buffer *out)
{
	const uint8_t *at = edit->contents.data;

	for (const uint8_t *match; (match = find_from(edit, at)); at = match + edit->old_size) {
		if (buffer_append(out, at, (size_t)(match - at)) < 0 ||
		    buffer_append(out, edit->new, edit->new_size) < 0)
			return -ENOMEM;
	}
	return buffer_append(out, at, edit->contents.size - (size_t)(at - edit->contents.data));
}

static int too_large(const struct edit *edit, struct fault *fault)
{
	return path_refuse(fault, FAULT_TOO_LARGE, "edit", edit->path,
			   "it has or would have more than %zu MiB, so use a command",
			   EDITED_MAX / MIB);
}

static int apply(struct edit *edit, bool all, json_t *result, struct fault *fault)
{
	AUTO_BUFFER struct buffer edited = { 0 };
	struct stat status;

	AUTO_CLOSE int fd = regular_open(edit->path, &status, fault);
	if (fd < 0)
		return fd;

	int r = status.st_size > (off_t)EDITED_MAX ? -EFBIG
						   : file_read_all(fd, EDITED_MAX, &edit->contents);
	if (r < 0)
		return r == -EFBIG ? too_large(edit, fault)
				   : path_fault(fault, r, "edit", edit->path);
	if (check_matches(edit, all, fault) < 0)
		return -EINVAL;

	size_t count = count_matches(edit);
	if (edit->contents.size - count * edit->old_size + count * edit->new_size > EDITED_MAX)
		return too_large(edit, fault);

	r = substitute(edit, &edited);
	if (r < 0)
		return path_fault(fault, r, "edit", edit->path);
	json_object_set_new(result, "count", json_integer((json_int_t)count));
	return draft_replace(edit->path, DRAFT_MODE_KEEP, edited.data, edited.size, fault);
}

int edit_file(const struct peer_call *call, json_t *result, struct buffer *tail,
	      struct fault *fault)
{
	AUTO_FREE char *path = path_param(call->params, "path", fault);
	const json_t *old = json_object_get(call->params, "old");
	const json_t *new = json_object_get(call->params, "new");
	struct edit edit = {
		.path = path,
		.old = json_string_value(old),
		.old_size = json_string_length(old),
		.new = json_string_value(new),
		.new_size = json_string_length(new),
	};

	(void)tail;
	if (!path)
		return -EINVAL;
	if (edit.old_size == 0)
		return fault_set(fault, FAULT_INVALID_PARAMS, "\"old\" must not be empty.");

	/*
	 * Agents send several edits of one file at once, and none may be lost. The file is no use
	 * as a lock, since each edit replaces it, so all edits take turns on the root directory.
	 */
	AUTO_CLOSE int lock_fd = open("/", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (lock_fd < 0 || flock(lock_fd, LOCK_EX) < 0)
		return fault_errno(fault, -errno, "Cannot wait for the other edits");

	int r = apply(&edit, field_is_true(call->params, "all"), result, fault);
	buffer_finish(&edit.contents);
	return r;
}
