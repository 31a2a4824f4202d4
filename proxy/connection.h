/*
 * One TCP connection from the session, and the connection to a server that it may earn.
 *
 * A connection is always in one stage, which knows the protocol being spoken (stages.h). Whenever
 * either socket is ready, the stage is advanced until it has to wait. Stages reach a server only
 * through connection_dial, which asks the policy and writes the log.
 */
#pragma once

#include "proxy/proxy.h"
#include "proxy/side.h"

#define CONNECTIONS_MAX 2048

/* For a whole ClientHello, request head or DNS query, however steadily its bytes trickle in. */
#define HANDSHAKE_TIMEOUT_MS 10000

/*
 * What advancing a stage gives, in step with what side_read returns. A negative errno resets both
 * sockets, so that neither end takes a stream that was cut for a whole one.
 */
enum {
	STAGE_WAIT = 0,
	STAGE_AGAIN = 1,
	STAGE_DONE = 2,
};

struct connection;

struct stage {
	size_t state_size;
	int (*advance)(struct connection *connection);

	/* Each of these may be NULL. */
	void (*init)(struct connection *connection);
	void (*finish)(struct connection *connection);

	/* Returns 0 to have it sent, or else what entering a stage that will send it returned. */
	int (*write_refusal)(struct connection *connection, const struct refusal *refusal);
};

struct connection {
	LIST_ENTRY(connection) link;
	struct proxy *proxy;
	struct host host; /* What the client connected to. */
	uint16_t port;
	struct side client;
	struct side server;
	struct scrub scrub; /* The secrets that the server has been sent. */

	const struct stage *stage;
	void *state; /* The stage's own, zeroed when it is entered. */

	struct timer *deadline;
	struct ask_waiter waiter;
	struct dial *dial;
	enum dial_goal goal; /* Of the next dial, and so what `server` is. */
	bool denied;	     /* From the start. The stage only waits for the moment to say so. */
	char reason[REASON_SIZE];
	uint64_t audit_seq; /* The entry that counts the server's bytes. */
};

/* Takes fd, which a listener of the gateway has accepted. */
void connection_accept(struct proxy *proxy, int fd);

/* After a change of policy: cuts each connection to a server that is no longer allowed. */
void connection_review_all(struct proxy *proxy);

/* A stage returns what these three return, at once: its state may be gone. */
int connection_enter(struct connection *connection, const struct stage *stage);

/* Logs the refusal, has the stage put it in its protocol's words, and closes. */
int connection_refuse(struct connection *connection, enum refusal_kind kind, const char *format,
		      ...) __attribute__((format(printf, 3, 4)));

/* Either refuses, or advances the stage again once `server` is open. It may ask a person first. */
int connection_dial(struct connection *connection);

/* Closes `server`, and keeps the client. */
void connection_hang_up(struct connection *connection);

/* Closes the connection after that long. While `server` is open, traffic keeps it alive instead. */
void connection_set_deadline(struct connection *connection, uint64_t delay_ms);
