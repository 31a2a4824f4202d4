/* IP addresses and ranges, and which of them a session must not reach. No I/O. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ADDRESS_LIST_MAX 8

/* IPv4 is held as ::ffff:a.b.c.d, so a mapped address and the plain one are the same value. */
struct address {
	uint8_t bytes[16];
};

struct address_list {
	struct address items[ADDRESS_LIST_MAX];
	size_t count;
};

struct range {
	struct address base;
	unsigned int bits; /* Out of 128, for IPv4 too. */
};

/* All zeroes is an empty set. */
struct range_set {
	struct range *items;
	size_t count;
};

union socket_address {
	struct sockaddr any;
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;
};

/* Four decimal numbers with dots, or IPv6 without brackets or a zone. */
int address_parse(const char *text, size_t size, struct address *ret);

/* As it stands before a port: IPv6 has brackets. */
int address_parse_in_authority(const char *text, size_t size, struct address *ret);

/* Returns -EAFNOSUPPORT for a family other than IPv4 and IPv6. */
int address_from_socket(const struct sockaddr *socket_address, struct address *ret);

/* Returns the size of *ret. */
socklen_t address_to_socket(const struct address *address, uint16_t port,
			    union socket_address *ret);

/* Does nothing if the list is full. */
void address_list_add(struct address_list *list, const struct address *address);

/* ADDRESS/BITS, or one address. */
int range_parse(const char *text, struct range *ret);

/* A range of IPv6, even ::/0, holds no IPv4 address. */
bool range_contains(const struct range *range, const struct address *address);

int range_set_add(struct range_set *set, const struct range *range);
void range_set_finish(struct range_set *set);

/*
 * Returns NULL if a session may connect to address, and otherwise what it is, such as "a loopback
 * address". own holds this machine's addresses. Anything in excepted may be connected to.
 */
const char *address_objection(const struct address *address, const struct range_set *own,
			      const struct range_set *excepted);
