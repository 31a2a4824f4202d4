/*
 * What lies between libwebsockets and a client's socket: TLS, and the check of masking.h. The
 * library uses recv(), send() and shutdown(), so this file defines all three, and they treat the
 * sockets that it is told about. Every other call of theirs in this process comes here too, and
 * goes straight to the kernel. The library's own TLS would not do: neither arrival.h nor masking.h
 * could see the bytes before it does.
 */
#pragma once

#include "manager/masking.h"
#include "manager/tls.h"

struct wire {
	struct ssl_st *tls; /* NULL for a plain connection. */
	struct masking masking;
};

/* The caller owns wire. Detaching is safe after fd has been closed, and its number used again. */
void wire_attach(int fd, struct wire *wire);
void wire_detach(int fd, const struct wire *wire);
