#include "manager/collector.h"

#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "manager/method.h"

/* Each event, or answer without one, uses up so much time. A burst may borrow from the past. */
#define EVENT_COST_MS 100
#define BURST_MS 3200
#define BATCH_MAX 16

#define RETRY_MS 100

struct collector {
	struct session *session;
	enum worker worker;
	struct timer *timer;
	uint64_t paid_until_ms;
};

#define PROCESS_PARAM(...)                                                                     \
	{                                                                                      \
		"process", PARAM_TEXT, .required = true, .choices = PARAM_CHOICES(__VA_ARGS__) \
	}
#define EXIT_CODE_PARAM                                                  \
	{                                                                \
		"exit_code", PARAM_INTEGER, .required = true, .max = 255 \
	}
#define FIELDS(...) ((const struct param[]){ __VA_ARGS__, { 0 } })

static const struct {
	enum worker worker;
	const char *type;
	const struct param *fields;
} allowed[] = {
	{ WORKER_GUEST, "crashed",
	  FIELDS(PROCESS_PARAM("xvfb", "window_manager", "page_worker"), EXIT_CODE_PARAM) },
	{ WORKER_GUEST, "restarted",
	  FIELDS(PROCESS_PARAM("xvfb", "window_manager", "page_worker")) },
	{ WORKER_PAGE, "crashed",
	  FIELDS(PROCESS_PARAM("browser", "renderer"), { "exit_code", PARAM_INTEGER, .max = 255 },
		 { "tab", PARAM_TEXT, .max = 32 }) },
	{ WORKER_PAGE, "dialog",
	  FIELDS({ "tab", PARAM_TEXT, .required = true, .max = 32 },
		 { "kind", PARAM_TEXT, .required = true,
		   .choices = PARAM_CHOICES("alert", "confirm", "prompt", "beforeunload") },
		 { "message", PARAM_TEXT, .required = true, .max = 2 * KIB }) },
	{ WORKER_PAGE, "restarted", FIELDS(PROCESS_PARAM("browser")) },
	{ WORKER_PAGE, "download", method_download_event },
};

static const struct param *find_fields(enum worker worker, const char *type)
{
	for (size_t i = 0; i < ARRAY_SIZE(allowed); i++)
		if (allowed[i].worker == worker && text_equal(allowed[i].type, type))
			return allowed[i].fields;
	return NULL;
}

/* What does not fit is dropped in silence, or a session could fill the operator's log. */
static void pass_on(const struct collector *collector, const json_t *report)
{
	const char *type = field_text(report, "type");
	const struct param *declared = find_fields(collector->worker, type);
	json_t *given = json_object_get(report, "fields");
	double time = field_number(report, "time");
	struct fault fault;
	json_t *fields;

	if (!declared || !json_is_object(given) ||
	    param_check(declared, given, &fields, &fault) < 0)
		return;
	if (time > 0 && time <= loop_wall_time())
		json_object_set_new(fields, "time", json_real(time));
	session_raise(collector->session, type, fields);
}

static void on_batch(struct peer_answer *answer, void *context)
{
	struct collector *collector = context;
	const json_t *reports = json_object_get(answer->result, "events");
	uint64_t now_ms = loop_now_ms();
	size_t count = 0;

	if (answer->fault) {
		timer_start(collector->timer, RETRY_MS);
		return;
	}
	while (count < json_array_size(reports) && count < BATCH_MAX)
		pass_on(collector, json_array_get(reports, count++));

	if (collector->paid_until_ms + BURST_MS < now_ms)
		collector->paid_until_ms = now_ms - BURST_MS;
	collector->paid_until_ms += (count ?: 1) * EVENT_COST_MS;
	timer_start(collector->timer,
		    collector->paid_until_ms > now_ms ? collector->paid_until_ms - now_ms : 0);
}

static void ask(void *context)
{
	struct collector *collector = context;
	struct fault fault;
	const struct peer_request request = {
		.method = "events.take",
		.params = json_pack("{si}", "max", BATCH_MAX),
		.on_answer = on_batch,
		.context = collector,
	};

	if (session_ask(collector->session, collector->worker, &request, &fault) < 0)
		timer_start(collector->timer, RETRY_MS);
}

/* The session has hung up on its workers by now, so no answer is to come. */
static void on_session_ended(void *context)
{
	AUTO_FREE struct collector *collector = context;

	timer_free(collector->timer);
}

static void collect_from(struct session *session, enum worker worker)
{
	struct collector *collector = must_alloc(sizeof(*collector));

	collector->session = session;
	collector->worker = worker;
	collector->timer = timer_new(ask, collector);
	timer_start(collector->timer, 0);
	session_await_end(session, on_session_ended, collector);
}

void collector_start(struct session *session)
{
	struct fault fault;

	if (session_check_screen(session, &fault) < 0)
		return;
	collect_from(session, WORKER_GUEST);
	collect_from(session, WORKER_PAGE);
}
