#include "proxy/upstream.h"

#include <stdio.h>
#include <string.h>

#include "common/base64.h"
#include "common/own.h"
#include "common/percent.h"
#include "common/text.h"

#define SCHEME "http://"
#define AUTHORIZATION "Proxy-Authorization: Basic "

static int decode_part(struct buffer *out, const char *text, size_t size)
{
	AUTO_FREE char *part = must_format("%.*s", (int)size, text);

	return percent_decode(out, part);
}

/* These two return what is wrong, or NULL. */
static const char *parse_credentials(const char *text, size_t size, struct upstream *upstream)
{
	static const char stray[] = "has a stray % in its credentials (write %25 for one)";
	const char *colon = memchr(text, ':', size);
	size_t user_size = colon ? (size_t)(colon - text) : size;
	AUTO_BUFFER struct buffer plain = { 0 };
	AUTO_BUFFER struct buffer encoded = { 0 };

	if (decode_part(&plain, text, user_size) < 0)
		return stray;
	if (memchr(plain.data, ':', plain.size))
		return "has a colon in its user name";
	if (decode_part(&plain, colon ?: ":", colon ? size - user_size : 1) < 0)
		return stray;
	if (base64_encode(&encoded, plain.data, plain.size) < 0)
		return "does not fit in memory";

	snprintf(upstream->authorization, sizeof(upstream->authorization), AUTHORIZATION "%.*s\r\n",
		 (int)encoded.size, encoded.data);
	return NULL;
}

static const char *parse_place(const char *text, struct upstream *upstream)
{
	size_t size = strcspn(text, "/");
	const char *colon = memrchr(text, ':', size);

	if (text[size] && text[size + 1])
		return "has a path";
	if (!colon ||
	    host_parse_port(colon + 1, (size_t)(text + size - colon - 1), &upstream->port) < 0)
		return "does not end with a port from 1 to 65535";

	size = (size_t)(colon - text);
	if (address_parse_in_authority(text, size, &upstream->address) < 0 &&
	    host_parse(text, size, &upstream->host) < 0)
		return "has neither a host name nor an address";
	return NULL;
}

static const char *parse_url(const char *url, struct upstream *upstream)
{
	if (strlen(url) > UPSTREAM_URL_MAX)
		return "is too long";
	if (strncasecmp(url, SCHEME, strlen(SCHEME)) != 0)
		return "does not start with " SCHEME;
	url += strlen(SCHEME);

	/* The last one, so that no part of a password that was not encoded is taken for a host. */
	const char *at = strrchr(url, '@');
	if (!at)
		return parse_place(url, upstream);
	return parse_credentials(url, (size_t)(at - url), upstream)
		       ?: parse_place(at + 1, upstream);
}

int upstream_parse(const char *url, struct upstream *ret, struct fault *fault)
{
	struct upstream upstream = { 0 };
	const char *problem = url ? parse_url(url, &upstream) : NULL;

	if (problem)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "The upstream proxy's URL %s: its form is " SCHEME
				 "[USER:PASSWORD@]HOST:PORT.",
				 problem);
	*ret = upstream;
	return 0;
}

int upstream_write_connect(const struct upstream *upstream, const struct host *host, uint16_t port,
			   struct buffer *out)
{
	return buffer_printf(out, "CONNECT %s:%u HTTP/1.1\r\nHost: %s:%u\r\n%s\r\n", host->name,
			     port, host->name, port, upstream->authorization);
}

/* A proxy drops an Upgrade header, and may answer TRACE with the request, credentials and all. */
bool upstream_can_forward(const struct message *request)
{
	return !message_asks_upgrade(request) && request->parser.method != HTTP_TRACE &&
	       request->target[0] != '*';
}

int upstream_rewrite_head(const struct upstream *upstream, const struct host *host,
			  struct buffer *head)
{
	AUTO_BUFFER struct buffer plain = buffer_take(head);
	const char *method = (const char *)plain.data;
	const char *path = memchr(method, '/', plain.size);
	const char *empty_line = method + plain.size - strlen("\r\n");

	return buffer_printf(head, "%.*s" SCHEME "%s%.*s%s\r\n", (int)(path - method), method,
			     host->name, (int)(empty_line - path), path, upstream->authorization);
}

/*
 * HTTP marks only 407 as a proxy's. tinyproxy 1.11 answers a wrong password with 401, so its pages
 * and Squid's are known by their headers. A server that copies those spoils only its own answer.
 */
bool upstream_made_error(const struct message *response)
{
	if (response->parser.status_code < HTTP_STATUS_BAD_REQUEST)
		return false;

	for (size_t i = 0; i < response->field_count; i++) {
		const struct message_field *field = &response->fields[i];

		if (strcasecmp(field->name, "X-Squid-Error") == 0 ||
		    (strcasecmp(field->name, "Server") == 0 &&
		     text_after(field->value, "tinyproxy/")))
			return true;
	}
	return response->parser.status_code == HTTP_STATUS_PROXY_AUTHENTICATION_REQUIRED;
}

int upstream_add_to_scrub(const struct upstream *upstream, struct scrub *scrub)
{
	const char *credentials = text_after(upstream->authorization, AUTHORIZATION);

	return credentials ? scrub_add_renderings(scrub, credentials, strcspn(credentials, "\r"))
			   : 0;
}

void upstream_explain(const struct upstream *upstream, unsigned int status,
		      char ret_reason[REASON_SIZE])
{
	const char *what = "refused the request";

	if (status == HTTP_STATUS_PROXY_AUTHENTICATION_REQUIRED ||
	    status == HTTP_STATUS_UNAUTHORIZED)
		what = upstream->authorization[0] ? "did not accept the user name and password"
						  : "wants a user name and password in its URL";
	else if (status >= HTTP_STATUS_INTERNAL_SERVER_ERROR)
		what = "could not reach it";
	snprintf(ret_reason, REASON_SIZE, "the upstream proxy %s (status %u)", what, status);
}
