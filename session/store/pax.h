/*
 * Writes tar files in the pax format, with GNU's sparse files of version 1.0. libarchive stays out
 * of this process, which is root, and would have to be fed every byte of a hole.
 */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

#include "common/buffer.h"

#define PAX_BLOCK_SIZE 512
#define PAX_END_SIZE ((size_t)2 * PAX_BLOCK_SIZE)

/* libarchive reads no more for one entry. */
#define PAX_RECORDS_MAX ((size_t)1 << 20)

struct pax_extent {
	int64_t offset, size;
};

struct pax_entry {
	const char *path;
	const char *target;   /* Of a symbolic link, or NULL. */
	const char *original; /* The earlier entry that this is a hard link to, or NULL. */
	mode_t mode;	      /* With the type: a file, a directory, a link or a FIFO. */
	uid_t uid;
	gid_t gid;
	struct timespec modified;
	int64_t size; /* Of a file that is no hard link, with its holes. */

	/* For a file with holes, the parts that have data. NULL for any other. */
	const struct buffer *extents;

	const struct buffer *attributes; /* From pax_add_attribute, or NULL. */
};

int pax_add_attribute(struct buffer *attributes, const char *name, const void *value, size_t size);

/*
 * Appends what comes before the entry's data. The caller follows it with the data, without the
 * holes, and then with pax_padding zeroes. Past PAX_RECORDS_MAX it returns -E2BIG.
 */
int pax_format(const struct pax_entry *entry, struct buffer *out);

static inline size_t pax_padding(uint64_t size)
{
	return -size % PAX_BLOCK_SIZE;
}
