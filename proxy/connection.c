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
	dial_free(connection->dial);
	timer_free(connection->deadline);
	side_close(&connection->client, reset);
	side_close(&connection->server, reset);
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
}

/* The reason is already in place. */
static int send_refusal(struct connection *connection, enum refusal_kind kind)
{
	const struct refusal refusal = { kind, &connection->host, connection->port,
					 connection->reason };

	if (!connection->stage->write_refusal)
		return -ECONNREFUSED;

	int r = connection->stage->write_refusal(connection, &refusal);
	return r < 0 ? r : connection_enter(connection, &stage_closing);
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

static void ask_policy(struct connection *connection)
{
	if (!connection->denied && !policy_allows(&connection->proxy->policy, &connection->host,
						  connection->port, connection->reason))
		deny(connection);
}

int connection_dial(struct connection *connection)
{
	ask_policy(connection);
	if (connection->denied)
		return send_refusal(connection, REFUSAL_DENIED);

	/* A dial has its own limits. Nothing is watched meanwhile, so it always reaches the log. */
	timer_stop(connection->deadline);
	connection->client.wants = 0;
	connection->dial = dial_new(&connection->proxy->dialer, &connection->host, connection->port,
				    on_dialled, connection);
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
	return connection->port == PORT_HTTPS ? &stage_tls : &stage_relay;
}

void connection_accept(struct proxy *proxy, int fd)
{
	struct connection *connection = must_alloc(sizeof(*connection));
	const struct stage *stage = NULL;
	struct sockaddr_in local = { 0 };
	socklen_t size = sizeof(local);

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
