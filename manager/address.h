/* Numeric TCP addresses, as ADDR:PORT or [ADDR]:PORT. */
#pragma once

#include <arpa/inet.h>
#include <stdbool.h>

#include "common/fault.h"

/* An address in its brackets, and a NUL. */
#define ADDRESS_HOST_SIZE (INET6_ADDRSTRLEN + 2)

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* The one name that it knows is localhost. Returns -EINVAL. */
int address_parse(const char *text, union address *ret);

/* The local end of a socket. An IPv4 address comes as such, also from an IPv6 socket. */
int address_of_socket(int fd, union address *ret);

/* The address as a URL has it. */
void address_format_host(const union address *address, char ret[ADDRESS_HOST_SIZE]);

bool address_is_loopback(const union address *address);

/* Returns a listening, non-blocking socket, and in *ret the address that it got. */
int address_listen(const char *text, union address *ret, struct fault *fault);
