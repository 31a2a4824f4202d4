#include "session/guest/exec.h"

#include <sys/mman.h>

#include "common/field.h"
#include "common/file.h"
#include "common/limits.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/text.h"
#include "session/guest/capture.h"
#include "session/guest/child.h"
#include "session/guest/command.h"
#include "session/guest/environment.h"
#include "session/guest/words.h"

#define RUNS_MAX 256
#define OUTPUT_MAX (16 * MIB)
#define TIMEOUT_MAX_S (365 * 24 * 3600.0)

struct run {
	struct peer_call *call;
	struct command *command;
	struct capture *out;
	struct capture *err; /* NULL when merged. */
	struct timer *timer;
	bool overdue;
};

static size_t run_count;

static int check_params(const json_t *params, struct fault *fault)
{
	const json_t *argv = json_object_get(params, "argv");
	const json_t *cwd = json_object_get(params, "cwd");
	json_int_t max_output = field_integer(params, "max_output");
	double timeout_s = field_number(params, "timeout_s");

	if (!field_text(params, "command") && json_array_size(argv) == 0)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "\"argv\" must hold at least the program's name.");
	if (max_output < 0 || (size_t)max_output > OUTPUT_MAX)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "\"max_output\" must be from 0 to %zu.", OUTPUT_MAX);
	if (timeout_s <= 0 || timeout_s > TIMEOUT_MAX_S)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "\"timeout_s\" must be above 0 and at most %.0f.", TIMEOUT_MAX_S);
	if (words_check(json_object_get(params, "command"), "command", fault) < 0 ||
	    words_check(argv, "argv", fault) < 0 || (cwd && words_check_path(cwd, fault) < 0))
		return -EINVAL;
	return environment_check(json_object_get(params, "env"), fault);
}

/* Answers with fault, or with the output if that is NULL, and frees the run. */
static void run_finish(int exit_code, const struct fault *fault, void *context)
{
	AUTO_FREE struct run *run = context;
	AUTO_BUFFER struct buffer out = { 0 };
	AUTO_BUFFER struct buffer err = { 0 };

	bool out_truncated = capture_release(run->out, &out);
	bool err_truncated = capture_release(run->err, &err);
	bool timed_out = run->overdue && exit_code == COMMAND_EXIT_KILLED;
	size_t out_size = out.size;

	timer_free(run->timer);
	run_count--;

	if (fault) {
		peer_fail_with(run->call, fault);
	} else if (buffer_append(&out, err.data, err.size) < 0) {
		peer_fail(run->call, FAULT_CAPACITY,
			  "There is no memory for the command's output.");
	} else {
		json_t *result = json_pack("{si sb sb sI}", "exit_code", exit_code, "timed_out",
					   timed_out, "truncated", out_truncated || err_truncated,
					   "stdout_size", (json_int_t)out_size);
		peer_reply_data(run->call, result, out.data, out.size);
	}
}

static void on_timeout(void *context)
{
	struct run *run = context;

	run->overdue = true;
	command_kill(run->command);
}

/* A file and not a pipe, so that nobody has to wait for a command that does not read it. */
static int open_input(const uint8_t *data, size_t size, int *ret_fd)
{
	AUTO_CLOSE int fd = memfd_create("stdin", MFD_CLOEXEC);
	if (fd < 0)
		return -errno;

	int r = file_write_all(fd, data, size);
	if (r < 0)
		return r;
	if (lseek(fd, 0, SEEK_SET) < 0)
		return -errno;
	*ret_fd = take_fd(&fd);
	return 0;
}

static int run_start(struct run *run, struct fault *fault)
{
	const struct peer_call *call = run->call;
	const json_t *params = call->params;
	size_t max_output = (size_t)field_integer(params, "max_output");
	AUTO_CLOSE int in_fd = -1;
	AUTO_CLOSE int out_fd = -1;
	AUTO_CLOSE int err_fd = -1;

	int r = capture_new(max_output, &run->out, &out_fd);
	if (r == 0 && !field_is_true(params, "merge"))
		r = capture_new(max_output, &run->err, &err_fd);
	if (r == 0 && call->size > 0)
		r = open_input(call->data, call->size, &in_fd);
	if (r < 0)
		return child_fault(fault, r, "the command");

	/* With "--", a command that starts with a dash is still a command. */
	const char *script = field_text(params, "command");
	char *shell[] = { "/bin/bash", "-c", "--", (char *)script, "bash", NULL };
	AUTO_FREE char **argv = words_list(json_object_get(params, "argv"));
	const struct command_options options = {
		.argv = script ? shell : argv,
		.user = text_equal(field_text(params, "user"), "root") ? &user_root : &user_agent,
		.cwd = field_text(params, "cwd"),
		.env = json_object_get(params, "env"),
		.fds = { in_fd, out_fd, run->err ? err_fd : out_fd },
		.on_exit = run_finish,
		.context = run,
	};
	return command_start(&options, &run->command, fault);
}

void exec_run(struct peer_call *call, void *context)
{
	struct run *run = must_alloc(sizeof(*run));
	struct fault fault;

	(void)context;
	run->call = call;
	run->timer = timer_new(on_timeout, run);

	int r = check_params(call->params, &fault);
	if (++run_count > RUNS_MAX)
		r = fault_set(&fault, FAULT_CAPACITY,
			      "The session is running %d commands already: wait for one to end.",
			      RUNS_MAX);
	if (r == 0)
		r = run_start(run, &fault);
	if (r < 0)
		run_finish(0, &fault, run);
	else
		timer_start(run->timer, (uint64_t)(field_number(call->params, "timeout_s") * 1000));
}
