#include "manager/wire.h"

#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/own.h"

/* By descriptor. */
static struct wire **wires;
static size_t wire_count;

void wire_attach(int fd, struct wire *wire)
{
	if ((size_t)fd >= wire_count) {
		size_t count = 2 * (size_t)fd + 1;
		struct wire **larger = must_alloc(count * sizeof(void *));

		for (size_t i = 0; i < wire_count; i++)
			larger[i] = wires[i];
		free(wires);
		wires = larger;
		wire_count = count;
	}
	wires[fd] = wire;
}

static struct wire *wire_of(int fd)
{
	return (size_t)fd < wire_count ? wires[fd] : NULL;
}

void wire_detach(int fd, const struct wire *wire)
{
	if (wire_of(fd) == wire)
		wires[fd] = NULL;
}

/* Under other names, since the C library's headers may define these inline. */
ssize_t wire_recv(int fd, void *data, size_t size, int flags) __asm__("recv");
ssize_t wire_send(int fd, const void *data, size_t size, int flags) __asm__("send");
int wire_shutdown(int fd, int how) __asm__("shutdown");

/* To the library, an unmasked frame looks like the end of the stream. */
ssize_t wire_recv(int fd, void *data, size_t size, int flags)
{
	struct wire *wire = wire_of(fd);
	ssize_t n = wire && wire->tls ? tls_recv(wire->tls, data, size, flags)
				      : recvfrom(fd, data, size, flags, NULL, NULL);

	return n > 0 && wire && !masking_check(&wire->masking, data, (size_t)n) ? 0 : n;
}

ssize_t wire_send(int fd, const void *data, size_t size, int flags)
{
	struct wire *wire = wire_of(fd);

	return wire && wire->tls ? tls_send(wire->tls, data, size)
				 : sendto(fd, data, size, flags, NULL, 0);
}

/* Version 4.3 ends its output before it reports the close, when TLS has yet to say goodbye. */
int wire_shutdown(int fd, int how)
{
	struct wire *wire = wire_of(fd);

	return wire && wire->tls && how == SHUT_WR ? 0 : (int)syscall(SYS_shutdown, fd, how);
}
