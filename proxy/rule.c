#include "proxy/rule.h"

#include <idn2.h>
#include <stdio.h>
#include <string.h>

#include "common/limits.h"
#include "common/own.h"
#include "common/text.h"

/* Room for the longest international name in UTF-8, inside a pasted URL. */
#define TYPED_MAX 2048
#define SPACES " \t\r\n\v\f"

/*
 * A rule being read. Each step cuts its part off `rest`. One that finds a mistake notes it and
 * mends it, so that what remains at the end is the rule to suggest.
 */
struct reading {
	char *rest;
	struct rule rule;
	const char *mistake;
};

static void note(struct reading *reading, const char *mistake)
{
	if (!reading->mistake)
		reading->mistake = mistake;
}

static void cut_spaces(struct reading *reading)
{
	const char *start = reading->rest;
	size_t size = text_trim(&start, strlen(start));

	reading->rest += start - reading->rest;
	reading->rest[size] = '\0';
}

static void cut_scheme(struct reading *reading)
{
	static const char *const web_schemes[] = { "http", "https", "ws", "wss" };
	char *scheme = reading->rest;
	char *end = scheme + strcspn(scheme, ":/");

	if (!text_after(end, "://"))
		return;
	*end = '\0';
	reading->rest = end + strlen("://");

	for (size_t i = 0; i < ARRAY_SIZE(web_schemes); i++)
		if (strcasecmp(scheme, web_schemes[i]) == 0)
			return;
	note(reading, "names a protocol, but a rule names only a host and its port");
}

static void cut_path(struct reading *reading)
{
	char *path = reading->rest + strcspn(reading->rest, "/?#");

	if (*path && !text_equal(path, "/"))
		note(reading, "has a path, but a rule covers a whole host");
	*path = '\0';
}

static void cut_user(struct reading *reading)
{
	char *at = strrchr(reading->rest, '@');

	if (!at)
		return;
	note(reading, "has a user name");
	reading->rest = at + 1;
}

static void cut_other_hosts(struct reading *reading)
{
	char *separator = strpbrk(reading->rest, ",;" SPACES);

	if (!separator)
		return;
	note(reading, "is not one host, and each host needs a rule of its own");
	*separator = '\0';
}

static void cut_port(struct reading *reading)
{
	char *colon = strchr(reading->rest, ':');

	if (!colon)
		return;
	if (host_parse_port(colon + 1, strlen(colon + 1), &reading->rule.port) < 0)
		note(reading, "has a port that is not a number from 1 to 65535");
	*colon = '\0';
}

/* "example.com*" is how other tools say "with any path". "example.*" cannot be mended. */
static void cut_final_star(struct reading *reading)
{
	char *dot = strrchr(reading->rest, '.');
	char *star = dot ? strchr(dot, '*') : NULL;

	if (!star || star == dot + 1 || star[1])
		return;
	note(reading, "ends with a *, but a rule covers a whole host already");
	*star = '\0';
}

static void cut_wildcard(struct reading *reading)
{
	char *star = strrchr(reading->rest, '*');

	if (!star && reading->rest[0] != '.')
		return;
	if (!star)
		note(reading, "starts with a dot");
	else if (star != reading->rest || star[1] != '.')
		note(reading, "has a * that is not the whole first label");

	/* "*example.com" meant example.com, but "api-*-eu.example.com" meant a label below it. */
	char *name = star ? star + 1 : reading->rest;
	if (star && star != reading->rest)
		name += strcspn(name, ".");
	reading->rest = name + (*name == '.');
	reading->rule.wildcard = true;
}

static bool is_ascii(const char *text)
{
	for (; *text; text++)
		if (*text & 0x80)
			return false;
	return true;
}

