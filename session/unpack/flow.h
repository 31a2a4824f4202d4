/* The bytes of a file, or of a part of one, decompressed if need be, counted and hashed. */
#pragma once

#include "session/unpack/reading.h"

struct span {
	int fd;
	uint64_t offset, size;
	bool is_stream; /* It is read from where it stands to its end, whatever those say. */
};

/* Returns fewer than size bytes only at the span's end. */
ssize_t span_read(const struct span *span, uint64_t offset, void *ret, size_t size);

struct flow;

void flow_free(struct flow **flow);
#define AUTO_FLOW __attribute__((cleanup(flow_free)))

/*
 * *ret is set either way. `what` starts the messages, and outlives it. With hashes_packed, the
 * digest of the compressed bytes is taken too.
 */
int flow_open(struct reading *reading, const struct span *span, const char *what,
	      bool hashes_packed, struct flow **ret);

/* Saves the time of hashing. flow_digest must not be called after it. */
void flow_forgo_digest(struct flow *flow);

bool flow_is_compressed(const struct flow *flow);

/* Whether a call has failed, and has set the reading's fault. */
bool flow_has_failed(const struct flow *flow);

/* Returns the size of the next block, which lasts until the next call, or 0 at the end. */
ssize_t flow_read(struct flow *flow, const void **ret);

/* The same, but flow_read gives that block again. */
ssize_t flow_peek(struct flow *flow, const void **ret);

/* Reads the rest, and gives the digest of all that came out. */
int flow_digest(struct flow *flow, char ret[PARCEL_DIGEST_SIZE]);

/* The same for what went in. It works after a failure too, and ends the flow. */
int flow_digest_packed(struct flow *flow, char ret[PARCEL_DIGEST_SIZE]);
