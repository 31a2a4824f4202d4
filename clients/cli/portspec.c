#include "clients/cli/portspec.h"

#include <ctype.h>
#include <string.h>

#include "common/own.h"
#include "common/text.h"

static int parse_port(const char *text, long long min, uint16_t *ret)
{
	long long port;

	if (!isdigit((unsigned char)text[0]) ||
	    text_parse_integer(text, min, UINT16_MAX, &port) < 0)
		return -EINVAL;
	*ret = (uint16_t)port;
	return 0;
}

static int parse_host(const char *text, char ret[PORTSPEC_HOST_SIZE])
{
	size_t length = strlen(text);
	bool is_bracketed = text[0] == '[' && text[length - 1] == ']';

	if (is_bracketed) {
		text++;
		length -= 2;
	}
	if (length == 0 || length >= PORTSPEC_HOST_SIZE ||
	    strcspn(text, is_bracketed ? "[]" : "[]:") != length)
		return -EINVAL;
	memcpy(ret, text, length);
	ret[length] = '\0';
	return 0;
}

int portspec_parse_forward(const char *word, struct portspec *ret)
{
	AUTO_FREE char *first = must_strdup(word);
	char *colon = strchr(first, ':');
	struct portspec spec = { .host = "localhost" };

	if (colon)
		*colon = '\0';
	if (parse_port(first, 0, &spec.outside) < 0 ||
	    parse_port(colon ? colon + 1 : first, 1, &spec.inside) < 0)
		return -EINVAL;
	*ret = spec;
	return 0;
}

int portspec_parse_expose(const char *word, struct portspec *ret)
{
	AUTO_FREE char *first = must_strdup(word);
	char *colon = strchr(first, ':');
	char *last_colon = strrchr(first, ':');
	struct portspec spec = { .host = "localhost" };

	if (colon)
		*colon = *last_colon = '\0';
	if (parse_port(first, 1, &spec.inside) < 0 ||
	    parse_port(colon ? last_colon + 1 : first, 1, &spec.outside) < 0 ||
	    (colon && colon != last_colon && parse_host(colon + 1, spec.host) < 0))
		return -EINVAL;
	*ret = spec;
	return 0;
}

char *portspec_format_outside(const struct portspec *spec)
{
	if (strchr(spec->host, ':'))
		return must_format("[%s]:%u", spec->host, spec->outside);
	return must_format("%s:%u", spec->host, spec->outside);
}
