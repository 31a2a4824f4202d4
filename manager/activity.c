#include "manager/activity.h"

#include <string.h>
#include <sys/param.h>

#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "manager/control.h"

/* A command that has ended by then raises only `ended`. */
#define STARTED_DELAY_MS 100

/* For keys, refs and tabs. With one long text, they keep an event within JOURNAL_EVENT_SIZE_MAX. */
#define SHORT_TEXT_MAX 128

/* A command that runs. */
struct activity {
	struct session *session; /* Held. */
	json_t *fields;		 /* Those that both of its events have. */
	double began_at;
	struct timer *delay;
};

static bool is_continuation(char byte)
{
	return (byte & 0xc0) == 0x80;
}

/* text is UTF-8, and is cut between characters. */
static void set_text(json_t *event, const char *name, const char *text, size_t size, size_t max)
{
	if (size > max) {
		for (size = max; size > 0 && is_continuation(text[size]);)
			size--;
		json_object_set_new(event, "cut", json_true());
	}
	json_object_set_new(event, name, json_stringn(text, size));
}

static void copy_short_text(json_t *event, const char *name, const json_t *value)
{
	if (json_is_string(value))
		set_text(event, name, json_string_value(value), json_string_length(value),
			 SHORT_TEXT_MAX);
}

/* Without the user name and password that it may hold. */
static void set_url(json_t *event, const char *url)
{
	const char *slashes = strstr(url, "//");
	const char *host = slashes && slashes == strpbrk(url, "/?#") ? slashes + 2 : url;
	const char *at = memrchr(host, '@', strcspn(host, "/?#"));
	AUTO_FREE char *bare = must_format("%.*s%.*s", (int)MIN(host - url, ACTIVITY_TEXT_MAX + 1),
					   url, ACTIVITY_TEXT_MAX + 1, at ? at + 1 : host);

	set_text(event, "url", bare, strlen(bare), ACTIVITY_TEXT_MAX);
}

static void set_length(json_t *event, const json_t *text)
{
	const char *bytes = json_string_value(text);
	size_t size = json_string_length(text);
	json_int_t length = 0;

	for (size_t i = 0; i < size; i++)
		length += !is_continuation(bytes[i]);
	if (bytes)
		json_object_set_new(event, "length", json_integer(length));
}

/* A new reference, or NULL. */
static json_t *find_point(const json_t *params, const json_t *result)
{
	const json_t *path = json_object_get(params, "path");
	const json_t *source = field_exists(params, "x") ? params : result;

	if (path)
		return json_incref(json_array_get(path, json_array_size(path) - 1));
	if (field_exists(source, "x"))
		return json_pack("[II]", field_integer(source, "x"), field_integer(source, "y"));
	return json_incref(json_object_get(result, "point"));
}

/* Only what is named here gets out: never what is typed, filled in or evaluated. */
static json_t *describe_action(const struct call *call, const json_t *result)
{
	static const char *const plain[] = { "button",	"count",  "dx",	    "dy",
					     "unit",	"width",  "height", "back",
					     "forward", "reload", "stop",   "accept" };
	static const char *const texts[] = { "keys", "modifiers", "ref", "tab" };
	const json_t *params = call->params;
	json_t *event = json_pack("{ss so* sO*}", "method", call->method->name, "point",
				  find_point(params, result), "from",
				  json_array_get(json_object_get(params, "path"), 0));

	for (size_t i = 0; i < ARRAY_SIZE(plain); i++)
		json_object_set(event, plain[i], json_object_get(params, plain[i]));
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		copy_short_text(event, texts[i], json_object_get(params, texts[i]));
	copy_short_text(event, "keys", json_object_get(params, "key"));
	set_length(event, json_object_get(params, "text") ?: json_object_get(params, "value"));
	if (field_text(params, "url"))
		set_url(event, field_text(params, "url"));
	return event;
}

