/*
 * RFC 6455 has a server close a connection on which a frame comes unmasked. libwebsockets 4.1.6
 * reads such a frame like any other, and its callbacks cannot tell. So this follows the frame
 * headers in what wire.h hands to the library.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MASKING_HEADER_MAX 14

enum masking_stage {
	MASKING_LINE_START, /* In the request's head, like the next. */
	MASKING_LINE,
	MASKING_HEAD_DONE,
	MASKING_PAST_HEAD, /* In a body, or in frames that did not wait for the upgrade. */
	MASKING_FRAMES,
};

/* A place in what a client sends after its request line. It starts zeroed. */
struct masking {
	enum masking_stage stage;
	uint8_t header[MASKING_HEADER_MAX];
	uint8_t header_size;
	uint64_t payload_left;
	bool has_failed;
};

/* Follows the next bytes. Returns false from the first unmasked frame on. */
bool masking_check(struct masking *masking, const uint8_t *data, size_t size);

/* Frames follow. Returns false if the client has sent anything since its head, as it may not. */
bool masking_upgrade(struct masking *masking);
