/* exec, shell and run: the commands that start a process. */
#include "clients/cli/console.h"
#include "clients/cli/creation.h"
#include "clients/cli/output.h"
#include "clients/cli/tether.h"
#include "common/field.h"
#include "common/log.h"
#include "common/own.h"

/* clang-format off */
#define PLACE_OPTIONS \
	{ "cwd", 0, OPTION_TEXT, "DIR", "The directory to run in." }, \
	{ "user", 'u', OPTION_TEXT, "NAME", "agent (the default) or root." }

#define PROGRAM_OPTIONS \
	{ "stdin", 'i', OPTION_FLAG, NULL, "Pass on standard input." }, \
	{ "tty", 't', OPTION_FLAG, NULL, "Give it a terminal. Implies -i." }, \
	{ "timeout", 0, OPTION_NUMBER, "SECONDS", "When to kill it." }

#define ENV_OPTION { "env", 'e', OPTION_LIST, "NAME=VALUE", "Set a variable. Repeatable." }
/* clang-format on */

static bool has_flag(const struct invocation *invocation, const char *name)
{
	return field_is_true(invocation->options, name);
}

/* Returns 0 or EXIT_USAGE. */
static int fill_params(const struct invocation *invocation, json_t *params)
{
	if (json_array_size(invocation->words) == 1)
		json_object_set(params, "command", json_array_get(invocation->words, 0));
	else
		json_object_set(params, "argv", invocation->words);

	invocation_pass(invocation, "cwd", params, "cwd");
	invocation_pass(invocation, "user", params, "user");
	invocation_pass(invocation, "shell", params, "shell");
	invocation_pass(invocation, "timeout", params, "timeout_s");
	invocation_pass(invocation, "max-output", params, "max_output");
	return invocation_pass_pairs(invocation, "env", params, "env");
}

static void ask_for_terminal(json_t *params)
{
	int columns, rows;

	console_size(&columns, &rows);
	json_object_set_new(params, "pty", json_pack("[ii]", columns, rows));
}

static int run_streamed(struct invocation *invocation, json_t *params, bool is_impatient)
{
	const struct tether_options options = {
		.method = "exec.start",
		.params = json_incref(params),
		.passes_input = has_flag(invocation, "stdin") || has_flag(invocation, "tty"),
		.is_impatient = is_impatient,
	};

	if (has_flag(invocation, "tty"))
		ask_for_terminal(params);
	if (!options.passes_input)
		json_object_set_new(params, "stdin", json_string(""));
	return tether_run(invocation, &options);
}

/* One call, with all of standard input if that is wanted. */
static int call_once(struct invocation *invocation, const char *method, json_t *params,
		     struct client_answer *ret)
{
	AUTO_BUFFER struct buffer input = { 0 };

	int r = has_flag(invocation, "stdin") ? invocation_read_input(invocation, &input) : 0;
	if (r < 0)
		return r;
	if (has_flag(invocation, "stdin") && input.size == 0)
		json_object_set_new(params, "stdin", json_string(""));

	const struct client_request request = {
		.session = invocation->session,
		.method = method,
		.params = json_incref(params),
		.data = input.data,
		.size = input.size,
	};
	return client_call(&invocation->client, &request, ret, &invocation->fault);
}

static int run_detached(struct invocation *invocation, json_t *params)
{
	AUTO_ANSWER struct client_answer answer = { 0 };

	if (has_flag(invocation, "tty"))
		ask_for_terminal(params);

	int r = call_once(invocation, "exec.start", params, &answer);
	if (r < 0)
		return r;
	return output_json(has_flag(invocation, "json") ? answer.result
							: json_object_get(answer.result, "process"),
			   &invocation->fault);
}

static int run_for_json(struct invocation *invocation, json_t *params)
{
	AUTO_ANSWER struct client_answer answer = { 0 };

	int r = call_once(invocation, "exec.run", params, &answer);
	if (r == 0)
		r = output_json(answer.result, &invocation->fault);
	return r < 0 ? r : tether_exit_status(answer.result);
}

static int run_exec(struct invocation *invocation)
{
	AUTO_JSON json_t *params = json_object();
	bool detaches = has_flag(invocation, "detach");
	bool collects = has_flag(invocation, "json") && !detaches;

	if (collects && has_flag(invocation, "tty"))
		return invocation_refuse("Give --json or --tty, not both.");
	if (!collects && !detaches && field_exists(invocation->options, "max-output"))
		return invocation_refuse(
			"--max-output goes with --json: streamed output has no limit.");

	int r = fill_params(invocation, params) ?: invocation_find_session(invocation);
	if (r != 0)
		return r;
	if (detaches)
		return run_detached(invocation, params);
	return collects ? run_for_json(invocation, params)
			: run_streamed(invocation, params, false);
}

