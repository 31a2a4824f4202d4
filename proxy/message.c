#include "proxy/message.h"

#include <assert.h>
#include <string.h>

#include "common/own.h"

#define BLANKS " \t"
#define DIGITS "0123456789"
#define TOKEN_CHARACTERS \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "!#$%&'*+-.^_`|~"

/* What on_headers_complete tells http-parser. */
#define BODY_AS_DECLARED 0
#define BODY_ABSENT 1

static int refuse(struct message *message, const char *problem)
{
	if (!message->problem)
		message->problem = problem;
	return -EBADMSG;
}

static bool same(const char *a, const char *b)
{
	return strcasecmp(a, b) == 0;
}

/* Returns how many fields have that name, and the last one's value. */
static size_t find_field(const struct message *message, const char *name, const char **ret_value)
{
	size_t count = 0;

	for (size_t i = 0; i < message->field_count; i++) {
		if (same(message->fields[i].name, name)) {
			*ret_value = message->fields[i].value;
			count++;
		}
	}
	return count;
}

/* Whether the comma-separated lists in the fields of that name hold item. */
static bool field_lists(const struct message *message, const char *name, const char *item)
{
	size_t item_size = strlen(item);

	for (size_t i = 0; i < message->field_count; i++) {
		if (!same(message->fields[i].name, name))
			continue;
		for (const char *at = message->fields[i].value; *at;) {
			size_t size = strcspn(at, "," BLANKS);
			if (size == item_size && strncasecmp(at, item, size) == 0)
				return true;
			at += size + strspn(at + size, "," BLANKS);
		}
	}
	return false;
}

/* Room was reserved for the whole head, so the strings that are there do not move. */
static const char *keep_string(struct message *message, const char *text, size_t size)
{
	char *kept = (char *)message->strings.data + message->strings.size;

	assert(size < buffer_room(&message->strings));
	memcpy(kept, text, size);
	kept[size] = '\0';
	message->strings.size += size + 1;
	return kept;
}

/* http-parser is given a head in one piece, so each of these calls brings a whole string. */
static int on_target(http_parser *parser, const char *text, size_t size)
{
	struct message *message = parser->data;

	message->target = keep_string(message, text, size);
	return 0;
}

static int on_field_name(http_parser *parser, const char *text, size_t size)
{
	struct message *message = parser->data;

	if (message->part != MESSAGE_IN_HEAD)
		return 0;
	if (message->field_count == MESSAGE_FIELDS_MAX)
		return refuse(message, "it has too many headers");

	const char *name = keep_string(message, text, size);
	if (size == 0 || strspn(name, TOKEN_CHARACTERS) != size)
		return refuse(message, "it has a malformed header name");
	message->fields[message->field_count++] = (struct message_field){ name, "", NULL };
	return 0;
}

static int on_field_value(http_parser *parser, const char *text, size_t size)
{
	struct message *message = parser->data;

	if (message->part != MESSAGE_IN_HEAD)
		return 0;
	while (size > 0 && strchr(BLANKS, text[size - 1]))
		size--;
	message->fields[message->field_count - 1].value = keep_string(message, text, size);
	return 0;
}

static int on_head_end(http_parser *parser)
{
	struct message *message = parser->data;
	unsigned int status = parser->status_code;

	message->part = MESSAGE_IN_BODY;
	message->chunked = parser->flags & F_CHUNKED;
	if (message->kind == MESSAGE_REQUEST)
		return BODY_AS_DECLARED;
	if (message->kind == MESSAGE_RESPONSE_TO_HEAD || status < HTTP_STATUS_OK ||
	    status == HTTP_STATUS_NO_CONTENT || status == HTTP_STATUS_NOT_MODIFIED)
		return BODY_ABSENT;
	return BODY_AS_DECLARED;
}

static int write_body(const struct message *message, const void *data, size_t size,
		      struct buffer *out)
{
	/* An empty chunk would end the body. */
	if (size == 0)
		return 0;
	if (!message->chunked)
		return buffer_append(out, data, size);
	return buffer_printf(out, "%zx\r\n", size)
		       ?: buffer_append(out, data, size) ?: buffer_append_text(out, "\r\n");
}

