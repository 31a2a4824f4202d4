/* The server name in a TLS ClientHello. No I/O. */
#pragma once

#include "common/limits.h"
#include "proxy/host.h"

/* The message itself, and the records that carry it. */
#define HELLO_MESSAGE_MAX (16 * KIB)
#define HELLO_WIRE_MAX (32 * KIB)

/*
 * data is all that the client has sent so far. Returns 1 with the name, 0 if more bytes are
 * needed, -ENOENT for a hello that names no host, and -EBADMSG or -EMSGSIZE for anything else.
 */
int hello_parse(const uint8_t *data, size_t size, struct host *ret);
