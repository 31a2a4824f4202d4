#include "clients/cli/portspec.h"

#include <ctype.h>
#include <netdb.h>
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

int portspec_resolve(const struct portspec *spec, struct tcp_target *ret, struct fault *fault)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	AUTO_FREE char *port = must_format("%u", spec->outside);
	struct addrinfo *found;

	/* A server may be on either family, whatever /etc/hosts says. */
	if (text_equal(spec->host, "localhost")) {
		*ret = tcp_target_loopback(spec->outside);
		return 0;
	}

	int r = getaddrinfo(spec->host, port, &hints, &found);
	if (r != 0)
		return fault_set(fault, FAULT_NOT_FOUND, "Cannot find the host \"%s\": %s.",
				 spec->host, gai_strerror(r));

	*ret = (struct tcp_target){ 0 };
	for (const struct addrinfo *a = found; a && ret->count < TCP_TARGET_ADDRESSES_MAX;
	     a = a->ai_next)
		if (a->ai_addrlen <= sizeof(ret->addresses[0]))
			memcpy(&ret->addresses[ret->count++], a->ai_addr, a->ai_addrlen);
	freeaddrinfo(found);
	return 0;
}
