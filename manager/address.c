#include "manager/address.h"

#include <stdio.h>
#include <string.h>

#include "common/own.h"
#include "common/text.h"

#define LISTEN_BACKLOG 1024

int address_parse(const char *text, union address *ret)
{
	AUTO_FREE char *host = must_strdup(text);
	char *colon = strrchr(host, ':');
	union address address = { .v6 = { 0 } };
	long long port;

	if (!colon || text_parse_integer(colon + 1, 0, UINT16_MAX, &port) < 0)
		return -EINVAL;
	*colon = '\0';

	if (host[0] == '[' && colon[-1] == ']') {
		colon[-1] = '\0';
		address.v6.sin6_family = AF_INET6;
		address.v6.sin6_port = htons((uint16_t)port);
		if (inet_pton(AF_INET6, host + 1, &address.v6.sin6_addr) != 1)
			return -EINVAL;
	} else {
		address.v4.sin_family = AF_INET;
		address.v4.sin_port = htons((uint16_t)port);
		if (inet_pton(AF_INET, text_equal(host, "localhost") ? "127.0.0.1" : host,
			      &address.v4.sin_addr) != 1)
			return -EINVAL;
	}
	*ret = address;
	return 0;
}

int address_of_socket(int fd, union address *ret)
{
	union address address = { .v6 = { 0 } };
	socklen_t size = sizeof(address);

	if (getsockname(fd, &address.any, &size) < 0)
		return -errno;

	*ret = address;
	if (address.any.sa_family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&address.v6.sin6_addr)) {
		ret->v4.sin_family = AF_INET;
		ret->v4.sin_addr.s_addr = address.v6.sin6_addr.s6_addr32[3];
	}
	return 0;
}

void address_format_host(const union address *address, char ret[ADDRESS_HOST_SIZE])
{
	char text[INET6_ADDRSTRLEN];

	if (address->any.sa_family == AF_INET)
		inet_ntop(AF_INET, &address->v4.sin_addr, ret, ADDRESS_HOST_SIZE);
	else if (inet_ntop(AF_INET6, &address->v6.sin6_addr, text, sizeof(text)))
		snprintf(ret, ADDRESS_HOST_SIZE, "[%s]", text);
}

bool address_is_loopback(const union address *address)
{
	if (address->any.sa_family == AF_INET6)
		return IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
	return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static int open_listener(union address *address)
{
	AUTO_CLOSE int fd =
		socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	const int yes = 1;

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) < 0 ||
	    bind(fd, &address->any, sizeof(*address)) < 0 || listen(fd, LISTEN_BACKLOG) < 0)
		return -errno;

	int r = address_of_socket(fd, address);
	return r < 0 ? r : take_fd(&fd);
}

int address_listen(const char *text, union address *ret, struct fault *fault)
{
	union address address;

	if (address_parse(text, &address) < 0)
		return fault_set(
			fault, FAULT_INVALID_PARAMS,
			"--listen takes a numeric address and a port, such as 127.0.0.1:7700 "
			"or [::1]:7700, not \"%s\".",
			text);

	int fd = open_listener(&address);
	if (fd < 0)
		return fault_set(fault, FAULT_INTERNAL, "Cannot listen on %s (%s): %s --listen.",
				 text, strerror(-fd),
				 fd == -EADDRINUSE
					 ? "stop what uses that port, or choose another with"
					 : "choose another address with");

	*ret = address;
	return fd;
}
