#include "manager/exposure.h"

#include <sys/socket.h>

#include "common/field.h"
#include "common/own.h"
#include "manager/forward.h"

#define ID_BYTES 16

/* A caller of whom the client has been told. */
struct offer {
	LIST_ENTRY(offer) link;
	struct exposure *exposure;
	char id[2 * ID_BYTES + 1];
	json_int_t number;
	struct timer *expiry;
};

struct exposure {
	LIST_ENTRY(exposure) link;
	struct session *session;
	uint16_t port;

	struct client *client; /* NULL until the guest listens. */
	struct client_stream stream;
	struct call *call; /* Until then. */
	bool binary;

	int bell_fd;
	struct watch *bell;
	LIST_HEAD(, offer) offers;
	size_t offer_count;
	json_int_t last_number;
};

static LIST_HEAD(, exposure) exposures;

static struct exposure *find_exposure(const struct session *session, json_int_t port)
{
	struct exposure *exposure;

	LIST_FOREACH(exposure, &exposures, link)
		if (exposure->session == session && exposure->port == port)
			break;
	return exposure;
}

static size_t count_exposures(const struct session *session)
{
	const struct exposure *exposure;
	size_t count = 0;

	LIST_FOREACH(exposure, &exposures, link)
		count += exposure->session == session;
	return count;
}

static void update_bell(void *context)
{
	const struct exposure *exposure = context;
	bool has_room =
		exposure->offer_count < PORT_CALLERS_MAX && !client_is_behind(exposure->client);

	watch_set(exposure->bell, has_room ? WATCH_READ : 0);
}

static void offer_free(struct offer *offer)
{
	LIST_REMOVE(offer, link);
	offer->exposure->offer_count--;
	timer_free(offer->expiry);
	free(offer);
}

static void withdraw(void *context)
{
	struct offer *offer = context;
	struct exposure *exposure = offer->exposure;

	offer_free(offer);
	update_bell(exposure);
}

static void exposure_free(struct exposure *exposure)
{
	for (struct offer *offer = LIST_FIRST(&exposure->offers), *next; offer; offer = next) {
		next = LIST_NEXT(offer, link);
		offer_free(offer);
	}
	if (exposure->client)
		client_remove_stream(&exposure->stream);
	LIST_REMOVE(exposure, link);
	watch_free(exposure->bell);
	close_fd(&exposure->bell_fd);
	session_release(exposure->session);
	free(exposure);
}

/* Closing the bell would do, but this cannot be overtaken by the next port.expose. */
static void on_client_gone(void *context)
{
	struct exposure *exposure = context;
	struct fault ignored;
	const struct peer_request request = {
		.method = "port.close",
		.params = json_pack("{si}", "port", exposure->port),
	};

	(void)session_ask(exposure->session, WORKER_GUEST, &request, &ignored);
	exposure_free(exposure);
}

/* id may be NULL. */
static void notify(const struct exposure *exposure, const char *method, const char *id)
{
	AUTO_JSON json_t *params = json_pack("{ss si ss*}", "session", exposure->session->id,
					     "port", exposure->port, "id", id);
	const struct notification notification = {
		.method = method,
		.params = params,
		.binary = exposure->binary,
	};

	client_notify(exposure->client, &notification);
}

static void on_bell(void *context, int events)
{
	struct exposure *exposure = context;
	char byte;

	(void)events;
	ssize_t n = recv(exposure->bell_fd, &byte, 1, 0);
	if (n < 0 && errno == EAGAIN)
		return;
	if (n <= 0) {
		notify(exposure, "port.closed", NULL);
		exposure_free(exposure);
		return;
	}

	struct offer *offer = must_alloc(sizeof(*offer));
	*offer = (struct offer){
		.exposure = exposure,
		.number = ++exposure->last_number,
		.expiry = timer_new(withdraw, offer),
	};
	access_random_hex(ID_BYTES, offer->id);
	timer_start(offer->expiry, PORT_CALLER_WAIT_MS);
	LIST_INSERT_HEAD(&exposure->offers, offer, link);
	exposure->offer_count++;
	notify(exposure, "port.connection", offer->id);
	update_bell(exposure);
}

int exposure_claim(const struct session *session, uint16_t port, const char *id,
		   json_int_t *ret_number)
{
	const struct exposure *exposure = find_exposure(session, port);
	struct offer *offer = exposure ? LIST_FIRST(&exposure->offers) : NULL;

	while (offer && !access_secrets_equal(id, offer->id))
		offer = LIST_NEXT(offer, link);
	if (!offer)
		return -ENOENT;
	*ret_number = offer->number;
	withdraw(offer);
	return 0;
}

static void on_guest_listens(struct peer_answer *answer, void *context)
{
	struct exposure *exposure = context;
	struct call *call = take_ptr(&exposure->call);

	if (answer->fault) {
		exposure_free(exposure);
		forward_fail(call, answer->fault);
		return;
	}
	if (call->client->transport) {
		exposure->client = call->client;
		exposure->stream = (struct client_stream){ .on_drained = update_bell,
							   .on_close = on_client_gone,
							   .context = exposure };
		client_add_stream(exposure->client, &exposure->stream);
		update_bell(exposure);
	} else {
		on_client_gone(exposure);
	}
	call_reply(call, NULL);
}

static int check_room(const struct call *call, uint16_t port, struct fault *fault)
{
	if (find_exposure(call->session, port))
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "Port %u is exposed already; close it, or choose another port.",
				 port);
	if (count_exposures(call->session) >= EXPOSURES_MAX)
		return fault_set(fault, FAULT_CAPACITY,
				 "The session has %d exposed ports already; close one.",
				 EXPOSURES_MAX);
	return client_check_notifiable(call->client, call->method->name, fault);
}

static int ask_guest(struct exposure *exposure, struct fault *fault)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return fault_errno(fault, -errno, "Cannot make a socket");

	AUTO_CLOSE int theirs = pair[1];
	exposure->bell_fd = pair[0];
	exposure->bell = watch_new(pair[0], 0, on_bell, exposure);
	if (!exposure->bell)
		return fault_errno(fault, -ENOMEM, "Cannot watch a socket");

	const struct peer_request request = {
		.method = "port.expose",
		.params = json_incref(exposure->call->params),
		.fd = &theirs,
		.on_answer = on_guest_listens,
		.context = exposure,
		.timeout_ms = WORKER_TIMEOUT_MS,
	};
	return session_ask(exposure->session, WORKER_GUEST, &request, fault);
}

void exposure_open(struct call *call)
{
	uint16_t port = (uint16_t)field_integer(call->params, "port");
	struct fault fault;

	if (check_room(call, port, &fault) < 0) {
		call_fail(call, &fault);
		return;
	}

	struct exposure *exposure = must_alloc(sizeof(*exposure));
	*exposure = (struct exposure){
		.session = session_hold(call->session),
		.port = port,
		.call = call,
		.binary = call->request.binary,
		.bell_fd = -1,
	};
	LIST_INSERT_HEAD(&exposures, exposure, link);
	if (ask_guest(exposure, &fault) < 0) {
		exposure_free(exposure);
		forward_fail(call, &fault);
	}
}

void exposure_close(struct call *call)
{
	json_int_t port = field_integer(call->params, "port");
	struct exposure *exposure = find_exposure(call->session, port);
	struct fault fault;

	if (!exposure || !exposure->client) {
		fault_format(&fault, FAULT_NOT_FOUND, "Port %lld is not exposed.", port);
		call_fail(call, &fault);
		return;
	}
	if (exposure->client != call->client)
		notify(exposure, "port.closed", NULL);
	exposure_free(exposure);
	forward_call(call);
}
