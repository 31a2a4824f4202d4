/*
 * The one reader of host names. Rules, DNS questions, Host headers and server names all pass
 * through it, so what is checked, what is dialled and what is logged cannot differ.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HOST_NAME_LENGTH_MAX 253
#define HOST_LABEL_MAX 63

#define PORT_DNS 53
#define PORT_HTTP 80
#define PORT_HTTPS 443

/*
 * Lower-case letters, digits, hyphens, underscores and dots, with no dot at the end. RFC 1123 has
 * no underscore, but browsers take it, and the names of storage buckets and containers hold it.
 */
struct host {
	char name[HOST_NAME_LENGTH_MAX + 1];
};

/*
 * Takes any case and one trailing dot. Returns -EAFNOSUPPORT for what some resolver would read as
 * an IPv4 address, such as 0x7f.1, and -EINVAL for anything else that is not a name.
 */
int host_parse(const char *text, size_t size, struct host *ret);

/* Decimal digits, from 1 to 65535. */
int host_parse_port(const char *text, size_t size, uint16_t *ret);

/* NAME or NAME:PORT. Without a port, *ret_port is 0. */
int host_parse_authority(const char *text, size_t size, struct host *ret, uint16_t *ret_port);

bool host_equal(const struct host *a, const struct host *b);