static int on_body(http_parser *parser, const char *data, size_t size)
{
	struct message *message = parser->data;
	AUTO_BUFFER struct buffer masked = { 0 };

	if (!message->scrub)
		return write_body(message, data, size, message->body_out);
	return scrub_feed(message->scrub, data, size, &masked)
		       ?: write_body(message, masked.data, masked.size, message->body_out);
}

int message_end_body(struct message *message, struct buffer *out)
{
	AUTO_BUFFER struct buffer rest = { 0 };

	if (!message->scrub)
		return 0;
	return scrub_end(message->scrub, &rest) ?: write_body(message, rest.data, rest.size, out);
}

static int on_message_end(http_parser *parser)
{
	struct message *message = parser->data;

	/* What follows belongs to the next message, which gets a decision of its own. */
	http_parser_pause(parser, 1);
	message->part = MESSAGE_COMPLETE;
	if (!message->body_out)
		return 0;
	if (message_end_body(message, message->body_out) < 0)
		return -ENOMEM;
	return message->chunked ? buffer_append_text(message->body_out, "0\r\n\r\n") : 0;
}

/* Consumes what the parser takes of the first `size` bytes of in. */
static int run_parser(struct message *message, struct buffer *in, size_t size)
{
	static const http_parser_settings settings = {
		.on_url = on_target,
		.on_status = on_target,
		.on_header_field = on_field_name,
		.on_header_value = on_field_value,
		.on_headers_complete = on_head_end,
		.on_body = on_body,
		.on_message_complete = on_message_end,
	};

	size_t taken = http_parser_execute(&message->parser, &settings, (char *)in->data, size);
	enum http_errno error = HTTP_PARSER_ERRNO(&message->parser);

	if (error == HPE_UNEXPECTED_CONTENT_LENGTH)
		return refuse(message, "it gives its length more than once");
	if (error != HPE_OK && error != HPE_PAUSED)
		return refuse(message, http_errno_description(error));
	buffer_consume(in, taken);
	return 0;
}

/* Returns the size of a line without its ending. http-parser 2.9 lets all of these pass. */
static ssize_t check_line(struct message *message, const uint8_t *line, size_t size)
{
	/* Some old servers end lines so, and a client sees only the head that we write. */
	if (size > 0 && line[size - 1] == '\r')
		size--;
	else if (message->kind == MESSAGE_REQUEST)
		return refuse(message, "it has a line that does not end with CRLF");

	if (size > 0 && (line[0] == ' ' || line[0] == '\t'))
		return refuse(message, "it has a folded line");
	for (size_t i = 0; i < size; i++)
		if ((line[i] < ' ' && line[i] != '\t') || line[i] == 0x7f)
			return refuse(message, "it has a control character in its head");
	return (ssize_t)size;
}

/* Returns 1 once in holds a whole head, which is then `scanned` bytes long. */
static int find_head(struct message *message, struct buffer *in)
{
	while (message->scanned < in->size) {
		const uint8_t *line = in->data + message->scanned;
		size_t limit = in->size < MESSAGE_HEAD_MAX ? in->size : MESSAGE_HEAD_MAX;
		const uint8_t *end = memchr(line, '\n', limit - message->scanned);
		if (!end)
			break;

		ssize_t size = check_line(message, line, (size_t)(end - line));
		if (size < 0)
			return (int)size;

		message->scanned = (size_t)(end + 1 - in->data);
		if (size > 0)
			continue;
		if (line > in->data)
			return 1;

		/* Some clients send an empty line after a body. */
		buffer_consume(in, message->scanned);
		message->scanned = 0;
	}
	return in->size < MESSAGE_HEAD_MAX ? 0 : refuse(message, "its head is too large");
}

