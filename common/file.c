#include "common/file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "common/own.h"

#define READ_SIZE 4096

int file_write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t n = write(fd, (const char *)data + done, size - done);
		if (n < 0 && errno != EINTR)
			return -errno;
		if (n > 0)
			done += (size_t)n;
	}
	return 0;
}

int file_read_all(int fd, size_t max, struct buffer *out)
{
	for (size_t total = 0; total <= max;) {
		int r = buffer_reserve(out, READ_SIZE);
		if (r < 0)
			return r;

		ssize_t n = read(fd, out->data + out->size, buffer_room(out));
		if (n == 0)
			return buffer_terminate(out);
		if (n < 0 && errno != EINTR)
			return -errno;
		if (n > 0) {
			out->size += (size_t)n;
			total += (size_t)n;
		}
	}
	return -EFBIG;
}

int file_read(int dir_fd, const char *path, size_t max, struct buffer *out)
{
	AUTO_CLOSE int fd = openat(dir_fd, path, O_RDONLY | O_NOCTTY | O_CLOEXEC);

	return fd < 0 ? -errno : file_read_all(fd, max, out);
}

int file_set(int dir_fd, const char *path, const char *text)
{
	AUTO_CLOSE int fd = openat(dir_fd, path, O_WRONLY | O_NOCTTY | O_CLOEXEC);

	return fd < 0 ? -errno : file_write_all(fd, text, strlen(text));
}

int file_create(int dir_fd, const char *path, mode_t mode, const void *data, size_t size)
{
	AUTO_CLOSE int fd = openat(dir_fd, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

	if (fd < 0 || fchmod(fd, mode) < 0)
		return -errno;
	return file_write_all(fd, data, size);
}

int file_make_directories(int dir_fd, const char *path, mode_t mode)
{
	AUTO_FREE char *prefix = must_strdup(path);

	for (char *end = prefix; *end;) {
		end = strchrnul(end + 1, '/');

		char separator = *end;
		*end = '\0';
		if (mkdirat(dir_fd, prefix, mode) < 0 && errno != EEXIST)
			return -errno;
		*end = separator;
	}
	return 0;
}
