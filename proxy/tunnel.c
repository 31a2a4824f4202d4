#include "proxy/tunnel.h"

#include <sys/socket.h>

#include "common/loop.h"
#include "common/own.h"

#define READ_MAX (4 * KIB)

struct tunnel {
	const struct upstream *upstream;
	int fd;
	struct watch *watch;
	tunnel_fn *on_done;
	void *context;

	struct buffer output;
	struct buffer input;
	struct message response;
	char reason[REASON_SIZE];
};

static void conclude(struct tunnel *tunnel, const char *problem)
{
	watch_free(take_ptr(&tunnel->watch));
	tunnel->on_done(problem ? -1 : take_fd(&tunnel->fd), problem, tunnel->context);
}

static int send_request(struct tunnel *tunnel)
{
	ssize_t size = send(tunnel->fd, tunnel->output.data, tunnel->output.size, MSG_NOSIGNAL);
	if (size < 0)
		return errno == EAGAIN ? 0 : -EPIPE;

	buffer_consume(&tunnel->output, (size_t)size);
	if (tunnel->output.size == 0)
		watch_set(tunnel->watch, WATCH_READ);
	return 0;
}

/* Returns 1 at the end of a head. It peeks, since a server's greeting may follow at once. */
static int read_response(struct tunnel *tunnel)
{
	uint8_t bytes[READ_MAX];

	ssize_t size = recv(tunnel->fd, bytes, sizeof(bytes), MSG_PEEK);
	if (size <= 0)
		return size < 0 && errno == EAGAIN ? 0 : -EPIPE;
	if (buffer_append(&tunnel->input, bytes, (size_t)size) < 0)
		return -ENOMEM;

	int r = message_read_head(&tunnel->response, &tunnel->input);
	if (r > 0)
		size -= (ssize_t)tunnel->input.size;
	return r < 0 || recv(tunnel->fd, bytes, (size_t)size, 0) == size ? r : -EPIPE;
}

static void expect_response(struct tunnel *tunnel)
{
	buffer_finish(&tunnel->input);
	message_finish(&tunnel->response);
	message_init(&tunnel->response, MESSAGE_RESPONSE_TO_HEAD);
}

static void judge_response(struct tunnel *tunnel)
{
	unsigned int status = tunnel->response.parser.status_code;

	if (status < HTTP_STATUS_OK) {
		expect_response(tunnel);
	} else if (status < HTTP_STATUS_MULTIPLE_CHOICES) {
		conclude(tunnel, NULL);
	} else {
		upstream_explain(tunnel->upstream, status, tunnel->reason);
		conclude(tunnel, tunnel->reason);
	}
}

static void on_ready(void *context, int events)
{
	struct tunnel *tunnel = context;
	int r = tunnel->output.size > 0 ? send_request(tunnel) : read_response(tunnel);

	(void)events;
	if (r > 0)
		judge_response(tunnel);
	else if (r == -EPIPE)
		conclude(tunnel, "the upstream proxy closed the connection without answering");
	else if (r < 0)
		conclude(tunnel, "the upstream proxy did not answer in HTTP");
}

struct tunnel *tunnel_new(int fd, const struct upstream *upstream, const struct host *host,
			  uint16_t port, tunnel_fn *on_done, void *context)
{
	struct tunnel *tunnel = must_alloc(sizeof(*tunnel));

	tunnel->upstream = upstream;
	tunnel->fd = fd;
	tunnel->on_done = on_done;
	tunnel->context = context;
	tunnel->watch = watch_new(fd, WATCH_WRITE, on_ready, tunnel);
	expect_response(tunnel);
	if (!tunnel->watch || upstream_write_connect(upstream, host, port, &tunnel->output) < 0) {
		tunnel_free(tunnel);
		return NULL;
	}
	return tunnel;
}

void tunnel_free(struct tunnel *tunnel)
{
	if (!tunnel)
		return;
	watch_free(tunnel->watch);
	close_fd(&tunnel->fd);
	buffer_finish(&tunnel->output);
	buffer_finish(&tunnel->input);
	message_finish(&tunnel->response);
	free(tunnel);
}
