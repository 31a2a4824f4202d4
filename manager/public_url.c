#include "manager/public_url.h"

#include <stdio.h>
#include <string.h>

#include "common/own.h"
#include "common/text.h"
#include "manager/origin.h"

#define PATH_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~/"

/* Only a path that no browser, proxy or library would rewrite. */
static bool parse_prefix(const char *path, struct public_url *url)
{
	size_t length = strspn(path, PATH_CHARACTERS);

	if (path[length] || length >= sizeof(url->prefix) || strstr(path, "//") ||
	    strstr(path, "/."))
		return false;
	memcpy(url->prefix, path, length - (length > 0 && path[length - 1] == '/'));
	return true;
}

int public_url_parse(const char *text, struct public_url *ret, struct fault *fault)
{
	const char *host = text_after(text, "https://") ?: text_after(text, "http://") ?: "";
	const char *path = strchrnul(host, '/');
	AUTO_FREE char *origin =
		host[0] ? must_format("%.*s", (int)(path - text), text) : must_strdup(text);
	struct public_url url = { 0 };

	if (origin_check("public-url", origin, fault) < 0)
		return -EINVAL;
	if (!parse_prefix(path, &url))
		return fault_set(
			fault, FAULT_INVALID_PARAMS,
			"The path of --public-url takes up to %d letters, digits and \"-._~/\", "
			"such as /boxes, not \"%s\".",
			PUBLIC_URL_PREFIX_SIZE - 1, path);

	AUTO_FREE char *folder = must_format("%s/", url.prefix);
	if (text_after(folder, "/v1/") || text_after(folder, "/static/"))
		return fault_set(
			fault, FAULT_INVALID_PARAMS,
			"The path of --public-url cannot begin with /v1 or /static, as the "
			"manager's own do.");

	snprintf(url.origin, sizeof(url.origin), "%s", origin);
	snprintf(url.host, sizeof(url.host), "%.*s",
		 (int)(host[0] == '[' ? strcspn(host, "]") + 1 : strcspn(host, ":/")), host);
	*ret = url;
	return 0;
}

const char *public_url_strip(const struct public_url *url, const char *path)
{
	const char *rest = text_after(path, url->prefix);

	return rest && rest[0] == '/' ? rest : path;
}
