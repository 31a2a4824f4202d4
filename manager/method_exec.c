#include <limits.h>
#include <string.h>

#include "common/base64.h"
#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "manager/follower.h"

/* Linux takes no longer argument. */
#define ARGUMENT_MAX (128 * KIB - 1)

#define OUTPUT_MAX (16 * MIB)
#define DAY_S 86400
#define TERMINAL_SIDE_MAX 10000
#define SIGNAL_MAX 64

/* clang-format off */
#define COMMAND_PARAMS \
	{ "command", PARAM_TEXT, "A command line for `bash -c`. Give this or `argv`.", \
	  .max = ARGUMENT_MAX }, \
	{ "argv", PARAM_LIST, "A program and its arguments, with no shell.", .min = 1, \
	  .max = 16384, .inner = PARAM_OF(.type = PARAM_TEXT, .max = ARGUMENT_MAX) }, \
	{ "cwd", PARAM_TEXT, "The working directory. Without it, the user's home.", .min = 1, \
	  .max = PATH_MAX - 1 }, \
	METHOD_ENV_PARAM("Variables, on top of the session's."), \
	{ "user", PARAM_TEXT, "Whom it runs as.", .fallback = "\"agent\"", \
	  .choices = PARAM_CHOICES("agent", "root") }, \
	{ "shell", PARAM_TEXT, "A [named shell](commands.md#named-shells), which keeps its " \
	  "directory, variables and functions between calls.", .min = 1, .max = 128 }, \
	{ "stdin", PARAM_TEXT, "All of standard input, as text.", .may_hold_nul = true }, \
	{ "data", PARAM_BYTES, .doc = "The same as bytes, in place of `stdin`." }, \
	{ "merge", PARAM_BOOLEAN, "Send standard error to standard output.", .fallback = "false" }

#define ENCODING_PARAM(text) \
	{ "encoding", PARAM_TEXT, text, .fallback = "\"text\"", \
	  .choices = PARAM_CHOICES("text", "base64") }

#define PROCESS_PARAM \
	{ "process", PARAM_INTEGER, "The process's number in this session, which is not its pid.", \
	  .required = true, .min = 1, .max = 1e15 }

#define TIMED_OUT_RESULT \
	{ "timed_out", PARAM_BOOLEAN, "Whether its `timeout_s` killed it.", .required = true }

#define RUN_RESULTS \
	{ "exit_code", PARAM_INTEGER, "128+N for signal N.", .required = true, .max = 255 }, \
	TIMED_OUT_RESULT

#define STATE_RESULTS \
	{ "running", PARAM_BOOLEAN, "False once it has ended.", .required = true }, \
	{ "exit_code", PARAM_INTEGER, "Once it has ended. 128+N for signal N.", .max = 255 }, \
	TIMED_OUT_RESULT

#define TRUNCATED_RESULT \
	{ "truncated", PARAM_BOOLEAN, "Whether output was dropped.", .required = true }

#define OUTPUT_RESULTS \
	TRUNCATED_RESULT, \
	{ "stdout", PARAM_TEXT, "Standard output.", .required = true, .may_hold_nul = true }, \
	{ "stderr", PARAM_TEXT, "Standard error.", .required = true, .may_hold_nul = true }

/* From the guest, the tail is standard output and then standard error. */
#define TAIL_RESULTS \
	TRUNCATED_RESULT, { "stdout_size", PARAM_INTEGER, .required = true, .max = MESSAGE_MAX }

#define PTY_RESULT { "pty", PARAM_BOOLEAN, "Whether it has a terminal.", .required = true }
/* clang-format on */

static const struct param run_params[] = {
	COMMAND_PARAMS,
	{ "timeout_s", PARAM_NUMBER, "After this, all that it started is killed.",
	  .fallback = "120", .min = 0.001, .max = DAY_S },
	{ "max_output", PARAM_INTEGER, "Bytes kept of each stream.", .fallback = "4194304",
	  .max = OUTPUT_MAX },
	ENCODING_PARAM("Of the output. In `text`, what is not UTF-8 becomes U+FFFD."),
	{ 0 },
};

static const struct param run_results[] = {
	RUN_RESULTS,
	{ "out_of_memory", PARAM_BOOLEAN,
	  "It failed, and meanwhile a process was killed at the session's `memory_mb`.",
	  .required = true },
	OUTPUT_RESULTS,
	METHOD_BLOCKED_PARAM,
	{ 0 },
};

static const struct param run_worker_results[] = { RUN_RESULTS, TAIL_RESULTS, { 0 } };

static const struct param start_params[] = {
	COMMAND_PARAMS,
	{ "pty", PARAM_LIST, "Give it a terminal of `[cols, rows]`.", .min = 2, .max = 2,
	  .inner = PARAM_OF(.type = PARAM_INTEGER, .min = 1, .max = TERMINAL_SIDE_MAX) },
	{ "timeout_s", PARAM_NUMBER, "After this, all that it started is killed.", .min = 0.001,
	  .max = 365 * DAY_S },
	{ "max_output", PARAM_INTEGER, "Bytes of each stream that `exec.wait` returns.",
	  .fallback = "4194304", .max = OUTPUT_MAX },
	ENCODING_PARAM("Of the output that `exec.wait` returns."),
	{ 0 },
};

