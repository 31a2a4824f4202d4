/*
 * What deskbox-unpack, which reads an archive, sends to deskbox-store, which writes the files and
 * believes none of it. Both are of one build, so numbers are in the machine's order.
 *
 *   ABOUT, then for each layer LAYER and its entries, then END. FAULT ends it at any point.
 *   An entry is ENTRY, any number of DATA, and any number of ATTRIBUTE.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/limits.h"

#define UNPACK_PROGRAM "deskbox-unpack"

/* Its arguments are one of these, the most bytes that it may unpack, and optionally a tag. */
#define UNPACK_MODE_IMAGE "image"
#define UNPACK_MODE_LAYERS "layers"

/* It reads the archive from standard input, and writes parcels to standard output. */
#define UNPACK_FD_SPOOL 3 /* An empty file, for an archive in which it cannot seek. */

#define UNPACK_LAYERS_MAX 500

#define PARCEL_SIZE_MAX (16 * MIB)
#define PARCEL_DIGEST_SIZE (sizeof("sha256:") + 64)

/* Of a path, with its NUL, and of the names in it. */
#define PARCEL_PATH_SIZE 4096
#define PARCEL_DEPTH_MAX 256

enum parcel_type {
	PARCEL_ABOUT,	  /* A JSON object: `about` in session/store/unpacker.h. */
	PARCEL_LAYER,	  /* Nothing. */
	PARCEL_ENTRY,	  /* struct parcel_entry, then its path and its target, each with a NUL. */
	PARCEL_DATA,	  /* A uint64_t offset, then bytes of the file. */
	PARCEL_ATTRIBUTE, /* An extended attribute's name, a NUL, then its value. */
	PARCEL_PROGRESS,  /* A uint32_t: the percentage of the archive that has been read. */
	PARCEL_END,	  /* The digest of the whole, with a NUL. */
	PARCEL_FAULT,	  /* A message, with a NUL. */
};

struct parcel_header {
	uint32_t type;
	uint32_t size;
};

struct parcel {
	uint32_t type;
	const uint8_t *data;
	size_t size;
};

enum parcel_flag {
	PARCEL_IS_HARD_LINK = 1 << 0,
	PARCEL_IS_SPARSE = 1 << 1,
	PARCEL_HAS_ACL = 1 << 2,
};

struct parcel_entry {
	int64_t size;
	int64_t uid, gid;
	int64_t modified_s, modified_ns;
	uint32_t mode; /* With the file's type. */
	uint32_t flags;
};

/* Returns the bytes consumed, 0 if more are needed, or -EMSGSIZE. *ret borrows from data. */
ssize_t parcel_parse(const uint8_t *data, size_t size, struct parcel *ret);

/* Move the start of what is left of a parcel to *ret. They fail if it is not there. */
bool parcel_take(struct parcel *parcel, void *ret, size_t size);
bool parcel_take_text(struct parcel *parcel, const char **ret);

/*
 * Writes path as names with one slash between them, and none of them ".". The root is "". Returns
 * -EXDEV if a name is "..", and -ENAMETOOLONG past a limit.
 */
int parcel_clean_path(const char *path, char ret[PARCEL_PATH_SIZE]);

/* "sha256:" and 64 digits. NULL is none. */
bool parcel_is_digest(const char *text);
