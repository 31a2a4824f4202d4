/* Packs a snapshot's files as one tar file, which has the same bytes each time. */
#pragma once

#include "common/progress.h"
#include "session/store/delta.h"

/* The layer as OCI describes it. */
struct packed {
	char digest[PARCEL_DIGEST_SIZE];
	uint64_t size;
};

struct packer_request {
	const struct stack *stack;
	int view_fd, base_fd; /* As in delta.h. */

	int out_fd; /* -1 only measures. */
	struct progress *progress;
	uint64_t expected_size; /* For the progress, or 0. */
};

int packer_run(const struct packer_request *request, struct packed *ret, struct fault *fault);
