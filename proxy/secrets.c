#include "proxy/secrets.h"

#include <string.h>

#include "common/base64.h"
#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "proxy/rule.h"

#define BASIC "Basic "

/* Each can make a server send the value in pieces, or in a form that a search does not find. */
static const char *const disguises[] = {
	"Accept-Charset", "Accept-Encoding", "If-Range",
	"Range",	  "Request-Range",   "Sec-WebSocket-Extensions",
};

static const char *check_value(const char *value)
{
	for (const char *at = value; *at; at++)
		if ((uint8_t)*at < ' ' || *at == 0x7f)
			return "has a line break or another control character in its value";

	/* A server would drop it, and then echo a text that is not searched for. */
	if (!value[0] || value[0] == ' ' || value[strlen(value) - 1] == ' ')
		return "has a value that is empty, or starts or ends with a space";
	return NULL;
}

static const char *check_header(const char *header)
{
	for (size_t i = 0; i < ARRAY_SIZE(disguises); i++)
		if (strcasecmp(header, disguises[i]) == 0)
			return "names a header that the proxy removes";
	if (!message_is_plain_field(header))
		return "needs a header that can carry it, such as \"Authorization\" or "
		       "\"X-Api-Key\"";
	return NULL;
}

static const char *read_host(const char *text, struct secret *secret)
{
	struct fault unused;
	struct rule rule;

	if (rule_parse(text, strlen(text), &rule, &unused) < 0 || rule.wildcard)
		return "needs one exact host with no path and no *, such as \"api.example.com\" or "
		       "\"api.example.com:8443\"";
	if (rule.port == PORT_HTTP || strcasestr(text, "http://") || strcasestr(text, "ws://"))
		return "is for plain HTTP, but a secret is sent only over HTTPS";
	secret->host = rule.host;
	secret->port = rule.port ?: PORT_HTTPS;
	return NULL;
}

static bool is_bound_to(const struct secret *secret, const struct host *host, uint16_t port)
{
	return secret->port == port && host_equal(&secret->host, host);
}

/* Returns what is wrong with it, or NULL. */
static const char *add_secret(struct secrets *secrets, const json_t *item)
{
	struct secret secret = {
		.placeholder = field_text(item, "placeholder") ?: "",
		.value = field_text(item, "value") ?: "",
		.header = field_text(item, "header") ?: "",
	};

	const char *problem = check_value(secret.value)
				      ?: check_header(secret.header)
				      ?: read_host(field_text(item, "host") ?: "", &secret);
	if (problem)
		return problem;
	if (!secret.placeholder[0])
		return "has no placeholder";

	for (const struct secret *other = secrets->list; other < secrets->list + secrets->count;
	     other++)
		if (is_bound_to(other, &secret.host, secret.port) &&
		    text_equal(other->placeholder, secret.placeholder) &&
		    strcasecmp(other->header, secret.header) == 0)
			return "is given twice for one host and header";
	secrets->list[secrets->count++] = secret;
	return NULL;
}

int secrets_parse(json_t *list, struct secrets *ret, struct fault *fault)
{
	struct secrets secrets = { .source = json_incref(list) };
	const json_t *item;
	size_t i;

	if (json_array_size(list) > 0)
		secrets.list = must_alloc(json_array_size(list) * sizeof(*secrets.list));
	json_array_foreach(list, i, item) {
		const char *problem = add_secret(&secrets, item);

		if (problem) {
			secrets_finish(&secrets);
			return fault_set(fault, FAULT_INVALID_PARAMS, "The secret %s %s.",
					 field_text(item, "name") ?: "with no name", problem);
		}
	}
	*ret = secrets;
	return 0;
}

void secrets_finish(struct secrets *secrets)
{
	json_decref(secrets->source);
	free(secrets->list);
	*secrets = (struct secrets){ 0 };
}

bool secrets_cover(const struct secrets *secrets, const struct host *host, uint16_t port)
{
	for (size_t i = 0; i < secrets->count; i++)
		if (is_bound_to(&secrets->list[i], host, port))
			return true;
	return false;
}