/* Enough of argv to fill the limit, with quotes around the words that a shell would split. */
static char *join_words(const json_t *argv)
{
	char *line = must_strdup("");

	for (size_t i = 0; i < json_array_size(argv) && strlen(line) <= ACTIVITY_TEXT_MAX; i++) {
		const char *word = json_string_value(json_array_get(argv, i));
		bool is_plain = *word && !strpbrk(word, " \t\n\"'\\$`;&|<>()*?");
		const char *quote = is_plain ? "" : strchr(word, '\'') ? "\"" : "'";
		AUTO_FREE char *start = line;

		line = must_format("%s%s%s%.*s%s", start, i > 0 ? " " : "", quote,
				   ACTIVITY_TEXT_MAX + 1, word, quote);
	}
	return line;
}

static void raise_started(void *context)
{
	const struct activity *activity = context;
	json_t *event = json_pack("{ss sf}", "state", "started", "time", activity->began_at);

	json_object_update(event, activity->fields);
	session_raise_soon(activity->session, "exec", event);
}

static struct activity *command_new(const struct call *call)
{
	/* Taken from the clock, so that the next manager repeats none. */
	static json_int_t last_run;
	struct activity *activity = must_alloc(sizeof(*activity));
	AUTO_FREE char *joined = join_words(json_object_get(call->params, "argv"));
	const char *command = field_text(call->params, "command") ?: joined;

	activity->session = session_hold(call->session);
	activity->began_at = loop_wall_time();
	last_run = MAX(last_run + 1, (json_int_t)(activity->began_at * 1000));
	activity->fields = json_pack("{sI}", "run", last_run);
	set_text(activity->fields, "command", command, strlen(command), ACTIVITY_TEXT_MAX);
	activity->delay = timer_new(raise_started, activity);
	timer_start(activity->delay, STARTED_DELAY_MS);
	return activity;
}

static void command_end(struct activity *activity, const json_t *result, const struct fault *fault)
{
	double duration_ms = MAX(loop_wall_time() - activity->began_at, 0) * 1000;
	json_t *event = json_pack("{ss sI}", "state", "ended", "duration_ms",
				  (json_int_t)(duration_ms + 0.5));

	json_object_update_new(event, activity->fields);
	json_object_update_new(
		event, fault ? json_pack("{ss}", "error", fault_kind_name(fault->kind))
			     : json_pack("{sI sb}", "exit_code", field_integer(result, "exit_code"),
					 "timed_out", field_is_true(result, "timed_out")));
	if (field_is_true(result, "out_of_memory"))
		json_object_set_new(event, "out_of_memory", json_true());
	session_raise_soon(activity->session, "exec", event);
	timer_free(activity->delay);
	session_release(activity->session);
	free(activity);
}

static void on_process_ended(struct peer_answer *answer, void *activity)
{
	command_end(activity, answer->result, answer->fault);
}

static void await_process(struct activity *activity, json_int_t process)
{
	struct fault fault;
	const struct peer_request request = {
		.method = "process.await",
		.params = json_pack("{sI}", "process", process),
		.on_answer = on_process_ended,
		.context = activity,
	};

	json_object_set_new(activity->fields, "process", json_integer(process));
	if (session_ask(activity->session, WORKER_GUEST, &request, &fault) < 0)
		command_end(activity, NULL, &fault);
}

void activity_begin(struct call *call)
{
	if (call->method->runs_command)
		call->activity = command_new(call);
	call->raises_action = method_gives_input(call->method) && !control_is_callers(call);
}

void activity_end(struct call *call, const json_t *result, const struct fault *fault)
{
	struct activity *activity = take_ptr(&call->activity);

	if (activity && field_exists(result, "process"))
		await_process(activity, field_integer(result, "process"));
	else if (activity)
		command_end(activity, result, fault);

	if (call->raises_action) {
		json_t *event = describe_action(call, result);

		if (fault)
			json_object_set_new(event, "error",
					    json_string(fault_kind_name(fault->kind)));
		session_raise_soon(call->session, "action", event);
	}
	call->raises_action = false;
}