static const struct param process_only[] = { PROCESS_PARAM, { 0 } };

static const struct param attach_results[] = {
	PROCESS_PARAM,
	PTY_RESULT,
	{ "dropped", PARAM_INTEGER, "Bytes of output that are too old to be replayed.",
	  .required = true },
	{ 0 },
};

static const struct param write_params[] = {
	PROCESS_PARAM,
	{ "data", PARAM_BYTES, .doc = "The bytes." },
	{ "eof", PARAM_BOOLEAN, "Then close its standard input. A terminal gets Ctrl-D instead.",
	  .fallback = "false" },
	{ 0 },
};

static const struct param signal_params[] = {
	PROCESS_PARAM,
	{ "signal", PARAM_ANY, "A name such as `INT` or `SIGINT`, or a number.",
	  .fallback = "\"TERM\"", .kinds = PARAM_CHOICES("string", "integer") },
	{ 0 },
};

static const struct param resize_params[] = {
	PROCESS_PARAM,
	{ "cols", PARAM_INTEGER, "The width.", .required = true, .min = 1,
	  .max = TERMINAL_SIDE_MAX },
	{ "rows", PARAM_INTEGER, "The height.", .required = true, .min = 1,
	  .max = TERMINAL_SIDE_MAX },
	{ 0 },
};

static const struct param wait_params[] = {
	PROCESS_PARAM,
	{ "timeout_s", PARAM_NUMBER, "After this it answers anyway, and the process runs on.",
	  .fallback = "120", .max = DAY_S },
	{ 0 },
};

static const struct param wait_results[] = { STATE_RESULTS, OUTPUT_RESULTS, { 0 } };

static const struct param wait_worker_results[] = {
	STATE_RESULTS,
	TAIL_RESULTS,
	ENCODING_PARAM(NULL),
	{ 0 },
};

static const struct param listed_process[] = {
	PROCESS_PARAM,
	{ "command", PARAM_TEXT, "The start of its command line.", .required = true },
	PTY_RESULT,
	{ "started_at", PARAM_NUMBER, "When it started.", .required = true },
	STATE_RESULTS,
	{ 0 },
};

static const struct param list_results[] = {
	{ "processes", PARAM_LIST, "Oldest first.", .required = true,
	  .inner = PARAM_OF(.type = PARAM_OBJECT, .inner = listed_process) },
	{ 0 },
};

static int move_stdin_to_tail(struct call *call, struct fault *fault)
{
	const json_t *text = json_object_get(call->params, "stdin");

	if (!text)
		return 0;
	if (call->request.has_data)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "Give \"stdin\" or \"data\", not both.");
	if (buffer_append(&call->request.data, json_string_value(text), json_string_length(text)) <
	    0)
		return fault_errno(fault, -ENOMEM, "Cannot pass on \"stdin\"");
	json_object_del(call->params, "stdin");
	json_object_del(call->request.params, "stdin");
	return 0;
}

static int check_command(struct call *call, struct fault *fault)
{
	if (field_exists(call->params, "command") == field_exists(call->params, "argv"))
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "Give exactly one of \"command\" and \"argv\".");
	return method_check_env(call->params, fault) ?: move_stdin_to_tail(call, fault);
}

static int allow_for_timeout(struct call *call, struct fault *fault)
{
	(void)fault;
	call->work_ms = (uint64_t)(field_number(call->params, "timeout_s") * 1000);
	return 0;
}

static int wait_prepare(struct call *call, struct fault *fault)
{
	static json_int_t last_number;

	json_object_set_new(call->params, "wait", json_integer(++last_number));
	return allow_for_timeout(call, fault);
}

static void wait_abandon(struct call *call)
{
	const struct peer_request request = {
		.method = "wait.abandon",
		.params = json_pack("{sI}", "wait", field_integer(call->params, "wait")),
	};
	struct fault ignored;

	(void)session_ask(call->session, WORKER_GUEST, &request, &ignored);
}

static int run_prepare(struct call *call, struct fault *fault)
{
	return allow_for_timeout(call, fault) ?: check_command(call, fault);
}

static int start_prepare(struct call *call, struct fault *fault)
{
	if (field_exists(call->params, "stdin") || call->request.has_data)
		json_object_set_new(call->params, "eof", json_true());
	return check_command(call, fault);
}

static int attach_prepare(struct call *call, struct fault *fault)
{
	return client_check_notifiable(call->client, call->method->name, fault);
}

/* It is the process that decides when to read. */
static int write_prepare(struct call *call, struct fault *fault)
{
	(void)fault;
	call->work_ms = DAY_S * UINT64_C(1000);
	return 0;
}