static int check_framing(struct message *message)
{
	const char *length = NULL;
	const char *coding = NULL;
	size_t count = find_field(message, "Content-Length", &length) +
		       find_field(message, "Transfer-Encoding", &coding);

	if (message->parser.http_major != 1 || message->parser.http_minor > 1)
		return refuse(message, "it is neither HTTP/1.0 nor HTTP/1.1");
	if (count > 1)
		return refuse(message, "it gives its length more than once");
	if (length && (!length[0] || length[strspn(length, DIGITS)]))
		return refuse(message, "its Content-Length is not a number");
	if (coding &&
	    (!same(coding, "chunked") || !message->chunked || message->parser.http_minor == 0))
		return refuse(message, "its Transfer-Encoding is not the chunked of HTTP/1.1");
	return 0;
}

/* A target may be a whole URL, which names a host too. Leaves only its path and query. */
static int read_target(struct message *message)
{
	static const char scheme[] = "http://";
	struct host host;
	uint16_t port;

	if (message->parser.method == HTTP_CONNECT)
		return refuse(message, "it is a CONNECT, and a session needs no proxy settings");
	if (strchr(message->target, '\t'))
		return refuse(message, "its target has a tab");
	if (message->target[0] == '/' || same(message->target, "*"))
		return 0;
	if (strncasecmp(message->target, scheme, strlen(scheme)) != 0)
		return refuse(message, "its target is neither a path nor an http URL");

	const char *authority = message->target + strlen(scheme);
	size_t size = strcspn(authority, "/?");
	if (host_parse_authority(authority, size, &host, &port) < 0 ||
	    !host_equal(&host, &message->host) ||
	    (port ? port : PORT_HTTP) != (message->port ? message->port : PORT_HTTP))
		return refuse(message, "its target and its Host header name different hosts");
	message->target = authority + size;
	return 0;
}

static int read_host(struct message *message)
{
	const char *value = NULL;
	size_t count = find_field(message, "Host", &value);

	if (count == 0 && message->parser.http_minor == 0)
		return 0;
	if (count != 1)
		return refuse(message, "it does not have exactly one Host header");
	if (host_parse_authority(value, strlen(value), &message->host, &message->port) < 0)
		return refuse(message, "its Host header is not a host name");
	return 0;
}

void message_init(struct message *message, enum message_kind kind)
{
	*message = (struct message){ .kind = kind, .target = "" };
	http_parser_init(&message->parser, kind == MESSAGE_REQUEST ? HTTP_REQUEST : HTTP_RESPONSE);
	message->parser.data = message;
}

void message_finish(struct message *message)
{
	while (message->field_count > 0)
		free(message->fields[--message->field_count].replacement);
	buffer_finish(&message->strings);
}

int message_read_head(struct message *message, struct buffer *in)
{
	int r = find_head(message, in);
	if (r <= 0)
		return r;

	if (buffer_reserve(&message->strings, message->scanned) < 0)
		return refuse(message, "there is no memory for it");
	if (run_parser(message, in, message->scanned) < 0 || message->part == MESSAGE_IN_HEAD)
		return refuse(message, "its head is malformed");
	if (check_framing(message) < 0)
		return -EBADMSG;
	if (message->kind == MESSAGE_REQUEST &&
	    (read_host(message) < 0 || read_target(message) < 0))
		return -EBADMSG;
	return 1;
}

void message_replace_value(struct message *message, size_t index, const char *value)
{
	struct message_field *field = &message->fields[index];

	free(field->replacement);
	field->value = field->replacement = must_strdup(value);
}

void message_drop_field(struct message *message, const char *name)
{
	size_t kept = 0;

	for (size_t i = 0; i < message->field_count; i++) {
		if (same(message->fields[i].name, name))
			free(message->fields[i].replacement);
		else
			message->fields[kept++] = message->fields[i];
	}
	message->field_count = kept;
}

int message_scrub(struct message *message, struct scrub *scrub)
{
	message->scrub = scrub;
	return scrub_in_place(scrub, &message->strings);
}

static bool is_for_this_hop(const char *name)
{
	static const char *const for_this_hop[] = {
		"Connection",	    "Host", "Keep-Alive", "Proxy-Authorization",
		"Proxy-Connection", "TE",   "Trailer",	  "Transfer-Encoding",
	};

	for (size_t i = 0; i < ARRAY_SIZE(for_this_hop); i++)
		if (same(name, for_this_hop[i]))
			return true;
	return false;
}

