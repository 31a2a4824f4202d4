#include "session/page/address.h"

#include <string.h>

#include "common/own.h"
#include "common/text.h"

#define DIGITS "0123456789"
#define SCHEME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ+-." DIGITS
#define AUTHORITY_ENDS "/?#"

/* Any other runs a script, or starts another program, and so never loads. */
static const char *const schemes[] = {
	"http:", "https:", "file:", "data:", "about:", "blob:", "chrome:", "view-source:",
};

static bool has_known_scheme(const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(schemes); i++)
		if (strncasecmp(text, schemes[i], strlen(schemes[i])) == 0)
			return true;
	return false;
}

/* What precedes a port, as in localhost:3000, only looks like one. */
static bool has_scheme(const char *text)
{
	const char *colon = text + strspn(text, SCHEME_CHARACTERS);

	if (*colon != ':')
		return false;

	size_t digits = strspn(colon + 1, DIGITS);
	return digits == 0 || digits != strcspn(colon + 1, AUTHORITY_ENDS);
}

static bool is_loopback(const char *text)
{
	AUTO_FREE char *host = must_format("%.*s", (int)strcspn(text, AUTHORITY_ENDS ":"), text);

	return strcasecmp(strrchr(host, '.') ? strrchr(host, '.') + 1 : host, "localhost") == 0 ||
	       text_after(text, "[::1]") || text_equal(host, "0.0.0.0") ||
	       (text_after(host, "127.") && !host[strspn(host, DIGITS ".")]);
}

int address_complete(const char *given, char **ret, struct fault *fault)
{
	size_t size = text_trim(&given, strlen(given));
	AUTO_FREE char *text = must_format("%.*s", (int)size, given);
	const char *bare = text_after(text, "//") ?: text;
	size_t host_size = strcspn(bare, AUTHORITY_ENDS);

	if (has_known_scheme(text))
		*ret = take_ptr(&text);
	else if (bare == text && text[0] == '/')
		*ret = must_format("file://%s", text);
	else if (has_scheme(text))
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "The browser cannot load \"%.200s\": use a URL that starts with "
				 "https:, http:, file: or data:.",
				 text);
	else if (host_size == 0 || bare[0] == '.' || strcspn(bare, " \t\r\n") < host_size)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "\"%.200s\" is not a URL, such as https://example.com.", text);
	else
		*ret = must_format("%s://%s", is_loopback(bare) ? "http" : "https", bare);
	return 0;
}
