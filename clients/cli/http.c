#include "clients/cli/http.h"

#include <http_parser.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "clients/cli/trust.h"
#include "common/field.h"
#include "common/file.h"
#include "common/frame.h"
#include "common/limits.h"
#include "common/own.h"

#define PIECE_SIZE (256 * KIB)
#define REPORT_MAX (64 * KIB)

/* Longer than the manager waits, so that its account of a stall comes first. */
#define SILENCE_TIMEOUT_S 90

struct exchange {
	const struct http_transfer *transfer;
	struct fault *fault;
	BIO *stream;
	int socket_fd;
	char *piece;

	http_parser parser;
	bool wants_file;
	uint64_t body_size;
	struct buffer report; /* A body that is not the file. */
	int write_error;
	bool may_continue;
	bool is_complete;
};

#define AUTO_EXCHANGE __attribute__((cleanup(exchange_finish)))

static void exchange_finish(struct exchange *exchange)
{
	BIO_free_all(exchange->stream);
	buffer_finish(&exchange->report);
	free(exchange->piece);
}

/* Returns NULL on failure. The handshake waits for the first write. */
static BIO *new_tls_filter(const char *host, struct fault *fault)
{
	SSL_CTX *context = trust_context(fault);
	BIO *filter = context ? BIO_new_ssl(context, 1) : NULL;
	SSL *tls = NULL;

	if (filter && BIO_get_ssl(filter, &tls) > 0 && SSL_set1_host(tls, host) &&
	    SSL_set_tlsext_host_name(tls, host))
		return filter;
	BIO_free(filter);
	return NULL;
}

