#include "proxy/connection.h"

#include <arpa/inet.h>
#include <stdio.h>

#include "common/own.h"
#include "proxy/stages.h"

#define IDLE_TIMEOUT_MS (UINT64_C(60) * 60 * 1000)

/* An end that has stopped sending has most often gone altogether, and TCP does not tell. */
#define HALF_CLOSED_IDLE_TIMEOUT_MS (UINT64_C(5) * 60 * 1000)

static uint64_t record(const struct connection *connection, bool allowed)
{
	if (!allowed)
		notice_blocked(&connection->proxy->notices, &connection->host, connection->port,
			       connection->reason);
	return audit_add(connection->proxy->audit, &connection->host, connection->port, allowed,
			 connection->reason);
}

static void count_bytes(const struct connection *connection)
{
	if (connection->server.fd >= 0)
		audit_count(connection->proxy->audit, connection->audit_seq,
			    connection->server.bytes_written, connection->server.bytes_read);
}

static void leave_stage(struct connection *connection)
{
	if (connection->stage && connection->stage->finish)
		connection->stage->finish(connection);
	free(take_ptr(&connection->state));
}

static void connection_free(struct connection *connection, bool reset)
{
	count_bytes(connection);
	leave_stage(connection);
	ask_release(&connection->waiter);
	dial_free(connection->dial);
	timer_free(connection->deadline);
	side_close(&connection->client, reset);
	side_close(&connection->server, reset);
	scrub_finish(&connection->scrub);
	LIST_REMOVE(connection, link);
	connection->proxy->connection_count--;
	free(connection);
}

/* Goes on from r, which is what a stage has returned, or would have. */
static void run(struct connection *connection, int r)
{
	while (r == STAGE_AGAIN) {
		connection->client.wants = connection->server.wants = 0;
		r = connection->stage->advance(connection);
	}
	if (r != STAGE_WAIT) {
		connection_free(connection, r < 0);
		return;
	}

	side_wait(&connection->client);
	side_wait(&connection->server);
	count_bytes(connection);
	if (connection->server.fd >= 0)
		connection_set_deadline(connection,
					connection->client.ended || connection->server.ended
						? HALF_CLOSED_IDLE_TIMEOUT_MS
						: IDLE_TIMEOUT_MS);
}

static void on_ready(void *context)
{
	run(context, STAGE_AGAIN);
}

static void on_deadline(void *context)
{
	struct connection *connection = context;

	connection_free(connection, connection->server.fd >= 0);
}

void connection_set_deadline(struct connection *connection, uint64_t delay_ms)
{
	timer_start(connection->deadline, delay_ms);
}

int connection_enter(struct connection *connection, const struct stage *stage)
{
	leave_stage(connection);
	connection->stage = stage;
	if (stage->state_size > 0)
		connection->state = must_alloc(stage->state_size);
	if (stage->init)
		stage->init(connection);
	return STAGE_AGAIN;
}

void connection_hang_up(struct connection *connection)
{
	count_bytes(connection);
	side_close(&connection->server, false);
	scrub_finish(&connection->scrub);
}

/* The reason is already in place. */
static int send_refusal(struct connection *connection, enum refusal_kind kind)
{
	const struct refusal refusal = { kind, &connection->host, connection->port,
					 connection->reason };

	if (!connection->stage->write_refusal)
		return -ECONNREFUSED;

	int r = connection->stage->write_refusal(connection, &refusal);
	return r ?: connection_enter(connection, &stage_closing);
}

int connection_refuse(struct connection *connection, enum refusal_kind kind, const char *format,
		      ...)
{
	va_list arguments;

	if (connection->denied)
		return send_refusal(connection, REFUSAL_DENIED);

	va_start(arguments, format);
	vsnprintf(connection->reason, sizeof(connection->reason), format, arguments);
	va_end(arguments);
	record(connection, kind == REFUSAL_UNREACHABLE);
	return send_refusal(connection, kind);
}

static void on_dialled(int fd, const struct refusal *refusal, void *context)
{
	struct connection *connection = context;
	int r;

	if (refusal) {
		r = connection_refuse(connection, refusal->kind, "%s", refusal->reason);
	} else {
		connection->audit_seq = record(connection, true);
		r = side_open(&connection->server, fd, on_ready, connection);
	}
	dial_free(take_ptr(&connection->dial));
	run(connection, r < 0 ? r : STAGE_AGAIN);
}

static void deny(struct connection *connection)
{
	connection->denied = true;
	record(connection, false);
}

static enum policy_verdict ask_policy(struct connection *connection)
{
	if (connection->denied)
		return POLICY_DENY;

	enum policy_verdict verdict = policy_decide(&connection->proxy->policy, &connection->host,
						    connection->port, connection->reason);
	if (verdict == POLICY_DENY)
		deny(connection);
	return verdict;
}