static bool names_signal(const json_t *value, int number)
{
	const char *name = json_string_value(value);
	const char *known = sigabbrev_np(number);

	if (!name)
		return json_number_value(value) == number;
	if (strncasecmp(name, "SIG", strlen("SIG")) == 0)
		name += strlen("SIG");
	return known && strcasecmp(name, known) == 0;
}

static int signal_prepare(struct call *call, struct fault *fault)
{
	for (int number = 1; number <= SIGNAL_MAX; number++) {
		if (names_signal(json_object_get(call->params, "signal"), number)) {
			json_object_set_new(call->params, "signal", json_integer(number));
			return 0;
		}
	}
	return fault_set(
		fault, FAULT_INVALID_PARAMS,
		"\"signal\" must be a name such as INT, TERM or KILL, or a number from 1 to %d.",
		SIGNAL_MAX);
}

static json_t *encode_output(bool as_text, const uint8_t *data, size_t size)
{
	AUTO_BUFFER struct buffer encoded = { 0 };

	if (as_text)
		return text_to_json(data, size);
	if (base64_encode(&encoded, data, size) < 0)
		return NULL;
	return json_stringn_nocheck((const char *)encoded.data, encoded.size);
}

/* Turns the tail into `stdout` and `stderr`, of at most max bytes each. */
static int split_output(json_t *result, const uint8_t *tail, size_t size, size_t max, bool as_text,
			struct fault *fault)
{
	size_t split = (size_t)field_integer(result, "stdout_size");

	if (split > size || split > max || size - split > max)
		return fault_set(
			fault, FAULT_INTERNAL,
			"The session gave a malformed answer: the output's size is wrong.");

	json_object_del(result, "stdout_size");
	if (json_object_set_new(result, "stdout", encode_output(as_text, tail, split)) < 0 ||
	    json_object_set_new(result, "stderr",
				encode_output(as_text, tail + split, size - split)) < 0)
		return fault_errno(fault, -ENOMEM, "Cannot pass on the output");
	return 0;
}

static int run_finish(const struct call *call, json_t *result, const uint8_t *tail, size_t size,
		      struct fault *fault)
{
	return split_output(result, tail, size, (size_t)field_integer(call->params, "max_output"),
			    text_equal(field_text(call->params, "encoding"), "text"), fault);
}

static int wait_finish(const struct call *call, json_t *result, const uint8_t *tail, size_t size,
		       struct fault *fault)
{
	bool as_text = text_equal(field_text(result, "encoding"), "text");

	(void)call;
	json_object_del(result, "encoding");
	return split_output(result, tail, size, OUTPUT_MAX, as_text, fault);
}

#define ON_GUEST .ticket_roles = ROLE_AGENT, .scope = SCOPE_SESSION, .worker = WORKER_GUEST

const struct method methods_exec[] = {
	{
		.name = "exec.run",
		.doc = "Run a command, and answer when it exits. A timeout is a result, not an "
		       "error.",
		ON_GUEST,
		.tells_blocked = true,
		.runs_command = true,
		.params = run_params,
		.results = run_results,
		.prepare = run_prepare,
		.worker_results = run_worker_results,
		.finish = run_finish,
	},
	{
		.name = "exec.start",
		.doc = "Start a [long-running process](commands.md#long-running-processes). On a "
		       "WebSocket, the notifications `exec.output` and `exec.exit` follow.",
		ON_GUEST,
		.runs_command = true,
		.params = start_params,
		.results = process_only,
		.prepare = start_prepare,
		.run = follower_start,
	},
	{
		.name = "exec.attach",
		.doc = "Have a process's recent output replayed on this WebSocket, and follow it.",
		ON_GUEST,
		.params = process_only,
		.results = attach_results,
		.prepare = attach_prepare,
		.run = follower_start,
	},
	{
		.name = "exec.detach",
		.doc = "Stop a process's notifications on this WebSocket. The process runs on.",
		ON_GUEST,
		.params = process_only,
		.while_paused = true,
		.run = follower_detach,
	},
	{
		.name = "exec.write",
		.doc = "Write to a process's standard input. It answers once the process has at "
		       "most "
		       "1 MiB left to read.",
		ON_GUEST,
		.params = write_params,
		.prepare = write_prepare,
	},
	{
		.name = "exec.signal",
		.doc = "Signal a process and its process group. `KILL` ends all that it started.",
		ON_GUEST,
		.params = signal_params,
		.prepare = signal_prepare,
	},
	{
		.name = "exec.resize",
		.doc = "Change the size of a process's terminal.",
		ON_GUEST,
		.params = resize_params,
	},
	{
		.name = "exec.wait",
		.doc = "Wait for a process to end, and get its recent output.",
		ON_GUEST,
		.params = wait_params,
		.results = wait_results,
		.prepare = wait_prepare,
		.abandon = wait_abandon,
		.worker_results = wait_worker_results,
		.finish = wait_finish,
	},
	{
		.name = "exec.list",
		.doc = "List the processes of `exec.start`: those that run, and the latest to end.",
		ON_GUEST,
		.results = list_results,
	},
	{ 0 },
};
