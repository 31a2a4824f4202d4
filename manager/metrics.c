#include "manager/metrics.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/field.h"
#include "common/log.h"
#include "common/own.h"
#include "common/text.h"
#include "common/version.h"
#include "manager/admission.h"
#include "manager/drain.h"
#include "manager/pool.h"
#include "manager/registry.h"

#define LABEL_VALUES_MAX 10
#define NS_PER_S 1e9
#define KINDS "desktop", "headless", "shell"

static const char *const kinds[] = { KINDS };

static const struct family {
	const char *name; /* NULL if it is part of another. */
	const char *help;
	const char *label;
	const char *values[LABEL_VALUES_MAX]; /* The last takes what matches none. */
} families[METRIC_COUNT] = {
	[METRIC_CREATED_COLD] = { .values = { KINDS } },
	[METRIC_CREATED_WARM] = { .values = { KINDS } },
	[METRIC_STARTING] = { .values = { KINDS } },
	[METRIC_ENDED] = { "sessions_ended_total",
			   "Sessions that have ended.",
			   "reason",
			   { "destroyed", "expired", "idle", "crashed", "terminated", "shutdown",
			     "other" } },
	[METRIC_LIMITS_HIT] = { "limits_hit_total",
				"Events of the type limit.",
				"limit",
				{ "memory_mb", "disk_mb", "cpus", "pids", "other" } },
	[METRIC_CRASHES] = { "crashes_total",
			     "Processes of sessions that have crashed.",
			     "process",
			     { "xvfb", "window_manager", "browser", "renderer", "page_worker",
			       "display", "proxy", "other" } },
	[METRIC_REFUSED] = { "requests_refused_total",
			     "HTTP requests and WebSockets refused at their headers.",
			     "status",
			     { "400", "401", "403", "404", "405", "409", "410", "411", "503",
			       "other" } },
	[METRIC_EGRESS_DENIALS] = { "egress_denials_total",
				    "Connections and requests that sessions were denied." },
	[METRIC_POOL_FAILURES] = { "pool_failures_total",
				   "Warm sessions that failed to start, or died." },
};

/* From a mouse move to a long command. */
static const double bounds_s[] = { 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1,
				   0.25,   0.5,	  1,	  2.5,	 5,    10,    30,   120 };

/* Of a method that has been called. */
struct timing {
	SLIST_ENTRY(timing) link;
	const char *method;
	uint64_t buckets[ARRAY_SIZE(bounds_s) + 1];
	double sum_s;
};

static struct {
	double started_at;
	int64_t counts[METRIC_COUNT][LABEL_VALUES_MAX];
	int64_t errors[FAULT_KIND_COUNT];
	int64_t failed_creations[FAULT_KIND_COUNT];
	SLIST_HEAD(, timing) timings;
} metrics;

void metrics_init(void)
{
	metrics.started_at = loop_wall_time();
}

void metrics_finish(void)
{
	while (!SLIST_EMPTY(&metrics.timings)) {
		AUTO_FREE struct timing *timing = SLIST_FIRST(&metrics.timings);

		SLIST_REMOVE_HEAD(&metrics.timings, link);
	}
}

void metrics_add(enum metric metric, const char *label, int64_t amount)
{
	const char *const *values = families[metric].values;
	size_t i = 0;

	while (i + 1 < LABEL_VALUES_MAX && values[i + 1] && !text_equal(values[i], label))
		i++;
	metrics.counts[metric][i] += amount;
}

void metrics_count_refusal(int status)
{
	AUTO_FREE char *label = must_format("%d", status);

	metrics_add(METRIC_REFUSED, label, 1);
}

static struct timing *timing_of(const char *method)
{
	struct timing *timing;

	SLIST_FOREACH(timing, &metrics.timings, link)
		if (timing->method == method)
			return timing;
	timing = must_alloc(sizeof(*timing));
	timing->method = method;
	SLIST_INSERT_HEAD(&metrics.timings, timing, link);
	return timing;
}

void metrics_time_call(const char *method, uint64_t duration_ns)
{
	double duration_s = (double)duration_ns / NS_PER_S;
	size_t i = 0;

	if (!method)
		return;
	while (i < ARRAY_SIZE(bounds_s) && duration_s > bounds_s[i])
		i++;

	struct timing *timing = timing_of(method);
	timing->buckets[i]++;
	timing->sum_s += duration_s;
}

void metrics_count_error(const char *method, enum fault_kind kind)
{
	metrics.errors[kind]++;
	if (text_equal(method, "session.create"))
		metrics.failed_creations[kind]++;
}

struct page {
	struct buffer *out;
	const char *name; /* Of the family that is being written. */
	int error;
};

static void begin(struct page *page, const char *name, const char *type, const char *help)
{
	page->name = name;
	if (buffer_printf(page->out, "# HELP deskbox_%s %s\n# TYPE deskbox_%s %s\n", name, help,
			  name, type) < 0)
		page->error = -ENOMEM;
}

/* The format gives what follows the family's name. */
__attribute__((format(printf, 3, 4))) static void sample(struct page *page, double value,
							 const char *format, ...)
{
	char labels[160];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(labels, sizeof(labels), format, arguments);
	va_end(arguments);
	if (buffer_printf(page->out, "deskbox_%s%s %.15g\n", page->name, labels, value) < 0)
		page->error = -ENOMEM;
}

static void gauge(struct page *page, const char *name, double value, const char *help)
{
	begin(page, name, "gauge", help);
	sample(page, value, "%s", "");
}

