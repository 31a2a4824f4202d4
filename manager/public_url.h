/* The value of --public-url. */
#pragma once

#include "common/fault.h"

#define PUBLIC_URL_HOST_SIZE 256
#define PUBLIC_URL_PREFIX_SIZE 128

struct public_url {
	char origin[PUBLIC_URL_HOST_SIZE + 16]; /* As a browser sends it. Empty for no URL. */
	char host[PUBLIC_URL_HOST_SIZE];
	char prefix[PUBLIC_URL_PREFIX_SIZE]; /* Empty, or a path with no slash at its end. */
};

int public_url_parse(const char *text, struct public_url *ret, struct fault *fault);

/* A request's path as the routes have it. A proxy may have taken the prefix off already. */
const char *public_url_strip(const struct public_url *url, const char *path);