static const struct option_spec exec_options[] = {
	PLACE_OPTIONS,
	ENV_OPTION,
	PROGRAM_OPTIONS,
	{ "shell", 0, OPTION_TEXT, "NAME", "Keep the directory and variables under this name." },
	{ "detach", 'd', OPTION_FLAG, NULL, "Leave it running, and print its number." },
	{ "json", 0, OPTION_FLAG, NULL, "Wait for it, by default 120 s, and print JSON." },
	{ "max-output", 0, OPTION_INTEGER, "BYTES", "How much of each stream --json keeps." },
	{ 0 },
};

const struct command command_exec = {
	.name = "exec",
	.summary = "Run a command in a session, and pass on its output and exit code.",
	.usage = "[ID] -- COMMAND [ARGUMENT...]",
	.details = "A single word is a command line for bash. Ctrl-C reaches the command, and "
		   "Ctrl-\\\n"
		   "kills it. After a timeout the exit status is 124.\n",
	.example = "deskbox exec -- uname -a\n"
		   "deskbox exec 3f2a -i -- 'sort | uniq -c' <words.txt\n"
		   "deskbox exec -d -- python3 -m http.server\n",
	.options = exec_options,
	.takes_session = true,
	.takes_program = true,
	.words_min = 1,
	.words_max = COMMAND_WORDS_ANY,
	.run = run_exec,
};

static int run_shell(struct invocation *invocation)
{
	AUTO_JSON json_t *params = json_object();

	int r = fill_params(invocation, params) ?: invocation_find_session(invocation);
	if (r != 0)
		return r;
	json_object_del(params, "argv");
	json_object_set_new(params, "command", json_string("exec \"${BASH:-/bin/sh}\""));
	if (isatty(STDIN_FILENO))
		ask_for_terminal(params);

	const struct tether_options options = { "exec.start", take_ptr(&params),
						.passes_input = true };
	return tether_run(invocation, &options);
}

const struct command command_shell = {
	.name = "shell",
	.summary = "Open a terminal in a session.",
	.usage = "[ID]",
	.details = "Enter ~ . leaves the shell running, for `deskbox attach -i`. If standard input "
		   "is\n"
		   "not a terminal, bash reads it as a script.\n",
	.example = "deskbox shell 3f2a\n"
		   "deskbox shell --user root\n",
	.options = (const struct option_spec[]){ PLACE_OPTIONS, ENV_OPTION, { 0 } },
	.takes_session = true,
	.run = run_shell,
};

/* If both fail, it is the first failure that counts. */
static int remove_session(struct invocation *invocation, int status)
{
	const struct client_request request = { .session = invocation->session,
						.method = "session.destroy" };
	struct fault fault;

	if (client_call(&invocation->client, &request, NULL, &fault) == 0 || status < 0)
		return status;
	log_line("Cannot remove the session %s: %s", invocation->session, fault.message);
	return status ?: EXIT_FAILURE;
}

static int run_in_new_session(struct invocation *invocation)
{
	AUTO_JSON json_t *session = json_pack("{ss}", "kind", "shell");
	AUTO_JSON json_t *params = json_object();
	AUTO_ANSWER struct client_answer created = { 0 };

	int r = fill_params(invocation, params) ?: creation_call(invocation, session, &created);
	return r ?: remove_session(invocation, run_streamed(invocation, params, true));
}

static const struct option_spec run_options[] = {
	PLACE_OPTIONS,
	PROGRAM_OPTIONS,
	{ "kind", 0, OPTION_TEXT, "KIND",
	  "shell (the default), or desktop or headless for a screen." },
	CREATION_OPTIONS,
	{ 0 },
};

const struct command command_run = {
	.name = "run",
	.summary = "Run one command in a new session, and then remove the session.",
	.usage = "-- COMMAND [ARGUMENT...]",
	.details = "A single word is a command line for bash. The exit status is the command's. "
		   "After\n"
		   "Ctrl-C it has 2 seconds to end.\n",
	.example = "deskbox run -- python3 -c 'print(6 * 7)'\n"
		   "deskbox run --allow example.com -- curl -sI https://example.com\n",
	.options = run_options,
	.takes_program = true,
	.words_min = 1,
	.words_max = COMMAND_WORDS_ANY,
	.run = run_in_new_session,
};