bool message_is_plain_field(const char *name)
{
	return name[0] && !name[strspn(name, TOKEN_CHARACTERS)] && !is_for_this_hop(name) &&
	       !same(name, "Content-Length") && !same(name, "Upgrade");
}

static bool is_passed_on(const struct message *message, const char *name,
			 enum message_sequel sequel)
{
	/* The Connection header may name others for this hop, but cannot take away the framing. */
	if (same(name, "Content-Length"))
		return true;
	if (same(name, "Upgrade"))
		return sequel == SEQUEL_UPGRADE;
	return !is_for_this_hop(name) && !field_lists(message, "Connection", name);
}

static int write_start(const struct message *message, struct buffer *out)
{
	const http_parser *parser = &message->parser;
	const char *target = message->target;

	if (message->kind != MESSAGE_REQUEST)
		return buffer_printf(out, "HTTP/1.1 %03u %s\r\n", parser->status_code, target);

	/* With the client's version, so that the server does not chunk for one that cannot. */
	int r = buffer_printf(out, "%s %s%s HTTP/1.%u\r\nHost: %s", http_method_str(parser->method),
			      target[0] == '/' || target[0] == '*' ? "" : "/", target,
			      parser->http_minor, message->host.name);
	if (r == 0 && message->port && message->port != PORT_HTTP && message->port != PORT_HTTPS)
		r = buffer_printf(out, ":%u", message->port);
	return r ?: buffer_append_text(out, "\r\n");
}

int message_write_head(const struct message *message, enum message_sequel sequel,
		       struct buffer *out)
{
	static const char *const connection_lines[] = {
		[SEQUEL_KEEP_ALIVE] = "",
		[SEQUEL_CLOSE] = "Connection: close\r\n",
		[SEQUEL_UPGRADE] = "Connection: Upgrade\r\n",
	};

	int r = write_start(message, out);
	for (size_t i = 0; r == 0 && i < message->field_count; i++) {
		const struct message_field *field = &message->fields[i];
		if (is_passed_on(message, field->name, sequel))
			r = buffer_printf(out, "%s: %s\r\n", field->name, field->value);
	}
	if (r < 0)
		return r;
	return buffer_printf(
		out, "%s%s%s\r\n", message->wants_identity ? "Accept-Encoding: identity\r\n" : "",
		message->chunked ? "Transfer-Encoding: chunked\r\n" : "", connection_lines[sequel]);
}

int message_copy_body(struct message *message, struct buffer *in, struct buffer *out)
{
	/* To http-parser, no bytes would mean the end of the stream. */
	if (message->part != MESSAGE_IN_BODY || in->size == 0)
		return 0;

	message->body_out = out;
	return run_parser(message, in, in->size);
}

bool message_keeps_alive(const struct message *request)
{
	return request->parser.http_minor == 1 && !field_lists(request, "Connection", "close");
}

bool message_is_delimited(const struct message *response)
{
	const char *length;

	return response->part == MESSAGE_COMPLETE || response->chunked ||
	       find_field(response, "Content-Length", &length) > 0;
}

bool message_asks_upgrade(const struct message *request)
{
	const char *protocols;

	/* Over h2c the client could send requests that name other hosts. It falls back by itself.
	 */
	return request->parser.http_minor == 1 && field_lists(request, "Connection", "upgrade") &&
	       find_field(request, "Upgrade", &protocols) > 0 &&
	       !field_lists(request, "Upgrade", "h2c");
}

bool message_grants_upgrade(const struct message *response, const struct message *request)
{
	const char *protocol = "";

	return response->parser.status_code == HTTP_STATUS_SWITCHING_PROTOCOLS &&
	       message_asks_upgrade(request) && field_lists(response, "Connection", "upgrade") &&
	       find_field(response, "Upgrade", &protocol) == 1 && protocol[0] &&
	       field_lists(request, "Upgrade", protocol);
}
