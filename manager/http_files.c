#include "manager/http_files.h"

#include <poll.h>
#include <string.h>

#include "common/filename.h"
#include "common/own.h"
#include "common/percent.h"
#include "manager/metrics.h"
#include "manager/registry.h"
#include "manager/server.h"
#include "manager/transfer.h"

#define CHECK_INTERVAL_MS 1000
#define MODE_DIGITS_MAX 4

struct http_files {
	struct http *http;
	struct lws *wsi;
	char *path;
	struct transfer *transfer; /* NULL once it has ended. */
	struct timer *check;

	uint64_t body_size;
	struct buffer backlog; /* Of a PUT. While it holds anything, the client is not read. */
	bool downloading;      /* The response has begun. */
};

static int status_of(enum fault_kind kind)
{
	static const int statuses[FAULT_KIND_COUNT] = {
		[FAULT_INVALID_PARAMS] = 400, [FAULT_INVALID_PATH] = 400,
		[FAULT_FORBIDDEN] = 403,      [FAULT_PERMISSION_DENIED] = 403,
		[FAULT_NOT_FOUND] = 404,      [FAULT_FILE_NOT_FOUND] = 404,
		[FAULT_TIMEOUT] = 408,	      [FAULT_IS_DIRECTORY] = 409,
		[FAULT_SESSION_ENDED] = 410,  [FAULT_TOO_LARGE] = 413,
		[FAULT_CAPACITY] = 503,	      [FAULT_NO_SPACE] = 507,
		[FAULT_PAUSED] = 409,
	};

	return statuses[kind] ?: 500;
}

static void stop(struct http_files *files)
{
	transfer_free(take_ptr(&files->transfer));
	timer_free(take_ptr(&files->check));
	buffer_finish(&files->backlog);
}

static void on_end(void *context, const struct fault *fault)
{
	struct http_files *files = context;

	/* libwebsockets 4.1.6 writes nothing to an HTTP/1 connection that it does not read. */
	lws_rx_flow_control(files->wsi, true);
	stop(files);

	if (files->downloading) {
		/* All that can tell of a failure now is a body that is shorter than announced. */
		lws_callback_on_writable(files->wsi);
		server_close_after(files->wsi, fault ? 0 : TRANSFER_STALL_S);
	} else if (fault) {
		http_fail(files->http, status_of(fault->kind), fault);
	} else {
		http_respond_json(files->http,
				  json_pack("{sI}", "size", (json_int_t)files->body_size));
	}
}

void http_files_abort(struct http_files *files, const struct fault *fault)
{
	if (files->transfer)
		on_end(files, fault);
}

static void on_download_open(void *context, const struct transfer_head *head)
{
	struct http_files *files = context;
	AUTO_BUFFER struct buffer name = { 0 };

	int r = percent_encode(&name, basename(files->path));
	AUTO_FREE char *headers =
		must_format("Content-Disposition: attachment; filename*=UTF-8''%s\r\n"
			    "Content-Security-Policy: sandbox\r\n",
			    r == 0 ? (const char *)name.data : "");

	files->downloading = true;
	http_respond_stream(files->http, "application/octet-stream", head->size, headers);
}

static void on_download_ready(void *context)
{
	struct http_files *files = context;

	lws_callback_on_writable(files->wsi);
}

bool http_files_refill(struct http_files *files, struct buffer *body)
{
	if (!files->transfer || buffer_reserve(body, SERVER_PIECE_SIZE) < 0)
		return false;
	body->size += transfer_read(files->transfer, body->data + body->size, SERVER_PIECE_SIZE);
	return true;
}

static void on_upload_ready(void *context)
{
	struct http_files *files = context;
	struct buffer *backlog = &files->backlog;

	buffer_consume(backlog, transfer_write(files->transfer, backlog->data, backlog->size));
	if (backlog->size == 0)
		lws_rx_flow_control(files->wsi, true);
}

