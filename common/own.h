/* Ownership: cleanup attributes for locals, and the calls that hand a resource on. */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <jansson.h>
#include <stddef.h>
#include <stdlib.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* Closes *fd if it is open, and sets it to -1. errno is kept. */
static inline void close_fd(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

static inline int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

#define take_ptr(pointer)                               \
	({                                              \
		__typeof__(pointer) where_ = (pointer); \
		__typeof__(*where_) taken_ = *where_;   \
		*where_ = NULL;                         \
		taken_;                                 \
	})

static inline void free_pointee(void *pointer)
{
	free(*(void **)pointer);
}

static inline void close_dir(DIR **dir)
{
	if (*dir)
		closedir(*dir);
}

#define AUTO_CLOSE __attribute__((cleanup(close_fd)))
#define AUTO_CLOSEDIR __attribute__((cleanup(close_dir)))
#define AUTO_FREE __attribute__((cleanup(free_pointee)))
#define AUTO_JSON __attribute__((cleanup(json_decrefp)))

/*
 * These abort when memory runs out, and so are for small objects only. Anything whose size a peer
 * chooses goes in a struct buffer, which reports the failure.
 */
void *must_alloc(size_t size) __attribute__((malloc, returns_nonnull)); /* Zeroed. */
char *must_strdup(const char *text) __attribute__((malloc, returns_nonnull));
char *must_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
