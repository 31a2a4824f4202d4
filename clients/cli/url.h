/* The base URL of a manager. */
#pragma once

#include <stdbool.h>

/* libwebsockets cuts a Host header that is much longer. */
#define URL_AUTHORITY_SIZE 112
#define URL_PREFIX_SIZE 256

struct url {
	bool tls;
	char authority[URL_AUTHORITY_SIZE]; /* The host and port as written, for the Host header. */
	char host[URL_AUTHORITY_SIZE];	    /* An IPv6 address has lost its brackets. */
	int port;
	char prefix[URL_PREFIX_SIZE]; /* Empty, or a path with no slash at its end. */
};

/* Parses http://HOST[:PORT][/PREFIX], or the same with https. Anything else is -EINVAL. */
int url_parse(const char *text, struct url *ret);

bool url_equal(const struct url *a, const struct url *b);

/* The URL as text, with no slash at its end. The caller frees it. */
char *url_format(const struct url *url);