static void on_upload_open(void *context, const struct transfer_head *head)
{
	struct http_files *files = context;

	(void)head;
	on_upload_ready(files);
	http_ask_for_body(files->http);
}

int http_files_on_body(struct http_files *files, const void *data, size_t size)
{
	if (!files->transfer || files->body_size == 0)
		return 0;

	size_t taken = files->backlog.size > 0 ? 0 : transfer_write(files->transfer, data, size);
	if (taken == size)
		return 0;
	lws_rx_flow_control(files->wsi, false);
	return buffer_append(&files->backlog, (const uint8_t *)data + taken, size - taken) < 0 ? -1
											       : 0;
}

/* The library reads nothing during a download, and would spin on whatever waits to be read. */
static bool has_spoken_out_of_turn(const struct http_files *files)
{
	struct pollfd client = { .fd = lws_get_socket_fd(files->wsi), .events = POLLIN };

	return files->downloading && poll(&client, 1, 0) > 0;
}

static void on_check(void *context)
{
	struct http_files *files = context;
	struct fault fault;

	if (has_spoken_out_of_turn(files)) {
		fault_format(&fault, FAULT_INVALID_REQUEST, "The client has hung up.");
		on_end(files, &fault);
	} else {
		/* The library sets a short limit with each piece, but the transfer's is to hold. */
		server_close_after(files->wsi, 2 * TRANSFER_STALL_S);
		timer_start(files->check, CHECK_INTERVAL_MS);
	}
}

static int add_mode(json_t *params, struct lws *wsi, struct fault *fault)
{
	AUTO_FREE char *mode = server_copy_query_value(wsi, "mode=");

	if (!mode)
		return 0;
	if (!mode[0] || strlen(mode) > MODE_DIGITS_MAX || mode[strspn(mode, "01234567")])
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "\"mode\" is up to four octal digits, such as 755.");
	json_object_set_new(params, "mode", json_integer(strtol(mode, NULL, 8)));
	return 0;
}

static int start(struct http_files *files, const char *session_id, enum route_verb verb,
		 struct fault *fault)
{
	static const struct transfer_handler download = { on_download_open, on_download_ready,
							  on_end };
	static const struct transfer_handler upload = { on_upload_open, on_upload_ready, on_end };

	struct session *session = registry_find(session_id, fault);
	if (!session)
		return -ENOENT;
	if (session_check_awake(session, fault) < 0)
		return -EINVAL;

	files->path = server_copy_query_value(files->wsi, "path=");
	if (!files->path)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "Name the file with \"?path=\", percent-encoded and with no NUL.");

	AUTO_FREE char *text = filename_escape(files->path);
	AUTO_JSON json_t *params = json_pack("{ss}", "path", text);
	if (verb == VERB_GET) {
		files->transfer =
			transfer_new(session, TRANSFER_READ, take_ptr(&params), &download, files);
		return 0;
	}

	if (add_mode(params, files->wsi, fault) < 0)
		return -EINVAL;
	json_object_set_new(params, "size", json_integer((json_int_t)files->body_size));
	files->transfer = transfer_new(session, TRANSFER_WRITE, take_ptr(&params), &upload, files);
	return 0;
}

struct http_files *http_files_new(struct http *http, struct lws *wsi, const struct route *route,
				  enum route_verb verb, uint64_t body_size)
{
	struct http_files *files = must_alloc(sizeof(*files));
	struct fault fault;

	files->http = http;
	files->wsi = wsi;
	files->body_size = verb == VERB_PUT ? body_size : 0;

	if (start(files, route->session_id, verb, &fault) < 0) {
		http_files_free(files);
		metrics_count_refusal(status_of(fault.kind));
		http_fail(http, status_of(fault.kind), &fault);
		return NULL;
	}
	files->check = timer_new(on_check, files);
	timer_start(files->check, CHECK_INTERVAL_MS);
	return files;
}

void http_files_free(struct http_files *files)
{
	if (!files)
		return;
	stop(files);
	free(files->path);
	free(files);
}
