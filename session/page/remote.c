#include "session/page/remote.h"

#include "common/duplex.h"
#include "common/own.h"
#include "session/page/browser.h"
#include "session/page/mux.h"
#include "session/page/split.h"

struct remote {
	LIST_ENTRY(remote) link;
	struct browser_client waiter; /* Added while is_waiting. */
	bool is_waiting;

	struct duplex *socket;
	struct split input;
	struct mux_client *client; /* NULL before the browser is ready, and after it has gone. */
	bool may_send;
};

struct version_query {
	struct browser_client waiter;
	struct peer_call *call;
};

static struct {
	struct cdp *cdp;
	LIST_HEAD(, remote) list;
} remotes;

static void update_flow(void)
{
	const struct remote *remote;

	LIST_FOREACH(remote, &remotes.list, link)
		duplex_pause(remote->socket, !remote->may_send || cdp_is_behind(remotes.cdp));
}

/* It is freed from the loop. */
static void drop(void *context)
{
	struct remote *remote = context;

	remote->may_send = false;
	duplex_abort(remote->socket);
}

static void make_room(size_t size)
{
	for (;;) {
		struct remote *remote, *slowest = NULL;
		size_t total = size, most = 0;

		LIST_FOREACH(remote, &remotes.list, link) {
			size_t unread = duplex_unsent_size(remote->socket);

			total += unread;
			if (unread > most) {
				most = unread;
				slowest = remote;
			}
		}
		if (total <= REMOTE_UNREAD_MAX || !slowest)
			return;
		drop(slowest);
	}
}

static void on_browser_message(void *context, const struct buffer *message)
{
	struct remote *remote = context;

	make_room(message->size);
	duplex_write(remote->socket, message->data, message->size);
}

static void on_joined(void *context)
{
	struct remote *remote = context;

	remote->may_send = true;
	update_flow();
}

static void on_client_message(char *text, size_t size, bool is_whole, void *context)
{
	const struct remote *remote = context;

	if (remote->may_send)
		mux_send(remote->client, text, size, is_whole);
}

static void on_client_data(void *context, const uint8_t *data, size_t size)
{
	struct remote *remote = context;

	if (size == 0)
		drop(remote);
	else
		split_feed(&remote->input, data, size);
	update_flow();
}

static void on_client_drained(void *context)
{
	(void)context;
}

static void stop_waiting(struct remote *remote)
{
	if (remote->is_waiting)
		browser_remove_client(&remote->waiter);
	remote->is_waiting = false;
}

static void remote_free(void *context)
{
	AUTO_FREE struct remote *remote = context;

	stop_waiting(remote);
	LIST_REMOVE(remote, link);
	mux_leave(remote->client);
	duplex_free(remote->socket);
	buffer_finish(&remote->input.partial);
}

static void join(struct cdp *cdp, void *context)
{
	static const struct mux_handler handler = { on_joined, on_browser_message, drop };
	struct remote *remote = context;

	stop_waiting(remote);
	remote->client = mux_join(cdp, &handler, remote);
}

static void on_no_browser(const struct fault *fault, void *remote)
{
	(void)fault;
	stop_waiting(remote);
	drop(remote);
}

void remote_on_attach(struct peer_call *call, void *context)
{
	static const struct duplex_handler handler = { on_client_data, on_client_drained,
						       remote_free };
	struct remote *remote = must_alloc(sizeof(*remote));

	(void)context;
	remote->socket = duplex_new(take_fd(&call->fd), &handler, remote);
	if (!remote->socket) {
		free(remote);
		peer_fail(call, FAULT_INVALID_PARAMS, "cdp.attach needs a socket.");
		return;
	}
	remote->input = (struct split){ REMOTE_MESSAGE_MAX, on_client_message, .context = remote };
	remote->waiter = (struct browser_client){
		.on_ready = join,
		.on_exit = on_no_browser,
		.context = remote,
	};
	remote->is_waiting = true;
	LIST_INSERT_HEAD(&remotes.list, remote, link);
	update_flow();
	browser_add_client(&remote->waiter);
	peer_reply(call, NULL);
}

static void on_version(const json_t *result, const char *error, void *context)
{
	AUTO_FREE struct version_query *query = context;

	browser_remove_client(&query->waiter);
	if (result)
		peer_reply(query->call, json_deep_copy(result));
	else
		peer_fail(query->call, FAULT_INTERNAL, "%s", error);
}

static void ask_version(struct cdp *cdp, void *query)
{
	cdp_call(cdp, &(struct cdp_request){ NULL, "Browser.getVersion", NULL, on_version, query });
}

static void on_no_version(const struct fault *fault, void *query)
{
	on_version(NULL, fault->message, query);
}

void remote_on_version(struct peer_call *call, void *context)
{
	struct version_query *query = must_alloc(sizeof(*query));

	(void)context;
	query->call = call;
	query->waiter = (struct browser_client){
		.on_ready = ask_version,
		.on_exit = on_no_version,
		.context = query,
	};
	browser_add_client(&query->waiter);
}

static void on_browser_ready(struct cdp *cdp, void *context)
{
	static const struct cdp_tap tap = { mux_take, update_flow };

	(void)context;
	remotes.cdp = cdp;
	cdp_set_tap(cdp, &tap);
}

/* Each client still gets what the browser has said, such as the answer to Browser.close. */
static void on_browser_exit(const struct fault *fault, void *context)
{
	struct remote *remote;

	(void)fault;
	(void)context;
	LIST_FOREACH(remote, &remotes.list, link) {
		if (remote->is_waiting)
			continue;
		remote->may_send = false;
		mux_leave(take_ptr(&remote->client));
		duplex_close(remote->socket);
	}
	mux_reset();
	remotes.cdp = NULL;
}

void remote_start(void)
{
	static struct browser_client client = {
		.on_ready = on_browser_ready,
		.on_exit = on_browser_exit,
	};

	browser_add_client(&client);
}
