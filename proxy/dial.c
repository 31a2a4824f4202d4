#include "proxy/dial.h"

#include <ifaddrs.h>
#include <stdio.h>
#include <string.h>

#include "common/loop.h"
#include "common/own.h"
#include "proxy/policy.h"
#include "proxy/tunnel.h"

/* An address that stays silent this long is raced against the next one. */
#define HEAD_START_MS 300
#define CONNECT_TIMEOUT_MS 15000
#define TUNNEL_TIMEOUT_MS 30000
#define OWN_ADDRESSES_FRESH_MS 1000

enum dial_phase {
	DIAL_NEW,
	DIAL_RESOLVING,
	DIAL_CONNECTING,
	DIAL_TUNNELLING,
};

struct attempt {
	struct dial *dial;
	int fd;
	struct watch *watch;
};

struct dial {
	struct dialer *dialer;
	struct host host;
	uint16_t port;
	enum dial_goal goal;
	bool via_upstream; /* The targets are then the upstream's. */
	bool is_mapped;
	dial_fn *on_done; /* NULL once freed, while the resolver still has to answer. */
	void *context;
	enum dial_phase phase;
	struct timer *timer;

	struct address_list targets;
	uint16_t target_port;
	struct attempt attempts[ADDRESS_LIST_MAX];
	size_t started;
	size_t failed;
	int last_error;
	struct tunnel *tunnel;
	char reason[REASON_SIZE];
};

__attribute__((format(printf, 3, 4))) static void give_up(struct dial *dial, enum refusal_kind kind,
							  const char *format, ...)
{
	const struct refusal refusal = { kind, &dial->host, dial->port, dial->reason };
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(dial->reason, sizeof(dial->reason), format, arguments);
	va_end(arguments);
	dial->on_done(-1, &refusal, dial->context);
}

/* Words the failure so that a dead upstream does not read as a dead host. */
static void give_up_on_target(struct dial *dial, const char *problem)
{
	give_up(dial, REFUSAL_UNREACHABLE, "%s%s",
		dial->via_upstream ? "the upstream proxy is unreachable: " : "", problem);
}

static void attempt_close(struct attempt *attempt)
{
	watch_free(take_ptr(&attempt->watch));
	close_fd(&attempt->fd);
}

static void attempt_fail(struct attempt *attempt, int error)
{
	attempt_close(attempt);
	attempt->dial->failed++;
	attempt->dial->last_error = error;
}

static void close_attempts(struct dial *dial)
{
	for (size_t i = 0; i < dial->started; i++)
		attempt_close(&dial->attempts[i]);
}

static void on_tunnel(int fd, const char *problem, void *context)
{
	struct dial *dial = context;

	if (problem)
		give_up(dial, REFUSAL_UNREACHABLE, "%s", problem);
	else
		dial->on_done(fd, NULL, dial->context);
}

/* Takes fd. */
static void use_connection(struct dial *dial, int fd)
{
	close_attempts(dial);
	if (!dial->via_upstream || dial->goal == DIAL_UPSTREAM) {
		dial->on_done(fd, NULL, dial->context);
		return;
	}

	dial->phase = DIAL_TUNNELLING;
	timer_start(dial->timer, TUNNEL_TIMEOUT_MS);
	dial->tunnel = tunnel_new(fd, &dial->dialer->routes.upstream, &dial->host, dial->port,
				  on_tunnel, dial);
	if (!dial->tunnel)
		give_up(dial, REFUSAL_UNREACHABLE, "there is no memory for a tunnel");
}

static void try_next(struct dial *dial);

static void on_attempt_ready(void *context, int events)
{
	struct attempt *attempt = context;
	struct dial *dial = attempt->dial;
	char byte;

	(void)events;

	/*
	 * Not SO_ERROR, which clears the error. If a server has spoken and then reset, the reset
	 * has to stay behind its bytes, or they would seem to be all that it had to say.
	 */
	if (recv(attempt->fd, &byte, 1, MSG_PEEK) < 0 && errno != EAGAIN) {
		attempt_fail(attempt, -errno);
		try_next(dial);
		return;
	}
	watch_free(take_ptr(&attempt->watch));
	use_connection(dial, take_fd(&attempt->fd));
}

