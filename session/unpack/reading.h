/* One run of deskbox-unpack: what it was asked, and the parcels that it sends. */
#pragma once

#include <jansson.h>

#include "common/buffer.h"
#include "common/fault.h"
#include "session/parcel.h"

/* Of the bytes of a file in one parcel, and of one read. */
#define READING_BLOCK_SIZE (128 * KIB)

struct reading {
	int archive_fd, spool_fd, out_fd;
	bool wants_layers; /* UNPACK_MODE_LAYERS. */
	uint64_t size_max;
	const char *tag; /* NULL if the archive is to hold only one image. */

	uint64_t unpacked;    /* Counts against size_max. */
	uint64_t done, total; /* Bytes of the archive. The total is 0 while it is not known. */
	uint32_t percent;

	struct buffer unsent;
	struct fault fault;
};

#define reading_refuse(reading, ...) fault_set(&(reading)->fault, FAULT_INVALID_PARAMS, __VA_ARGS__)

/* Says that `what`, the subject of a sentence, cannot be read to its end. */
int reading_refuse_damaged(struct reading *reading, const char *what, const char *detail);

/* Sends one parcel, made of head and then body. It may wait for reading_flush. */
int reading_send(struct reading *reading, enum parcel_type type, const void *head, size_t head_size,
		 const void *body, size_t body_size);
int reading_send_text(struct reading *reading, enum parcel_type type, const char *text);
int reading_send_about(struct reading *reading, const json_t *about);
int reading_flush(struct reading *reading);

/* That many more bytes of the archive have been read, or have come out of it. */
int reading_count_read(struct reading *reading, size_t size);
int reading_count_unpacked(struct reading *reading, size_t size);
