/* Reading tar with libarchive. */
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "session/unpack/flow.h"

/* A reader of uncompressed tar, and of nothing else, that has yet to be opened. */
struct archive *tar_new(void);

void tar_free(struct archive **tar);
#define AUTO_TAR __attribute__((cleanup(tar_free)))

/* Returns 1 for an entry, which has a path, 0 at the end, or -EBADMSG. */
int tar_next(struct archive *tar, struct archive_entry **ret);

/*
 * Sends the tar file in flow as one layer. Unless a digest vouches for it, it must have the empty
 * blocks at its end: nothing else shows a cut between two entries.
 */
int tar_send_layer(struct reading *reading, struct flow *flow, const char *what, bool has_digest);
