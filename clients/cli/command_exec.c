#include "clients/cli/invocation.h"
#include "clients/cli/output.h"
#include "common/base64.h"
#include "common/field.h"
#include "common/log.h"
#include "common/own.h"

#define EXIT_CODE_MAX 255

static const struct option_spec options[] = {
	{ "cwd", 0, OPTION_TEXT, "DIR", "The directory to run in." },
	{ "env", 'e', OPTION_LIST, "NAME=VALUE", "Set a variable. Repeatable." },
	{ "user", 'u', OPTION_TEXT, "NAME", "agent (the default) or root." },
	{ "timeout", 0, OPTION_NUMBER, "SECONDS", "When to kill it. Default 120." },
	{ "max-output", 0, OPTION_INTEGER, "BYTES", "How much of each stream to keep." },
	{ "stdin", 'i', OPTION_FLAG, NULL, "Read all of standard input, and pass it on." },
	COMMAND_OPTION_JSON,
	{ 0 },
};

/* Returns 0 or EXIT_USAGE. */
static int fill_params(const struct invocation *invocation, json_t *params)
{
	if (json_array_size(invocation->words) == 1)
		json_object_set(params, "command", json_array_get(invocation->words, 0));
	else
		json_object_set(params, "argv", invocation->words);
	if (!field_is_true(invocation->options, "json"))
		json_object_set_new(params, "encoding", json_string("base64"));

	invocation_pass(invocation, "cwd", params, "cwd");
	invocation_pass(invocation, "user", params, "user");
	invocation_pass(invocation, "timeout", params, "timeout_s");
	invocation_pass(invocation, "max-output", params, "max_output");
	return invocation_pass_pairs(invocation, "env", params, "env");
}

/* Returns 0, EXIT_USAGE or an error. */
static int execute(struct invocation *invocation, struct client_answer *ret)
{
	AUTO_JSON json_t *params = json_object();
	AUTO_BUFFER struct buffer input = { 0 };

	int r = fill_params(invocation, params);
	if (r == 0 && field_is_true(invocation->options, "stdin"))
		r = invocation_read_input(invocation, &input);
	if (r == 0)
		r = invocation_find_session(invocation);
	if (r != 0)
		return r;

	struct client_request request = {
		.session = invocation->session,
		.method = "exec.run",
		.params = take_ptr(&params),
		.data = input.data,
		.size = input.size,
	};
	return client_call(&invocation->client, &request, ret, &invocation->fault);
}

static int print_stream(const json_t *result, const char *name, int fd, struct fault *fault)
{
	const json_t *encoded = json_object_get(result, name);
	AUTO_BUFFER struct buffer bytes = { 0 };

	int r = base64_decode(&bytes, json_string_value(encoded), json_string_length(encoded));
	if (r < 0)
		return fault_errno(fault, r, "Cannot decode the command's %s", name);
	return output_bytes(fd, &bytes, fault);
}

static int print_output(const json_t *result, struct fault *fault)
{
	int r = print_stream(result, "stdout", STDOUT_FILENO, fault);
	if (r == 0)
		r = print_stream(result, "stderr", STDERR_FILENO, fault);
	if (r < 0)
		return r;

	if (field_is_true(result, "truncated"))
		log_line("The output was truncated; raise --max-output, or write it to a file.");
	if (field_is_true(result, "timed_out"))
		log_line(
			"The command timed out and was killed; raise --timeout to give it longer.");
	return 0;
}

/* A code that an exit status cannot hold must not wrap round to success. */
static int exit_status(const json_t *result)
{
	json_int_t code = field_integer(result, "exit_code");

	if (field_is_true(result, "timed_out"))
		return EXIT_TIMEOUT;
	return code >= 0 && code <= EXIT_CODE_MAX ? (int)code : EXIT_FAILURE;
}

static int run(struct invocation *invocation)
{
	AUTO_ANSWER struct client_answer answer = { 0 };

	int r = execute(invocation, &answer);
	if (r != 0)
		return r;

	r = field_is_true(invocation->options, "json")
		    ? output_json(answer.result, &invocation->fault)
		    : print_output(answer.result, &invocation->fault);
	return r < 0 ? r : exit_status(answer.result);
}

const struct command command_exec = {
	.name = "exec",
	.summary = "Run a command in a session, and pass on its output and exit code.",
	.usage = "[ID] -- COMMAND [ARGUMENT...]",
	.details =
		"A single word is a command line for bash. The output comes when the command has\n"
		"ended. After a timeout the exit status is 124.\n",
	.example = "deskbox exec -- uname -a\n"
		   "deskbox exec 3f2a -i -- 'sort | uniq -c' <words.txt\n",
	.options = options,
	.takes_session = true,
	.takes_program = true,
	.words_min = 1,
	.words_max = COMMAND_WORDS_ANY,
	.run = run,
};
