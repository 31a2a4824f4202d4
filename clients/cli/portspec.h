/* The words that name ports. Both parsers return -EINVAL. */
#pragma once

#include <stdint.h>

#include "common/fault.h"
#include "common/tcp.h"

#define PORTSPEC_HOST_SIZE 256

/* A port in the session, and what it is joined to on this side. */
struct portspec {
	uint16_t inside;
	char host[PORTSPEC_HOST_SIZE]; /* An IPv6 address has lost its brackets. */
	uint16_t outside;
};

/* [LOCAL:]PORT, where LOCAL may be 0. */
int portspec_parse_forward(const char *word, struct portspec *ret);

/* PORT, PORT:LOCAL or PORT:HOST:PORT. The host is localhost unless it is named. */
int portspec_parse_expose(const char *word, struct portspec *ret);

/* HOST:PORT of this side, to be freed. */
char *portspec_format_outside(const struct portspec *spec);

/* Looks up the addresses of this side. It blocks, so it is for the start of a command. */
int portspec_resolve(const struct portspec *spec, struct tcp_target *ret, struct fault *fault);
