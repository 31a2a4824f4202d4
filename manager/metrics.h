/*
 * What the manager counts, for Prometheus. A label's value is always one of ours: text that is not
 * on a label's list counts as "other". All of it is for the loop's thread.
 */
#pragma once

#include <stdint.h>

#include "common/buffer.h"
#include "common/fault.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

enum metric {
	METRIC_CREATED_COLD, /* By the session's kind, as are the next two. */
	METRIC_CREATED_WARM,
	METRIC_STARTING,       /* It also goes down. */
	METRIC_ENDED,	       /* By reason. */
	METRIC_LIMITS_HIT,     /* By limit. */
	METRIC_CRASHES,	       /* By process. */
	METRIC_REFUSED,	       /* By HTTP status. */
	METRIC_EGRESS_DENIALS, /* This and the next have no label. */
	METRIC_POOL_FAILURES,
	METRIC_COUNT,
};

void metrics_init(void);
void metrics_finish(void);

void metrics_add(enum metric metric, const char *label, int64_t amount);
void metrics_count_refusal(int status);

/* A client's call has been answered. method is the name in its declaration, or NULL for none. */
void metrics_time_call(const char *method, uint64_t duration_ns);
void metrics_count_error(const char *method, enum fault_kind kind);

/* Appends the text that /metrics answers. */
int metrics_format(struct buffer *out);
