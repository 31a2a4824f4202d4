/* Turns an untrusted archive into drafts. deskbox-unpack reads it, and this process writes. */
#pragma once

#include "session/draft.h"
#include "session/parcel.h"
#include "session/store/verb.h"

#define UNPACKER_MB_DEFAULT 65536
#define UNPACKER_ENTRIES_DEFAULT 4000000

/* For the options of a verb that reads archives. Refusals name them. */
/* clang-format off */
#define UNPACKER_OPTIONS \
	{ "max-mb", 0, OPTION_INTEGER, "N", "Refuse what expands past N MiB. Default: 65536." }, \
	{ "max-entries", 0, OPTION_INTEGER, "N", "Refuse more than N files. Default: 4000000." }
/* clang-format on */

struct unpacker_request {
	int archive_fd; /* A file or a pipe. */

	/*
	 * False: any kind of image becomes one flat draft.
	 * True: each layer of an OCI archive becomes a draft, with its whiteouts and opaque
	 * directories as an overlay has them. Its configuration may be any JSON.
	 */
	bool keeps_layers;

	const char *tag; /* Which image of several, or NULL. */
	bool is_quiet;	 /* No progress, even on a terminal. */

	/* May refuse the archive before any file is written. NULL for none. */
	int (*check)(const json_t *about, void *context, struct fault *fault);
	void *context;
};

struct unpacked {
	/*
	 * Untrusted. For an image, `env` and `workdir` as in its record, if it has them. With
	 * keeps_layers, the OCI `manifest` and `config`.
	 */
	json_t *about;

	/* Of the configuration, or of a plain tarball without its compression. */
	char digest[PARCEL_DIGEST_SIZE];

	uint64_t size;	      /* On the disk. */
	struct draft *drafts; /* From the bottom up. */
	size_t draft_count;
};

void unpacked_finish(struct unpacked *unpacked);
#define AUTO_UNPACKED __attribute__((cleanup(unpacked_finish)))

/* Returns a descriptor of the file that a user has named, or of standard input for "-". */
int unpacker_open(const char *path, struct fault *fault);

/*
 * The job's store is open, and its options may have UNPACKER_OPTIONS. Every digest has been checked
 * when this returns 0, and what was left out has been logged. ret is all zeroes, and
 * unpacked_finish is due either way.
 */
int unpacker_run(struct job *job, const struct unpacker_request *request, struct unpacked *ret);
