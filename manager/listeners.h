/*
 * The sockets that clients connect to. With TLS, --listen speaks nothing else, and a second, plain
 * one on loopback is what the state directory names. So the clients on this machine need neither
 * the certificate's name nor its authority, and still get in once it has expired.
 */
#pragma once

#include "manager/config.h"

struct listeners {
	int plain_fd;
	int tls_fd;	 /* -1 without TLS. */
	char *url;	 /* How this machine reaches --listen. */
	char *local_url; /* And the plain one. */
	char *tls_url;	 /* --listen by a name that the certificate has, if possible. Or NULL. */
	bool is_exposed; /* The plain one is not on loopback. */
};

#define LISTENERS_NONE                       \
	{                                    \
		.plain_fd = -1, .tls_fd = -1 \
	}

/* Reads the certificate too. Call listeners_finish whether or not it succeeds. */
int listeners_init(struct listeners *listeners, const struct config *config, struct fault *fault);
void listeners_finish(struct listeners *listeners);

/* Logs a warning if credentials would cross a network in the clear. */
void listeners_warn(const struct listeners *listeners, const struct config *config);