/* Appends text with the value for the placeholder. Returns 0 if text has none, and else 1. */
static int swap(const struct secret *secret, const void *text, size_t size, struct buffer *out)
{
	size_t length = strlen(secret->placeholder);
	const char *found = size > 0 ? memmem(text, size, secret->placeholder, length) : NULL;
	if (!found)
		return 0;

	size_t before = (size_t)(found - (const char *)text);
	if (buffer_append(out, text, before) < 0 || buffer_append_text(out, secret->value) < 0 ||
	    buffer_append(out, found + length, size - before - length) < 0)
		return -ENOMEM;
	return 1;
}

/* The same within the user and password of Basic authentication. */
static int swap_in_basic(const struct secret *secret, const char *text, struct scrub *scrub,
			 struct buffer *out)
{
	AUTO_BUFFER struct buffer given = { 0 };
	AUTO_BUFFER struct buffer swapped = { 0 };

	if (strncasecmp(text, BASIC, strlen(BASIC)) != 0)
		return 0;
	text += strlen(BASIC);
	text += strspn(text, " ");
	if (base64_decode(&given, text, strlen(text)) < 0)
		return 0;

	int r = swap(secret, given.data, given.size, &swapped);
	if (r <= 0)
		return r;

	/* All of it is searched for, since the digits at the value's ends hold some of its bits. */
	if (buffer_append_text(out, BASIC) < 0 ||
	    base64_encode(out, swapped.data, swapped.size) < 0 ||
	    scrub_add(scrub, out->data + strlen(BASIC), out->size - strlen(BASIC)) < 0)
		return -ENOMEM;
	return 1;
}

static int inject_in_field(const struct secret *secret, struct message *request, size_t index,
			   struct scrub *scrub)
{
	const char *text = request->fields[index].value;
	AUTO_BUFFER struct buffer swapped = { 0 };

	int r = swap(secret, text, strlen(text), &swapped)
			?: swap_in_basic(secret, text, scrub, &swapped);
	if (r <= 0)
		return r;
	if (buffer_terminate(&swapped) < 0 ||
	    scrub_add_renderings(scrub, secret->value, strlen(secret->value)) < 0)
		return -ENOMEM;
	message_replace_value(request, index, (const char *)swapped.data);
	return 1;
}

static int inject(const struct secret *secret, struct message *request, struct scrub *scrub)
{
	int r = 0;

	for (size_t i = 0; r == 0 && i < request->field_count; i++)
		if (strcasecmp(request->fields[i].name, secret->header) == 0)
			r = inject_in_field(secret, request, i, scrub);
	return r;
}

int secrets_inject(const struct secrets *secrets, const struct host *host, uint16_t port,
		   struct message *request, struct scrub *scrub)
{
	bool injected = false;

	for (size_t i = 0; i < secrets->count; i++) {
		const struct secret *secret = &secrets->list[i];

		int r = is_bound_to(secret, host, port) ? inject(secret, request, scrub) : 0;
		if (r < 0)
			return r;
		injected = injected || r > 0;
	}
	if (!injected)
		return 0;

	for (size_t i = 0; i < ARRAY_SIZE(disguises); i++)
		message_drop_field(request, disguises[i]);
	request->wants_identity = true;
	return 1;
}

const char *secrets_obstacle(const struct message *response)
{
	if (response->parser.status_code == HTTP_STATUS_PARTIAL_CONTENT)
		return "it is only a part";

	for (size_t i = 0; i < response->field_count; i++) {
		const struct message_field *field = &response->fields[i];

		if (strcasecmp(field->name, "Sec-WebSocket-Extensions") == 0 ||
		    (response->part != MESSAGE_COMPLETE &&
		     strcasecmp(field->name, "Content-Encoding") == 0 && field->value[0] &&
		     strcasecmp(field->value, "identity") != 0))
			return "it is compressed";
	}
	return NULL;
}
