#include <limits.h>

#include "common/base64.h"
#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "manager/call.h"

/* Linux takes no longer argument. */
#define ARGUMENT_MAX (128 * KIB - 1)

static const struct param run_params[] = {
	{ "command", PARAM_TEXT, "A command line for `bash -c`. Give this or `argv`.",
	  .max = ARGUMENT_MAX },
	{ "argv", PARAM_LIST, "A program and its arguments, with no shell.", .min = 1, .max = 16384,
	  .inner = PARAM_OF(.type = PARAM_TEXT, .max = ARGUMENT_MAX) },
	{ "cwd", PARAM_TEXT, "The working directory. Without it, the user's home.", .min = 1,
	  .max = PATH_MAX - 1 },
	METHOD_ENV_PARAM("Variables, on top of the session's."),
	{ "user", PARAM_TEXT, "Whom it runs as.", .fallback = "\"agent\"",
	  .choices = PARAM_CHOICES("agent", "root") },
	{ "stdin", PARAM_TEXT, "Standard input, as text.", .may_hold_nul = true },
	{ "data", PARAM_BYTES, .doc = "Standard input, as bytes, in place of `stdin`." },
	{ "timeout_s", PARAM_NUMBER, "After this, all that it started is killed.",
	  .fallback = "120", .min = 0.001, .max = 86400 },
	{ "max_output", PARAM_INTEGER, "Bytes kept of each stream.", .fallback = "4194304",
	  .max = 16 * MIB },
	{ "merge", PARAM_BOOLEAN, "Send standard error to standard output.", .fallback = "false" },
	{ "encoding", PARAM_TEXT, "Of the output. In `text`, what is not UTF-8 becomes U+FFFD.",
	  .fallback = "\"text\"", .choices = PARAM_CHOICES("text", "base64") },
	{ 0 },
};

#define OUTCOME_RESULTS                                                                          \
	{ "exit_code", PARAM_INTEGER, "128+N for signal N.", .required = true, .max = 255 },     \
		{ "timed_out", PARAM_BOOLEAN, "Whether `timeout_s` passed.", .required = true }, \
	{                                                                                        \
		"truncated", PARAM_BOOLEAN, "Whether output was dropped.", .required = true      \
	}

static const struct param run_results[] = {
	OUTCOME_RESULTS,
	{ "stdout", PARAM_TEXT, "Standard output.", .required = true },
	{ "stderr", PARAM_TEXT, "Standard error.", .required = true },
	{ 0 },
};

static const struct param run_worker_results[] = {
	OUTCOME_RESULTS,
	{ "stdout_size", PARAM_INTEGER, "Where the tail divides.", .required = true,
	  .max = MESSAGE_MAX },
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

static int run_prepare(struct call *call, struct fault *fault)
{
	if (field_exists(call->params, "command") == field_exists(call->params, "argv"))
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "Give exactly one of \"command\" and \"argv\".");
	call->work_ms = (uint64_t)(field_number(call->params, "timeout_s") * 1000);
	return method_check_env(call->params, fault) ?: move_stdin_to_tail(call, fault);
}

static json_t *encode_output(const struct call *call, const uint8_t *data, size_t size)
{
	AUTO_BUFFER struct buffer encoded = { 0 };

	if (text_equal(field_text(call->params, "encoding"), "text"))
		return text_to_json(data, size);
	if (base64_encode(&encoded, data, size) < 0)
		return NULL;
	return json_stringn_nocheck((const char *)encoded.data, encoded.size);
}

static int run_finish(const struct call *call, json_t *result, const uint8_t *tail, size_t size,
		      struct fault *fault)
{
	size_t max = (size_t)field_integer(call->params, "max_output");
	size_t split = (size_t)field_integer(result, "stdout_size");

	if (split > size || split > max || size - split > max)
		return fault_set(
			fault, FAULT_INTERNAL,
			"The session gave a malformed answer: the output's size is wrong.");

	json_object_del(result, "stdout_size");
	if (json_object_set_new(result, "stdout", encode_output(call, tail, split)) < 0 ||
	    json_object_set_new(result, "stderr", encode_output(call, tail + split, size - split)) <
		    0)
		return fault_errno(fault, -ENOMEM, "Cannot pass on the output");
	return 0;
}

const struct method methods_exec[] = {
	{
		.name = "exec.run",
		.doc = "Run a command, and answer when it exits. A timeout is a result, not an "
		       "error.",
		.ticket_roles = ROLE_AGENT,
		.scope = SCOPE_SESSION,
		.params = run_params,
		.results = run_results,
		.prepare = run_prepare,
		.worker = WORKER_GUEST,
		.worker_results = run_worker_results,
		.finish = run_finish,
	},
	{ 0 },
};
