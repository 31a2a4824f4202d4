#include "session/guest/task.h"

#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "session/guest/child.h"
#include "session/guest/command.h"
#include "session/guest/environment.h"
#include "session/guest/shell.h"
#include "session/guest/words.h"

#define TIMEOUT_MAX_S (365 * 24 * 3600.0)
#define TERMINAL_TYPE "xterm-256color"

struct task {
	struct command *command;
	struct shell_turn *shell; /* NULL without a named shell. */
	const char *interpreter;  /* NULL for a plain `argv`. */
	struct timer *timer;
	bool overdue;
	bool runs_aside;

	loop_fn *on_start;
	task_exit_fn *on_exit;
	void *context;
};

const struct user *task_user(const json_t *params)
{
	return text_equal(field_text(params, "user"), "root") ? &user_root : &user_agent;
}

static int check_params(const json_t *params, struct fault *fault)
{
	const json_t *argv = json_object_get(params, "argv");
	const json_t *cwd = json_object_get(params, "cwd");
	double timeout_s = field_number(params, "timeout_s");

	if (!field_text(params, "command") && json_array_size(argv) == 0)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "\"argv\" must hold at least the program's name.");
	if (timeout_s < 0 || timeout_s > TIMEOUT_MAX_S)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "\"timeout_s\" must be from 0 to %.0f.", TIMEOUT_MAX_S);
	if (words_check(json_object_get(params, "command"), "command", fault) < 0 ||
	    words_check(argv, "argv", fault) < 0 || (cwd && words_check_path(cwd, fault) < 0))
		return -EINVAL;
	return environment_check(json_object_get(params, "env"), fault);
}

static void task_free(struct task *task)
{
	shell_end(task->shell, !task->runs_aside);
	timer_free(task->timer);
	free(task);
}

static void on_command_start(void *context)
{
	const struct task *task = context;

	task->on_start(task->context);
}

static void on_command_exit(int exit_code, const struct fault *fault, void *context)
{
	const struct task ended = *(struct task *)context;
	bool timed_out = ended.overdue && exit_code == COMMAND_EXIT_KILLED;

	task_free(context);
	ended.on_exit((struct task_outcome){ exit_code, timed_out }, fault, ended.context);
}

static void on_timeout(void *context)
{
	struct task *task = context;

	task->overdue = true;
	command_kill(task->command);
}

static int start_command(struct task *task, const struct task_options *options, struct fault *fault)
{
	const json_t *params = options->params;
	bool is_bash = !text_equal(task->interpreter, SHELL_POSIX);
	const char *script = !task->shell ? field_text(params, "command")
			     : is_bash	  ? SHELL_SCRIPT
					  : SHELL_SCRIPT_POSIX;
	bool has_terminal = field_exists(params, "pty");

	/* With "--", a command that starts with a dash is still a command. */
	char *line[] = { (char *)task->interpreter, "-c", "--", (char *)script,
			 is_bash ? "bash" : "sh",   NULL };
	AUTO_FREE char **argv = words_list(json_object_get(params, "argv"));
	AUTO_JSON json_t *env = json_pack("{ss*}", "TERM", has_terminal ? TERMINAL_TYPE : NULL);

	json_object_update(env, json_object_get(params, "env"));
	const struct command_options command = {
		.argv = script ? line : argv,
		.user = task_user(params),
		.cwd = field_text(params, "cwd"),
		.env = env,
		.fds = { options->fds[0], options->fds[1], options->fds[2] },
		.fourth_fd = task->shell ? &task->shell->fd : NULL,
		.has_terminal = has_terminal,
		.on_start = options->on_start ? on_command_start : NULL,
		.on_exit = on_command_exit,
		.context = task,
	};
	return command_start(&command, &task->command, fault);
}

int task_start(const struct task_options *options, struct task **ret, struct fault *fault)
{
	const json_t *params = options->params;
	struct shell_turn *shell = NULL;

	int r = check_params(params, fault);
	if (r < 0)
		return r;

	const char *interpreter = field_text(params, "shell") || field_text(params, "command")
					  ? shell_program()
					  : NULL;
	bool is_bash = !text_equal(interpreter, SHELL_POSIX);
	if (!is_bash && access(SHELL_POSIX, X_OK) < 0)
		return fault_set(fault, FAULT_UNSUPPORTED,
				 "The session has neither bash nor " SHELL_POSIX
				 ": give \"argv\", with no \"command\" or \"shell\".");
	if (field_text(params, "shell") &&
	    (r = shell_begin(params, is_bash, task_user(params), &shell)) < 0)
		return child_fault(fault, r, "the shell");

	struct task *task = must_alloc(sizeof(*task));
	*task = (struct task){
		.shell = shell,
		.interpreter = interpreter,
		.timer = timer_new(on_timeout, task),
		.runs_aside = options->runs_aside,
		.on_start = options->on_start,
		.on_exit = options->on_exit,
		.context = options->context,
	};
	r = start_command(task, options, fault);
	if (r < 0) {
		task_free(task);
		return r;
	}
	if (field_exists(params, "timeout_s"))
		timer_start(task->timer, (uint64_t)(field_number(params, "timeout_s") * 1000));
	*ret = task;
	return 0;
}

void task_signal(struct task *task, int number)
{
	command_signal(task->command, number);
}
