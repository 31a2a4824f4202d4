/* ps, attach, await and kill: the processes that exec and shell have started. */
#include <limits.h>

#include "clients/cli/output.h"
#include "clients/cli/tether.h"
#include "common/field.h"
#include "common/own.h"
#include "common/text.h"

/* Starts params with the process that the first word names. Returns 0, EXIT_USAGE or an error. */
static int name_process(struct invocation *invocation, json_t **ret_params)
{
	const char *word = invocation_word(invocation, 0);
	long long number;

	if (text_parse_integer(word, 1, LLONG_MAX, &number) < 0)
		return invocation_refuse("PROCESS is a number from `deskbox ps`, not \"%s\".",
					 word);

	int r = invocation_find_session(invocation);
	if (r == 0)
		*ret_params = json_pack("{sI}", "process", number);
	return r;
}

static json_t *state_cell(const json_t *process)
{
	if (field_is_true(process, "running"))
		return json_string("running");
	if (field_is_true(process, "timed_out"))
		return json_string("timed out");
	return json_sprintf("exit %lld", field_integer(process, "exit_code"));
}

static json_t *make_row(const json_t *process)
{
	return json_pack("[ooss]", json_sprintf("%lld", field_integer(process, "process")),
			 state_cell(process), field_is_true(process, "pty") ? "yes" : "no",
			 field_text(process, "command") ?: "");
}

static int print_table(const json_t *processes, struct fault *fault)
{
	return output_table(json_pack("[ssss]", "PROCESS", "STATE", "TERMINAL", "COMMAND"),
			    processes, make_row, fault);
}

static int run_ps(struct invocation *invocation)
{
	AUTO_ANSWER struct client_answer answer = { 0 };

	int r = invocation_call(invocation, "exec.list", NULL, &answer);
	if (r < 0)
		return r;
	if (field_is_true(invocation->options, "json"))
		return output_json(answer.result, &invocation->fault);
	return print_table(json_object_get(answer.result, "processes"), &invocation->fault);
}

const struct command command_ps = {
	.name = "ps",
	.summary = "List the processes that exec and shell have started in a session.",
	.usage = "[ID]",
	.example = "deskbox ps 3f2a\n",
	.options = (const struct option_spec[]){ COMMAND_OPTION_JSON, { 0 } },
	.takes_session = true,
	.run = run_ps,
};

static int run_attach(struct invocation *invocation)
{
	struct tether_options options = {
		.method = "exec.attach",
		.passes_input = field_is_true(invocation->options, "stdin"),
	};

	return name_process(invocation, &options.params) ?: tether_run(invocation, &options);
}

const struct command command_attach = {
	.name = "attach",
	.summary = "Print a process's recent output, follow it, and pass on its exit code.",
	.usage = "[ID] PROCESS",
	.details =
		"Ctrl-C leaves the process running. With -i it reaches the process, and Enter ~ .\n"
		"leaves one that has a terminal.\n",
	.example = "deskbox attach 3f2a 1\n",
	.options =
		(const struct option_spec[]){
			{ "stdin", 'i', OPTION_FLAG, NULL, "Pass on standard input." }, { 0 } },
	.takes_session = true,
	.words_min = 1,
	.words_max = 1,
	.run = run_attach,
};

static int run_await(struct invocation *invocation)
{
	AUTO_ANSWER struct client_answer answer = { 0 };
	json_t *params = NULL;

	int r = name_process(invocation, &params);
	if (r != 0)
		return r;
	invocation_pass(invocation, "timeout", params, "timeout_s");
	r = invocation_call(invocation, "exec.wait", params, &answer);
	if (r == 0 && field_is_true(invocation->options, "json"))
		r = output_json(answer.result, &invocation->fault);
	if (r < 0)
		return r;
	return field_is_true(answer.result, "running") ? EXIT_TIMEOUT
						       : tether_exit_status(answer.result);
}

static const struct option_spec await_options[] = {
	{ "timeout", 0, OPTION_NUMBER, "SECONDS", "When to give up. Default 120." },
	COMMAND_OPTION_JSON,
	{ 0 },
};

const struct command command_await = {
	.name = "await",
	.summary = "Wait for a process to end, and pass on its exit code.",
	.usage = "[ID] PROCESS",
	.details = "If it is still running, the exit status is 124. --json includes its recent "
		   "output.\n",
	.example = "deskbox await 3f2a 1 --timeout 600\n",
	.options = await_options,
	.takes_session = true,
	.words_min = 1,
	.words_max = 1,
	.run = run_await,
};

static int run_kill(struct invocation *invocation)
{
	const char *name = field_text(invocation->options, "signal");
	json_t *params = NULL;
	long long number;

	int r = name_process(invocation, &params);
	if (r != 0)
		return r;
	if (name && text_parse_integer(name, 0, INT_MAX, &number) == 0)
		json_object_set_new(params, "signal", json_integer(number));
	else
		invocation_pass(invocation, "signal", params, "signal");
	return invocation_call(invocation, "exec.signal", params, NULL);
}

static const struct option_spec kill_options[] = {
	{ "signal", 0, OPTION_TEXT, "SIGNAL", "A name or a number. Default TERM." },
	{ 0 },
};

const struct command command_kill = {
	.name = "kill",
	.summary = "Send a signal to a process.",
	.usage = "[ID] PROCESS",
	.details = "Its process group gets the signal too. KILL ends everything that it started.\n",
	.example = "deskbox kill 3f2a 1 --signal KILL\n",
	.options = kill_options,
	.takes_session = true,
	.words_min = 1,
	.words_max = 1,
	.run = run_kill,
};
