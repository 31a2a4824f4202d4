/*
 * RFC 6455 has a server close a connection on which a frame comes unmasked. libwebsockets 4.1.6
 * reads such a frame like any other, and its callbacks cannot tell. So this file defines
 * recv(), by which the library reads, and follows the frame headers of the sockets that it is told
 * about. To the library, an unmasked frame looks like the end of the stream. Bytes that came in
 * the same read as the handshake, which the RFC forbids too, are not seen.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MASKING_HEADER_MAX 14

/* A place in a stream of frames. It starts zeroed. */
struct masking {
	uint8_t header[MASKING_HEADER_MAX];
	uint8_t header_size;
	uint64_t payload_left;
	bool has_failed;
};

/* Follows the next bytes. Returns false from the first unmasked frame on. */
bool masking_check(struct masking *masking, const uint8_t *data, size_t size);

/* Checks what recv() gets from fd, until this is called with NULL. The caller owns `masking`. */
void masking_watch(int fd, struct masking *masking);