static void on_settled(const char *refusal, void *context)
{
	struct connection *connection = context;

	if (refusal) {
		snprintf(connection->reason, REASON_SIZE, "%s", refusal);
		deny(connection);
	}
	connection_set_deadline(connection, HANDSHAKE_TIMEOUT_MS);
	run(connection, connection_dial(connection));
}

/* Returns false if there is no room to wait, and the connection is then denied. */
static bool hold_for_answer(struct connection *connection)
{
	struct proxy *proxy = connection->proxy;

	connection->waiter = (struct ask_waiter){ .on_settled = on_settled, .context = connection };
	if (ask_hold(&proxy->questions, &proxy->notices, &connection->host, connection->port,
		     proxy->policy.ask_timeout_s, &connection->waiter, connection->reason) < 0) {
		deny(connection);
		return false;
	}
	timer_stop(connection->deadline);
	connection->client.wants = 0;
	return true;
}

static void review(struct connection *connection)
{
	char reason[REASON_SIZE];
	enum policy_verdict verdict = policy_decide(&connection->proxy->policy, &connection->host,
						    connection->port, reason);

	/* One that has no server yet, or none between two requests, is decided when it dials. */
	if (verdict != POLICY_ALLOW && (connection->server.fd >= 0 || connection->dial)) {
		snprintf(connection->reason, REASON_SIZE, "the policy has changed, and %.*s",
			 (int)(REASON_SIZE - sizeof("the policy has changed, and ")), reason);
		deny(connection);
		connection_free(connection, true);
		return;
	}

	/* A browser connects ahead of need, and would meet the old verdict on its next reload. */
	if (verdict != POLICY_DENY && connection->denied && connection->stage != &stage_closing)
		connection_free(connection, false);
}

void connection_review_all(struct proxy *proxy)
{
	for (struct connection *next = LIST_FIRST(&proxy->connections); next;) {
		struct connection *connection = next;

		next = LIST_NEXT(connection, link);
		review(connection);
	}
}

int connection_dial(struct connection *connection)
{
	if (ask_policy(connection) == POLICY_ASK && hold_for_answer(connection))
		return STAGE_WAIT;
	if (connection->denied)
		return send_refusal(connection, REFUSAL_DENIED);

	/* A dial has its own limits. Nothing is watched meanwhile, so it always reaches the log. */
	timer_stop(connection->deadline);
	connection->client.wants = 0;
	connection->dial = dial_new(&connection->proxy->dialer, &connection->host, connection->port,
				    connection->goal, on_dialled, connection);
	return STAGE_WAIT;
}

/* A denial is logged now, so that it is there even if the client never sends a byte. */
static const struct stage *admit(struct connection *connection, struct in_addr destination)
{
	struct proxy *proxy = connection->proxy;
	uint32_t address = ntohl(destination.s_addr);
	bool is_excess = proxy->connection_count > CONNECTIONS_MAX;

	if (address == GATEWAY_ADDRESS && connection->port == PORT_DNS)
		return is_excess ? NULL : &stage_dns;

	if (names_find(&proxy->names, address, loop_now_ms(), &connection->host) < 0) {
		inet_ntop(AF_INET, &destination, connection->host.name,
			  sizeof(connection->host.name));
		snprintf(connection->reason, REASON_SIZE, "that address stands for no name");
		deny(connection);
	} else if (is_excess) {
		snprintf(connection->reason, REASON_SIZE,
			 "the session has %d connections open already", CONNECTIONS_MAX);
		deny(connection);
	}
	ask_policy(connection);

	if (is_excess)
		return NULL;
	if (connection->port == PORT_HTTP)
		return &stage_http;
	if (connection->port == PORT_HTTPS ||
	    secrets_cover(&proxy->secrets, &connection->host, connection->port))
		return &stage_tls;
	return &stage_relay;
}

void connection_accept(struct proxy *proxy, int fd)
{
	struct connection *connection = must_alloc(sizeof(*connection));
	const struct stage *stage = NULL;
	struct sockaddr_in local = { 0 };
	socklen_t size = sizeof(local);

	LIST_INSERT_HEAD(&proxy->connections, connection, link);
	proxy->connection_count++;
	connection->proxy = proxy;
	connection->server.fd = -1;
	connection->deadline = timer_new(on_deadline, connection);
	connection_set_deadline(connection, HANDSHAKE_TIMEOUT_MS);

	if (side_open(&connection->client, fd, on_ready, connection) == 0 &&
	    getsockname(fd, (struct sockaddr *)&local, &size) == 0) {
		connection->port = ntohs(local.sin_port);
		stage = admit(connection, local.sin_addr);
	}
	run(connection, stage ? connection_enter(connection, stage) : -ECONNREFUSED);
}
