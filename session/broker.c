#include "session/broker.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "common/field.h"
#include "common/file.h"
#include "common/own.h"
#include "common/text.h"
#include "common/unix.h"
#include "session/events.h"
#include "session/lifetime.h"
#include "session/network.h"
#include "session/recorder.h"
#include "session/session.h"

#define DENIALS_AT_ONCE_MAX 1000000
#define X_SOCKET "tmp/.X11-unix/X0"
#define RESOLVER_FILE_MAX (16 * MIB)
#define EVENT_TEXT_MAX 512

/* The session controls every part of the path, and we may be root. */
static int connect_inside(int root_fd, const char *path)
{
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS | RESOLVE_NO_MAGICLINKS,
	};

	AUTO_CLOSE int path_fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
	return path_fd < 0 ? -errno : unix_connect_opened(path_fd);
}

static void on_x_connect(struct peer_call *call, void *context)
{
	const struct session *session = context;

	int fd = connect_inside(session->sandbox.rootfs.tree_fd, X_SOCKET);
	if (fd < 0)
		peer_fail(call, FAULT_NOT_FOUND,
			  "No X server takes connections in the session: %s.", strerror(-fd));
	else
		peer_reply_fd(call, NULL, fd);
}

static void on_viewer_input(struct peer_call *call, void *context)
{
	(void)context;
	lifetime_touch(INPUT_REPORT_MS);
	peer_reply(call, NULL);
}

static void on_gateway_listen(struct peer_call *call, void *context)
{
	const struct session *session = context;
	const char *protocol = field_text(call->params, "protocol");
	json_int_t port = field_integer(call->params, "port");
	bool tcp = text_equal(protocol, "tcp");

	if ((!tcp && !text_equal(protocol, "udp")) || port < 1 || port > UINT16_MAX) {
		peer_fail(call, FAULT_INVALID_PARAMS, "Give tcp or udp, and a port up to 65535.");
		return;
	}

	int fd = network_listen(session->network, tcp ? SOCK_STREAM : SOCK_DGRAM, (uint16_t)port);
	int copy = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (copy >= 0)
		peer_reply_fd(call, NULL, copy);
	else if (fd == -EMFILE)
		peer_fail(call, FAULT_CAPACITY, "A session can use at most %d different ports.",
			  NETWORK_LISTENERS_MAX);
	else
		peer_fail(call, FAULT_INTERNAL, "Cannot listen on the gateway's port %d: %s.",
			  (int)port, strerror(fd < 0 ? -fd : errno));
}

static void on_resolver_read(struct peer_call *call, void *context)
{
	const char *name = field_text(call->params, "file");
	AUTO_BUFFER struct buffer contents = { 0 };

	(void)context;
	if (!text_equal(name, "resolv.conf") && !text_equal(name, "hosts")) {
		peer_fail(call, FAULT_INVALID_PARAMS, "Only resolv.conf and hosts can be read.");
		return;
	}

	/* To a resolver, a missing file is an empty one. */
	AUTO_FREE char *path = must_format("/etc/%s", name);
	int r = file_read(AT_FDCWD, path, RESOLVER_FILE_MAX, &contents);
	if (r < 0 && r != -ENOENT)
		peer_fail(call, FAULT_INTERNAL, "Cannot read %s: %s.", path, strerror(-r));
	else
		peer_reply_data(call, NULL, contents.data, contents.size);
}

static bool is_event_text(const char *text)
{
	return text && strlen(text) <= EVENT_TEXT_MAX;
}

/* The proxy reads hostile bytes, so it gets to choose no event's type or form. Takes details. */
static void raise_about_host(struct peer_call *call, const char *type, json_t *details)
{
	AUTO_JSON json_t *owned = details;
	const char *host = field_text(call->params, "host");
	json_int_t port = field_integer(call->params, "port");

	if (!details || !is_event_text(host) || port < 1 || port > UINT16_MAX) {
		peer_fail(call, FAULT_INVALID_PARAMS, "The event is malformed.");
		return;
	}

	json_t *event = json_pack("{ss ss sI}", "type", type, "host", host, "port", port);
	json_object_update(event, owned);
	events_raise(event);
	peer_reply(call, NULL);
}

static void on_egress_blocked(struct peer_call *call, void *context)
{
	const char *reason = field_text(call->params, "reason");

	(void)context;
	raise_about_host(call, "blocked",
			 is_event_text(reason) ? json_pack("{ss sI}", "reason", reason, "skipped",
							   field_integer(call->params, "skipped"))
					       : NULL);
}

static struct {
	void (*tell)(json_int_t count, void *context);
	void *context;
} denials;

void broker_on_denials(void (*on_denials)(json_int_t count, void *context), void *context)
{
	denials.tell = on_denials;
	denials.context = context;
}

static void on_egress_denials(struct peer_call *call, void *context)
{
	json_int_t count = field_integer(call->params, "count");

	(void)context;
	if (denials.tell && count > 0 && count <= DENIALS_AT_ONCE_MAX)
		denials.tell(count, denials.context);
	peer_reply(call, NULL);
}

static void on_egress_ask(struct peer_call *call, void *context)
{
	(void)context;
	raise_about_host(call, "ask",
			 json_pack("{sf}", "expires_at", field_number(call->params, "expires_at")));
}

static void on_egress_answered(struct peer_call *call, void *context)
{
	const char *verdict = field_text(call->params, "verdict");
	bool is_known = text_equal(verdict, "allowed") || text_equal(verdict, "denied") ||
			text_equal(verdict, "expired");

	(void)context;
	raise_about_host(call, "answered", is_known ? json_pack("{ss}", "verdict", verdict) : NULL);
}

static void on_roots_read(struct peer_call *call, void *context)
{
	AUTO_BUFFER struct buffer contents = { 0 };

	(void)context;
	int r = file_read(AT_FDCWD, ROOTS_BUNDLE_PATH, ROOTS_BUNDLE_MAX, &contents);
	if (r < 0)
		peer_fail(call, FAULT_INTERNAL, "Cannot read " ROOTS_BUNDLE_PATH ": %s.",
			  strerror(-r));
	else
		peer_reply_data(call, NULL, contents.data, contents.size);
}

const struct peer_method broker_display_methods[] = {
	{ "x.connect", on_x_connect },
	{ "viewer.input", on_viewer_input },
	{ "recording.open", recorder_on_open },
	{ 0 },
};

const struct peer_method broker_proxy_methods[] = {
	{ "gateway.listen", on_gateway_listen },   { "resolver.read", on_resolver_read },
	{ "roots.read", on_roots_read },	   { "egress.blocked", on_egress_blocked },
	{ "egress.denials", on_egress_denials },   { "egress.ask", on_egress_ask },
	{ "egress.answered", on_egress_answered }, { 0 },
};