static int connect_to(struct exchange *exchange, const struct url *url)
{
	AUTO_FREE char *address = must_format("[%s]:%d", url->host, url->port);
	const struct timeval limit = { .tv_sec = SILENCE_TIMEOUT_S };

	exchange->stream = BIO_new_connect(address);
	if (!exchange->stream || BIO_set_conn_mode(exchange->stream, BIO_SOCK_NODELAY) <= 0 ||
	    BIO_do_connect(exchange->stream) <= 0)
		return -ECONNREFUSED;

	exchange->socket_fd = (int)BIO_get_fd(exchange->stream, NULL);
	setsockopt(exchange->socket_fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
	setsockopt(exchange->socket_fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
	if (!url->tls)
		return 0;

	BIO *filter = new_tls_filter(url->host, exchange->fault);
	if (!filter)
		return -ENOMEM;
	exchange->stream = BIO_push(filter, exchange->stream);
	return 0;
}

/* A socket with a time limit gives EINTR when the process has been stopped and continued. */
static int send_all(struct exchange *exchange, const char *data, size_t size)
{
	while (size > 0) {
		errno = 0;
		int n = BIO_write(exchange->stream, data, (int)size);
		if (n <= 0 && errno != EINTR)
			return -EPIPE;
		data += MAX(n, 0);
		size -= (size_t)MAX(n, 0);
	}
	return 0;
}

/* headers is whole lines. */
static int begin(struct exchange *exchange, const char *verb, const char *headers)
{
	const struct endpoint *endpoint = exchange->transfer->endpoint;
	AUTO_FREE char *url = url_format(&endpoint->url);
	AUTO_FREE char *head = must_format("%s %s%s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer "
					   "%s\r\nConnection: close\r\n%s\r\n",
					   verb, endpoint->url.prefix, exchange->transfer->route,
					   endpoint->url.authority, endpoint->token, headers);

	signal(SIGPIPE, SIG_IGN);
	exchange->piece = must_alloc(PIECE_SIZE);
	http_parser_init(&exchange->parser, HTTP_RESPONSE);
	exchange->parser.data = exchange;

	if (connect_to(exchange, &endpoint->url) < 0 || send_all(exchange, head, strlen(head)) < 0)
		return fault_set(exchange->fault, FAULT_INTERNAL,
				 "Cannot connect to the manager at %s to copy %s.", url,
				 exchange->transfer->name);
	return 0;
}

static int on_head(http_parser *parser)
{
	struct exchange *exchange = parser->data;

	exchange->body_size = parser->content_length;
	return 0;
}

static int on_body(http_parser *parser, const char *data, size_t size)
{
	struct exchange *exchange = parser->data;
	const struct http_transfer *transfer = exchange->transfer;

	if (parser->status_code != HTTP_STATUS_OK || !exchange->wants_file)
		return buffer_append(&exchange->report, data,
				     MIN(size, REPORT_MAX - exchange->report.size));

	transfer->on_progress(transfer->context, size, exchange->body_size);
	exchange->write_error = file_write_all(transfer->fd, data, size);
	return exchange->write_error;
}

static int on_complete(http_parser *parser)
{
	struct exchange *exchange = parser->data;

	if (parser->status_code == HTTP_STATUS_CONTINUE)
		exchange->may_continue = true;
	else
		exchange->is_complete = true;
	return 0;
}

/* Reads once. The end of the stream is never the end of a body, so that a cut always shows. */
static int receive(struct exchange *exchange)
{
	static const http_parser_settings settings = {
		.on_headers_complete = on_head,
		.on_body = on_body,
		.on_message_complete = on_complete,
	};
	const char *name = exchange->transfer->name;

	errno = 0;
	int n = BIO_read(exchange->stream, exchange->piece, PIECE_SIZE);
	if (n <= 0 && errno == EINTR)
		return 0;
	if (n > 0 &&
	    http_parser_execute(&exchange->parser, &settings, exchange->piece, (size_t)n) ==
		    (size_t)n &&
	    exchange->write_error == 0)
		return 0;

	if (exchange->write_error < 0)
		return fault_errno(exchange->fault, exchange->write_error, "Cannot write %s", name);
	return fault_set(exchange->fault, FAULT_INTERNAL,
			 "The copy of %s was cut off: the file shrank, or the session or the "
			 "connection ended.",
			 name);
}

static int conclude(struct exchange *exchange)
{
	AUTO_JSON json_t *report = NULL;

	while (!exchange->is_complete)
		if (receive(exchange) < 0)
			return -EIO;
	if (exchange->parser.status_code == HTTP_STATUS_OK)
		return 0;

	if (exchange->report.size > 0)
		frame_parse_json(exchange->report.data, exchange->report.size, &report,
				 exchange->fault);

	const json_t *error = json_object_get(report, "error");
	const char *kind = field_text(json_object_get(error, "data"), "kind");
	if (field_text(error, "message"))
		return fault_set(exchange->fault, fault_kind_from_name(kind), "%s",
				 field_text(error, "message"));
	return fault_set(exchange->fault, FAULT_INTERNAL,
			 "The copy of %s was refused with HTTP status %u.",
			 exchange->transfer->name, exchange->parser.status_code);
}

int http_get(const struct http_transfer *transfer, struct fault *fault)
{
	AUTO_EXCHANGE struct exchange exchange = { transfer, fault, .wants_file = true };

	return begin(&exchange, "GET", "") ?: conclude(&exchange);
}

static bool is_answered(const struct exchange *exchange)
{
	struct pollfd manager = { .fd = exchange->socket_fd, .events = POLLIN };

	return exchange->is_complete || poll(&manager, 1, 0) > 0;
}

/* Stops early, with no error, if the manager has answered or hung up: conclude tells which. */
static int send_file(struct exchange *exchange, uint64_t size)
{
	const struct http_transfer *transfer = exchange->transfer;

	for (uint64_t left = size; left > 0 && !is_answered(exchange);) {
		ssize_t n = read(transfer->fd, exchange->piece, MIN(left, PIECE_SIZE));
		if (n < 0)
			return fault_errno(exchange->fault, -errno, "Cannot read %s",
					   transfer->name);
		if (n == 0)
			return fault_set(exchange->fault, FAULT_INTERNAL,
					 "Cannot read %s: it shrank meanwhile, so try again.",
					 transfer->name);
		if (send_all(exchange, exchange->piece, (size_t)n) < 0)
			break;
		left -= (uint64_t)n;
		transfer->on_progress(transfer->context, (size_t)n, size);
	}
	return 0;
}

int http_put(const struct http_transfer *transfer, uint64_t size, struct fault *fault)
{
	AUTO_EXCHANGE struct exchange exchange = { transfer, fault, .wants_file = false };
	AUTO_FREE char *headers =
		must_format("Content-Length: %ju\r\nExpect: 100-continue\r\n", (uintmax_t)size);

	int r = begin(&exchange, "PUT", headers);
	while (r == 0 && !exchange.may_continue && !exchange.is_complete)
		r = receive(&exchange);
	return r ?: send_file(&exchange, size) ?: conclude(&exchange);
}