static int parse_name(const char *text, struct host *ret)
{
	uint8_t *ascii;

	/* libidn2 refuses some ASCII names that are in use, such as r1---sn.example.com. */
	if (is_ascii(text))
		return host_parse(text, strlen(text), ret);

	if (idn2_lookup_u8((const uint8_t *)text, &ascii, IDN2_NONTRANSITIONAL) != IDN2_OK)
		return -EINVAL;
	int r = host_parse((char *)ascii, strlen((char *)ascii), ret);
	idn2_free(ascii);
	return r;
}

/* Fails as host_parse does if there is no rule to be had, even a mended one. */
static int read_rule(struct reading *reading)
{
	cut_spaces(reading);
	cut_scheme(reading);
	cut_path(reading);
	cut_user(reading);
	cut_other_hosts(reading);

	/* Only an IPv6 address has two colons. */
	if (strchr(reading->rest, ':') != strrchr(reading->rest, ':'))
		return -EAFNOSUPPORT;
	cut_port(reading);

	/* Never suggested: it would open far more than the mistaken rule meant to. */
	if (text_equal(reading->rest, "*")) {
		reading->rule.wildcard = true;
		return reading->mistake ? -EINVAL : 0;
	}
	cut_final_star(reading);
	cut_wildcard(reading);
	return parse_name(reading->rest, &reading->rule.host);
}

static int explain(const struct reading *reading, int error, const char *text, size_t size,
		   struct fault *fault)
{
	AUTO_BUFFER struct buffer quoted = { 0 };
	char mended[RULE_TEXT_SIZE];

	if (text_append_escaped(&quoted, text, size < RULE_QUOTED_MAX ? size : RULE_QUOTED_MAX) <
		    0 ||
	    buffer_terminate(&quoted) < 0)
		return fault_errno(fault, -ENOMEM, "Cannot read a rule");

	if (error == -EAFNOSUPPORT)
		return fault_set(
			fault, FAULT_INVALID_PARAMS,
			"The rule \"%s\" is an address, but a session reaches hosts by name: "
			"allow the name, or give the address one with "
			"deskbox serve --map-host.",
			quoted.data);
	if (error < 0)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "The rule \"%s\" %s: write one such as \"example.com\", "
				 "\"*.example.com\" or \"example.com:8080\".",
				 quoted.data,
				 reading->mistake ? reading->mistake : "is not a host name");

	rule_format(&reading->rule, mended);
	return fault_set(fault, FAULT_INVALID_PARAMS, "The rule \"%s\" %s: write \"%s\".",
			 quoted.data, reading->mistake, mended);
}

int rule_parse(const char *text, size_t size, struct rule *ret, struct fault *fault)
{
	char typed[TYPED_MAX];
	struct reading reading = { .rest = typed };
	int r = -EINVAL;

	if (size < sizeof(typed) && !memchr(text, '\0', size)) {
		memcpy(typed, text, size);
		typed[size] = '\0';
		r = read_rule(&reading);
	}
	if (r < 0 || reading.mistake)
		return explain(&reading, r, text, size, fault);

	*ret = reading.rule;
	return 0;
}

void rule_format(const struct rule *rule, char ret_text[RULE_TEXT_SIZE])
{
	const char *prefix = !rule->wildcard ? "" : rule->host.name[0] ? "*." : "*";

	if (rule->port)
		snprintf(ret_text, RULE_TEXT_SIZE, "%s%s:%u", prefix, rule->host.name, rule->port);
	else
		snprintf(ret_text, RULE_TEXT_SIZE, "%s%s", prefix, rule->host.name);
}

bool rule_covers(const struct rule *rule, const struct host *host, uint16_t port)
{
	if (rule->port ? port != rule->port : port != PORT_HTTP && port != PORT_HTTPS)
		return false;
	if (!rule->wildcard)
		return host_equal(&rule->host, host);

	for (const char *dot = strchr(host->name, '.'); dot; dot = strchr(dot + 1, '.'))
		if (text_equal(dot + 1, rule->host.name))
			return true;
	return !rule->host.name[0];
}
