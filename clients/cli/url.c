#include "clients/cli/url.h"

#include <stdint.h>
#include <string.h>

#include "common/own.h"
#include "common/text.h"

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define NAME_CHARACTERS ALPHANUMERIC "-._"
#define IPV6_CHARACTERS "0123456789abcdefABCDEF:."
#define PATH_CHARACTERS ALPHANUMERIC "-._~%/"

/* Fills in the host and the port from the authority. */
static int split_authority(struct url *url)
{
	bool bracketed = url->authority[0] == '[';
	const char *host = url->authority + bracketed;
	size_t length = strspn(host, bracketed ? IPV6_CHARACTERS : NAME_CHARACTERS);
	const char *rest = host + length;
	long long port = url->tls ? 443 : 80;

	if (length == 0 || (bracketed && rest[0] != ']'))
		return -EINVAL;
	rest += bracketed;
	if (rest[0] && (rest[0] != ':' || text_parse_integer(rest + 1, 1, UINT16_MAX, &port) < 0))
		return -EINVAL;

	memcpy(url->host, host, length);
	url->port = (int)port;
	return 0;
}

int url_parse(const char *text, struct url *ret)
{
	struct url url = { .tls = text_after(text, "https://") != NULL };
	const char *authority = text_after(text, url.tls ? "https://" : "http://");

	if (!authority)
		return -EINVAL;

	const char *path = strchrnul(authority, '/');
	size_t authority_length = (size_t)(path - authority);
	size_t path_length = strspn(path, PATH_CHARACTERS);
	if (path[path_length] || path_length >= sizeof(url.prefix) ||
	    authority_length >= sizeof(url.authority))
		return -EINVAL;

	while (path_length > 0 && path[path_length - 1] == '/')
		path_length--;
	memcpy(url.prefix, path, path_length);
	memcpy(url.authority, authority, authority_length);

	int r = split_authority(&url);
	if (r < 0)
		return r;
	*ret = url;
	return 0;
}

bool url_equal(const struct url *a, const struct url *b)
{
	return a->tls == b->tls && a->port == b->port && strcasecmp(a->host, b->host) == 0 &&
	       text_equal(a->prefix, b->prefix);
}

char *url_format(const struct url *url)
{
	return must_format("%s://%s%s", url->tls ? "https" : "http", url->authority, url->prefix);
}
