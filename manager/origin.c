#include "manager/origin.h"

#include <arpa/inet.h>
#include <string.h>

#include "common/own.h"
#include "common/text.h"
#include "manager/route.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789.-"

/* Returns what follows the host, or NULL if there is none. */
static const char *skip_host(const char *text)
{
	size_t length = strspn(text, NAME_CHARACTERS);
	struct in6_addr ignored;

	if (text[0] != '[')
		return length > 0 ? text + length : NULL;

	length = strspn(++text, "0123456789abcdef:.");
	AUTO_FREE char *address = must_format("%.*s", (int)length, text);
	return text[length] == ']' && inet_pton(AF_INET6, address, &ignored) == 1
		       ? text + length + 1
		       : NULL;
}

static bool is_port(const char *text)
{
	long long port;

	return text[0] == ':' && text[1] != '0' &&
	       text_parse_integer(text + 1, 1, UINT16_MAX, &port) == 0;
}

int origin_check(const char *option, const char *origin, struct fault *fault)
{
	const char *secure_host = text_after(origin, "https://");
	const char *host = secure_host ?: text_after(origin, "http://");
	const char *rest = host && strlen(host) < ROUTE_HOST_SIZE ? skip_host(host) : NULL;

	if (!rest || (*rest && !is_port(rest)))
		return fault_set(
			fault, FAULT_INVALID_PARAMS,
			"--%s takes a scheme and a host in lower case, perhaps a port, and %s "
			"path, such as https://app.example.com, not \"%s\".",
			option, text_equal(option, "public-url") ? "perhaps a" : "no", origin);
	if (text_equal(rest, secure_host ? ":443" : ":80"))
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "--%s has to leave out the port \"%s\", as browsers do.", option,
				 rest);
	return 0;
}