static void write_manager(struct page *page)
{
	begin(page, "build_info", "gauge", "The version of deskbox.");
	sample(page, 1, "{version=\"%s\"}", DESKBOX_VERSION);
	gauge(page, "start_time_seconds", metrics.started_at, "When the manager started.");
	gauge(page, "ready", admission_is_open(), "Whether it takes new sessions.");
	gauge(page, "draining", drain_is_on(), "Whether it is draining.");
	gauge(page, "sessions_max", (double)registry_config()->max_sessions,
	      "The most sessions that it takes.");
	gauge(page, "connections", (double)budget_held(BUDGET_CONNECTIONS),
	      "Connections that have shown a credential.");
	gauge(page, "client_memory_bytes", (double)budget_held(BUDGET_BYTES),
	      "Held for clients' messages, calls and answers.");
	begin(page, "log_lines_dropped_total", "counter",
	      "Lines of the manager's own that the log had no room for.");
	sample(page, (double)log_dropped(), "%s", "");
}

static double count_sessions(const char *kind, bool is_paused)
{
	double count = 0;

	for (struct session *session = NULL; (session = registry_next(session));)
		count += session->is_paused == is_paused &&
			 text_equal(field_text(session->record, "kind"), kind);
	return count;
}

static void write_sessions(struct page *page)
{
	begin(page, "sessions", "gauge", "The sessions of clients.");
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		sample(page, (double)metrics.counts[METRIC_STARTING][i],
		       "{kind=\"%s\",state=\"starting\"}", kinds[i]);
		sample(page, count_sessions(kinds[i], false), "{kind=\"%s\",state=\"running\"}",
		       kinds[i]);
		sample(page, count_sessions(kinds[i], true), "{kind=\"%s\",state=\"paused\"}",
		       kinds[i]);
	}
	begin(page, "sessions_created_total", "counter", "Sessions that became ready.");
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		sample(page, (double)metrics.counts[METRIC_CREATED_COLD][i],
		       "{kind=\"%s\",start=\"cold\"}", kinds[i]);
		sample(page, (double)metrics.counts[METRIC_CREATED_WARM][i],
		       "{kind=\"%s\",start=\"warm\"}", kinds[i]);
	}
}

/* Pools are summed by kind, since all else that tells them apart is a client's. */
static double sum_pools(const json_t *pools, const char *kind, const char *field)
{
	const json_t *pool;
	double sum = 0;
	size_t i;

	json_array_foreach(json_object_get(pools, "pools"), i, pool)
		if (text_equal(field_text(json_object_get(pool, "like"), "kind"), kind))
			sum += field_number(pool, field);
	return sum;
}

static void write_pools(struct page *page)
{
	static const char *const states[] = { "ready", "warming" };
	AUTO_JSON json_t *pools = pool_describe();

	begin(page, "pool_size", "gauge", "How many sessions are to be kept warm.");
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		sample(page, sum_pools(pools, kinds[i], "size"), "{kind=\"%s\"}", kinds[i]);
	begin(page, "pool_sessions", "gauge", "Warm sessions.");
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		for (size_t j = 0; j < ARRAY_SIZE(states); j++)
			sample(page, sum_pools(pools, kinds[i], states[j]),
			       "{kind=\"%s\",state=\"%s\"}", kinds[i], states[j]);
}

static void write_family(struct page *page, const struct family *family, const int64_t *counts)
{
	begin(page, family->name, "counter", family->help);
	if (!family->label)
		sample(page, (double)counts[0], "%s", "");
	for (size_t i = 0; i < LABEL_VALUES_MAX && family->values[i]; i++)
		sample(page, (double)counts[i], "{%s=\"%s\"}", family->label, family->values[i]);
}

static void write_faults(struct page *page, const char *name, const char *label,
			 const int64_t *counts, const char *help)
{
	begin(page, name, "counter", help);
	for (enum fault_kind kind = 0; kind < FAULT_KIND_COUNT; kind++)
		sample(page, (double)counts[kind], "{%s=\"%s\"}", label, fault_kind_name(kind));
}

static void write_timing(struct page *page, const struct timing *timing)
{
	const size_t last = ARRAY_SIZE(bounds_s);
	double count = 0;

	for (size_t i = 0; i < last; i++) {
		count += (double)timing->buckets[i];
		sample(page, count, "_bucket{method=\"%s\",le=\"%g\"}", timing->method,
		       bounds_s[i]);
	}
	count += (double)timing->buckets[last];
	sample(page, count, "_bucket{method=\"%s\",le=\"+Inf\"}", timing->method);
	sample(page, timing->sum_s, "_sum{method=\"%s\"}", timing->method);
	sample(page, count, "_count{method=\"%s\"}", timing->method);
}

int metrics_format(struct buffer *out)
{
	struct page page = { .out = out };
	const struct timing *timing;

	write_manager(&page);
	write_sessions(&page);
	write_pools(&page);
	for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
		if (families[metric].name)
			write_family(&page, &families[metric], metrics.counts[metric]);
	write_faults(&page, "session_creations_failed_total", "reason", metrics.failed_creations,
		     "Calls of session.create that failed.");
	write_faults(&page, "call_errors_total", "kind", metrics.errors, "Calls that failed.");

	begin(&page, "call_duration_seconds", "histogram",
	      "From a request's being parsed until its answer is ready to send.");
	SLIST_FOREACH(timing, &metrics.timings, link)
		write_timing(&page, timing);
	return page.error;
}