static int attempt_start(struct attempt *attempt, const struct address *address, uint16_t port)
{
	union socket_address target;
	socklen_t size = address_to_socket(address, port, &target);

	attempt->fd = socket(target.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (attempt->fd < 0 ||
	    (connect(attempt->fd, &target.any, size) < 0 && errno != EINPROGRESS))
		return -errno;

	attempt->watch = watch_new(attempt->fd, WATCH_WRITE, on_attempt_ready, attempt);
	return attempt->watch ? 0 : -ENOMEM;
}

static void try_next(struct dial *dial)
{
	while (dial->started < dial->targets.count) {
		size_t i = dial->started++;
		struct attempt *attempt = &dial->attempts[i];

		attempt->dial = dial;
		int r = attempt_start(attempt, &dial->targets.items[i], dial->target_port);
		if (r == 0) {
			bool is_last = dial->started == dial->targets.count;
			timer_start(dial->timer, is_last ? CONNECT_TIMEOUT_MS : HEAD_START_MS);
			return;
		}
		attempt_fail(attempt, r);
	}
	if (dial->failed < dial->started) {
		timer_start(dial->timer, CONNECT_TIMEOUT_MS);
		return;
	}

	AUTO_FREE char *problem =
		must_format("connecting to it failed (%s)", strerror(-dial->last_error));
	give_up_on_target(dial, problem);
}

/* For addresses that the operator has chosen, which are most often private ones. */
static void connect_unchecked(struct dial *dial, const struct address_list *addresses)
{
	dial->targets = *addresses;
	try_next(dial);
}

static int refresh_own_addresses(struct dialer *dialer)
{
	struct ifaddrs *interfaces;
	int r = 0;

	if (loop_now_ms() < dialer->own_stale_at_ms)
		return 0;
	if (getifaddrs(&interfaces) < 0)
		return -errno;

	range_set_finish(&dialer->own_addresses);
	for (const struct ifaddrs *at = interfaces; at && r == 0; at = at->ifa_next) {
		struct range own = { .bits = 128 };
		if (at->ifa_addr && address_from_socket(at->ifa_addr, &own.base) == 0)
			r = range_set_add(&dialer->own_addresses, &own);
	}
	freeifaddrs(interfaces);

	if (r == 0)
		dialer->own_stale_at_ms = loop_now_ms() + OWN_ADDRESSES_FRESH_MS;
	return r;
}

static void check_and_connect(struct dial *dial, const struct address_list *addresses)
{
	struct dialer *dialer = dial->dialer;
	const char *objection = "no address";

	int r = refresh_own_addresses(dialer);
	if (r < 0) {
		give_up(dial, REFUSAL_UNREACHABLE, "its address could not be checked (%s)",
			strerror(-r));
		return;
	}

	for (size_t i = 0; i < addresses->count; i++) {
		const char *what = address_objection(&addresses->items[i], &dialer->own_addresses,
						     &dialer->routes.private_ranges);
		if (what)
			objection = what;
		else
			address_list_add(&dial->targets, &addresses->items[i]);
	}

	/* The session reads the reason, and is not to learn the addresses of a private network. */
	if (dial->targets.count == 0)
		give_up(dial, REFUSAL_DENIED,
			"it resolves to %s, which needs --allow-private or --map-host", objection);
	else
		try_next(dial);
}

static void on_resolved(const struct address_list *addresses, const char *problem, void *context)
{
	struct dial *dial = context;

	dial->phase = DIAL_CONNECTING;
	if (!dial->on_done)
		dial_free(dial);
	else if (problem)
		give_up_on_target(dial, problem);
	else if (dial->via_upstream || dial->is_mapped)
		connect_unchecked(dial, addresses);
	else
		check_and_connect(dial, addresses);
}

static void aim_at_name(struct dial *dial, const struct host *host, uint16_t port)
{
	dial->phase = DIAL_RESOLVING;
	dial->target_port = port;
	resolver_look_up(dial->dialer->resolver, host, on_resolved, dial);
}

static void aim_at_address(struct dial *dial, const struct address *address, uint16_t port)
{
	dial->phase = DIAL_CONNECTING;
	dial->target_port = port;
	connect_unchecked(dial, &(struct address_list){ .items = { *address }, .count = 1 });
}

static void begin(struct dial *dial)
{
	const struct routes *routes = &dial->dialer->routes;
	const struct mapping *mapping = routes_find(routes, &dial->host, dial->port);
	const struct upstream *upstream = &routes->upstream;

	dial->via_upstream = routes_lead_upstream(routes, &dial->host, dial->port);
	dial->is_mapped = mapping != NULL;
	if (mapping && mapping->target_host.name[0])
		aim_at_name(dial, &mapping->target_host, mapping->target_port);
	else if (mapping)
		aim_at_address(dial, &mapping->target, mapping->target_port);
	else if (!dial->via_upstream)
		aim_at_name(dial, &dial->host, dial->port);
	else if (upstream->host.name[0])
		aim_at_name(dial, &upstream->host, upstream->port);
	else
		aim_at_address(dial, &upstream->address, upstream->port);
}

static void on_timer(void *context)
{
	struct dial *dial = context;

	if (dial->phase == DIAL_NEW)
		begin(dial);
	else if (dial->phase == DIAL_TUNNELLING)
		give_up(dial, REFUSAL_UNREACHABLE, "the upstream proxy did not answer in time");
	else if (dial->started < dial->targets.count)
		try_next(dial);
	else
		give_up_on_target(dial, "connecting to it timed out");
}

struct dial *dial_new(struct dialer *dialer, const struct host *host, uint16_t port,
		      enum dial_goal goal, dial_fn *on_done, void *context)
{
	struct dial *dial = must_alloc(sizeof(*dial));

	dial->dialer = dialer;
	dial->host = *host;
	dial->port = port;
	dial->goal = goal;
	dial->on_done = on_done;
	dial->context = context;
	dial->timer = timer_new(on_timer, dial);
	timer_start(dial->timer, 0);
	return dial;
}

void dial_free(struct dial *dial)
{
	if (!dial)
		return;
	dial->on_done = NULL;
	if (dial->phase == DIAL_RESOLVING)
		return;

	close_attempts(dial);
	tunnel_free(dial->tunnel);
	timer_free(dial->timer);
	free(dial);
}
