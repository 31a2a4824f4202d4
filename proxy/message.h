/*
 * One HTTP/1 request or response, read and then written afresh. No I/O.
 *
 * Nothing that marks where a message ends is passed on as it came, and a head that two servers
 * could read differently is refused. So the receiver sees the message that was checked, and no
 * second one inside it.
 */
#pragma once

#include <http_parser.h>

#include "common/buffer.h"
#include "common/limits.h"
#include "proxy/host.h"
#include "proxy/scrub.h"

#define MESSAGE_HEAD_MAX (64 * KIB)
#define MESSAGE_FIELDS_MAX 128

enum message_kind {
	MESSAGE_REQUEST,
	MESSAGE_RESPONSE,
	MESSAGE_RESPONSE_TO_HEAD,
};

enum message_part {
	MESSAGE_IN_HEAD,
	MESSAGE_IN_BODY,
	MESSAGE_COMPLETE,
};

/* What the Connection header of a written head says. */
enum message_sequel {
	SEQUEL_KEEP_ALIVE,
	SEQUEL_CLOSE,
	SEQUEL_UPGRADE,
};

/* Must not be moved once it has been initialised. */
struct message {
	enum message_kind kind;
	enum message_part part;
	const char *problem; /* After an error: what is wrong, as in "it has a folded line". */

	http_parser parser; /* Also holds the method or the status, and the version. */
	size_t scanned;	    /* How much of an unfinished head has been checked. */
	struct buffer *body_out;
	bool chunked;
	struct scrub *scrub; /* Borrowed. NULL passes the body as it is. */
	bool wants_identity; /* A request is written with Accept-Encoding: identity. */

	struct buffer strings; /* What the pointers below point into. */
	const char *target;    /* Of a request; of a response, its reason phrase. */
	struct message_field {
		const char *name;
		const char *value;
		char *replacement; /* Owns value, if that has been replaced. */
	} fields[MESSAGE_FIELDS_MAX];
	size_t field_count;

	/* Whom a request is for. The name is empty if HTTP/1.0 left it out; the port may be 0. */
	struct host host;
	uint16_t port;
};

void message_init(struct message *message, enum message_kind kind);
void message_finish(struct message *message);

/* Returns 1 once it has consumed a whole head from in, and 0 if in has to grow first. */
int message_read_head(struct message *message, struct buffer *in);

/* Appends the head, without the fields that were meant for this hop. A request needs its host. */
int message_write_head(const struct message *message, enum message_sequel sequel,
		       struct buffer *out);

/* Consumes as much of in as belongs to the body, and appends it to out. Trailers are dropped. */
int message_copy_body(struct message *message, struct buffer *in, struct buffer *out);

/* For a body that the end of the connection has ended: appends what was still held back. */
int message_end_body(struct message *message, struct buffer *out);

/* These change a head that has been read. value is copied, and has no control character. */
void message_replace_value(struct message *message, size_t index, const char *value);
void message_drop_field(struct message *message, const char *name);

/* Masks a head that has been read, and from now on the body. scrub must outlast the message. */
int message_scrub(struct message *message, struct scrub *scrub);

/* Whether name is a header that is passed on, and has no say in routing or framing. */
bool message_is_plain_field(const char *name);

/* Whether a request lets another follow it on its connection. */
bool message_keeps_alive(const struct message *request);

/* Whether a response's end can be told without the connection closing. */
bool message_is_delimited(const struct message *response);

/* Whether a request asks for a change of protocol that may be passed on. */
bool message_asks_upgrade(const struct message *request);

/* Whether a response agrees to a protocol that the request asked for. */
bool message_grants_upgrade(const struct message *response, const struct message *request);
