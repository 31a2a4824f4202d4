/* What a client is told when its connection goes no further. No I/O. */
#pragma once

#include "common/buffer.h"
#include "proxy/host.h"

enum refusal_kind {
	REFUSAL_DENIED,
	REFUSAL_MALFORMED,
	REFUSAL_UNREACHABLE, /* Allowed, but the server is not there or makes no sense. */
};

struct refusal {
	enum refusal_kind kind;
	const struct host *host;
	uint16_t port;
	const char *reason;
};

/* Appends a whole HTTP response, whose page names the host and the reason. */
int refusal_write_page(const struct refusal *refusal, bool head_only, struct buffer *out);

/* Appends a fatal TLS alert. */
int refusal_write_alert(const struct refusal *refusal, struct buffer *out);
