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
#include "session/guest/path.h"
#include "session/guest/words.h"

/* As base64, this much still fits in a message. */
#define READ_MAX (47 * MIB)
#define READ_SIZE (256 * KIB)

/* As in the kernel. */
#define LINKS_MAX 40

#define NEW_FILE_MODE 0644
#define NEW_DIRECTORY_MODE 0755

static int check_regular(const struct stat *status, const char *verb, const char *path,
			 struct fault *fault)
{
	if (S_ISREG(status->st_mode))
		return 0;
	if (S_ISDIR(status->st_mode))
		return path_fault(fault, -EISDIR, verb, path);
	return fault_set(fault, FAULT_INVALID_PATH,
			 "Cannot %s %.1000s: it is a %s and not a regular file, so use a command.",
			 verb, path,
			 S_ISFIFO(status->st_mode)   ? "FIFO"
			 : S_ISSOCK(status->st_mode) ? "socket"
						     : "device");
}

/*
 * Looks before opening, since even opening a FIFO disturbs its writer, and again afterwards, since
 * the path may have changed in between.
 */
static int open_regular(const char *path, struct stat *ret_status, struct fault *fault)
{
	if (stat(path, ret_status) < 0)
		return path_fault(fault, -errno, "read", path);
	if (check_regular(ret_status, "read", path, fault) < 0)
		return -EINVAL;

	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0 || fstat(fd, ret_status) < 0)
		return path_fault(fault, -errno, "read", path);
	return check_regular(ret_status, "read", path, fault) < 0 ? -EINVAL : take_fd(&fd);
}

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

	AUTO_CLOSE int fd = open_regular(path, &status, fault);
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

/* Returns name in the directory that holds path, which is absolute. The caller frees it. */
static char *beside(const char *path, const char *name)
{
	return must_format("%.*s/%s", (int)(strrchr(path, '/') - path), path, name);
}

/* Follows the links at the end of a path, even to a file that does not exist yet. */
static int follow_links(const char *path, char **ret)
{
	AUTO_FREE char *current = must_strdup(path);
	char target[PATH_MAX];

	for (int i = 0; i <= LINKS_MAX; i++) {
		ssize_t size = readlink(current, target, sizeof(target) - 1);
		if (size < 0) {
			*ret = take_ptr(&current);
			return 0;
		}
		target[size] = '\0';

		char *next = target[0] == '/' ? must_strdup(target) : beside(current, target);
		free(current);
		current = next;
	}
	return -ELOOP;
}

/* A rename puts the whole file in place or none of it. The disk is memory, so there is no sync. */
static int replace(const char *path, mode_t mode, const void *data, size_t size)
{
	AUTO_FREE char *directory = beside(path, "");
	AUTO_FREE char *temporary = beside(path, ".deskbox-XXXXXX");

	int r = file_make_directories(AT_FDCWD, directory, NEW_DIRECTORY_MODE);
	if (r < 0)
		return r;

	AUTO_CLOSE int fd = mkostemp(temporary, O_CLOEXEC);
	if (fd < 0)
		return -errno;

	r = file_write_all(fd, data, size);
	if (r == 0 && (fchmod(fd, mode) < 0 || rename(temporary, path) < 0))
		r = -errno;
	if (r < 0)
		unlink(temporary);
	return r;
}

/* Returns the mode that the file has, or that a new one gets. */
static int check_writable(const char *path, struct fault *fault)
{
	const char *name = strrchr(path, '/') + 1;
	struct stat status;

	if (!name[0] || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
		return path_fault(fault, -EISDIR, "write", path);
	if (stat(path, &status) < 0)
		return errno == ENOENT ? NEW_FILE_MODE : path_fault(fault, -errno, "write", path);
	if (check_regular(&status, "write", path, fault) < 0)
		return -EINVAL;

	/* A rename would ask only the directory. */
	if (access(path, W_OK) < 0)
		return path_fault(fault, -errno, "write", path);
	return (int)(status.st_mode & ALLPERMS);
}

int files_write(const struct peer_call *call, json_t *result, struct buffer *tail,
		struct fault *fault)
{
	const char *path = field_text(call->params, "path");
	json_int_t wanted_mode = field_integer(call->params, "mode");
	AUTO_FREE char *target = NULL;

	(void)tail;
	if (words_check_path(json_object_get(call->params, "path"), fault) < 0)
		return -EINVAL;
	if (wanted_mode < 0 || wanted_mode > ALLPERMS)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "\"mode\" must be from 0 to 4095, which is 7777 in octal.");

	int mode = check_writable(path, fault);
	if (mode < 0)
		return mode;
	if (field_exists(call->params, "mode"))
		mode = (int)wanted_mode;

	int r = follow_links(path, &target);
	if (r == 0)
		r = replace(target, (mode_t)mode, call->data, call->size);
	if (r < 0)
		return path_fault(fault, r, "write", path);

	json_object_set_new(result, "size", json_integer((json_int_t)call->size));
	return 0;
}
